"""The Data panel in the application, whose own Python has no bpy for a worker to import."""

import pytest
from window import open_window

from layfigure import Dataset

pytestmark = pytest.mark.window


def test_preview_generate_and_cancel(tmp_path):
    with open_window(tmp_path) as window:
        panel = "bpy.context.scene.layfigure_data"
        window.run(
            "for kind in bpy.types.LAYFIGURE_PT_pose, bpy.types.LAYFIGURE_PT_fit: bpy.utils.unregister_class(kind)\n"
            "kind = bpy.types.LAYFIGURE_PT_data; bpy.utils.unregister_class(kind)\n"
            "kind.bl_options = {'HIDE_HEADER'}; bpy.utils.register_class(kind)\n"
            f"{panel}.folder, {panel}.count, {panel}.clothes = {str(tmp_path / 'short')!r}, 3, 'PROCEDURAL'"
        )
        window.press("layfigure.preview_data")
        window.wait_for("not modal_operators()", 600)

        window.run(f"bpy.ops.mesh.primitive_plane_add(size=50); {panel}.engine, {panel}.use_scene = 'BLENDER', True")
        window.press("layfigure.generate")
        window.wait_for("not modal_operators()", 600)
        sample = Dataset(tmp_path / "short")[2]
        assert sample["mask"].sum() > 2000 and sample["depth"][-1].all()

        long = tmp_path / "long"
        window.run(f"{panel}.folder, {panel}.count, {panel}.engine, {panel}.workers = {str(long)!r}, 9000, 'FAST', 1")
        window.press("layfigure.generate")
        window.wait_for(f"__import__('os').path.exists({str(long / 'shard-000000.npz')!r})", 600)
        window.screenshot("data_panel")
        window.key("Escape")
        window.wait_for("not modal_operators()")
    assert 64 <= len(Dataset(long)) < 9000

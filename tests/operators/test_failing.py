"""Every operator, given a broken file or a scene that does not suit it."""

import json

import pytest

# These succeed in any scene, and take long.
SLOW = {"preview_data", "prepare_solver"}
MOUSE_TOOLS = {"place_joints", "drag_marker", "pick_point"}
BROKEN = ("a.json", "a.jpg", "a.ply", "a.png", "a.bvh")
# What Blender works out for itself, and what is too long to compare in Python.
UNREAD = {"rna_type", "original", "is_evaluated", "tag", "preview", "depsgraph", "pixels"}


def values(struct, depth=3):
    found = {}
    for each in struct.bl_rna.properties:
        if each.identifier in UNREAD:
            continue
        value = getattr(struct, each.identifier)
        if each.type == "COLLECTION":
            value = [values(item, depth - 1) for item in value] if depth and len(value) < 20 else len(value)
        elif each.type == "POINTER":
            owned = value is not None and depth and value.id_data == struct.id_data != value
            value = values(value, depth - 1) if owned else repr(value)
        elif getattr(each, "is_array", False):
            value = repr(value[:])
        found[each.identifier] = value
    return found


def state(bpy):
    bpy.context.view_layer.update()
    kinds = ("scenes", "objects", "meshes", "cameras", "armatures", "images", "materials", "collections", "actions")
    blocks = {(kind, block.name): values(block) for kind in kinds for block in getattr(bpy.data, kind)}
    return blocks, bpy.context.object, bpy.context.selected_objects, bpy.context.mode


def calls(bpy, folder):
    for name in sorted(set(dir(bpy.ops.layfigure)) - SLOW - MOUSE_TOOLS):
        operator = getattr(bpy.ops.layfigure, name)
        takes = operator.get_rna_type().properties
        for key in {"filepath", "folder", "directory"} & set(takes.keys()):
            yield from ((name, {key: str(folder / file)}) for file in (*BROKEN, "a.json/b.json"))
        yield name, {}


@pytest.mark.parametrize("with_markers", [False, True])
def test_one_that_fails_names_the_cause_and_leaves_the_scene_as_it_was(bpy, tmp_path, with_markers):
    def set_scene():
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.mesh.primitive_cube_add()
        if with_markers:
            (tmp_path / "few.json").write_text(json.dumps({"image_size": [60, 80], "clicks": {"nose": [30, 9]}}))
            bpy.ops.layfigure.import_clicks(filepath=str(tmp_path / "few.json"))
        for name in BROKEN:
            (tmp_path / name).write_bytes(b"\xff broken")
        return state(bpy)

    before, refused = set_scene(), set()
    for name, arguments in calls(bpy, tmp_path):
        operator = getattr(bpy.ops.layfigure, name)
        if not operator.poll():
            continue
        try:
            if "FINISHED" in operator(**arguments):
                before = set_scene()
                continue
        except RuntimeError as error:
            assert "Traceback" not in str(error), (name, arguments)
        assert state(bpy) == before, (name, arguments)
        refused.add(name)
    assert {"load_reference", "import_clicks", "import_scan", "import_depth", "fit_body", "train"} <= refused
    bpy.context.scene.layfigure_data.count += 1
    assert state(bpy) != before

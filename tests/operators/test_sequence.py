import numpy as np
import pytest
from pose_scene import clicks_on, cover_error, in_camera, people, striding, write_openpose

FRAMES = [clicks_on(in_camera(striding(0.2 * frame), (0.02 * frame, 3.6))) for frame in range(20)]


def test_a_folder_of_frames_becomes_an_action_beside_the_old_one(bpy, tmp_path):
    bpy.ops.layfigure.add_figure()
    figure, scene = bpy.context.object, bpy.context.scene
    figure.pose.bones["head"].keyframe_insert("location")
    old = figure.animation_data.action
    scene.frame_set(5)
    bpy.ops.layfigure.import_sequence(directory=write_openpose(tmp_path / "run", [*FRAMES[:9], None, *FRAMES[10:]]))
    action = figure.animation_data.action
    assert action.name == "run" and tuple(action.frame_range) == (5, 24) and old.users
    assert people(bpy)[0].armature == figure
    for frame in (2, 9, 17):
        scene.frame_set(5 + frame)
        assert cover_error(bpy, figure, FRAMES[frame]) < 0.03
    assert np.allclose(figure.location, 0)


@pytest.mark.parametrize(("frames", "person", "message"), [([], 0, "no .json"), (FRAMES, 1, "no person 1")])
def test_a_folder_without_that_person_changes_nothing(bpy, tmp_path, frames, person, message):
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.layfigure.import_sequence(filepath=write_openpose(tmp_path / "take", frames), person=person)
    assert not bpy.data.objects

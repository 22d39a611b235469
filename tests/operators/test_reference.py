import json
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from pose_scene import CLICKS, SIZE, markers, people, pixel_of, same_clicks, write_people, write_photo

STORED = Path(__file__).parents[1] / "stored"


def test_a_photo_is_turned_upright_and_gives_its_lens(bpy, tmp_path):
    # Orientation 6: the stored picture's left edge is the top.
    stored = Image.new("RGB", (80, 60), "blue")
    stored.paste("red", (0, 0, 40, 60))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 85
    stored.save(tmp_path / "phone.jpg", exif=exif)
    bpy.ops.layfigure.load_reference(filepath=str(tmp_path / "phone.jpg"))
    scene = bpy.context.scene
    image = scene.camera.data.background_images[0].image
    rows = np.array(image.pixels).reshape(80, 60, 4)[::-1]
    assert rows[5, 30].round().tolist() == [1, 0, 0, 1] and rows[75, 30].round().tolist() == [0, 0, 1, 1]
    assert (scene.render.resolution_x, scene.render.resolution_y) == (60, 80)
    assert scene.camera.data.lens == pytest.approx(85, rel=0.05)


@pytest.mark.parametrize("content", [None, b"", b"not a picture"])
def test_a_bad_photo_leaves_nothing_behind(bpy, tmp_path, content):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(RuntimeError, match=r"photo\.jpg") as error:
        bpy.ops.layfigure.load_reference(filepath=str(tmp_path / "photo.jpg"))
    assert "Traceback" not in str(error.value)
    assert not bpy.data.objects and not bpy.data.images


@pytest.mark.parametrize("packed", [False, True])
def test_an_image_empty_serves_as_the_reference(bpy, tmp_path, packed):
    bpy.ops.object.empty_add(type="IMAGE")
    empty = bpy.context.object
    empty.data = bpy.data.images.load(write_photo(tmp_path / "board.png", (64, 48)))
    if packed:
        empty.data.pack()
        (tmp_path / "board.png").unlink()
    bpy.ops.layfigure.load_reference()
    assert tuple(bpy.context.scene.camera.data.background_images[0].image.size) == (64, 48)
    assert empty.name in bpy.context.scene.objects and not empty.visible_get()


def test_the_scene_camera_can_be_kept(bpy, tmp_path):
    bpy.ops.object.camera_add(location=(1, -5, 2), rotation=(1.4, 0, 0.2))
    bpy.context.scene.camera = camera = bpy.context.object
    camera.data.lens = 28
    before = pixel_of(bpy, (0.2, 0, 1))
    bpy.ops.layfigure.load_reference(filepath=write_photo(tmp_path / "set.png", (160, 90)), keep_camera=True)
    assert bpy.context.scene.camera == camera and camera.data.layfigure_reference.locked
    np.testing.assert_allclose(pixel_of(bpy, (0.2, 0, 1)), before)


@pytest.mark.parametrize("photo_first", [True, False])
def test_clicks_follow_a_smaller_copy_of_their_photo(bpy, tmp_path, photo_first):
    steps = [
        lambda: bpy.ops.layfigure.import_clicks(filepath=write_people(tmp_path / "clicks.json")),
        lambda: bpy.ops.layfigure.load_reference(filepath=write_photo(tmp_path / "small.png", (90, 120))),
    ]
    for step in steps[:: -1 if photo_first else 1]:
        step()
    assert len(bpy.data.cameras) == 1
    assert same_clicks(markers(bpy), {name: (np.array(pixel) + 0.5) / 10 - 0.5 for name, pixel in CLICKS.items()})


def test_each_photo_keeps_its_own_markers(bpy, tmp_path):
    bpy.ops.layfigure.load_reference(filepath=write_photo(tmp_path / "first.png"))
    bpy.ops.layfigure.import_clicks(filepath=write_people(tmp_path / "clicks.json"))
    bpy.ops.layfigure.load_reference(filepath=write_photo(tmp_path / "second.png", (40, 30)))
    assert not people(bpy)
    bpy.context.scene.camera = bpy.data.objects["first"]
    assert same_clicks(markers(bpy), CLICKS)


def test_markers_survive_saving_mirroring_and_export(bpy, tmp_path):
    other = {"nose": [10.0, 20.0], "left_wrist": [30.5, 40.25]}
    bpy.ops.layfigure.import_clicks(filepath=write_people(tmp_path / "in.json", CLICKS, other, focal_length=1500))
    bpy.ops.layfigure.mirror_pose()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert markers(bpy, 1)["right_wrist"] == [899 - 30.5, 40.25]
    bpy.ops.layfigure.export_clicks(filepath="//out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert written["image_size"] == list(SIZE) and written["focal_length"] == pytest.approx(1500)
    assert same_clicks(written["people"][0]["clicks"], CLICKS) and same_clicks(written["people"][1]["clicks"], other)


def test_a_broken_file_keeps_the_markers(bpy, tmp_path):
    bpy.ops.layfigure.import_clicks(filepath=write_people(tmp_path / "good.json"))
    with pytest.raises(RuntimeError, match="tail"):
        bpy.ops.layfigure.import_clicks(filepath=write_people(tmp_path / "bad.json", {"tail": [5, 5]}))
    assert same_clicks(markers(bpy), CLICKS)


def test_people_are_added_and_removed(bpy, tmp_path):
    path = write_people(tmp_path / "clicks.json")
    bpy.ops.layfigure.import_clicks(filepath=path)
    bpy.ops.layfigure.add_person()
    bpy.ops.layfigure.import_clicks(filepath=path, add=True)
    assert [len(person.markers) for person in people(bpy)] == [12, 0, 12]
    bpy.ops.layfigure.remove_person()
    assert [len(person.markers) for person in people(bpy)] == [12, 0]


def test_stored_markers_open_and_newer_ones_are_refused(bpy, tmp_path):
    with bpy.data.libraries.load(str(STORED / "markers_v1.blend")) as (_, appended):
        appended.objects = ["Reference"]
    bpy.context.scene.collection.objects.link(appended.objects[0])
    bpy.context.scene.camera = appended.objects[0]
    bpy.ops.layfigure.export_clicks(filepath=str(tmp_path / "out.json"))
    written = json.loads((tmp_path / "out.json").read_text())
    assert written["clicks"]["left_knee"] == [410.5, 800.0] and written["hints"] == {"left_knee": "nearer"}
    bpy.context.scene.camera.data.layfigure_reference.version = 2
    with pytest.raises(RuntimeError, match="format version 2"):
        bpy.ops.layfigure.solve_pose()


def test_a_file_of_several_photos_gives_the_loaded_one(bpy, tmp_path, shared):
    path = shared / "clicks/coco_keypoints.json"
    coco = json.loads(path.read_text())
    photo = coco["images"][2]
    bpy.ops.layfigure.load_reference(
        filepath=write_photo(tmp_path / photo["file_name"], (photo["width"], photo["height"]))
    )
    bpy.ops.layfigure.import_clicks(filepath=str(path))
    assert len(people(bpy)) == sum(
        one["image_id"] == photo["id"] and one["num_keypoints"] > 0 for one in coco["annotations"]
    )

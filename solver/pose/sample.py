"""A sample photo of our own making, with its clicks: the figure in mid-stride."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..body.model import load_body
from ..camera import Camera
from ..formats.clicks import write_clicks
from ..formats.person import Person
from ..pictures import Surface, draw_surfaces
from ..rotations import to_matrices
from ..skeleton import INDEX, JOINTS, LIMB_JOINTS
from ..storage import replacing

_CAMERA = Camera.centred(720, 960, 1500)
# Local rotation vectors, in degrees.
_STRIDE = {
    "pelvis": (8, 42, 0),
    "mid_spine": (3, 8, 0),
    "chest": (0, 8, 0),
    "head": (-8, -14, 0),
    "left_shoulder": (35, 35, -65),
    "left_elbow": (0, -85, 0),
    "right_shoulder": (-30, 25, 68),
    "right_elbow": (0, 95, 0),
    "left_hip": (-62, 0, 3),
    "left_knee": (72, 0, 0),
    "right_hip": (10, 0, 0),
    "right_knee": (18, 0, 0),
    "right_ankle": (-8, 0, 0),
    "right_ball": (-28, 0, 0),
}
_CLOTHES = {"torso": (70, 130, 170), "upper_arm": (70, 130, 170), "thigh": (70, 72, 84), "foot": (235, 235, 230)}


def write_sample(photo: Path, clicks: Path) -> None:
    body, shape = load_body(), np.zeros(1)
    local = to_matrices(np.radians([_STRIDE.get(joint, (0, 0, 0)) for joint in JOINTS]))
    vertices, points = body.posed(shape, local), body.posed_points(shape, local)
    floor, centre = vertices[:, 1].min(), (vertices.min(axis=0) + vertices.max(axis=0)) / 2

    def seen(places: np.ndarray) -> np.ndarray:
        return (places - centre) * (1, -1, -1) + (0, 0, 3.3)

    colours = np.tile((205, 155, 125), (len(vertices), 1))
    for part, colour in _CLOTHES.items():
        colours[body.part_mask(part)] = colour
    shadow = _CAMERA.project(seen(vertices * (1, 0, 1) + (0, floor, 0)))
    picture = draw_surfaces([Surface(seen(vertices), body.triangles, colours)], _CAMERA, _studio(shadow))
    with replacing(photo) as scratch:
        picture.save(scratch, quality=90)
    pixels = _CAMERA.project(seen(points)).round().tolist()
    clicked = {name: tuple(pixels[INDEX[name]]) for name in LIMB_JOINTS}
    write_clicks(clicks, [Person(clicked, image_size=picture.size)])


def _studio(shadow: np.ndarray) -> Image.Image:
    """A wall that fades into the floor, darkened at the (n, 2) pixels of `shadow`."""
    heights = np.linspace(0, 1, _CAMERA.height)[:, None, None]
    backdrop = np.interp(heights, (0, 0.68, 0.74, 1), (0.82, 1.0, 0.88, 0.95)) * np.array([222, 218, 208])
    picture = Image.fromarray(np.repeat(backdrop, _CAMERA.width, axis=1).astype(np.uint8))
    mask = Image.new("L", picture.size)
    ImageDraw.Draw(mask).point(shadow.ravel().tolist(), fill=255)
    picture.paste((90, 88, 84), mask=mask.filter(ImageFilter.GaussianBlur(9)))
    return picture

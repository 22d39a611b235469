"""Runs inside the Blender of `window.py`: enables the add-on, and answers the test's questions between redraws."""

import ast
import importlib.util
import json
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np

FOLDER = Path(sys.argv[-1])
PROJECT = Path(__file__).resolve().parents[2]


def main_window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return max((area for area in main_window().screen.areas if area.type == "VIEW_3D"), key=lambda area: area.width)


def region_of(kind):
    return next(region for region in viewport().regions if region.type == kind)


def screen_box(part):
    """Left, top, right and bottom of a window, or of a region of the main one."""
    x, y = (0, 0) if isinstance(part, bpy.types.Window) else (main_window().x, main_window().y)
    bottom = main_window().height - (y + part.y)
    return x + part.x, bottom - part.height, x + part.x + part.width, bottom


def on_screen(point):
    """Where the viewport shows a point of the world, with pixel centres at integers."""
    from bpy_extras.view3d_utils import location_3d_to_region_2d

    region = region_of("WINDOW")
    left, _, _, bottom = screen_box(region)
    x, y = location_3d_to_region_2d(region, region.data, point)
    return left + x - 0.5, bottom - y - 0.5


def operator_under_mouse():
    """Blender tells which button the mouse is on only by copying its command."""
    with bpy.context.temp_override(region=region_of("UI")):
        if bpy.ops.ui.copy_python_command_button.poll():
            bpy.ops.ui.copy_python_command_button()
            return bpy.context.window_manager.clipboard.removeprefix("bpy.ops.").partition("(")[0]


def modal_operators():
    return [operator.bl_idname for operator in main_window().modal_operators]


def file_browser():
    windows = bpy.context.window_manager.windows
    return next((window for window in windows if window.screen.areas[0].type == "FILE_BROWSER"), None)


def fill_file_browser(folder, name):
    params = file_browser().screen.areas[0].spaces.active.params
    params.directory, params.filename = f"{folder}/".encode(), name


def open_sidebar():
    for thing in list(bpy.data.objects):
        bpy.data.objects.remove(thing)
    viewport().spaces.active.show_region_ui = True
    bpy.ops.ed.undo_push(message="Empty scene")


def evaluate(code):
    tree = ast.parse(code)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    with bpy.context.temp_override(window=main_window(), area=viewport(), region=region_of("WINDOW")):
        exec(compile(tree, "question", "exec"), NAMES)
        return eval(compile(ast.fix_missing_locations(ast.Expression(last)), "question", "eval"), NAMES)


def answer():
    question = FOLDER / "question"
    if question.exists():
        code = question.read_text(encoding="utf-8")
        question.unlink()
        try:
            reply = json.dumps({"value": evaluate(code)}, default=_plain)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        (FOLDER / "answer.new").write_text(reply, encoding="utf-8")
        (FOLDER / "answer.new").replace(FOLDER / "answer")
    return 0.03


def _plain(value):
    return sorted(value) if isinstance(value, set) else np.array(value).tolist()


spec = importlib.util.spec_from_file_location("layfigure", PROJECT / "__init__.py")
layfigure = sys.modules["layfigure"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(layfigure)
layfigure.register()
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.show_tooltips = False
bpy.context.preferences.view.smooth_view = 0
NAMES = dict(globals())
bpy.app.timers.register(answer, first_interval=0.5, persistent=True)

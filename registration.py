"""Registers the add-on with Blender.

Any module in `operators/` or `panels/` may list `CLASSES`, and may define `register()` and `unregister()` for
properties and handlers. Those of `addon/` that hold properties end in `_properties`, and come first.
"""

import atexit
import pkgutil
from importlib import import_module
from types import ModuleType

import bpy

from .solver import paths

_ROOT = __name__.rpartition(".")[0]
_commands: list[object] = []


def _modules() -> list[ModuleType]:
    return [
        import_module(f"{_ROOT}.{package}.{module.name}")
        for package, suffix in (("addon", "_properties"), ("operators", ""), ("panels", ""))
        for module in pkgutil.iter_modules([str(paths.PACKAGE / package)])
        if module.name.endswith(suffix)
    ]


def run_command(arguments: list[str]) -> int:
    """`blender --command layfigure ...`"""
    from .cli.main import main

    return main(arguments)


def register() -> None:
    """A second call does nothing, so that a script may start with it whatever ran before."""
    if _commands:
        return
    if _ROOT.startswith("bl_ext."):
        paths.use_folder(bpy.utils.extension_path_user(_ROOT, create=True))
    for module in _modules():
        for cls in getattr(module, "CLASSES", ()):
            bpy.utils.register_class(cls)
        if hasattr(module, "register"):
            module.register()
    _commands.append(bpy.utils.register_cli_command("layfigure", run_command))
    if not bpy.app.binary_path:
        # The bpy module does not disable add-ons at exit, and then crashes on their commands and draw handlers.
        atexit.register(unregister)


def unregister() -> None:
    if not _commands:
        return
    atexit.unregister(unregister)
    bpy.utils.unregister_cli_command(_commands.pop())
    for module in reversed(_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
        for cls in reversed(getattr(module, "CLASSES", ())):
            bpy.utils.unregister_class(cls)

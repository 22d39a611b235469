import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(f"needs the real files in {folder}")
    return folder


@pytest.fixture
def bpy():
    """Blender with an empty scene and the add-on enabled."""
    import bpy

    import layfigure

    bpy.ops.wm.read_factory_settings(use_empty=True)
    layfigure.register()
    yield bpy
    layfigure.unregister()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main():
    status = yield
    if "bpy" in sys.modules:
        # The bpy module can hang while Python shuts down.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(status))
    return status

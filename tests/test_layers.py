"""Imports run one way, and enabling the add-on stays cheap."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BLENDER = {"bpy", "bpy_extras", "mathutils", "bmesh", "gpu", "gpu_extras", "blf"}
FORBIDDEN = {
    "solver": BLENDER | {".addon", ".operators", ".panels", ".cli"},
    "solver/manifold": {".solver.body", ".solver.pose", ".solver.fit", ".solver.synth", ".solver.skeleton"},
    "addon": {".operators", ".panels", ".cli"},
    "operators": {".panels", ".cli"},
    "panels": {".cli"},
    "cli": {".operators", ".panels"},
}


def imports(path):
    package = ".".join(("root", *path.relative_to(ROOT).parent.parts))
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package).removeprefix("root")
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_run_one_way(layer):
    # Blender renames an extension's package, so its own name may never be imported.
    forbidden = tuple(f"{name}." for name in FORBIDDEN[layer] | {"layfigure"})
    found = [
        (path.name, name)
        for path in (ROOT / layer).rglob("*.py")
        for name in imports(path)
        if f"{name}.".startswith(forbidden)
    ]
    assert not found


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import bpy, layfigure; layfigure.register()", "scipy numba PIL"),
        ("from layfigure.cli.main import main; main([])", "numpy scipy numba PIL bpy"),
    ],
)
def test_starting_imports_nothing_heavy(code, heavy):
    check = f"{code}; import os, sys; print(*set({heavy.split()}) & set(sys.modules), end='.', flush=True); os._exit(0)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout == "."

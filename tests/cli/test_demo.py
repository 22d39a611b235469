"""`layfigure demo`."""

import json

import pytest

from layfigure.cli.main import main
from layfigure.solver.fit.sample import MEASUREMENTS


def test_the_demo_poses_a_figure_and_fits_a_scan(bpy, tmp_path):
    assert main(["demo", str(tmp_path)]) == 0
    written = {path.name for path in tmp_path.iterdir()}
    assert {f"{job}.{kind}" for job in ("pose", "fit") for kind in ("png", "json", "blend", "glb")} <= written
    assert len(json.loads((tmp_path / "pose.json").read_text())["joints"]["left_wrist"]) == 3
    stature = json.loads((tmp_path / "fit.json").read_text())["measurements"]["stature"]["value"]
    assert stature == pytest.approx(MEASUREMENTS["stature"], abs=0.025)


def test_the_demo_replaces_no_file_of_the_users(tmp_path, capsys):
    (tmp_path / "scan.ply").write_text("mine")
    assert main(["demo", str(tmp_path)]) == 2
    assert "scan.ply" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

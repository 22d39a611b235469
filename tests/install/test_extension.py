"""The Linux zip, installed where nothing else of ours is: offline, read-only, in a home with an odd name.

The bpy module has neither translations nor a command line, so those are tested in the application.
"""

import json
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from environments import build_extension, new_environment, run, user_variables
from window import _ENTER, INSTALL

HERE = Path(__file__).parent
# Python's version, then what to install. Left alone, the newest bpy takes a newer numpy than Blender ships.
BLENDERS = {
    "lts": ("3.11", "bpy==4.5.*"),
    "newest": ("3.13", "bpy>=5.1,<6", "numpy==2.3.*"),
    "application": ("3.13",),
}
MARKED = [
    pytest.param(name, marks=pytest.mark.window if name == "application" else pytest.mark.install) for name in BLENDERS
]


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def script_runner(folder, version, requirements):
    """The words of a command that runs the script named next."""
    if requirements:
        return [new_environment(folder / "venv", version, *requirements), "-P"]
    inside = ["unshare", "--mount", "sh", "-c", _ENTER, "sh", INSTALL, "/dev", "/proc", HERE, folder, "--"]
    return [*inside, "blender", "-b", "--python-use-system-env", "--python"]


def use_extension(folder, version, *requirements):
    home = folder / "Zoë 李's home"
    variables = user_variables(home) | {"PYTHONPATH": str(HERE / "confinement")}
    session = [*script_runner(folder, version, requirements), HERE / "user_session.py", "--"]
    run(*session, "install", build_extension(folder, version), env=variables, cwd=home)
    (installed,) = home.glob(".config/blender/*/extensions/user_default/layfigure")
    before = listing(installed)
    log = run(*session, "use", folder / "report.json", env=variables | {"READ_ONLY_FOLDER": str(installed)}, cwd=home)
    findings = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    return findings | {"folder": {"value": before == listing(installed)}}, log


@pytest.fixture(scope="module")
def sessions(request, tmp_path_factory):
    """Each Blender compiles every kernel anew, so the chosen ones run side by side."""
    chosen = [name for name in BLENDERS if any(f"[{name}]" in item.name for item in request.session.items)]
    with ThreadPoolExecutor() as pool:
        return {name: pool.submit(use_extension, tmp_path_factory.mktemp(name), *BLENDERS[name]) for name in chosen}


@pytest.fixture(params=MARKED)
def found(request, sessions):
    """What a step of `user_session.py` found."""
    findings, log = sessions[request.param].result()

    def value(step):
        assert "error" not in findings[step], f"{findings[step]['error']}\n{log}"
        return findings[step]["value"]

    return value


def test_it_enables_lightly(found):
    assert found("enable") == []


@pytest.mark.parametrize("found", MARKED[-1:], indirect=True)
def test_all_steps_ran_with_new_names_in_chinese(found):
    assert found("new_name") == "立方体"


def test_its_workers_run(found):
    assert found("worker")


def test_it_poses_a_rig(found):
    assert statistics.median(found("pose")) < 20


def test_it_fits_a_scan(found):
    assert abs(found("fit")) < 0.03


def test_it_generates_data(found):
    assert [pixels > 1000 for pixels in found("generate")] == [True, True]


def test_its_command_line_works(found):
    status, written, refusal, message = found("command")
    assert (status, written, refusal) == (0, True, 2)
    assert "missing.json" in message


def test_disabling_leaves_nothing_and_enabling_works_again(found):
    assert all(found("restart")["held"][kind] for kind in ("operators", "properties", "processes"))
    assert {kind: names for kind, names in found("restart")["left"].items() if names} == {}
    assert statistics.median(found("restart")["misses"]) < 20


def test_it_writes_nothing_in_its_own_folder(found):
    assert found("folder")

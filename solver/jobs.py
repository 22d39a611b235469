"""Runs a function of this package in another process, so that Blender stays responsive and can cancel it.

`multiprocessing` does not serve: it runs the caller's main script again, and cannot import an extension by the name
that Blender gave it.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import InputError
from .paths import PACKAGE

_PACKAGE_NAME = __name__.removesuffix(".solver.jobs")
# The package keeps its name in the worker, as compiled kernels are cached under it.
_BOOTSTRAP = """
import importlib, importlib.util, sys, types
name, folder, report = sys.argv[1:]
sys.modules.update({name[:at]: types.ModuleType(name[:at]) for at, letter in enumerate(name) if letter == "."})
spec = importlib.util.spec_from_file_location(name, folder + "/__init__.py", submodule_search_locations=[folder])
sys.modules[name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[name])
importlib.import_module(name + ".solver.jobs").serve(report)
"""


class Job:
    """Calls `function(**arguments, progress=...)` in a worker. `function` is "module:name", such as "solver.x:y"."""

    def __init__(self, function: str, **arguments: Any) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="layfigure-", ignore_cleanup_errors=True)
        self._report = Path(self._folder.name, "progress")
        self._report.touch()
        # Nameless files stand in for pipes, which would block one side until the other reads.
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as request:
            pickle.dump((function, arguments), request)
            request.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, _PACKAGE_NAME, str(PACKAGE), str(self._report)],
                stdin=request,
                stdout=self._answer,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )

    @property
    def finished(self) -> bool:
        return self._process.poll() is not None

    @property
    def progress(self) -> tuple[str, float]:
        """The last stage and fraction that the worker reported."""
        whole_lines = self._report.read_bytes().split(b"\n")[:-1]
        return tuple(json.loads(whole_lines[-1])) if whole_lines else ("Starting", 0.0)

    def result(self) -> Any:
        """Wait for the function's value, or raise what it raised."""
        try:
            if status := self._process.wait():
                raise RuntimeError(f"The worker process ended with status {status}. See the console for the cause.")
            self._answer.seek(0)
            answer = pickle.load(self._answer)
        finally:
            self.cancel()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answer.close()
        self._folder.cleanup()


def resolve(function: str) -> Callable[..., Any]:
    from importlib import import_module

    module, name = function.split(":")
    return getattr(import_module(f"{_PACKAGE_NAME}.{module}"), name)


def serve(report: str) -> None:
    """The worker's side."""
    # Libraries that print must not write into the answer.
    answer_file = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    function, arguments = pickle.load(sys.stdin.buffer)
    with answer_file, Path(report).open("a", buffering=1, encoding="ascii") as lines:
        try:
            answer = resolve(function)(
                **arguments, progress=lambda stage, done: print(json.dumps([stage, float(done)]), file=lines)
            )
        except (InputError, OSError) as error:
            answer = error
        pickle.dump(answer, answer_file)
    # The bpy module can hang while Python shuts down.
    os._exit(0)

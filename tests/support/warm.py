"""Processes that start with torch and its kin imported, which saves ten seconds each time."""

import multiprocessing
import os
import runpy
import subprocess
import sys

FORK = multiprocessing.get_context("forkserver")
FORK.set_forkserver_preload(["planrl.training.pipeline", "torch._dynamo"])


def run(command, **_):
    """Stand in for `subprocess.run` on `python -m MODULE ...`."""
    assert command[:2] == [sys.executable, "-m"]
    process = FORK.Process(target=_as_main, args=(dict(os.environ), *command[2:]))
    process.start()
    process.join()
    return subprocess.CompletedProcess(command, process.exitcode)


def _as_main(environment, module, *words):
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    sys.argv = [module, *words]
    runpy.run_module(module, run_name="__main__")

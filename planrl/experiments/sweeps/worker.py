"""One run of a sweep, in a process of its own. `Job.command` starts it."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import NoReturn

from filelock import FileLock

import planrl
from planrl.errors import InputError, RunError
from planrl.runs.folder import RunFolder


@dataclass(frozen=True)
class Job:
    """The files of the run `name` in a sweep's `folder`. All but the run's own are in `.sweep`."""

    folder: Path
    name: str

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.folder / self.name)

    @property
    def finished(self) -> bool:
        return self.run.summary.exists()

    @property
    def command(self) -> list[str]:
        return [
            sys.executable,
            "-m",
            "planrl.experiments.sweeps.worker",
            str(self.folder),
            self.name,
        ]

    def file(self, suffix: str) -> Path:
        return self.folder / ".sweep" / f"{self.name}{suffix}"

    def last_words(self) -> str:
        """Return the last line of the run's log, which for a failed run is the cause."""
        log = self.file(".log")
        lines = log.read_text("utf-8", "replace").strip().splitlines() if log.exists() else []
        return lines[-1] if lines else "it never started"


def work(job: Job) -> None:
    # A worker may outlive the sweep that started it. The next sweep's worker then waits here.
    with FileLock(job.file(".lock")), job.file(".log").open("ab") as log:
        if job.finished:
            return
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())

        if job.run.recipe.exists():
            planrl.resume(job.run.path, cores=1)
        else:
            planrl.train(planrl.load_recipe(job.file(".yaml")), job.run.path, cores=1)


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    # No `except Exception` on the way up may take this for a damaged file.
    raise SystemExit("stopped by SIGTERM, as at Slurm's time limit: the same sweep resumes it")


def _main(job: Job) -> str | None:
    """Return the cause of a failure. By then any progress bar is closed, so it comes last."""
    signal.signal(signal.SIGTERM, _stop)
    try:
        work(job)
    except (InputError, RunError, SystemExit) as error:
        return f"\n{error}"
    return None


if __name__ == "__main__":
    sys.exit(_main(Job(Path(sys.argv[1]), sys.argv[2])))

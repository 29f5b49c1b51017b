"""Where a run keeps its files."""

import csv
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from planrl.errors import InputError, check_format
from planrl.files import PARTIAL, remove_leftovers, user_path, write_atomically

FORMAT = 1
_LOCK = ".lock"
_LOCK_PATIENCE = 3
"""In seconds. A killed run's forks hold its lock until they notice, within one."""


def folder_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text)[-60:].lstrip("-")


class RunFolder:
    """The files of one run. `summary.json` is written last, and marks the run as finished."""

    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path)
        self.recipe = self.path / "recipe.yaml"
        self.provenance = self.path / "inputs.json"
        self.inputs = self.path / "inputs"
        self.embodiment = self.path / "embodiment.json"
        self.metrics = self.path / "metrics.csv"
        self.curves = self.path / "curves.png"
        self.objects = self.path / "objects.png"
        self.video = self.path / "rollout.mp4"
        self.episodes = self.path / "episodes"
        self.failures = self.path / "failures"
        self.live = self.path / ".live"
        self.checkpoint = self.path / "checkpoints" / "final.safetensors"
        self.latest = self.checkpoint.with_stem("latest")
        self.previous = self.checkpoint.with_stem("previous")
        self.summary = self.path / "summary.json"

    @classmethod
    def unused(cls, name: str) -> "RunFolder":
        """Return a folder under `runs/` that does not exist yet, numbered if need be."""
        name = folder_name(name)
        suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        return cls(
            next(path for end in suffixes if not (path := Path("runs", name + end)).exists())
        )

    def check_free(self) -> None:
        if not self.path.exists():
            return
        names = (file.name for file in self.path.iterdir())
        if not self.path.is_dir() or not all(name.startswith((_LOCK, PARTIAL)) for name in names):
            hint = "; --resume continues a run" if self.recipe.exists() else ""
            raise InputError(
                f"{self.path} already exists, and planrl never overwrites anything{hint}"
            )

    def check_started(self) -> None:
        if not self.recipe.is_file():
            raise InputError(f"{self.recipe} does not exist: give the folder of a run")

    def check_finished(self) -> None:
        for path in (self.path, self.recipe, self.checkpoint):
            if not path.exists():
                raise InputError(f"{path} does not exist: give the folder of a finished run")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder if need be, and keep other processes out of it meanwhile."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / _LOCK, timeout=_LOCK_PATIENCE))
            except Timeout:
                raise InputError(f"another process is training in {self.path}") from None
            except OSError as error:
                raise InputError(f"cannot train in {self.path}: {error.strerror}") from None
            remove_leftovers(self.path)
            yield

    def set_results_aside(self, steps: int) -> None:
        """Make a finished run an unfinished one. Its summary and weights stay, under its steps."""
        for path in (self.summary, self.checkpoint):
            if path.exists():
                path.replace(path.with_stem(f"{path.stem}-{steps}"))

    def read_metrics(self) -> list[dict[str, float]]:
        """Return the rows of `metrics.csv`, without the empty cells."""
        try:
            with self.metrics.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            return [{key: float(cell) for key, cell in row.items() if cell} for row in rows]
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot read {self.metrics}: {error}") from None

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **summary}, indent=2) + "\n"
        write_atomically(self.summary, text.encode())

    def read_summary(self) -> dict[str, Any]:
        try:
            summary = dict(json.loads(self.summary.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot read {self.summary}: {error}") from None
        check_format(self.summary, summary.get("format"), FORMAT)
        return summary

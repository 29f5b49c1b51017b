"""Where a run keeps its files."""

import csv
import io
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from planrl.errors import InputError

FORMAT = 1


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file that is either whole or absent, whenever the process dies."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value

    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue().encode())


def folder_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text)[-60:].lstrip("-")


class RunFolder:
    """The files of one run. `summary.json` is written last, and marks the run as finished."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.recipe = self.path / "recipe.yaml"
        self.metrics = self.path / "metrics.csv"
        self.curves = self.path / "curves.png"
        self.video = self.path / "rollout.mp4"
        self.episodes = self.path / "episodes"
        self.checkpoint = self.path / "checkpoints" / "final.safetensors"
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
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} already exists, and planrl never overwrites anything")

    def check_finished(self) -> None:
        for path in (self.path, self.recipe, self.checkpoint):
            if not path.exists():
                raise InputError(f"{path} does not exist: give the folder of a finished run")

    def create(self, recipe_text: str) -> None:
        self.check_free()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that of two runs that start together only one gets the folder.
            with self.recipe.open("x", encoding="utf-8") as file:
                file.write(recipe_text)
        except OSError as error:
            raise InputError(f"cannot start a run in {self.path}: {error.strerror}") from None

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
            summary = json.loads(self.summary.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {self.summary}: {error}") from None
        if (found := summary.get("format")) != FORMAT:
            raise InputError(
                f"{self.summary} has format {found}; this planrl reads format {FORMAT}"
            )
        return summary

"""How a run and its watcher talk: through files in the run's `live` folder.

So a run opens no port, and can be watched from any machine that shares its disk. The watcher
touches a file, and the run answers with one picture. No clocks are compared.
"""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from planrl.runs.folder import RunFolder

FORMAT = 1
"""Of the files in a run's `failures`."""
_REQUEST = "request"
_LOYALTY = 1.5
"""In seconds. Of an evaluation's processes, one is followed until it is silent for this long."""


def requested_at(run: RunFolder) -> int | None:
    """Return a number that changes with each request, or None if nobody is watching."""
    try:
        return (run.live / _REQUEST).stat().st_mtime_ns
    except OSError:
        return None


def answer(run: RunFolder, content: dict[str, Any]) -> None:
    path = run.live / f"{os.getpid()}.json"
    with suppress(OSError):  # A lost picture is no reason to stop a run.
        path.with_suffix(".new").write_text(json.dumps(content))
        path.with_suffix(".new").replace(path)


class Asking:
    """The watcher's side.

    Attributes:
        heard_at: When the latest answer came, by `time.monotonic`.
    """

    def __init__(self, run: RunFolder) -> None:
        self._folder, self.heard_at = run.live, -float("inf")
        self._times: dict[Path, int] = self._answers()
        self._followed: Path | None = None

    def ask(self) -> dict[str, Any] | None:
        """Ask for a picture, and return any that has come since the last call.

        Raises:
            OSError: If the run's folder cannot be written in.
        """
        self._folder.mkdir(exist_ok=True)
        (self._folder / _REQUEST).touch()
        before, self._times = self._times, self._answers()
        loyal = time.monotonic() - self.heard_at < _LOYALTY
        for path, changed in self._times.items():
            if changed != before.get(path) and (path == self._followed or not loyal):
                with suppress(OSError, ValueError):
                    content = json.loads(path.read_bytes())
                    self._followed, self.heard_at = path, time.monotonic()
                    return content
        return None

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _answers(self) -> dict[Path, int]:
        try:
            return {path: path.stat().st_mtime_ns for path in self._folder.glob("*.json")}
        except OSError:  # Another watcher has just tidied up.
            return {}

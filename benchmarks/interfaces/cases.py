"""What is timed, and how."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

TAKES, PATIENCE = 7, 1.0
"""A call is repeated this often, unless it has taken this many seconds by then."""


@dataclass(frozen=True)
class Case:
    """One row of the table.

    Attributes:
        prepare: From a size to the call that is timed. Its own time does not count.
        sizes: The small input's and the large one's, or only one if nothing grows.
        unit: What the sizes count.
        target: The most seconds that either may take.
        fresh: Whether each call starts a new process.
    """

    name: str
    prepare: Callable[[int], Callable[[], object]]
    sizes: Sequence[int] = (1,)
    unit: str = ""
    target: float | None = None
    fresh: bool = False

    def measure(self) -> list[float]:
        """Return the seconds of the quickest call at each size."""
        calls = [self.prepare(size) for size in self.sizes]
        if not self.fresh:
            calls[0]()  # Imports on first use would flatter the growth.
        return [_quickest(call) for call in calls]


def process(
    name: str, words: Callable[[int], Sequence[object]], *details, status: int = 0, **more
) -> Case:
    """Return a case that starts Python with `words(size)`, and waits until it has ended."""

    def run(size: int) -> None:
        done = subprocess.run([sys.executable, *map(str, words(size))], capture_output=True)
        if done.returncode != status:
            raise SystemExit(f"{name} ended with {done.returncode}:\n{done.stderr.decode()}")

    return Case(name, lambda size: lambda: run(size), *details, fresh=True, **more)


def command(name: str, words: Callable[[int], Sequence[object]], *details, **more) -> Case:
    return process(name, lambda size: ["-m", "planrl", *words(size)], *details, **more)


def _quickest(call: Callable[[], object]) -> float:
    seconds: list[float] = []
    while len(seconds) < TAKES and sum(seconds) < PATIENCE:
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return min(seconds)

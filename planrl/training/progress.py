"""Progress bars, on stderr."""

import sys

from tqdm import tqdm


def progress_bar(name: str, total: int, unit: str, done: int = 0, *, leave: bool = True) -> tqdm:
    # A log file gets an occasional line, not ten a second.
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        desc=f"{name:<16}",
        total=total,
        initial=done,
        unit=unit,
        leave=leave,
        mininterval=interval,
        maxinterval=60,
        dynamic_ncols=True,
    )

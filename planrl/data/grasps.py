"""Where an episode's hand took hold of the object and let go, and the user's corrections."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from planrl.data.episode import Episode
from planrl.errors import InputError
from planrl.files import write_table

COLUMNS = ("episode", "step", "event", "x", "y", "z", "use")
MAX_BYTES = 4_000_000
_DETECTION_LAG = 2
"""Steps between the fingers meeting the object and the detector saying so."""


@dataclass(frozen=True)
class Event:
    """A `grasp` or a `release`, with the hand's position in metres in the robot's base frame.

    Attributes:
        step: The first frame in which the hand holds the object, or in which it no longer does.
        use: If not, the frames that would be labelled from it are left out.
    """

    episode: int
    step: int
    kind: str
    position: tuple[float, ...]
    use: bool = True


def find_events(episodes: Sequence[Episode]) -> list[Event]:
    """Return the events of episodes whose observations say when the hand is `"holding"`."""
    events = []
    for index, episode in enumerate(episodes):
        holding = episode.observations["holding"][:, 0] > 0.5
        hands = episode.observations["proprio"][:, :3]
        for step in np.flatnonzero(np.diff(holding)).tolist():
            # The hand may have begun to rise by the time that the grasp is detected.
            near = hands[max(0, step + 1 - _DETECTION_LAG) : step + 2]
            position = near[near[:, 2].argmin()] if holding[step + 1] else hands[step + 1]
            kind = "grasp" if holding[step + 1] else "release"
            events.append(Event(index, step + 1, kind, tuple(round(float(x), 4) for x in position)))
    return events


def write_events(path: Path, events: Sequence[Event]) -> None:
    rows = [(e.episode, e.step, e.kind, *e.position, "yes" if e.use else "no") for e in events]
    write_table(path, [dict(zip(COLUMNS, row, strict=True)) for row in rows])


def read_events(path: Path) -> list[Event]:
    """Read a file that `write_events` wrote and a person may have edited."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes")
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [[cell.strip().lower() for cell in row] for row in csv.reader(file, strict=True)]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not CSV in UTF-8: save it as that") from None
    header, *body = [(line, row) for line, row in enumerate(rows, 1) if any(row)] or [(0, [])]
    if any(header[1].count(column) != 1 for column in COLUMNS):
        raise InputError(
            f"{path} should start with the columns {','.join(COLUMNS)}, with commas, "
            f"not with {','.join(header[1])[:60]!r}"
        )
    events: dict[tuple[int, int], Event] = {}
    for line, row in body:
        try:
            event = _parse(dict(zip(header[1], row, strict=False)))
        except (KeyError, ValueError):
            raise InputError(
                f"{path}, line {line}: cannot read {','.join(row)[:80]!r}: give whole numbers for "
                "episode and step, grasp or release, metres within ±2 with a decimal point for x, "
                "y and z, and yes or no for use"
            ) from None
        if events.setdefault((event.episode, event.step), event) is not event:
            raise InputError(f"{path}, line {line}: this episode and step are given twice")
    return list(events.values())


def _parse(row: dict[str, str]) -> Event:
    position = tuple(float(row[axis]) for axis in "xyz")
    if row["event"] not in ("grasp", "release") or not all(abs(x) <= 2 for x in position):
        raise ValueError(row)
    use = {"yes": True, "no": False}[row["use"]]
    return Event(int(row["episode"]), int(row["step"]), row["event"], position, use)


def correct(events: Sequence[Event], corrections: Sequence[Event]) -> list[Event]:
    """Return `events`, with the position and use that `corrections` give for any of them."""
    corrected = {(event.episode, event.step, event.kind): event for event in events}
    for change in corrections:
        key = change.episode, change.step, change.kind
        if key not in corrected:
            raise InputError(
                f"the corrections name a {change.kind} at step {change.step} of episode "
                f"{change.episode}, where there is none: were they made for other recordings?"
            )
        corrected[key] = replace(corrected[key], position=change.position, use=change.use)
    return list(corrected.values())

"""The table in which a user corrects grasps and releases."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from planrl.data.grasps import Event
from planrl.errors import InputError
from planrl.files import write_table

MAX_BYTES = 4_000_000

# Within ±2, a comma can only be a decimal one. Nordic spreadsheets write a true minus sign.
_Metres = Annotated[
    float,
    pydantic.Field(ge=-2, le=2),
    pydantic.BeforeValidator(lambda cell: cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")),
]


class _Row(pydantic.BaseModel):
    episode: int = pydantic.Field(description="a whole number")
    step: int = pydantic.Field(description="a whole number")
    event: Literal["grasp", "release"] = pydantic.Field(description="grasp or release")
    x: _Metres = pydantic.Field(description="metres within ±2")
    y: _Metres = pydantic.Field(description="metres within ±2")
    z: _Metres = pydantic.Field(description="metres within ±2")
    use: bool = pydantic.Field(description="yes or no")


COLUMNS = tuple(_Row.model_fields)


def write_events(path: Path, events: Sequence[Event]) -> None:
    rows = [(e.episode, e.step, e.kind, *e.position, "yes" if e.use else "no") for e in events]
    write_table(path, [dict(zip(COLUMNS, row, strict=True)) for row in rows])


def read_events(path: Path) -> list[Event]:
    """Read a file that `write_events` wrote and a person may have edited."""
    rows = _rows(path)
    _, header = next(rows, (0, []))
    if any(header.count(column) != 1 for column in COLUMNS):
        raise InputError(
            f"{path} should start with the columns {','.join(COLUMNS)}, "
            f"not with {','.join(header)[:60]!r}"
        )
    events: dict[tuple[int, int], Event] = {}
    for line, cells in rows:
        event = _event(f"{path}, line {line}", header, cells)
        if events.setdefault((event.episode, event.step), event) is not event:
            raise InputError(f"{path}, line {line}: this episode and step are given twice")
    return list(events.values())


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


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line's number and the cells, in lower case, of each row that is not empty."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes")
        text = path.read_text("utf-8-sig")
        # A header is short, and sniffing a long line is slow.
        delimiter = csv.Sniffer().sniff(text.lstrip()[:200].partition("\n")[0], ",;\t").delimiter
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
        for row in reader:
            if any(cells := [cell.strip().lower() for cell in row]):
                yield reader.line_num, cells
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(
            f"{path} should be CSV that starts with the columns {','.join(COLUMNS)} ({error})"
        ) from None


def _event(where: str, header: list[str], cells: list[str]) -> Event:
    if any(cells[len(header) :]):
        raise InputError(f"{where} has more cells than the header: is there a comma in a number?")
    given = dict(zip(header, cells, strict=False))
    try:
        row = _Row.model_validate(given)
    except pydantic.ValidationError as error:
        column = str(error.errors()[0]["loc"][0])
        value, wanted = given.get(column, "")[:40], _Row.model_fields[column].description
        raise InputError(f"{where}: bad value {value!r} for {column}: give {wanted}") from None
    return Event(row.episode, row.step, row.event, (row.x, row.y, row.z), row.use)

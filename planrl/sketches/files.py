"""Sketch files, which hold pixel coordinates and no lengths. See `docs/teach.md`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
import yaml
from annotated_types import Interval, Len

from planrl.config.plain_yaml import read_mapping
from planrl.config.signatures import bad_value
from planrl.datasets.hdf5 import natural_order
from planrl.errors import InputError, check_format
from planrl.files import creating

FORMAT = 1
SUFFIX = ".sketch.yaml"
"""What the names of the sketches in a folder end in."""
ABOVE = "above"
"""The second view that any depth camera gives: its points, seen from overhead."""
MOST_POINTS, MOST_SKETCHES = 500, 100

type Pixel = tuple[float, float]
"""Right and down from the middle of the top left pixel."""
_Side = Annotated[int, Interval(ge=1, le=10_000)]
_LOWER = pydantic.BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class _Checked(pydantic.BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    pass


class Point(_Checked, frozen=True):
    """A place on the fingertips' way.

    Attributes:
        at: Where it is in the camera's picture.
        second: Where it is in the second view, if it was drawn there too.
        mark: `grasp`, `release` and `touch` are on what the picture shows there. `close` shuts the
            fingers in the air.
        turn: By how many degrees the hand turns on its way here, anticlockwise seen from above.
    """

    at: Pixel
    second: Pixel | None = None
    mark: Annotated[Literal["grasp", "release", "touch", "close"] | None, _LOWER] = None
    turn: Annotated[float, Interval(ge=-180, le=180)] = 0


class Sketch(_Checked, frozen=True):
    """One way through one layout of the task.

    Attributes:
        layout: The seed with which the environment is reset.
        size: The width and height of the pictures that were drawn on.
        second_view: `above`, or another camera.
    """

    layout: Annotated[int, Interval(ge=0, lt=2**64)]
    camera: str
    size: tuple[_Side, _Side]
    second_view: str = ABOVE
    way: Annotated[list[Point], Len(1, MOST_POINTS)]

    @pydantic.model_validator(mode="after")
    def _stays_on_the_picture(self) -> Self:
        width, height = self.size
        for number, point in enumerate(self.way, 1):
            for x, y in filter(None, (point.at, point.second)):
                if not (-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5):
                    raise ValueError(
                        f"point {number}, at [{x:g}, {y:g}], is off the picture of {width} by "
                        f"{height} pixels"
                    )
        return self


class _File(_Checked, frozen=True):
    task: str
    sketches: Annotated[list[Any], Len(1, MOST_SKETCHES)]


def sketch_files(path: Path) -> list[Path]:
    """Return the file itself if it is YAML, or a folder's sketch files in order."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in (".yaml", ".yml") else []
    files = (file for file in path.iterdir() if file.name.lower().endswith(SUFFIX))
    return sorted((file for file in files if file.name[0] != "."), key=natural_order)


def read_sketches(path: Path, task: str) -> list[Sketch]:
    """Return a file's sketches, or raise `InputError` if it is faulty or of another task."""
    content = read_mapping(path)
    if "sketches" not in content:
        raise InputError(f"{path} is no sketch file: it has no `sketches`")
    check_format(path, content.pop("format", FORMAT), FORMAT)
    file = _validated(_File, content, str(path))
    if file.task.lower() != task.lower():
        raise InputError(f"{path} holds sketches of {file.task!r}, and the task is {task!r}")
    return [as_sketch(each, f"{path}, sketch {n}") for n, each in enumerate(file.sketches, 1)]


def as_sketch(content: Any, source: str) -> Sketch:
    """Check plain values. `source` names them in the error."""
    return _validated(Sketch, content, source)


def write_sketches(path: Path, task: str, sketches: Sequence[Sketch]) -> None:
    """Write a new file, with a line for each point."""
    listed = [each.model_dump(mode="json", exclude_defaults=True) for each in sketches]
    for each in listed:
        each["way"] = list(map(_Line, each["way"]))
    content = {"format": FORMAT, "task": task, "sketches": listed}
    text = yaml.dump(content, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=200)
    with creating(path) as partial:
        partial.write_text(text, "utf-8")


class _Line(dict):
    pass


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Line, lambda dumper, point: dumper.represent_mapping("tag:yaml.org,2002:map", point, True)
)


def _validated[Model: _Checked](model: type[Model], content: Any, source: str) -> Model:
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
    place = list(error["loc"])
    if len(place) > 1 and place[0] == "way":
        source, place = f"{source}, point {int(place[1]) + 1}", place[2:]
    key = place[0] if place else "it"
    cause = {
        "value_error": error["msg"].removeprefix("Value error, "),
        "extra_forbidden": f"unknown key {key!r}",
        "missing": f"{key} should be two numbers" if len(place) > 1 else f"{key} is missing",
        "model_type": "it should hold `key: value` pairs",
        "too_long": f"{key}: {error['msg']}",
    }.get(error["type"], bad_value(str(key), error["input"], error["msg"]))
    raise InputError(f"{source}: {cause}")

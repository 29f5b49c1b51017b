"""The cell file: which devices there are, and where the arm may go.

Lengths are in metres in the robot's base frame, and positions are the hand's.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pydantic
from annotated_types import Interval

from planrl import plain_yaml
from planrl.errors import InputError
from planrl.hardware.kinematics import arm_angles, pointing_down

Vector = tuple[float, float, float]
_STRICT = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Region:
    """An upright box, by its lowest and its highest corner."""

    low: Vector
    high: Vector


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Limits:
    """The hand's `speed` in m/s, each joint's in rad/s, and the `force` on the hand in newtons."""

    speed: Annotated[float, Interval(gt=0, le=1)] = 0.25
    joint_speed: Annotated[float, Interval(gt=0, le=3)] = 1.0
    force: Annotated[float, Interval(gt=0, le=150)] = 60.0


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Cell:
    """One robot cell. The defaults describe the twin's, and name no device.

    Attributes:
        robot: The arm's address. Without one, the twin stands in for every device.
        cameras: The serial number of each camera.
        workspace: The hand never leaves this box.
        home: Where the hand starts.
        turn: The gripper's rotation about the vertical, in radians. At 0 it closes along y.
        table: The height of the table's top.
        obstacles: Fixed things that the whole arm is planned around.
        area: The four corners (x, y), in order, of the patch where `lift`'s block may lie.
        grasp_height: The hand's height when it holds an object that rests on the table.
        toy: Where `pick-and-place`'s toy stands, (x, y).
        place: Where the hand is when it has set the toy on the block.
    """

    robot: str | None = None
    cameras: dict[Literal["wrist", "environment"], str] = field(default_factory=dict)
    workspace: Region = Region((-0.45, -0.145, 0.012), (-0.21, 0.145, 0.16))
    home: Vector = (-0.31, 0.0, 0.155)
    turn: float = 0.0
    table: float = 0.0
    obstacles: tuple[Region, ...] = ()
    area: Annotated[tuple[tuple[float, float], ...], pydantic.Field(min_length=4, max_length=4)] = (
        (-0.22, -0.1),
        (-0.22, 0.1),
        (-0.44, 0.125),
        (-0.44, -0.125),
    )
    grasp_height: float = 0.016
    toy: tuple[float, float] = (-0.33, -0.08)
    place: Vector = (-0.33, 0.085, 0.058)
    limits: Limits = Limits()

    def joints(self, hand: np.ndarray | Vector) -> np.ndarray:
        """Return the joints `[..., 6]` that put the downward gripper at `hand` `[..., 3]`."""
        return pointing_down(arm_angles(hand, self._home_base), self.turn)

    @cached_property
    def _home_base(self) -> float:
        return float(arm_angles(self.home)[0])


def read_cell(path: str | Path) -> Cell:
    """Read and check a cell file."""
    settings = plain_yaml.read_mapping(Path(path).expanduser())
    try:
        return pydantic.TypeAdapter(Cell).validate_python(settings)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None

"""The cell file: which devices there are, and where the arm may go.

Lengths are in metres in the robot's base frame, and positions are the hand's.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
import pydantic
import yaml
from annotated_types import Interval

from planrl.arguments import NamesFile
from planrl.config import plain_yaml
from planrl.config.signatures import bad_value
from planrl.errors import InputError, check_format, unknown
from planrl.files import user_path
from planrl.hardware.kinematics import Vector, arm_angles, pointing_down

FORMAT = 1
CameraName = Literal["wrist", "environment"]
FORCE_RANGE = 30.0
"""What the UR3e's sensor is rated to read along each axis, in newtons."""
MOST_FORCE = 25.0
"""The highest limit that it is sure to read: its range, less its error."""
_UNITS = {
    "turn": "radians",
    "limits.turn": "radians",
    "views.wrist": "degrees",
    "views.environment": "degrees",
    "limits.speed": "m/s",
    "limits.joint_speed": "rad/s",
    "limits.force": "newtons",
    "limits.silence": "seconds",
}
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
    """What the arm may not exceed.

    Attributes:
        speed: The hand's, in m/s.
        joint_speed: Each joint's, in rad/s.
        force: On the hand, in newtons. A higher value than `MOST_FORCE` counts as that.
        grip: The gripper's force, from its least (0) to its most (1).
        silence: The seconds for which a device, or this computer, may fail to answer.
        turn: How far a wrist that may turn does so either way from the cell's `turn`, in radians.
    """

    speed: Annotated[float, Interval(gt=0, le=1)] = 0.25
    joint_speed: Annotated[float, Interval(gt=0, le=3)] = 1.0
    force: Annotated[float, Interval(gt=0, le=150)] = MOST_FORCE
    grip: Annotated[float, Interval(ge=0, le=1)] = 0.2
    silence: Annotated[float, Interval(ge=0.1, le=3)] = 0.5
    turn: Annotated[float, Interval(gt=0, le=3.1416)] = 1.6

    def __post_init__(self) -> None:
        object.__setattr__(self, "force", min(self.force, MOST_FORCE))


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Views:
    """The angle that each camera's square frame spans, in degrees: with depth, or on the twin."""

    wrist: Annotated[float, Interval(ge=20, le=100)] = 60.0
    environment: Annotated[float, Interval(ge=20, le=100)] = 42.0

    def intrinsics(self, camera: str, size: int) -> tuple[float, float, float, float]:
        """Return fx, fy, cx and cy of such a frame of `size` pixels square, as OpenCV's."""
        focal = float(size / 2 / np.tan(np.radians(getattr(self, camera)) / 2))
        return focal, focal, (size - 1) / 2, (size - 1) / 2


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Leader:
    """A GELLO. In a cell file, its two paths start from that file's folder.

    Attributes:
        port: Its serial port.
        signs: For each joint, -1 if the servo counts against the arm's joint, or else 1.
        calibration: The file that `planrl robot calibrate` writes. For `cell.yaml`, the default
            is `cell-gello.yaml`.
    """

    port: str
    baud: int = 57600
    signs: tuple[int, int, int, int, int, int] = (1, 1, -1, 1, 1, 1)
    calibration: str = ""


@pydantic.with_config(_STRICT)
@dataclass(frozen=True)
class Cell:
    """One robot cell. The defaults describe the twin's, and name no device.

    Attributes:
        robot: The arm's address. Without one, the twin stands in for every device.
        emulated: Whether `planrl robot emulate` serves the devices.
        cameras: The serial number of each camera.
        leader: The arm that a person steers with, if there is one.
        workspace: The hand never leaves this box.
        home: Where the hand starts.
        turn: The gripper's rotation about the vertical, in radians. At 0 it closes along y.
        table: The height of the table's top.
        obstacles: Fixed things that the whole arm is planned around.
        attachments: What is mounted beside the gripper, in the flange's frame. The default is the
            twin's wrist camera and its bracket.
        area: The four corners (x, y), in order, of the patch where `lift`'s block may lie.
        grasp_height: The hand's height when it holds an object that rests on the table.
        toy: Where `pick-and-place`'s toy stands, (x, y).
        place: Where the hand is when it has set the toy on the block.
    """

    robot: str | None = None
    emulated: bool = False
    cameras: dict[CameraName, str] = field(default_factory=dict)
    leader: Leader | None = None
    workspace: Region = Region((-0.45, -0.145, 0.012), (-0.21, 0.145, 0.16))
    home: Vector = (-0.31, 0.0, 0.155)
    turn: Annotated[float, Interval(ge=-3.1416, le=3.1416)] = 0.0
    table: float = 0.0
    obstacles: tuple[Region, ...] = ()
    attachments: tuple[Region, ...] = (
        Region((-0.045, 0.0725, 0.0275), (0.045, 0.0975, 0.0525)),
        Region((-0.015, 0.03, 0.0275), (0.015, 0.0725, 0.0525)),
    )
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
    views: Views = Views()

    def joints(self, hand: np.ndarray | Vector, yaw: float | np.ndarray = 0.0) -> np.ndarray:
        """Return the joints `[..., 6]` that put the downward gripper at `hand` `[..., 3]`.

        Args:
            yaw: `[...]`, how far it is turned from home's orientation about the base's z axis.
        """
        return pointing_down(arm_angles(hand, self._home_base), self.turn - yaw)

    def yaw(self, joints: np.ndarray) -> np.ndarray:
        """Return the `yaw` `[...]` of a downward gripper's joints `[..., 6]`. Whole turns count."""
        return joints[..., 0] + self.turn - joints[..., 5]

    @cached_property
    def _home_base(self) -> float:
        return float(arm_angles(self.home)[0])


def read_cell(path: str | Path) -> Cell:
    """Read and check a cell file."""
    from planrl.hardware.cell_checks import check_cell  # A recipe is checked without MuJoCo.

    file = user_path(path)
    settings = plain_yaml.read_mapping(file)
    check_format(path, settings.pop("format", FORMAT), FORMAT)
    try:
        cell = _convert(settings)
        check_cell(cell, given=settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if cell.leader is None:
        return cell
    port, calibration = (
        str(file.parent.absolute() / user_path(name))
        for name in (cell.leader.port, cell.leader.calibration or f"{file.stem}-gello.yaml")
    )
    return replace(cell, leader=replace(cell.leader, port=port, calibration=calibration))


def portable_copy(path: Path) -> bytes:
    """Return a cell file that means the same from any folder."""
    settings, leader = plain_yaml.read_mapping(path), read_cell(path).leader
    if leader is not None:
        settings["leader"] |= {"port": leader.port, "calibration": leader.calibration}
    return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None).encode()


CellFile = Annotated[str, NamesFile(copy=portable_copy)]


def _convert(settings: dict[str, Any]) -> Cell:
    try:
        return pydantic.TypeAdapter(Cell).validate_python(settings)
    except pydantic.ValidationError as error:
        # A misspelt key is also reported as a missing one, which would help less.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
    where = [str(part) for part in first["loc"]]
    if where[0] == "cameras" and where[-1] == "[key]":
        raise unknown("camera", where[1], get_args(CameraName))
    key = ".".join(where)
    if first["type"] == "unexpected_keyword_argument":
        boxes = dict.fromkeys(("workspace", "obstacles", "attachments"), Region)
        parts = {"limits": Limits, "leader": Leader, "views": Views, **boxes}
        names = [each.name for each in fields(parts.get(where[0], Cell))]
        names += ["format"] * (len(where) == 1)
        raise unknown("key", key, (".".join([*where[:-1], name]) for name in names))
    if first["type"] == "missing" and where[-1].isdecimal():
        raise InputError(f"{'.'.join(where[:-1])} has too few numbers")
    if first["type"] == "missing":
        raise InputError(f"{key} is missing")
    reasons = {
        "dataclass_type": "it should hold keys and values",
        "dict_type": "it should hold keys and values",
        "tuple_type": "it should be a list in square brackets",
    }
    unit = f", in {_UNITS[key]}" if key in _UNITS else ""
    raise bad_value(key, first["input"], reasons.get(first["type"], first["msg"]) + unit)

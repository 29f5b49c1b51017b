"""What an environment's robot is: the parts of its actions, its cameras and its objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

Machine = Literal["simulator", "twin", "emulator", "robot"]

OPEN, CLOSED = -1.0, 1.0
"""The two ends of the gripper's command."""


@dataclass(frozen=True)
class CameraSpec:
    """One camera. Its colour frames are `[height, width, 3]` uint8, upright, under its `name`.

    Attributes:
        depth: Whether `<name>_depth` is observed too: `[height, width, 1]` float32, in metres along
            the camera's z, and 0 where there is none.
        intrinsics: If it is calibrated: fx, fy, cx and cy in pixels, as OpenCV's. `<name>_pose` is
            then observed, `[7]`: its pose in the base frame, with x right, y down and z ahead.
    """

    name: str
    height: int
    width: int
    depth: bool = False
    intrinsics: tuple[float, ...] = ()


class ActionParts(NamedTuple):
    """The parts of actions `[..., A]`, each from -1 to 1, along the axes of the base frame.

    Attributes:
        move: `[..., 3]`.
        turn: `[..., 3]`, a rotation vector; or `[..., 0]` if the hand cannot turn.
        gripper: `[...]`, from open (-1) to closed (1).
    """

    move: Any
    turn: Any
    gripper: Any


@dataclass(frozen=True, kw_only=True)
class Embodiment:
    """An environment declares this, and a run stores it. Nothing else says what an action means.

    Attributes:
        reach: How far the hand travels along an axis in one step under a steady move of 1, in
            metres; None if that is not known.
        turn: How far it turns likewise, in radians; None if it cannot turn.
        rate: Steps a second; None if that is not known.
        objects: The names of the things whose poses are tracked, in order.
        machine: What takes the steps. An emulator stands in for a robot's devices.
    """

    reach: float | None
    turn: float | None = None
    rate: float | None
    cameras: tuple[CameraSpec, ...] = ()
    objects: tuple[str, ...] = ()
    machine: Machine = "simulator"

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Embodiment":
        """Read what `dataclasses.asdict` gave, as JSON has kept it."""
        cameras = tuple(
            CameraSpec(**each | {"intrinsics": tuple(each.get("intrinsics", ()))})
            for each in content["cameras"]
        )
        return cls(**{**content, "cameras": cameras, "objects": tuple(content["objects"])})

    @property
    def real(self) -> bool:
        """Whether it needs a robot's care: one instance, arming, and no random or blind motion."""
        return self.machine in ("robot", "emulator")

    @property
    def action_size(self) -> int:
        return 4 if self.turn is None else 7

    def action(self, move: Any = (0, 0, 0), turn: Any = (0, 0, 0), *, gripper: float) -> np.ndarray:
        """Return the action `[A]` float32 with these parts. A fixed hand ignores `turn`."""
        parts = (move, [gripper]) if self.turn is None else (move, turn, [gripper])
        return np.concatenate(parts).clip(-1, 1).astype(np.float32)


def split_action(actions: Any) -> ActionParts:
    """Return views of the parts of actions `[..., A]`, which are arrays or tensors."""
    return ActionParts(actions[..., :3], actions[..., 3:-1], actions[..., -1])

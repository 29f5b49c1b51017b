"""What a link must keep to along a whole path, besides touching nothing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.kinematics import Kinematics
from planrl.planners.validation import Floats, as_number, as_vector, check_names


@dataclass(frozen=True, eq=False)
class Upright:
    """Keeps an axis of a link near a fixed direction, as when carrying a full cup.

    Attributes:
        axis: `[3]`, in the link's frame.
        up: `[3]`, in the frame of the arm's root link.
        tolerance: The largest angle between them, in radians.
    """

    link: str
    axis: ArrayLike = (0, 0, 1)
    up: ArrayLike = (0, 0, 1)
    tolerance: float = 0.1

    def limits(self, kinematics: Kinematics) -> list[_native.Limit]:
        check_names("link", [self.link], kinematics.mounts)
        frame, mount = kinematics.mounts[self.link]
        if not 0.01 <= as_number("tolerance", self.tolerance) <= math.pi:
            raise ValueError(f"tolerance must be from 0.01 to π radians, got {self.tolerance}")
        axis, up = mount[:3, :3] @ _unit("axis", self.axis), _unit("up", self.up)
        return [_native.Limit(frame, False, axis.tolist(), up.tolist(), math.cos(self.tolerance))]


@dataclass(frozen=True, eq=False)
class Within:
    """Keeps a link's origin between corners `low` and `high` `[3]`, in the root link's frame."""

    link: str
    low: ArrayLike
    high: ArrayLike

    def limits(self, kinematics: Kinematics) -> list[_native.Limit]:
        check_names("link", [self.link], kinematics.mounts)
        frame, mount = kinematics.mounts[self.link]
        least = [*as_vector("low", self.low, 3), *-as_vector("high", self.high, 3)]
        sides = zip(np.vstack([np.eye(3), -np.eye(3)]).tolist(), least, strict=True)
        return [_native.Limit(frame, True, mount[:3, 3].tolist(), *side) for side in sides]


def _unit(name: str, value: ArrayLike) -> Floats:
    vector = as_vector(name, value, 3)
    if not vector.any():
        raise ValueError(f"{name} must not be zero")
    return vector / np.linalg.norm(vector)

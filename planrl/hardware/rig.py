"""What the UR3e environment asks of the devices, or of their twin."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from planrl.hardware.safety import Envelope

PERIOD = 1 / 6
"""Seconds between control steps."""


class Abilities(NamedTuple):
    """What a rig does beyond colour frames and a gripper that keeps its orientation.

    Attributes:
        depth: Whether the cameras measure depth, in frames that span the cell's `views`.
        turns: Whether the gripper may turn about the vertical.
    """

    depth: bool = False
    turns: bool = False


PLAIN = Abilities()


class Reading(NamedTuple):
    """What the sensors say.

    Attributes:
        joints: `[6]`, in radians.
        opening: The gripper's, from 0 (closed) to 1 (open).
        force: `[3]`, what the surroundings exert on the hand, in newtons in the base frame.
        frames: `[size, size, 3]` uint8 for each camera. With depth, `<name>_depth` is there too:
            `[size, size, 1]` float32, in metres, and 0 where there is none.
    """

    joints: np.ndarray
    opening: float
    force: np.ndarray
    frames: Mapping[str, np.ndarray]


class Layout(NamedTuple):
    """How the objects are to be set out. A person reads `request`; the twin takes the numbers.

    Attributes:
        object: The position (x, y) of the thing to be grasped, in metres, and its turn in radians.
        goal: The position (x, y) of the block that it goes on, if there is one.
        seed: For the twin's lighting and sensor noise.
        any_angle: Whether the gripper has to turn to the object.
    """

    request: str
    object: tuple[float, float, float]
    goal: tuple[float, float] | None
    seed: int
    any_angle: bool = False


class Rig(Protocol):
    """An arm, a gripper and cameras. Any method of a real one may raise `Fault`.

    Attributes:
        envelope: Where the arm may go. A real one's narrows on connecting.
        commanded: The joints `[6]` that the arm was last sent to, within the envelope.
    """

    envelope: "Envelope"
    commanded: np.ndarray

    def read(self) -> Reading:
        """Return the present state, without moving."""

    def step(self, joints: np.ndarray, opening: float) -> Reading:
        """Move evenly toward `joints` `[6]` for one `PERIOD`, and return the state after it."""

    def move(self, path: np.ndarray) -> None:
        """Between episodes: open the gripper, follow the joints `[K, 6]`, and come to rest."""

    def arrange(self, layout: Layout) -> None:
        """Have the objects set out, while the arm rests."""

    def close(self) -> None: ...

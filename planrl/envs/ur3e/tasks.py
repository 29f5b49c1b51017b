"""The paper's two tasks. Lengths are in metres, in the robot's base frame."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol

import numpy as np

from planrl.envs.ur3e.detectors import Grip, Lifted, Placed
from planrl.hardware.cell import Cell
from planrl.hardware.rig import Layout

Detector = Callable[[np.ndarray, Grip], bool]
Settings = dict[str, dict[str, Any]]

_USUAL: Settings = {"objects": {}, "objects_gripper": {"random_gripper": True}}
MAX_TURN = 0.25
"""How far an object is turned either way, in radians, for a gripper that cannot turn."""
SCATTER = 0.03
"""How far the twin moves the toy and the block along each axis, either way."""


class Task(Protocol):
    cameras: ClassVar[tuple[str, ...]]
    max_steps: ClassVar[int]
    settings: ClassVar[Settings]
    with_block: ClassVar[bool]

    def __init__(self, cell: Cell, turns: bool = False) -> None:
        """If the gripper `turns`, the object lies at any angle."""

    def patch(self) -> np.ndarray:
        """Return the corners `[4, 2]`, in order, of the patch where the object may be found."""

    def layout(self, rng: np.random.Generator, hard: bool) -> Layout: ...

    def detector(self, layout: Layout) -> Detector: ...


def within(corners: np.ndarray, across: float, along: float) -> np.ndarray:
    """Return the point `[2]` of a quadrilateral `[4, 2]` at two shares from 0 to 1."""
    near, far = corners[[0, 3]] + across * (corners[[1, 2]] - corners[[0, 3]])
    return near + along * (far - near)


class Lift:
    """Pick up a foam block that lies anywhere in the cell's `area`; for `hard`, on its edge."""

    cameras: ClassVar[tuple[str, ...]] = ("wrist",)
    max_steps: ClassVar[int] = 120
    settings: ClassVar[Settings] = {**_USUAL, "hard": {"hard": True}}
    with_block: ClassVar[bool] = False

    def __init__(self, cell: Cell, turns: bool = False) -> None:
        self._cell, self._turns = cell, turns

    def patch(self) -> np.ndarray:
        return np.array(self._cell.area)

    def layout(self, rng: np.random.Generator, hard: bool) -> Layout:
        shares = rng.random(2)
        if hard:
            shares[rng.integers(2)] = rng.integers(2)
        x, y = within(self.patch(), *shares)
        request = f"Put the block {'on the edge of' if hard else 'anywhere in'} the area"
        request += ", at any angle" * self._turns
        return Layout(request, (x, y, _angle(rng, self._turns)), None, _seed(rng), self._turns)

    def detector(self, layout: Layout) -> Detector:
        return Lifted()


class PickAndPlace:
    """Put a soft toy on a wooden block. On hardware both stand on their marks, as in the paper."""

    cameras: ClassVar[tuple[str, ...]] = ("wrist", "environment")
    max_steps: ClassVar[int] = 300
    settings: ClassVar[Settings] = _USUAL
    with_block: ClassVar[bool] = True

    def __init__(self, cell: Cell, turns: bool = False) -> None:
        self._cell, self._turns = cell, turns

    def patch(self) -> np.ndarray:
        return self._cell.toy + 1.4 * SCATTER * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])

    def layout(self, rng: np.random.Generator, hard: bool) -> Layout:
        scatter = SCATTER if self._cell.robot is None else 0
        marks = np.array([self._cell.toy, self._cell.place[:2]])
        (x, y), goal = marks + rng.uniform(-scatter, scatter, (2, 2))
        toy = x, y, _angle(rng, self._turns)
        request = "Put the toy and the block on their marks"
        request += ", the toy at any angle" * self._turns
        return Layout(request, toy, tuple(goal), _seed(rng), self._turns)

    def detector(self, layout: Layout) -> Detector:
        assert layout.goal is not None
        return Placed(np.array([*layout.goal, self._cell.place[2]]))


def _angle(rng: np.random.Generator, turns: bool) -> float:
    most = np.pi if turns else MAX_TURN
    return rng.uniform(-most, most)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


TASKS: dict[str, type[Task]] = {"lift": Lift, "pick-and-place": PickAndPlace}

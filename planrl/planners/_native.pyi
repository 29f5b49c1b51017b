from collections.abc import Callable, Sequence
from enum import Enum
from typing import overload

import numpy as np

from planrl.planners.planner import Status
from planrl.planners.validation import Flags, Floats

class ShapeKind(Enum):
    BOX = 0
    CAPSULE = 1
    CYLINDER = 2

class Shape:
    def __init__(
        self,
        kind: ShapeKind,
        a: Sequence[float],
        b: Sequence[float],
        radius: float,
        rotation: Sequence[float],
        /,
    ) -> None: ...
    @property
    def dim(self) -> int: ...

class Checker:
    def states_free(self, states: Floats, /) -> Flags: ...

class PrimitiveChecker(Checker):
    def __init__(self, dim: int, shapes: Sequence[Shape], clearance: float, /) -> None: ...

class ArmJoint:
    def __init__(
        self,
        parent: int,
        variable: int,
        scale: float,
        offset: float,
        prismatic: bool,
        origin: Sequence[float],
        /,
    ) -> None: ...

class Solid:
    @overload
    def __init__(self, shape: Shape, /) -> None: ...
    @overload
    def __init__(self, hull: Floats, triangles: Floats, /) -> None: ...

class Cloud:
    def __init__(self, points: np.ndarray, radius: float, /) -> None: ...
    def points(self) -> np.ndarray: ...

class Limit:
    def __init__(
        self,
        frame: int,
        is_point: bool,
        vector: Sequence[float],
        normal: Sequence[float],
        least: float,
        /,
    ) -> None: ...

class Arm:
    def __init__(
        self,
        dim: int,
        joints: Sequence[ArmJoint],
        spheres: Floats,
        frames: Sequence[int],
        pairs: np.ndarray,
        parts: Sequence[int],
        solids: Sequence[Solid],
        /,
    ) -> None: ...

class ArmChecker(Checker):
    def __init__(
        self,
        arm: Arm,
        shapes: Sequence[Shape],
        meshes: Sequence[Solid],
        clouds: Sequence[Cloud],
        limits: Sequence[Limit],
        clearances: Sequence[float],
        clearance: float,
        self_clearance: float,
        resolution: float,
        certify: bool,
        /,
    ) -> None: ...
    def curve_free(self, start: Floats, end: Floats, bend: Floats, /) -> bool: ...

def inverse_kinematics(
    arm: Arm,
    frame: int,
    tool: Floats,
    poses: Floats,
    turns: bool,
    lows: Floats,
    highs: Floats,
    near: Floats,
    seed: int,
    wanted: int,
    enough: int,
    most: int,
    checker: Checker | None,
    /,
) -> Floats: ...
def plain_query(
    start: object, goal: object, bounds: object, most_dimensions: int, largest: float, /
) -> bool: ...
def plan(
    start: Floats,
    goals: Floats,
    lows: Floats,
    highs: Floats,
    checker: Checker | Callable[[Floats], Flags],
    resolution: float,
    time_limit: float,
    seed: int,
    batches: int,
    batches_if_unsolved: int,
    batch_size: int,
    batch_growth: float,
    rewire_factor: float,
    shortcut: bool,
    warm_start: int,
    target_cost: float,
    /,
) -> tuple[Status, Floats, float, list[tuple[float, float]], int, int]: ...
def segments_free(
    checker: Checker | Callable[[Floats], Flags], resolution: float, starts: Floats, ends: Floats, /
) -> Flags: ...
def trace(
    start: Floats,
    goals: Floats,
    lows: Floats,
    highs: Floats,
    checker: Checker,
    seed: int,
    rewire_factor: float,
    batch_sizes: Sequence[int],
    /,
) -> list[tuple[Floats, list[tuple[int, int]], float]]: ...
def all_within(values: Floats, limit: float, /) -> bool: ...
def simd_levels() -> list[str]: ...
def simd_level() -> str: ...
def use_simd(name: str, /) -> None: ...

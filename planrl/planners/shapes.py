"""Solid convex obstacles, in any dimension. Lengths are in the units of the space they are in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.validation import Floats, as_floats, as_number, as_vector


@dataclass(init=False, eq=False)
class Box:
    """The box between the corners `low` and `high` `[D]`.

    An optional rotation matrix `[D, D]` then turns it about its centre; the matrix's columns are
    the box's axes.
    """

    low: Floats
    high: Floats
    rotation: Floats | None

    def __init__(self, low: ArrayLike, high: ArrayLike, rotation: ArrayLike | None = None) -> None:
        self.low = as_vector("Box low", low).copy()
        self.high = as_vector("Box high", high, self.low.size).copy()
        if (self.low > self.high).any():
            raise ValueError(f"Box low {self.low.tolist()} exceeds high {self.high.tolist()}")
        self.rotation = None if rotation is None else _as_rotation(rotation, self.low.size)

    @classmethod
    def centered(
        cls, center: ArrayLike, size: ArrayLike, rotation: ArrayLike | None = None
    ) -> Self:
        """The box with the given centre and full edge lengths, both `[D]`."""
        center = as_vector("Box center", center)
        half = as_vector("Box size", size, center.size) / 2
        return cls(center - half, center + half, rotation)


@dataclass(init=False, eq=False)
class Sphere:
    """The points within `radius` of `center` `[D]`."""

    center: Floats
    radius: float

    def __init__(self, center: ArrayLike, radius: float) -> None:
        self.center = as_vector("Sphere center", center).copy()
        self.radius = as_number("Sphere radius", radius)


@dataclass(init=False, eq=False)
class _Rod:
    a: Floats
    b: Floats
    radius: float

    def __init__(self, a: ArrayLike, b: ArrayLike, radius: float) -> None:
        name = type(self).__name__
        self.a = as_vector(f"{name} a", a).copy()
        self.b = as_vector(f"{name} b", b, self.a.size).copy()
        self.radius = as_number(f"{name} radius", radius)


class Capsule(_Rod):
    """The points within `radius` of the segment from `a` to `b` `[D]`."""


class Cylinder(_Rod):
    """The cylinder whose flat ends are centred on `a` and `b` `[D]`."""

    def __init__(self, a: ArrayLike, b: ArrayLike, radius: float) -> None:
        super().__init__(a, b, radius)
        if np.array_equal(self.a, self.b):
            raise ValueError(f"Cylinder needs two different ends, got {self.a.tolist()} twice")


Shape = Box | Sphere | Capsule | Cylinder


def to_native(shape: Shape) -> _native.Shape:
    """The core's form of a shape."""
    kinds = _native.ShapeKind
    match shape:
        case Box(low, high, rotation):
            rows = [] if rotation is None else rotation.ravel().tolist()
            return _native.Shape(kinds.BOX, low.tolist(), high.tolist(), 0.0, rows)
        case Sphere(center, radius):
            return _native.Shape(kinds.CAPSULE, center.tolist(), center.tolist(), radius, [])
        case Capsule(a, b, radius):
            return _native.Shape(kinds.CAPSULE, a.tolist(), b.tolist(), radius, [])
        case Cylinder(a, b, radius):
            return _native.Shape(kinds.CYLINDER, a.tolist(), b.tolist(), radius, [])
    raise TypeError(f"a shape must be a Box, Sphere, Capsule or Cylinder, got {shape!r}")


def _as_rotation(value: ArrayLike, dim: int) -> Floats:
    rotation = as_floats("Box rotation", value)
    if rotation.shape != (dim, dim):
        raise ValueError(f"Box rotation must have shape [{dim}, {dim}], got {list(rotation.shape)}")
    left, scales, right = np.linalg.svd(rotation)
    if np.abs(scales - 1).max() > 1e-2:
        raise ValueError(f"Box rotation must be orthonormal, got {rotation.tolist()}")
    # A matrix typed to three digits stands for the nearest exact rotation.
    return left @ right

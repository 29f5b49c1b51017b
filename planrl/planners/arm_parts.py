"""The pieces of an arm's geometry, in the frames that its joints move."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planrl.planners import _native
from planrl.planners.kinematics import Kinematics
from planrl.planners.scans import Mesh
from planrl.planners.shapes import Box, Capsule, Cylinder, Shape, Sphere, to_native
from planrl.planners.sphere_cover import cover_mesh, cover_shape
from planrl.planners.transforms import transform_points
from planrl.planners.validation import Floats


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of a link, in the frame that `Kinematics.mounts` gives the link.

    Attributes:
        spheres: `[S, 4]` centres and radii.
        shape: What they enclose, or None if they are the geometry.
    """

    link: str
    spheres: Floats
    shape: Shape | Mesh | None = None

    @classmethod
    def on(cls, kinematics: Kinematics, link: str, shape: Shape | Mesh) -> Self:
        """The part for a shape that is given in the link's frame."""
        moved = placed(shape, kinematics.mounts[link][1])
        spheres = cover_mesh(*moved.hull) if isinstance(moved, Mesh) else cover_shape(moved)
        return cls(link, spheres, None if isinstance(moved, Sphere) else moved)

    @cached_property
    def core(self) -> _native.Solid:
        assert self.shape is not None
        return (
            self.shape.core
            if isinstance(self.shape, Mesh)
            else _native.Solid(to_native(self.shape))
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.link, self.spheres, self.shape)


def placed(shape: Shape | Mesh, pose: Floats) -> Shape | Mesh:
    """Return a shape in the frame that `pose` `[4, 4]` is given in."""
    match shape:
        case Mesh():
            return Mesh(transform_points(pose, shape.vertices), shape.faces)
        case Sphere(center, radius) if center.size == 3:
            return Sphere(transform_points(pose, center)[0], radius)
        case Box(low, high, rotation) if low.size == 3:
            axes = pose[:3, :3] if rotation is None else pose[:3, :3] @ rotation
            return Box.centered(transform_points(pose, (low + high) / 2)[0], high - low, axes)
        case Capsule(a, b, radius) | Cylinder(a, b, radius) if a.size == 3:
            first, second = transform_points(pose, np.array([a, b]))
            return type(shape)(first, second, radius)
    raise ValueError(f"a link's shapes must be three-dimensional, got {shape!r}")

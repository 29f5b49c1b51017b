"""Spheres that enclose a link's geometry, and so rule out most contacts quickly."""

import math
from itertools import pairwise

import numpy as np

from planrl.planners.shapes import Box, Capsule, Cylinder, Shape, Sphere
from planrl.planners.validation import Floats

SPHERES_PER_SHAPE = 12
_SLACK = 1e-5
"""In metres: rounding must not take a corner out of its sphere."""


def cover_shape(shape: Shape) -> Floats:
    """`[S, 4]` centres and radii of spheres whose union contains a three-dimensional shape."""
    match shape:
        case Sphere(center, radius) if center.size == 3:
            return np.array([[*center, radius]])
        case Box(low, high, rotation) if low.size == 3:
            return _cover_box((low + high) / 2, high - low, rotation)
        case Capsule(a, b, radius) | Cylinder(a, b, radius) if a.size == 3:
            return _cover_rod(a, b, radius, rounded=isinstance(shape, Capsule))
    raise ValueError(f"a link's shapes must be three-dimensional, got {shape!r}")


def cover_mesh(corners: Floats, triangles: np.ndarray) -> Floats:
    """`[S, 4]` spheres around slices of a convex hull, with corners `[H, 3]` and faces `[F, 3]`."""
    axes = np.linalg.eigh(np.cov(corners.T, bias=True))[1]
    local = corners @ axes
    _, width, length = np.ptp(local, axis=0)
    slices = math.ceil(min(2 * length / max(width, 1e-9), SPHERES_PER_SHAPE)) or 1
    a, b = local[triangles].reshape(-1, 3), local[np.roll(triangles, 1, axis=1)].reshape(-1, 3)
    a, b = np.where(a[:, 2:] < b[:, 2:], [a, b], [b, a])
    spheres = []
    for low, high in pairwise(np.linspace(local[:, 2].min(), local[:, 2].max(), slices + 1)):
        # A slice's corners are the ends of what it holds of the hull's edges.
        held = (a[:, 2] <= high) & (b[:, 2] >= low)
        start, way = a[held], b[held] - a[held]
        shares = ([[low], [high]] - start[:, 2]) / way[:, 2].clip(min=1e-300)
        points = np.vstack(
            [
                start + shares[0].clip(0, 1)[:, None] * way,
                b[held] - (1 - np.where(b[held, 2] <= high, 1, shares[1]))[:, None] * way,
            ]
        )
        center = (points.min(axis=0) + points.max(axis=0)) / 2
        spheres.append([*axes @ center, np.linalg.norm(points - center, axis=1).max() + _SLACK])
    return np.array(spheres)


def _cover_box(center: Floats, size: Floats, rotation: Floats | None) -> Floats:
    cells = np.ones(3, dtype=int)
    while True:
        finer = cells + np.eye(3, dtype=int)[(size / cells).argmax()]
        if finer.prod() > SPHERES_PER_SHAPE:
            break
        cells = finer
    offsets = ((np.indices(tuple(cells)).reshape(3, -1).T + 0.5) / cells - 0.5) * size
    centers = center + (offsets if rotation is None else offsets @ rotation.T)
    return np.column_stack(
        [centers, np.full(len(centers), np.linalg.norm(size / cells) / 2 + _SLACK)]
    )


def _cover_rod(a: Floats, b: Floats, radius: float, *, rounded: bool) -> Floats:
    length = math.dist(a, b)
    # Spheres one radius apart need be only 12% wider than the rod.
    slices = max(1, math.ceil(min(length / radius if radius else math.inf, SPHERES_PER_SHAPE - 1)))
    fractions = np.arange(slices + 1) / slices if rounded else (np.arange(slices) + 0.5) / slices
    centers = a + fractions[:, None] * (b - a)
    return np.column_stack(
        [centers, np.full(len(centers), math.hypot(radius, length / slices / 2) + _SLACK)]
    )

"""The errors of a stereo depth camera, after a RealSense D435's. Lengths are in metres."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

SCATTER = 0.003
"""The standard deviation at one metre. It grows with the square of the distance."""
HOLES = 0.05
"""The share of pixels, in small patches, that get no depth."""
EDGE = 0.03
"""Neighbours that differ by this share of their distance lie at an edge."""
EDGE_HOLES = EDGE_SMEARS = 0.25
"""The shares of an edge's pixels that get no depth, and a depth between its two sides."""
RANGE = (0.1, 4.0)
_SPARE = 256
"""How much larger than a frame the fields are from which each frame's errors are cut."""


def with_errors(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return true depths `[H, W]` as they are measured: float32, to the millimetre, and 0 where
    there is no measurement."""
    height, width = depth.shape
    scatter, holes, chance = (
        field[top : top + height, left : left + width]
        for field, (top, left) in zip(
            _fields(height, width), rng.integers(_SPARE, size=(3, 2)), strict=True
        )
    )
    true = np.minimum(depth, np.float32(2 * RANGE[1]))
    measured, missing = true + scatter * true * true, holes.copy()
    flat, chance = true.ravel(), chance.ravel()
    for step in (1, width):
        edge = np.flatnonzero(np.abs(flat[step:] - flat[:-step]) > EDGE * flat[step:])
        edge = edge[(edge + 1) % width > 0] if step == 1 else edge
        for own, other in ((edge, edge + step), (edge + step, edge)):
            missing.flat[own[chance[own] > 1 - EDGE_HOLES]] = True
            share = chance[own] / EDGE_SMEARS
            smeared = flat[own] + share * (flat[other] - flat[own])
            measured.flat[own[share < 1]] = smeared[share < 1]
    measured[missing | (measured < RANGE[0]) | (measured > RANGE[1])] = 0
    return np.rint(1000 * measured) / np.float32(1000)


@cache
def _fields(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drawing these for each frame would take longer than drawing the scene."""
    rng, shape = np.random.default_rng(0), (height + _SPARE, width + _SPARE)
    # Stereo matches blocks of pixels, so neighbours err together.
    scatter, patches = (gaussian_filter(rng.normal(size=shape), blur) for blur in (0.7, 1.0))
    return (
        (SCATTER * scatter / scatter.std()).astype(np.float32),
        patches < np.quantile(patches, HOLES),
        rng.random(shape, np.float32),
    )

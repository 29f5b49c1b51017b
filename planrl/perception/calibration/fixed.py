"""Where a fixed camera is. Lengths are in metres.

The table gives its tilt. The rest comes from laying what moves in its frames on the arm's model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from planrl.perception.calibration.surfaces import Estimate, Surfaces, levellings, planar
from planrl.perception.objects.clouds import moved
from planrl.perception.objects.views import View, tolerance
from planrl.poses import Pose

EXPLAINED = 0.005
"""A point this near to the model is on it."""
_POINTS, _ROUGH, _FEWEST = 150, 16, 30
"""In each frame: to fit to, to compare guesses by, and for the frame to count."""
_YAWS = 12
_SURE = 0.7


def locate_fixed(
    views: Sequence[View], openings: Sequence[View], surfaces: Surfaces, hands: np.ndarray
) -> Estimate | None:
    """Return the camera's pose in the base frame, or None if it sees no table or nothing move.

    Args:
        views: Its frames, each with the camera at the origin, of the arm in many places.
        openings: For each, the first frame of its demonstration, which shows the objects at rest.
        hands: `[F, 3]`, the hand's positions.
    """
    # Whatever moves is in front of the scene, and a few of the furthest depths are errors.
    scene = np.sort([view.depth for view in views], axis=0)[-1 - len(views) // 6]
    background, rng = replace(views[0], depth=scene), np.random.default_rng(0)
    frames, moving = [], []
    for index, (view, opening) in enumerate(zip(views, openings, strict=True)):
        before = replace(opening, depth=np.where(opening.depth > 0, opening.depth, scene))
        points = view.cloud(stride=2).points
        _, ahead, behind = before.look_up(points)
        points = points[(behind > ahead + 3 * tolerance(ahead)) | (behind == 0)]
        if len(points) >= _FEWEST:
            frames.append(index)
            moving.append(rng.choice(points, _POINTS, replace=len(points) < _POINTS))
    if len(frames) < 4:
        return None
    best, surfaces = None, Surfaces(surfaces.rows[frames])
    for level in levellings(background.cloud().sample(4000).points):
        # About their own middle, a turn moves the points least.
        x, y, _ = moved(level, np.concatenate(moving)).mean(axis=0)
        level = Pose.at((-x, -y, surfaces.table)) @ level
        found = _onto_arm(moved(level, np.array(moving)), surfaces, hands[frames])
        if best is None or found.share > best.share:
            best = Estimate(found.pose @ level, found.share)
        if best.share > _SURE:
            break
    return best


def _onto_arm(points: np.ndarray, surfaces: Surfaces, hands: np.ndarray) -> Estimate:
    """Return the turn about the vertical and the shift that lay points `[F, N, 3]` on the arm."""

    def gaps(guess: np.ndarray, count: int) -> np.ndarray:
        return surfaces.distances(moved(planar(guess[0], guess[1:]), points[:, :count])).ravel()

    def refined(guess: np.ndarray, count: int, widths: Sequence[float]) -> np.ndarray:
        for width in widths:
            robust = {"loss": "cauchy", "f_scale": width, "max_nfev": 12, "x_scale": (8, 1, 1, 1)}
            guess = least_squares(gaps, guess, args=(count,), **robust).x
        return guess

    def share(guess: np.ndarray) -> float:
        return float((np.abs(gaps(guess, _POINTS)) < EXPLAINED).mean())

    # The hand is the lowest thing that moves.
    lowest = np.take_along_axis(points, points[..., 2:].argsort(axis=1)[:, : _POINTS // 4], axis=1)
    guesses = []
    for yaw in np.arange(_YAWS) * 2 * np.pi / _YAWS:
        x, y, _ = np.median(hands - moved(planar(yaw, np.zeros(3)), lowest.mean(axis=1)), axis=0)
        guesses.append(refined(np.array([yaw, x, y, 0]), _ROUGH, (0.01,)))
    best = refined(max(guesses, key=share), _POINTS, (0.004, 0.002))
    return Estimate(planar(best[0], best[1:]), share(best))

"""A path in time: smooth, within limits on velocity and acceleration, and still free."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners.checkers import CollisionChecker, SegmentChecker, as_segment_checker
from planrl.planners.validation import Floats, as_floats, as_states

BLEND_TRIES = 8
"""How often a corner's blend is halved before the trajectory stops at that corner instead."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Pieces of constant acceleration, from rest to rest. The velocity is continuous.

    Each method takes times `[...]` in seconds, and returns `[..., D]`. Before the start and after
    the end, the trajectory rests there.

    Attributes:
        times: `[P + 1]`, at which each piece begins and the last ends.
        pieces: `[3, P + 1, D]`, the position, velocity and acceleration from each of those on.
    """

    times: Floats
    pieces: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def positions(self, times: ArrayLike) -> Floats:
        since, (position, velocity, acceleration) = self._at(times)
        return position + since * (velocity + since * acceleration / 2)

    def velocities(self, times: ArrayLike) -> Floats:
        since, (_, velocity, acceleration) = self._at(times)
        return velocity + since * acceleration

    def accelerations(self, times: ArrayLike) -> Floats:
        return self._at(times)[1][2] * (np.asarray(times) >= 0)[..., None]

    def _at(self, times: ArrayLike) -> tuple[Floats, Floats]:
        times = np.clip(times, 0, self.duration)
        piece = np.searchsorted(self.times, times, "right") - 1
        return (times - self.times[piece])[..., None], self.pieces[:, piece]


def time_path(
    path: ArrayLike, checker: CollisionChecker, max_velocity: ArrayLike, max_acceleration: ArrayLike
) -> Trajectory:
    """Round a free path's corners as far as they stay free, and follow it as fast as limits allow.

    Args:
        path: `[K, D]`.
        max_velocity: A number or `[D]`, in the states' units a second.
        max_acceleration: The same, a second squared.
    """
    path = as_states("path", path)
    if not len(path):
        raise ValueError("path must hold a state")
    top = _as_limit("max_velocity", max_velocity, path.shape[1])
    hardest = _as_limit("max_acceleration", max_acceleration, path.shape[1])
    scene = as_segment_checker(checker, path.min(axis=0), path.max(axis=0))
    path = path[np.append(True, (path[1:] != path[:-1]).any(axis=1))]
    lengths = np.linalg.norm(path[1:] - path[:-1], axis=1)
    ways = (path[1:] - path[:-1]) / lengths[:, None]
    if not len(ways):
        return Trajectory(np.zeros(1), np.array([path, 0 * path, 0 * path]))

    # Speeds and accelerations from here on are along the path.
    cruise, push = (1 / np.abs(ways / limit).max(axis=1) for limit in (top, hardest))
    turns = ways[1:] - ways[:-1]
    sharpness = np.abs(turns / hardest).max(axis=1).clip(min=1e-12)
    fastest = np.minimum(cruise[1:], cruise[:-1])
    # A parabola that cuts d off both segments, entered at speed s, accelerates by s² turn / 2d.
    wanted = np.minimum(fastest**2 * sharpness, np.minimum(lengths[1:], lengths[:-1])) / 2
    cuts = np.array([0, *map(_Blends(scene, path, ways), range(len(wanted)), wanted), 0])
    straights = np.maximum(lengths - cuts[1:] - cuts[:-1], 0).tolist()
    speeds = [0.0, *np.sqrt(2 * cuts[1:-1] / sharpness).tolist(), 0.0]
    gains = (2 * push * straights).tolist()
    for i, gain in enumerate(gains):
        speeds[i + 1] = min(speeds[i + 1], math.sqrt(speeds[i] ** 2 + gain))
    for i, gain in reversed(list(enumerate(gains))):
        speeds[i] = min(speeds[i], math.sqrt(speeds[i + 1] ** 2 + gain))

    # Each segment speeds up, cruises and slows down, and then its blend follows.
    entry, leave = np.array(speeds[:-1]), np.array(speeds[1:])
    peak = np.minimum(cruise, np.sqrt((entry**2 + leave**2 + gains) / 2))
    rising, falling = (peak**2 - entry**2) / (2 * push), (peak**2 - leave**2) / (2 * push)
    level = straights - rising - falling
    rate = np.divide(leave, 2 * cuts[1:], out=np.zeros_like(leave), where=leave > 0)
    blending = np.divide(1, rate, out=np.zeros_like(rate), where=rate > 0)
    durations = np.array(
        [(peak - entry) / push, level / np.maximum(peak, 1e-300), (peak - leave) / push, blending]
    )
    along = cuts[:-1] + np.array([0 * rising, rising, rising + level, straights])
    pieces = (
        np.array([along, [entry, peak, peak, leave], [push, 0 * push, -push, 0 * push]])[..., None]
        * ways
    )
    pieces[0] += path[:-1]
    pieces[2, 3, :-1] = turns * (leave * rate)[:-1, None]
    kept = durations.T > 0
    end = np.array([path[-1:], 0 * path[-1:], 0 * path[-1:]])
    pieces = np.concatenate([pieces.swapaxes(1, 2)[:, kept], end], axis=1)
    return Trajectory(np.append(0, durations.T[kept].cumsum()), pieces)


@dataclass(frozen=True)
class _Blends:
    """Finds how much a free parabola can cut off both sides of a path's corner."""

    checker: SegmentChecker
    path: Floats
    ways: Floats

    def __call__(self, corner: int, cut: float) -> float:
        at, before, after = self.path[corner + 1], self.ways[corner], self.ways[corner + 1]
        for _ in range(BLEND_TRIES):
            if self.checker.curve_free(at - cut * before, at + cut * after, cut * (before - after)):
                return cut
            cut /= 2
        return 0.0


def _as_limit(name: str, value: ArrayLike, dim: int) -> Floats:
    limit = as_floats(name, value)
    if limit.shape not in ((), (1,), (dim,)) or limit.min() <= 0:
        raise ValueError(
            f"{name} must be one number above 0, or {dim} of them, got {limit.tolist()}"
        )
    return limit

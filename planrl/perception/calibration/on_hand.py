"""Where a camera is on a hand that points down. Lengths are in metres.

It sees too little of the arm to be fitted to that. The table gives its tilt and its height, and the
rest is what keeps the things on the table in their places while the hand moves.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import KDTree

from planrl.perception.calibration.surfaces import Estimate, levellings, planar
from planrl.perception.objects.clouds import moved
from planrl.perception.objects.views import View
from planrl.poses import Pose

_LOWEST, _FINGERS = 0.012, 0.015
"""Points count from this far above the table, up to this far below the hand."""
_NEARBY = 0.3
_POINTS, _VOTERS = 120, 8
_EXPLAINED, _WIDE = 0.004, 0.04
_YAWS, _OFFSETS, _CANDIDATES = 36, np.arange(-3, 4) * 0.04, 8


class Approach(NamedTuple):
    """Frames of one demonstration, from its first until it touches anything.

    Attributes:
        views: Each with the camera at the origin.
        hands: `[F]`, the hand's poses.
        scene: Points `[N, 3]` of the first frame in the base frame, if a fixed camera gives them.
    """

    views: Sequence[View]
    hands: Pose
    scene: np.ndarray | None


def locate_on_hand(approaches: Sequence[Approach], table: float) -> Estimate | None:
    """Return the camera's pose in the hand's frame, or None if it sees nothing on a table.

    Without a fixed camera, the hand has to turn: otherwise a shift of the camera changes nothing.
    """
    first = approaches[0].hands[0]
    if (level := next(levellings(approaches[0].views[0].cloud().points[::8]), None)) is None:
        return None
    level = Pose.at((0, 0, table - first.position[2])) @ level
    upright, anchored = Pose(np.zeros(3), first.rotation.T), approaches[0].scene is not None

    def standing(points: np.ndarray, rise: float, hand: Pose) -> np.ndarray:
        heights = points[:, 2] + rise
        return points[(heights > table + _LOWEST) & (heights < hand.position[2] - _FINGERS)]

    def seen(view: View, hand: Pose) -> np.ndarray:
        points = standing(moved(level, view.cloud().points), hand.position[2], hand)
        return points[np.linalg.norm(points[:, :2], axis=1) < _NEARBY]

    rng, targets, queries, motions, owners = np.random.default_rng(0), [], [], [], []
    for index, (views, hands, scene) in enumerate(approaches):
        own = seen(views[0], hands[0]) if scene is None else standing(scene, 0, hands[0])
        targets.append(np.column_stack([own[:, :2], np.full(len(own), index)]))
        back = Pose.at() if anchored else (hands[0] @ upright).inverse()
        for frame in range(not anchored, len(views)):
            if len(own) >= _POINTS <= len(points := seen(views[frame], hands[frame])):
                queries.append(rng.choice(points, _POINTS, replace=False))
                motions.append(back @ hands[frame] @ upright)
                owners.append(index)
    if len(queries) < 4:
        return None
    # Seen from above, every side of a thing lies on its outline. The third number keeps the
    # demonstrations apart.
    tree, clouds, motion = KDTree(np.concatenate(targets)), np.array(queries), Pose.stack(motions)

    def gaps(guess: np.ndarray, count: int) -> np.ndarray:
        mount = planar(guess[0], np.append(guess[1:], 0))
        poses = motion @ mount if anchored else mount.inverse() @ motion @ mount
        points = moved(poses, clouds[:, :count])
        points[..., 2] = np.array(owners)[:, None]
        return tree.query(points, distance_upper_bound=_WIDE)[0].clip(max=_WIDE).ravel()

    def refined(guess: np.ndarray, count: int, width: float) -> np.ndarray:
        robust = {"loss": "cauchy", "f_scale": width, "max_nfev": 25, "x_scale": (8, 1, 1)}
        return least_squares(gaps, guess, args=(count,), **robust).x

    def share(guess: np.ndarray) -> float:
        return float((gaps(guess, _POINTS) < _EXPLAINED).mean())

    grid = np.array(list(product(np.arange(_YAWS) * 2 * np.pi / _YAWS, _OFFSETS, _OFFSETS)))
    rough = sorted(grid, key=lambda guess: gaps(guess, 2).mean())[:_CANDIDATES]
    best = max((refined(guess, _VOTERS, 0.01) for guess in rough), key=share)
    best = refined(best, _POINTS, _EXPLAINED)
    return Estimate(upright @ planar(best[0], np.append(best[1:], 0)) @ level, share(best))

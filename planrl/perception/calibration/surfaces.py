"""The shapes that a robot knows without looking, and the table. Lengths are in metres."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planrl.poses import Pose, rotation_matrix

_TRIES, _PLANES = 200, 3
_ON_PLANE = 0.006


class Estimate(NamedTuple):
    """A camera's `pose`, and the `share` of the points that it was fitted to which it explains."""

    pose: Pose
    share: float


@dataclass(frozen=True)
class Surfaces:
    """The robot's shapes in `F` frames, in the base frame.

    Attributes:
        rows: `[F, L, 16]`. Each is a box as in `Solid.as_rows`, and then 1 if it stands for the
            cylinder within it, along its own z. The first is the table.
    """

    rows: np.ndarray

    @property
    def table(self) -> float:
        """The height of its top."""
        return float(self.rows[0, 0, 2] + self.rows[0, 0, 5])

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Return `[F, N]`, how far points `[F, N, 3]` are from the robot; negative inside it."""
        rows = self.rows[:, 1:, None]
        rotations = self.rows[:, 1:, 6:15].reshape(len(rows), -1, 3, 3)
        local = np.abs((points[:, None] - rows[..., :3]) @ rotations)
        x, y, z = np.moveaxis(local - rows[..., 3:6], -1, 0)
        is_round = rows[..., 15] > 0
        x = np.where(is_round, np.hypot(local[..., 0], local[..., 1]) - rows[..., 3], x)
        y = np.where(is_round, -1, y)
        outside = np.sqrt(x.clip(min=0) ** 2 + y.clip(min=0) ** 2 + z.clip(min=0) ** 2)
        return (outside + np.maximum(np.maximum(x, y), z).clip(max=0)).min(axis=1)


def levellings(points: np.ndarray) -> Iterator[Pose]:
    """Yield, for each large plane among a camera's points `[N, 3]` from the largest on, a pose of
    the camera that makes it the level z = 0, seen from above the origin."""
    rng, least = np.random.default_rng(0), max(100, len(points) // 10)
    for _ in range(_PLANES):
        if len(points) < least:
            return
        a, b, c = points[rng.integers(len(points), size=(3, _TRIES))]
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        gaps = np.abs(points @ normals.T - (a * normals).sum(axis=1))
        on = (gaps < _ON_PLANE) & normals.any(axis=1)
        on = on[:, on.sum(axis=0).argmax()]
        for _ in range(3):
            middle = points[on].mean(axis=0)
            up = np.linalg.svd(points[on] - middle, full_matrices=False)[2][2]
            on = np.abs((points - middle) @ up) < _ON_PLANE
        up *= -np.sign(middle @ up)
        across = np.cross(np.eye(3)[np.abs(up).argmin()], up)
        across /= np.linalg.norm(across)
        yield Pose(np.array([0, 0, -middle @ up]), np.array([across, np.cross(up, across), up]))
        points = points[np.abs((points - middle) @ up) > 2 * _ON_PLANE]


def planar(yaw: float, shift: np.ndarray) -> Pose:
    """Return the pose at `shift` `[3]` that is turned by `yaw` about the vertical."""
    return Pose(shift, rotation_matrix((0, 0, yaw)))

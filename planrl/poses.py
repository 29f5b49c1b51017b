"""Rigid transforms, in NumPy alone. Lengths are in metres, and angles in radians."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_IDENTITY = np.eye(3)
_GENERATORS = np.cross(_IDENTITY[:, None], _IDENTITY).transpose(0, 2, 1).reshape(3, 9)


@dataclass(frozen=True)
class Pose:
    """Where one frame lies in another; or many, along leading dimensions that broadcast.

    Attributes:
        position: `[..., 3]`, its origin.
        rotation: `[..., 3, 3]`, with its axes as columns.
    """

    position: np.ndarray
    rotation: np.ndarray

    @classmethod
    def at(cls, position: Any = (0, 0, 0), turn: Any = None) -> "Pose":
        """Return the pose at `position` `[..., 3]` that a rotation vector `[..., 3]` turns."""
        position = np.asarray(position, float)
        if turn is None:
            return cls(position, np.zeros((*position.shape, 3)) + _IDENTITY)
        return cls(position, rotation_matrix(np.broadcast_to(turn, position.shape)))

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> "Pose":
        """Read `[..., 7]`: a position, and then a quaternion (x, y, z, w)."""
        vector = np.asarray(vector, float)
        return cls(vector[..., :3], from_quaternion(vector[..., 3:]))

    @classmethod
    def stack(cls, poses: Sequence["Pose"]) -> "Pose":
        return cls(np.array([p.position for p in poses]), np.array([p.rotation for p in poses]))

    def as_vector(self) -> np.ndarray:
        """Return `[..., 7]` float32, as observations hold poses."""
        parts = self.position, to_quaternion(self.rotation)
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def __matmul__(self, other: "Pose") -> "Pose":
        """Return `other`, which is given in this frame, in this frame's parent."""
        return Pose(self.apply(other.position), self.rotation @ other.rotation)

    def __getitem__(self, index: Any) -> "Pose":
        """Index the leading dimensions."""
        return Pose(self.position[index], self.rotation[index])

    def __len__(self) -> int:
        return len(self.position)

    def inverse(self) -> "Pose":
        back = self.rotation.swapaxes(-1, -2)
        return Pose(-(back @ self.position[..., None])[..., 0], back)

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Return points `[..., 3]` of this frame in its parent."""
        return self.position + (self.rotation @ points[..., None])[..., 0]

    def turn_to(self, other: "Pose") -> np.ndarray:
        """Return the rotation vector `[..., 3]` in the parent that turns this as `other`."""
        return rotation_vector(other.rotation @ self.rotation.swapaxes(-1, -2))

    def angle_to(self, other: "Pose") -> np.ndarray:
        """Return the angle `[...]` of `turn_to`."""
        trace = (self.rotation * other.rotation).sum(axis=(-1, -2))
        return np.arccos(np.clip((trace - 1) / 2, -1, 1))

    def distance_to(self, other: "Pose") -> np.ndarray:
        """Return the distance `[...]` between the origins."""
        return np.linalg.norm(other.position - self.position, axis=-1)


def rotation_matrix(vector: Any) -> np.ndarray:
    """Return `[..., 3, 3]` for rotation vectors `[..., 3]`."""
    vector = np.asarray(vector, float)
    angle = np.linalg.norm(vector, axis=-1)[..., None, None]
    cross = _cross_matrix(vector)
    first, second = np.sinc(angle / np.pi), np.sinc(angle / (2 * np.pi)) ** 2 / 2
    return _IDENTITY + first * cross + second * cross @ cross


def rotation_vector(matrix: np.ndarray) -> np.ndarray:
    """Return the shortest rotation vectors `[..., 3]` for `[..., 3, 3]`."""
    quaternion = to_quaternion(matrix)
    axis, cosine = quaternion[..., :3], quaternion[..., 3:]
    half = np.arctan2(np.linalg.norm(axis, axis=-1, keepdims=True), cosine)
    return 2 * axis / np.sinc(half / np.pi)


def from_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """Return `[..., 3, 3]` for quaternions `[..., 4]`, (x, y, z, w), of any length."""
    unit = quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True)
    cross = _cross_matrix(unit[..., :3])
    return _IDENTITY + 2 * (unit[..., 3, None, None] * cross + cross @ cross)


def to_quaternion(matrix: np.ndarray) -> np.ndarray:
    """Return unit quaternions `[..., 4]`, (x, y, z, w) with w ≥ 0, for `[..., 3, 3]`."""
    flat = matrix.reshape(-1, 3, 3)
    trace = flat.trace(axis1=1, axis2=2)
    # This is 4 q qᵀ. Its row with the largest diagonal entry gives q with the least rounding.
    outer = np.empty((len(flat), 4, 4))
    outer[:, :3, :3] = flat + flat.swapaxes(1, 2) + (1 - trace)[:, None, None] * _IDENTITY
    outer[:, 3, :3] = outer[:, :3, 3] = flat.reshape(-1, 9) @ _GENERATORS.T
    outer[:, 3, 3] = 1 + trace
    row = outer[np.arange(len(flat)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    unit = row / np.copysign(np.linalg.norm(row, axis=1), row[:, 3])[:, None]
    return unit.reshape(*matrix.shape[:-2], 4)


def _cross_matrix(vector: np.ndarray) -> np.ndarray:
    return (vector @ _GENERATORS).reshape(*vector.shape[:-1], 3, 3)

"""Coloured points. Lengths are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from planrl.poses import Pose
from planrl.solids import Solid


@dataclass(frozen=True)
class Cloud:
    """`N` points.

    Attributes:
        points: `[N, 3]`.
        colours: `[N, 3]`, from 0 to 255, as they would be in the demonstrations' light.
    """

    points: np.ndarray
    colours: np.ndarray

    @classmethod
    def join(cls, clouds: Sequence["Cloud"]) -> "Cloud":
        return cls.from_rows(np.concatenate([np.empty((0, 6)), *map(cls.as_rows, clouds)]))

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Cloud":
        return cls(rows[:, :3], rows[:, 3:])

    def as_rows(self) -> np.ndarray:
        return np.hstack([self.points, self.colours])

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> "Cloud":
        return Cloud(self.points[index], self.colours[index])

    def placed(self, pose: Pose) -> "Cloud":
        return Cloud(moved(pose, self.points), self.colours)

    def thinned(self, cell: float) -> "Cloud":
        """Return the mean of the points in each cube of this size."""
        keys = (np.floor(self.points / cell).astype(np.int64) + (1 << 19)) @ (1 << 40, 1 << 20, 1)
        _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
        sums = np.stack([np.bincount(group, column) for column in self.as_rows().T], axis=1)
        return Cloud.from_rows(sums / counts[:, None])

    def sample(self, count: int) -> "Cloud":
        """Return at most `count` points, the same ones each time."""
        if len(self) <= count:
            return self
        return self[np.random.default_rng(0).choice(len(self), count, replace=False)]

    def normals(self, at: np.ndarray, neighbours: int) -> tuple[np.ndarray, np.ndarray]:
        """Return its normals `[N, 3]` at points `[N, 3]`, and whether it is flat there."""
        patches = self.points[KDTree(self.points).query(at, k=min(neighbours, len(self)))[1]]
        patches -= patches.mean(axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(patches.swapaxes(1, 2) @ patches)
        return axes[..., 0], spreads[:, 0] < 0.2 * spreads[:, 1]

    def clusters(self, gap: float, least: int, *, by_colour: bool = False) -> list[np.ndarray]:
        """Return the indices of each group of `least` points or more that no `gap` divides; nor,
        if `by_colour`, a change of colour."""
        if not len(self):
            return []
        features = (
            np.hstack([self.points, 3 * gap * hues(self.colours)]) if by_colour else self.points
        )
        pairs = KDTree(features).query_pairs(gap, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(self), len(self)))
        labels = connected_components(graph, directed=False)[1]
        return [np.flatnonzero(labels == i) for i in np.flatnonzero(np.bincount(labels) >= least)]


def moved(pose: Pose, points: np.ndarray) -> np.ndarray:
    """Return points `[N, 3]` at each of the poses `[...]`: `[..., N, 3]`."""
    return points @ pose.rotation.swapaxes(-1, -2) + pose.position[..., None, :]


def within(solid: Solid, points: np.ndarray, margin: float) -> np.ndarray:
    """Return `[N]` bool: whether points `[N, 3]` are in any box that has grown by `margin`."""
    poses = solid.poses
    axes = poses.rotation.transpose(2, 0, 1).reshape(-1, 3)
    offsets = np.einsum("bij,bi->jb", poses.rotation, poses.position).reshape(-1, 1)
    near = np.abs(axes @ points.T - offsets) < solid.half_sizes.T.reshape(-1, 1) + margin
    return near.reshape(3, len(poses), len(points)).all(axis=0).any(axis=0)


def hues(colours: np.ndarray) -> np.ndarray:
    """Return `[..., 3]`, in which colours that differ by 1 are no longer alike.

    Brightness counts for little, since it changes as a surface turns.
    """
    logs = np.log(colours + 25.0)  # Without the offset, dark pixels would have any hue.
    return logs @ _HUES


_HUES = np.array([[1, -1, 0], [0.58, 0.58, -1.15], [0.2, 0.2, 0.2]]).T / 0.6

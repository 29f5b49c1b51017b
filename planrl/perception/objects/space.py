"""The space that the robot works in, and what fills it. Lengths are in metres."""

from dataclasses import dataclass

import numpy as np

CELL = 0.01
FLUSH = 0.008
"""A point this near to the table's height is the table."""


@dataclass(frozen=True)
class Region:
    """A box around all that the demonstrations reach.

    Attributes:
        low, high: Its corners `[3]`, in the base frame.
        table: The height of its largest level surface.
    """

    low: np.ndarray
    high: np.ndarray
    table: float

    def standing(self, points: np.ndarray) -> np.ndarray:
        """Return `[N]` bool: whether points `[N, 3]` are in it, and not the table."""
        x, y, z = ((points > self.low) & (points < self.high)).T
        return x & y & z & (np.abs(points[:, 2] - self.table) > FLUSH)


class Occupancy:
    """Tells which points of a region are within a centimetre or two of those that it is given."""

    def __init__(self, region: Region, points: np.ndarray) -> None:
        self._low = region.low - 2 * CELL
        self._grid = np.zeros(np.ceil((region.high - self._low) / CELL).astype(int) + 3, bool)
        around = np.indices((3, 3, 3)).reshape(3, 1, -1) - 1
        self._grid[tuple(self._cells(points)[..., None] + around)] = True

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return `[N]` bool for points `[N, 3]` in the region."""
        return self._grid[tuple(self._cells(points))]

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._low) / CELL).astype(int).T


def columns(points: np.ndarray, floor: float, cell: float, limit: int) -> np.ndarray:
    """Return upright boxes from `floor` up that hold points `[N, 3]`: `[limit, 6]` float32, the
    lowest and the highest corner of each. Spare rows are zero.

    Args:
        cell: The boxes' grid, which grows coarser until that many are enough.
    """
    boxes = np.zeros((limit, 6), np.float32)
    if not len(points):
        return boxes
    while len(found := _merged(points, floor, cell)) > limit:
        cell *= 1.3
    boxes[: len(found)] = found
    return boxes


def _merged(points: np.ndarray, floor: float, cell: float) -> np.ndarray:
    """Join neighbouring cells of about one height, and draw each box tight around its points."""
    x, y, z = np.floor((points - points.min(axis=0)) / cell).astype(int).T
    levels = np.zeros((x.max() + 1, y.max() + 1), int)
    np.maximum.at(levels, (x, y), z + 1)
    labels, count = np.full(levels.shape, -1), 0
    for row, first in np.argwhere(levels).tolist():
        if labels[row, first] >= 0:
            continue
        free = (np.abs(levels[row:, first:] - levels[row, first]) <= 1) & (levels[row:, first:] > 0)
        free &= labels[row:, first:] < 0
        width = np.append(free[0], False).argmin()
        length = np.append(free[:, :width].all(axis=1), False).argmin()
        labels[row : row + length, first : first + width] = count
        count += 1
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, labels[x, y], points)
    np.maximum.at(high, labels[x, y], points)
    low[:, 2] = floor
    return np.hstack([low - 0.002, high + 0.002])

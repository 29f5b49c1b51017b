"""One frame of a depth camera, and what it says of points in space. Lengths are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planrl.embodiment import CameraSpec
from planrl.observations import Observation
from planrl.perception.objects.clouds import Cloud, hues
from planrl.poses import Pose

_AROUND = [(row, column) for row in range(3) for column in range(3)]


def tolerance(depth: np.ndarray) -> np.ndarray:
    """Return how far a measurement at this depth may be from the surface that it is of."""
    return 0.005 + 0.006 * depth * depth


class Evidence(NamedTuple):
    """What views say of points `[...]`. A point that is hidden has neither.

    Attributes:
        seen: From 0 to 1, how well a surface of its colour is seen there.
        refuted: Whether the camera sees through it, or sees another colour there.
    """

    seen: np.ndarray
    refuted: np.ndarray


@dataclass(frozen=True)
class View:
    """A frame, and where it was taken from.

    Attributes:
        colour: `[H, W, 3]` uint8.
        depth: `[H, W]`; 0 where there is none.
        pose: The camera's, in the base frame.
        gain: `[3]`, which turns the colours into those of the demonstrations' light.
    """

    colour: np.ndarray
    depth: np.ndarray
    intrinsics: Sequence[float]
    pose: Pose
    gain: np.ndarray = field(default_factory=lambda: np.ones(3))

    @classmethod
    def of(cls, observation: Observation, camera: CameraSpec) -> "View":
        depth = observation[f"{camera.name}_depth"][..., 0]
        depth = np.where(np.isfinite(depth), depth, np.float32(0))  # Drivers mark holes either way.
        pose = Pose.from_vector(observation[f"{camera.name}_pose"])
        return cls(observation[camera.name], depth, camera.intrinsics, pose)

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row, the column and the depth `[...]` of points `[..., 3]`."""
        fx, fy, cx, cy = self.intrinsics
        local = (points - self.pose.position) @ self.pose.rotation
        ahead = np.maximum(local[..., 2], 1e-3)
        return local[..., 1] * fy / ahead + cy, local[..., 0] * fx / ahead + cx, ahead

    def lift(self, rows: np.ndarray, columns: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Undo `pixels`."""
        fx, fy, cx, cy = self.intrinsics
        local = np.stack([(columns - cx) / fx * depths, (rows - cy) / fy * depths, depths], axis=-1)
        return local @ self.pose.rotation.T + self.pose.position

    def look_up(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, for points `[..., 3]`, the flat index of each one's pixel, its own depth, and
        the depth that is measured there. That is 0 outside the frame."""
        height, width = self.depth.shape
        rows, columns, ahead = self.pixels(points)
        rows, columns = np.rint(rows).astype(int), np.rint(columns).astype(int)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        index = (rows * width + columns) * inside
        return index, ahead, self.depth.ravel()[index] * inside

    def evidence(self, points: np.ndarray, own_hues: np.ndarray) -> Evidence:
        index, ahead, measured = self.look_up(points)
        slack = tolerance(ahead)
        gap = (measured - ahead) / slack
        unlike = np.square(hues(self.colour.reshape(-1, 3)[index] * self.gain) - own_hues).sum(-1)
        through = (measured > 0) & (self._nearest.ravel()[index] > ahead + slack)
        other = (np.abs(gap) < 1) & (unlike > 2)
        return Evidence(np.exp(-0.5 * (gap * gap + unlike)), through | other)

    def cloud(self, around: np.ndarray | None = None, stride: int = 1) -> Cloud:
        """Return the measured points, smoothed, without those that lie between two surfaces.

        Args:
            around: Points `[N, 3]`. Only the part of the frame that holds them is read.
            stride: Every so many pixels are read.
        """
        height, width = self.depth.shape
        top, left, bottom, right = 1, 1, height - 1, width - 1
        if around is not None:
            rows, columns, _ = self.pixels(around)
            top, bottom = max(top, int(rows.min())), min(bottom, int(rows.max()) + 2)
            left, right = max(left, int(columns.min())), min(right, int(columns.max()) + 2)
            if top >= bottom or left >= right:
                return Cloud.join([])
        window = self.depth[top - 1 : bottom + 1, left - 1 : right + 1]
        shifts = np.stack(
            [
                window[r : r + bottom - top : stride, c : c + right - left : stride]
                for r, c in _AROUND
            ]
        )
        middle = shifts[4]
        agree = np.abs(shifts - middle) < tolerance(middle)
        counts = agree.sum(axis=0)
        rows, columns = np.nonzero((counts >= 3) & (middle > 0))
        depths = (shifts * agree).sum(axis=0)[rows, columns] / counts[rows, columns]
        rows, columns = top + stride * rows, left + stride * columns
        return Cloud(self.lift(rows, columns, depths), self.colour[rows, columns] * self.gain)

    @cached_property
    def _nearest(self) -> np.ndarray:
        """The least depth around each pixel. A point on an outline may round to either side."""
        nearest = np.where(self.depth > 0, self.depth, np.float32(np.inf))
        for lines in (nearest, nearest.T):
            pairs = np.minimum(lines[1:], lines[:-1])
            lines[1:-1] = np.minimum(pairs[1:], pairs[:-1])
        return nearest


def evidence(views: Sequence[View], points: np.ndarray, own_hues: np.ndarray) -> Evidence:
    """Return the most that any of the views says."""
    seen, refuted = zip(*(view.evidence(points, own_hues) for view in views), strict=True)
    return Evidence(np.max(seen, axis=0), np.any(refuted, axis=0))

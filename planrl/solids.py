"""Shapes as sets of boxes, for planning a hand's way around them. Lengths are in metres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planrl.poses import Pose

CORNERS = 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
"""`[8, 3]`, those of a box with half sizes of 1."""


@dataclass(frozen=True)
class Solid:
    """The union of `N` boxes.

    Attributes:
        poses: `[N]`, each box's centre and axes in the solid's frame.
        half_sizes: `[N, 3]`.
    """

    poses: Pose
    half_sizes: np.ndarray

    @classmethod
    def from_corners(cls, corners: Sequence | np.ndarray) -> "Solid":
        """Return upright boxes, each given by its lowest and its highest corner."""
        low, high = np.array(corners, float).reshape(-1, 2, 3).swapaxes(0, 1)
        return cls(Pose.at((low + high) / 2), (high - low) / 2)

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Solid":
        """Read what `as_rows` gave."""
        return cls(Pose(rows[:, :3], rows[:, 6:].reshape(-1, 3, 3)), rows[:, 3:6])

    def as_rows(self) -> np.ndarray:
        """Return `[N, 15]`: each box's centre, its half sizes, and its rotation row by row."""
        return np.hstack([self.poses.position, self.half_sizes, self.poses.rotation.reshape(-1, 9)])

    @classmethod
    def join(cls, solids: Sequence["Solid"]) -> "Solid":
        solids = [cls.from_corners([]), *solids]
        positions = np.concatenate([each.poses.position for each in solids])
        rotations = np.concatenate([each.poses.rotation for each in solids])
        return cls(Pose(positions, rotations), np.concatenate([each.half_sizes for each in solids]))

    def __getitem__(self, index: Any) -> "Solid":
        """Return some of its boxes."""
        return Solid(self.poses[index], self.half_sizes[index])

    def placed(self, pose: Pose) -> "Solid":
        """Return the solid in the frame that `pose` is given in."""
        return Solid(pose @ self.poses, self.half_sizes)

    def corners(self) -> np.ndarray:
        """Return `[8, N, 3]`. From one corner to the next, z changes first and x last."""
        return self.poses.apply(CORNERS[:, None] * self.half_sizes)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Return `[..., N]`, how far points `[..., 3]` are from each box; negative inside it."""
        local = self.poses.inverse().apply(points[..., None, :])
        beyond = np.abs(local) - self.half_sizes
        return np.linalg.norm(beyond.clip(min=0), axis=-1) + beyond.max(axis=-1).clip(max=0)

    def spheres(self, cell: float = 0.02) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres `[S, 3]` and radii `[S]` of spheres that contain the solid.

        Each contains one cell of a box. No edge of a cell is longer than `cell`.
        """
        centres, radii = [np.empty((0, 3))], [np.empty(0)]
        for index, half in enumerate(self.half_sizes):
            counts = np.ceil(2 * half / cell).clip(min=1).astype(int)
            grid = np.indices(counts).reshape(3, -1).T
            centres.append(self.poses[index].apply(half * ((2 * grid + 1) / counts - 1)))
            radii.append(np.full(len(grid), np.linalg.norm(half / counts)))
        return np.concatenate(centres), np.concatenate(radii)


@dataclass(frozen=True)
class Shapes:
    """The shapes of a scene.

    Attributes:
        hand: The open gripper and the wrist, in the hand's frame.
        objects: One for each of the embodiment's objects, in its own frame.
        scenery: What is fixed and no object, in the base frame.
    """

    hand: Solid
    objects: Sequence[Solid]
    scenery: Solid

    def arrays(self) -> dict[str, np.ndarray]:
        """Return each solid as its rows."""
        solids = {"hand": self.hand, "scenery": self.scenery} | dict(enumerate(self.objects))
        return {f"shape.{name}": each.as_rows() for name, each in solids.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Shapes | None":
        """Read what `arrays` gave, if it is among these."""
        solids = {
            key.removeprefix("shape."): Solid.from_rows(rows)
            for key, rows in arrays.items()
            if key.startswith("shape.")
        }
        if not solids:
            return None
        return cls(
            solids["hand"], [solids[str(i)] for i in range(len(solids) - 2)], solids["scenery"]
        )

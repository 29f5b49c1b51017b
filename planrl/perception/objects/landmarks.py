"""Noticing from the fixed scene that a camera has moved, or that the light has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planrl.perception.objects.clouds import Cloud
from planrl.perception.objects.views import View, tolerance
from planrl.poses import Pose, rotation_matrix

LARGEST_TURN = np.radians(8)
_COUNT, _FEWEST = 1200, 100
_NOTICED = 0.002
"""In metres. A correction that moves nothing at arm's length by more than this is noise."""


@dataclass(frozen=True)
class Landmarks:
    """Flat spots of the fixed scene, in the base frame.

    Attributes:
        normals: `[N, 3]`.
        off_table: `[N]` bool. A table may be changed for another, so its colour is not compared.
    """

    cloud: Cloud
    normals: np.ndarray
    off_table: np.ndarray

    @classmethod
    def among(cls, fixed: Cloud, table: float) -> "Landmarks":
        """Choose them, as many upright as level, given the table's height in metres."""
        spots = fixed.sample(4 * _COUNT)
        normals, flat = fixed.normals(spots.points, 20)
        level = np.abs(normals[:, 2]) > 0.7
        kept = np.concatenate([np.flatnonzero(flat & k)[: _COUNT // 2] for k in (level, ~level)])
        return cls(spots[kept], normals[kept], np.abs(spots.points[kept, 2] - table) > 0.015)

    def as_rows(self) -> np.ndarray:
        return np.column_stack([self.cloud.as_rows(), self.normals, self.off_table])

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Landmarks":
        return cls(Cloud.from_rows(rows[:, :6]), rows[:, 6:9], rows[:, 9] > 0)

    def corrected(self, view: View) -> View:
        """Return the view with the pose and the gain that make it agree with the landmarks."""
        if (view.look_up(self.cloud.points)[2] > 0).sum() < _FEWEST:
            return view
        aligned = self._align(view, (8, 4, 2))
        # The table has put the tilt right. Only upright faces tell the turn about the vertical,
        # and those are too small to be met from afar.
        yaws = np.linspace(-LARGEST_TURN, LARGEST_TURN, 33)[:, None] * (0, 0, 1)
        position, rotations = aligned.pose.position, rotation_matrix(yaws) @ aligned.pose.rotation
        turned = [replace(view, pose=Pose(position, rotation)) for rotation in rotations]
        aligned = self._align(max([aligned, *turned], key=self._agreement), (2, 1, 1, 0.7, 0.7))
        ahead = np.array([0, 0, 1.0])
        shift = np.linalg.norm(aligned.pose.apply(ahead) - view.pose.apply(ahead))
        moved = shift + aligned.pose.angle_to(view.pose) / 2 > _NOTICED
        if moved and self._agreement(aligned) > self._agreement(view) + 0.005:
            view = aligned
        index, found = self._found(view)
        if (found := (found > 0.5) & self.off_table).sum() < 20:
            return view
        now = view.colour.reshape(-1, 3)[index[found]]
        return replace(view, gain=np.median((self.cloud.colours[found] + 2) / (now + 2.0), axis=0))

    def agree(self, view: View) -> bool:
        """Whether the camera still seems to be where the view says."""
        _, ahead, measured = view.look_up(self.cloud.points[::4])
        behind = np.count_nonzero(measured > ahead + 2 * tolerance(ahead))
        return bool(behind <= 0.1 * max(int(np.count_nonzero(measured)), _FEWEST))

    def _found(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        index, ahead, measured = view.look_up(self.cloud.points)
        return index, np.exp(-np.square((measured - ahead) / tolerance(ahead)))

    def _agreement(self, view: View) -> float:
        return float(self._found(view)[1].mean())

    def _align(self, view: View, widths: Sequence[float]) -> View:
        """Point-to-plane ICP, with one round for each width of the kernel, in tolerances."""
        for width in widths:
            index, ahead, measured = view.look_up(self.cloud.points)
            seen = view.lift(*np.divmod(index, view.depth.shape[1]), measured)
            slack = tolerance(ahead)
            errors = ((self.cloud.points - seen) * self.normals).sum(axis=1) / slack
            weights = (measured > 0) / (1 + np.square(errors / width)) ** 2
            levers = np.cross(seen - view.pose.position, self.normals)
            jacobian = np.hstack([levers, self.normals]) / slack[:, None]
            weighted = jacobian.T * weights
            # A knock turns a camera far more than it shifts it, and walls may not show a shift.
            damping = np.diag([1e3] * 3 + [1e6 * width * width] * 3)
            turn, shift = np.split(
                np.linalg.solve(weighted @ jacobian + damping, weighted @ errors), 2
            )
            pose = Pose(view.pose.position + shift, rotation_matrix(turn) @ view.pose.rotation)
            view = replace(view, pose=pose)
        return view

"""What an object looks like, and finding it among a frame's points. Lengths are in metres."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from planrl.perception.objects.clouds import Cloud, hues, moved
from planrl.perception.objects.views import View, evidence
from planrl.poses import Pose
from planrl.solids import CORNERS

GRAIN = 0.004
"""The spacing of a template's points."""
_OUTLIER = 0.008
_PROBES, _VOTERS, _PAIRED = 200, 24, 300
_BIN, _YAWS, _CANDIDATES, _PEAKS = 0.012, 24, 40, 6
_HUE = 0.008
"""The distance that an unlike colour counts for, where points are paired."""
_NEAR = 0.025
"""What lies within this of an object, and is no part of it, speaks against it."""
_PER_RADIAN = 0.015
"""Among poses that look alike, this prefers the least turn. A ball then has none."""


class Fit(NamedTuple):
    """How well poses `[...]` agree with the frames: the shares of the template's points that are
    `seen` and `refuted`."""

    seen: np.ndarray
    refuted: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return self.seen - self.refuted


class Template:
    """An object's surface, as the cameras have seen it.

    Args:
        cloud: In the object's own frame, whose z is up when it is at rest.
        turns: Whether to look for it at any angle about the vertical.
    """

    def __init__(self, cloud: Cloud, *, turns: bool) -> None:
        self.cloud, self.turns = cloud, turns
        self._probes = cloud.sample(_PROBES)
        self._probe_hues = hues(self._probes.colours)
        low, high = cloud.points.min(axis=0), cloud.points.max(axis=0)
        self._middle, self._half = (low + high) / 2, (high - low) / 2
        self._radius = np.linalg.norm(self._half[:2]) + GRAIN

    def outline(self, pose: Pose) -> np.ndarray:
        """Return some of its points `[N, 3]` in the base frame."""
        return moved(pose, self._probes.points)

    def surface(self, pose: Pose) -> np.ndarray:
        """Return points `[N, 3]` on every part of it, in the base frame."""
        return moved(pose, self._coarse)

    def corners(self, pose: Pose, margin: float) -> np.ndarray:
        """Return those `[8, 3]` of a box around it, in the base frame."""
        return moved(pose, self._middle + CORNERS * (self._half + margin))

    def covers(self, pose: Pose, points: np.ndarray, gap: float) -> np.ndarray:
        """Return `[N]` bool: whether points `[N, 3]` are within `gap` of it."""
        indices, _ = self._near(pose, points, gap, len(points))
        near = np.zeros(len(points), bool)
        near[indices] = True
        return near

    def fit(self, views: Sequence[View], poses: Pose) -> Fit:
        seen, refuted = evidence(views, self.outline(poses), self._probe_hues)
        return Fit(seen.mean(axis=-1), refuted.mean(axis=-1))

    def refine(self, pose: Pose, scene: Cloud, reaches: Sequence[float]) -> Pose:
        """Move it onto the points near it by ICP, with one round for each reach.

        The scene's points look for the template's, so that a hidden part pulls at nothing.
        """
        scene = scene[self._near(pose, scene.points, reaches[0], 2 * _PAIRED)[0]].sample(_PAIRED)
        features = np.hstack([scene.points, _HUE * hues(scene.colours)])
        for reach in reaches:
            features[:, :3] = moved(pose.inverse(), scene.points)
            gaps, partners = self._surface.query(features, distance_upper_bound=reach)
            if (paired := gaps < reach).sum() < 5:
                break
            step = self._step(features[paired, :3], partners[paired], pose.rotation[2])
            pose = pose @ Pose.at(step[:3], step[3] * pose.rotation[2])
        return pose

    def _step(self, seen: np.ndarray, partners: np.ndarray, up: np.ndarray) -> np.ndarray:
        """Return the shift and turn about `up`, `[4]`, that lay the partners on points `[N, 3]`.

        A point pulls along its partner's normal, and sideways only if it lies beyond an edge.
        Otherwise the many points of a flat face would hold it where it is.
        """
        own, normals = self.cloud.points[partners], self._normals[partners]
        off = ((seen - own) * normals).sum(axis=1)
        aside = seen - own - off[:, None] * normals
        far = np.linalg.norm(aside, axis=1)
        beyond = far > GRAIN
        own = np.vstack([own, own[beyond]])
        directions = np.vstack([normals, aside[beyond] / far[beyond, None]])
        errors = np.append(off, far[beyond] - GRAIN / 2)
        jacobian = np.column_stack([directions, np.cross(own, directions) @ up * self.turns])
        weighted = jacobian.T / (1 + np.square(errors / _OUTLIER))
        damping = np.diag([1, 1, 1, 3 * self._radius**2])
        return np.linalg.solve(weighted @ jacobian + damping, weighted @ errors)

    def search(
        self, views: Sequence[View], scene: Cloud, heights: tuple[float, float]
    ) -> tuple[Pose, float] | None:
        """Return its likeliest upright pose with an origin between two heights, and its score."""
        if (candidates := self._vote(scene.thinned(_BIN * 0.7), heights)) is None:
            return None
        candidates = candidates[np.argsort(-self.fit(views, candidates).score)]
        rough: list[Pose] = []
        left = np.ones(len(candidates), bool)
        while left.any() and len(rough) < _PEAKS:
            best = candidates[left.argmax()]
            left &= (best.distance_to(candidates) > 2 * _BIN) | (best.angle_to(candidates) > 0.6)
            if rough and self.fit(views, best).score < self.fit(views, rough[0]).score / 3:
                break
            rough.append(self.refine(best, scene, (0.02, 0.014)))

        def merit(pose: Pose) -> float:
            # The score favours angles at which the template's known sides face the camera.
            refuted = float(self.fit(views, pose).refuted) if self.turns else 0
            return self.judge(views, scene, pose) - 2 * refuted

        merits = np.array(list(map(merit, rough)))
        leaders = [i for i in np.argsort(-merits)[:4] if merits[i] > merits.max() - 0.12]
        poses = [self.refine(rough[i], scene, (0.014, 0.012, 0.01, 0.01)) for i in leaders]
        best = max(poses, key=merit)
        return best, self.judge(views, scene, best)

    def judge(self, views: Sequence[View], scene: Cloud, pose: Pose) -> float:
        """Return the score of a pose, less the share of foreign points around it. Without those,
        a small thing would fit anywhere on a large one."""
        _, gaps = self._near(pose, scene.points, _NEAR, 2 * _PAIRED)
        foreign = np.mean(gaps >= 2 * GRAIN) if len(gaps) else 0
        turned = _PER_RADIAN * pose.angle_to(Pose.at())
        return float(self.fit(views, pose).score - 0.5 * foreign - turned)

    def _near(
        self, pose: Pose, points: np.ndarray, gap: float, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of points `[N, 3]` within `gap` of it, and how far off each is. Of
        more than `most` in its box, an even share is tried."""
        own = moved(pose.inverse(), points)
        x, y, z = (np.abs(own - self._middle) < self._half + gap).T
        indices = np.flatnonzero(x & y & z)
        indices = indices[:: len(indices) // (most + 1) + 1]
        gaps = self._shape.query(own[indices], distance_upper_bound=gap)[0]
        return indices[gaps < gap], gaps[gaps < gap]

    def _vote(self, scene: Cloud, heights: tuple[float, float]) -> Pose | None:
        """Each pair of a point of its own and one of the scene, if their colours are alike, votes
        for the origin that lays them together. Return the poses with the most voters."""
        voters = self._probes.sample(_VOTERS)
        rises = scene.points[:, 2] - voters.points[:, 2, None]
        own, other = np.nonzero((rises > heights[0]) & (rises < heights[1]))
        alike = np.square(hues(voters.colours)[own] - hues(scene.colours)[other]).sum(axis=1) < 1
        own, other = own[alike], other[alike]
        if len(own) < 5:
            return None
        yaws = np.arange(_YAWS if self.turns else 1) * 2 * np.pi / _YAWS
        turns = Pose.at(np.zeros((len(yaws), 3)), yaws[:, None] * (0, 0, 1))
        origins = scene.points[other] - moved(turns, voters.points)[:, own]
        cells = np.floor(origins / _BIN).astype(np.int64) + (1 << 11)
        keys = cells @ (1 << 24, 1 << 12, 1) + (np.arange(len(yaws))[:, None] << 36)
        ballots, first = np.unique(keys * _VOTERS + own, return_index=True)
        _, begins, counts = np.unique(ballots // _VOTERS, return_index=True, return_counts=True)
        sums = np.add.reduceat(origins.reshape(-1, 3)[first], begins)
        places, angles = sums / counts[:, None], ballots[begins] // _VOTERS >> 36
        # Of many equal counts, the least turn goes first.
        order = np.argsort(np.minimum(angles, _YAWS - angles) / _YAWS - counts)
        order = order[: _CANDIDATES * (5 if self.turns else 1)]
        return Pose(places[order], turns.rotation[angles[order]])

    @cached_property
    def _coarse(self) -> np.ndarray:
        return self.cloud.thinned(4 * GRAIN).points

    @cached_property
    def _normals(self) -> np.ndarray:
        return self.cloud.normals(self.cloud.points, 14)[0]

    @cached_property
    def _shape(self) -> KDTree:
        return KDTree(self.cloud.points)

    @cached_property
    def _surface(self) -> KDTree:
        return KDTree(np.hstack([self.cloud.points, _HUE * hues(self.cloud.colours)]))

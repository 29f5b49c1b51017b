"""What an object looks like, and finding it among a frame's points. Lengths are in metres."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from planrl.perception.objects.clouds import Cloud, hues, moved
from planrl.perception.objects.views import View, evidence
from planrl.poses import Pose

_PROBES, _VOTERS, _PAIRED = 120, 24, 200
_BIN, _YAWS, _PEAKS = 0.012, 24, 6
_HUE = 0.008
"""The distance that an unlike colour counts for, where points are paired."""
_NEAR = 0.02
"""What lies within this of an object, and is no part of it, speaks against it."""
_PER_RADIAN = 0.04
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
        self.radius = float(np.sqrt(np.square(cloud.points[:, :2]).sum(axis=1).mean()))
        """The root mean square of its points' distances from its z axis."""

    def outline(self, pose: Pose) -> np.ndarray:
        """Return some of its points `[N, 3]` in the base frame."""
        return moved(pose, self._probes.points)

    def corners(self, pose: Pose, margin: float) -> np.ndarray:
        """Return those `[8, 3]` of a box around it, in the base frame."""
        signs = 2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
        return moved(pose, self._middle + signs * (self._half + margin))

    def covers(self, pose: Pose, points: np.ndarray, gap: float) -> np.ndarray:
        """Return `[N]` bool: whether points `[N, 3]` are within `gap` of it."""
        own = moved(pose.inverse(), points)
        near = (np.abs(own - self._middle) < self._half + gap).all(axis=1)
        near[near] = self._shape.query(own[near], distance_upper_bound=gap)[0] < gap
        return near

    def fit(self, views: Sequence[View], poses: Pose) -> Fit:
        seen, refuted = evidence(views, self.outline(poses), self._probe_hues)
        return Fit(seen.mean(axis=-1), refuted.mean(axis=-1))

    def refine(self, pose: Pose, scene: Cloud, reaches: Sequence[float]) -> Pose:
        """Move it onto the points near it by ICP, with one round for each reach.

        The scene's points look for the template's, so that a hidden part pulls at nothing.
        """
        scene = scene[self.covers(pose, scene.points, reaches[0])].sample(_PAIRED)
        features = np.hstack([scene.points, _HUE * hues(scene.colours)])
        position, rotation = pose.position, pose.rotation
        for reach in reaches:
            features[:, :3] = (scene.points - position) @ rotation
            gaps, partners = self._surface.query(features, distance_upper_bound=reach)
            if (paired := gaps < reach).sum() < 5:
                break
            seen, own = scene.points[paired], self.cloud.points[partners[paired]] @ rotation.T
            seen_middle, own_middle = seen.mean(axis=0), own.mean(axis=0)
            turn = np.eye(3)
            if self.turns:
                (xx, xy), (yx, yy) = (own - own_middle)[:, :2].T @ (seen - seen_middle)[:, :2]
                angle = 1.5 * np.arctan2(xy - yx, xx + yy)
                turn[:2, :2] = (np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))
            # Nearest points understate the way, so each round goes further than they ask.
            shift = 1.5 * (seen_middle - own_middle - position)
            position, rotation = position + shift + own_middle - turn @ own_middle, turn @ rotation
        return Pose(position, rotation)

    def search(
        self, views: Sequence[View], scene: Cloud, heights: tuple[float, float]
    ) -> tuple[Pose, float] | None:
        """Return its likeliest upright pose with an origin between two heights, and its score."""
        if (starts := self._vote(scene.thinned(_BIN * 0.7), heights)) is None:
            return None
        rough = [self.refine(start, scene, (0.02, 0.016, 0.014)) for start in starts]
        scores = np.array([self._judge(views, scene, pose) for pose in rough])
        leaders = [i for i in np.argsort(-scores)[:3] if scores[i] > scores.max() - 0.15]
        poses = [self.refine(rough[i], scene, (0.014, 0.012, *[0.01] * 6)) for i in leaders]
        return max(((pose, self._judge(views, scene, pose)) for pose in poses), key=lambda p: p[1])

    def _judge(self, views: Sequence[View], scene: Cloud, pose: Pose) -> float:
        """Without the surroundings, a small thing would fit anywhere on a large one."""
        near = scene.points[self.covers(pose, scene.points, _NEAR)]
        foreign = 1 - self.covers(pose, near, _NEAR / 2).mean() if len(near) else 0
        turned = _PER_RADIAN * pose.angle_to(Pose.at())
        return float(self.fit(views, pose).score - 0.5 * foreign - turned)

    def _vote(self, scene: Cloud, heights: tuple[float, float]) -> list[Pose] | None:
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
        order = np.argsort(np.minimum(angles, _YAWS - angles) / _YAWS - counts)[:300]
        candidates = Pose(places[order], turns.rotation[angles[order]])
        poses: list[Pose] = []
        left = np.ones(len(order), bool)
        while left.any() and len(poses) < _PEAKS:
            poses.append(best := candidates[left.argmax()])
            left &= (best.distance_to(candidates) > 2 * _BIN) | (best.angle_to(candidates) > 0.6)
        return poses

    @cached_property
    def _shape(self) -> KDTree:
        return KDTree(self.cloud.points)

    @cached_property
    def _surface(self) -> KDTree:
        return KDTree(np.hstack([self.cloud.points, _HUE * hues(self.cloud.colours)]))

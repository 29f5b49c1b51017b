"""Telling the objects from the fixed scene in the demonstrations' first frames.

What lies elsewhere in another demonstration, or at the end of its own, is an object. So is a small
thing that the hand comes near. Lengths are in metres.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from planrl.errors import InputError
from planrl.perception.objects.clouds import Cloud, hues, within
from planrl.perception.objects.findings import GAP, LEAST, Findings, Opening, heights_near
from planrl.perception.objects.landmarks import Landmarks
from planrl.perception.objects.selection import select
from planrl.perception.objects.space import Occupancy, Region
from planrl.perception.objects.templates import GRAIN, Template
from planrl.perception.objects.views import View, evidence, tolerance
from planrl.poses import Pose

ROBOT_MARGIN = 0.008
_ALIKE = 0.62
"""The share of an object's own score at which another thing may be taken for it."""
_REACH, _BELOW = 0.4, 0.1
"""How far the region goes beyond the demonstrations' hand, and beneath the table."""
_MARK = 0.05
_GONE = 0.1
"""The share of a thing's points that are refuted elsewhere, if it has moved."""
_FACE = 300
_LARGEST, _MET = 0.4, 0.15
"""A fixed thing is an object if it is no larger than this, and the hand comes this near."""
_SOURCES = 3
"""The demonstrations that propose objects."""


def discover(openings: Sequence[Opening], *, turns: bool) -> Findings:
    """Return the objects and the scenery, or raise `InputError` if there are no objects.

    Args:
        turns: Whether objects may lie at any angle.
    """
    clouds = [_without_robot(each) for each in openings]
    region = _region(clouds[0], np.concatenate([each.hand for each in openings]))
    standing = [cloud[region.standing(cloud.points)].thinned(GRAIN) for cloud in clouds]
    proposals, fixed = [], []
    for index, cloud in enumerate(standing[:_SOURCES]):
        still, gone = _compared(cloud, openings, index)
        gone |= evidence(openings[index].last, cloud.points, hues(cloud.colours)).refuted
        still &= ~gone
        shifted = gone | _nearer(cloud, openings)
        things = list(_things(cloud, still, gone, shifted, openings[index].hand))
        proposals += [(index, cloud[thing]) for thing in things]
        for thing in things:
            still[thing] = False
        fixed.append(cloud[still])
    scenery = Cloud.join(fixed).thinned(2 * GRAIN)
    is_scenery = Occupancy(region, scenery.points)
    scenes = [cloud[~is_scenery(cloud.points)] for cloud in standing]

    templates, starts = select(proposals, openings, scenes, region, turns=turns)
    if not templates:
        raise InputError(
            "the cameras see no object in the demonstrations: nothing on the table lies elsewhere "
            "from one to the next, and the hand comes to nothing small"
        )
    background = clouds[0].sample(12_000)
    background = background[_compared(background, openings, 0)[0]]
    for template, places in zip(templates, starts, strict=True):
        background = background[~template.covers(places[0], background.points, GAP)]
        for pose in places[:_SOURCES]:
            scenery = scenery[~template.covers(pose, scenery.points, 2 * GRAIN)]
    landmarks = Landmarks.among(background, region.table)
    poses = Pose.stack(list(map(Pose.stack, starts)))
    twinned = [_has_twin(each, poses[i], openings, scenes) for i, each in enumerate(templates)]
    views = [each.views for each in openings]
    scores = [list(map(each.judge, views, scenes, starts[i])) for i, each in enumerate(templates)]
    marks = [_hangs(each, poses[i], views, region.table) for i, each in enumerate(templates)]
    return Findings(
        region, landmarks, scenery, templates, poses, *map(np.array, (scores, marks, twinned))
    )


def _hangs(template: Template, poses: Pose, views: Sequence[Sequence[View]], table: float) -> bool:
    """Whether it is small, and the cameras see through the space all around it."""
    points = template.cloud.points
    if np.ptp(points, axis=0).max() > _MARK or poses.position[:, 2].min() < table + _MARK:
        return False
    shell = 0.7 * _MARK * np.vstack([np.eye(3), -np.eye(3)])
    looks = [view.look_up(poses.position[i] + shell) for i, own in enumerate(views) for view in own]
    free = [(measured > ahead + tolerance(ahead)) | (measured == 0) for _, ahead, measured in looks]
    return bool(np.any(free, axis=0).sum() >= 5)  # It hides one side itself.


def _has_twin(
    template: Template, poses: Pose, openings: Sequence[Opening], scenes: Sequence[Cloud]
) -> bool:
    """Whether most first frames still seem to hold it, once its own points are taken out."""
    votes = []
    for index, scene in enumerate(scenes[:_SOURCES]):
        views, own = openings[index].views, poses[index]
        rest = scene[~template.covers(own, scene.points, GAP)]
        other = template.search(views, rest, heights_near(poses.position[:, 2]))
        if other is None or template.covers(own, template.outline(other[0]), GAP).mean() > 0.2:
            votes.append(False)
        else:
            votes.append(other[1] > _ALIKE * template.judge(views, scene, own))
    return bool(np.mean(votes) > 0.5)


def _without_robot(opening: Opening) -> Cloud:
    cloud = Cloud.join([view.cloud() for view in opening.views])
    return cloud[~within(opening.body, cloud.points, ROBOT_MARGIN)]


def _region(cloud: Cloud, hand: np.ndarray) -> Region:
    low, high = hand.min(axis=0) - _REACH, hand.max(axis=0) + _REACH
    heights = cloud.points[((cloud.points > low) & (cloud.points < high)).all(axis=1), 2]
    if len(heights) < 100:
        raise InputError(
            "the cameras measure no depth near the hand: check their poses, and that their depth "
            "is in metres"
        )
    counts, edges = np.histogram(heights, np.arange(low[2], high[2], 0.005))
    table = float(np.median(heights[np.abs(heights - edges[counts.argmax()] - 0.0025) < 0.008]))
    low[2] = table - _BELOW
    return Region(low, high, table)


def _compared(cloud: Cloud, openings: Sequence[Opening], own: int) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks `[N]`: the points that the other demonstrations see too, and those that
    they refute. The rest are hidden in them."""
    others = [each.views for index, each in enumerate(openings) if index != own]
    if not others:
        return np.ones(len(cloud), bool), np.zeros(len(cloud), bool)
    said = [evidence(views, cloud.points, hues(cloud.colours)) for views in others]
    gone = np.mean([each.refuted for each in said], axis=0) >= 0.2
    return (np.mean([each.seen > 0.2 for each in said], axis=0) > 0.4) & ~gone, gone


def _nearer(cloud: Cloud, openings: Sequence[Opening]) -> np.ndarray:
    """Return `[N]` bool: whether some demonstration sees each point's colour just in front of it.
    A thing that has come toward the camera hides its old place, and so refutes nothing."""
    nearer = np.zeros(len(cloud), bool)
    for view in (view for each in openings for view in each.views):
        index, ahead, measured = view.look_up(cloud.points)
        unlike = np.square(hues(view.colour.reshape(-1, 3)[index]) - hues(cloud.colours)).sum(
            axis=1
        )
        nearer |= (
            (unlike < 0.1) & (ahead - measured > 2 * tolerance(ahead)) & (ahead - measured < _MET)
        )
    return nearer


def _things(
    cloud: Cloud, still: np.ndarray, gone: np.ndarray, shifted: np.ndarray, hand: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the indices of each group of points that may be an object."""
    for members in cloud.clusters(GAP, LEAST):
        points = cloud.points[members]
        small = np.ptp(points, axis=0).max() < _LARGEST
        met = small and np.linalg.norm(points[:, None] - hand, axis=2).min() < _MET
        if met or (still[members].mean() < 0.65 and gone[members].mean() > _GONE):
            yield members
        else:  # It may lie against the scenery.
            loose = members[~still[members]]
            # Much of a large thing stays within its old outline, but has its colour.
            faces = cloud[members].clusters(GAP, _FACE, by_colour=True)
            if moved := [
                members[face] for face in faces if shifted[members[face]].mean() > 2 * _GONE
            ]:
                loose = np.union1d(loose, np.concatenate(moved))
            parts = (loose[part] for part in cloud[loose].clusters(GAP * 0.7, 3 * LEAST))
            changed = shifted if moved else gone
            yield from (part for part in parts if changed[part].mean() > _GONE)

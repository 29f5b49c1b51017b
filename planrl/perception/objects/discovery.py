"""Telling the objects from the fixed scene in the demonstrations' first frames.

What lies elsewhere in another demonstration, or at the end of its own, is an object. So is a small
thing that the hand comes near. Lengths are in metres.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planrl.errors import InputError
from planrl.perception.objects.clouds import Cloud, hues, within
from planrl.perception.objects.landmarks import Landmarks
from planrl.perception.objects.space import Occupancy, Region
from planrl.perception.objects.templates import GRAIN, Template
from planrl.perception.objects.views import View, evidence, tolerance
from planrl.poses import Pose
from planrl.solids import Solid

MOST_OBJECTS = 8
ROBOT_MARGIN = 0.008
FOUND = 0.3
"""The least score of a template that is where it is said to be."""
_ALIKE = 0.62
"""The share of an object's own score at which another thing may be taken for it."""
_RELIABLE = 0.45
"""An object scores this in most of the demonstrations that it was not taken from."""
_REACH, _BELOW = 0.4, 0.1
"""How far the region goes beyond the demonstrations' hand, and beneath the table."""
_GAP, _LEAST = 0.013, 10
_BESIDE, _MARK = 0.025, 0.05
_GONE = 0.1
"""The share of a thing's points that are refuted elsewhere, if it has moved."""
_LARGEST, _MET = 0.4, 0.15
"""A fixed thing is an object if it is no larger than this, and the hand comes this near."""
_SOURCES, _JUDGES = 3, 5
"""The demonstrations that propose objects, and that the proposals are tried on."""


class Opening(NamedTuple):
    """A demonstration's first frame, where its hand then goes, `[T + 1, 3]`, and its last frame."""

    views: Sequence[View]
    body: Solid
    hand: np.ndarray
    last: Sequence[View]


@dataclass(frozen=True)
class Findings:
    """What the demonstrations show, in the base frame.

    Attributes:
        scenery: What stands on the table, and is no object.
        starts: `[K, N]`, each object's pose as each demonstration begins.
        scores: `[K, N]`, what it scores there.
        marks: `[K]` bool, whether it is small and hangs in the air, as a drawn goal does.
        twinned: `[K]` bool, whether something else in the scene looks the same.
    """

    region: Region
    landmarks: Landmarks
    scenery: Cloud
    templates: Sequence[Template]
    starts: Pose
    scores: np.ndarray
    marks: np.ndarray
    twinned: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "region": np.array([*self.region.low, *self.region.high, self.region.table]),
            "landmarks": self.landmarks.as_rows(),
            "scenery": self.scenery.as_rows(),
            "scores": self.scores,
            "marks": self.marks,
            "twinned": self.twinned,
            "starts.position": self.starts.position,
            "starts.rotation": self.starts.rotation,
        } | {f"template.{i}": each.cloud.as_rows() for i, each in enumerate(self.templates)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], *, turns: bool) -> "Findings":
        starts, region = (
            Pose(arrays["starts.position"], arrays["starts.rotation"]),
            arrays["region"],
        )
        clouds = [Cloud.from_rows(arrays[f"template.{i}"]) for i in range(len(starts))]
        return cls(
            Region(region[:3], region[3:6], float(region[6])),
            Landmarks.from_rows(arrays["landmarks"]),
            Cloud.from_rows(arrays["scenery"]),
            [Template(cloud, turns=turns) for cloud in clouds],
            starts,
            arrays["scores"],
            arrays["marks"],
            arrays["twinned"],
        )


def heights_near(shown: np.ndarray) -> tuple[float, float]:
    """Return where to look for an object whose origin was at these heights."""
    slack = 0.015 if np.ptp(shown) < 0.01 else 0.2
    return float(shown.min() - slack), float(shown.max() + slack)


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
        things = list(_things(cloud, still, gone, openings[index].hand))
        proposals += [(index, cloud[thing]) for thing in things]
        for thing in things:
            still[thing] = False
        fixed.append(cloud[still])
    scenery = Cloud.join(fixed).thinned(2 * GRAIN)
    is_scenery = Occupancy(region, scenery.points)
    scenes = [cloud[~is_scenery(cloud.points)] for cloud in standing]

    templates, starts = _best(proposals, openings, scenes, region, turns=turns)
    if not templates:
        raise InputError(
            "the cameras see no object in the demonstrations: nothing on the table lies elsewhere "
            "from one to the next, and the hand comes to nothing small"
        )
    background = clouds[0].sample(12_000)
    background = background[_compared(background, openings, 0)[0]]
    for template, poses in zip(templates, starts, strict=True):
        background = background[~template.covers(poses[0], background.points, _GAP)]
        for pose in poses[:_SOURCES]:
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
        rest = scene[~template.covers(own, scene.points, _GAP)]
        other = template.search(views, rest, heights_near(poses.position[:, 2]))
        if other is None or template.covers(own, template.outline(other[0]), _GAP).mean() > 0.2:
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


def _things(
    cloud: Cloud, still: np.ndarray, gone: np.ndarray, hand: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the indices of each group of points that may be an object."""
    for members in cloud.clusters(_GAP, _LEAST):
        points = cloud.points[members]
        small = np.ptp(points, axis=0).max() < _LARGEST
        met = small and np.linalg.norm(points[:, None] - hand, axis=2).min() < _MET
        if met or (still[members].mean() < 0.65 and gone[members].mean() > _GONE):
            yield members
        else:  # It may lie against the scenery.
            loose = members[~still[members]]
            parts = (loose[part] for part in cloud[loose].clusters(_GAP * 0.7, 3 * _LEAST))
            yield from (part for part in parts if gone[part].mean() > _GONE)


def _best(
    proposals: Sequence[tuple[int, Cloud]],
    openings: Sequence[Opening],
    scenes: Sequence[Cloud],
    region: Region,
    *,
    turns: bool,
) -> tuple[list[Template], list[list[Pose]]]:
    """Return the proposals that are found again in the other demonstrations, and their poses."""
    anywhere = region.low[2], region.high[2]

    def locate(template: Template, index: int, height: float) -> tuple[Pose, float] | None:
        def within(heights: tuple[float, float]) -> tuple[Pose, float] | None:
            return template.search(openings[index].views, scenes[index], heights)

        found = within(heights_near(np.array([height])))
        if found is None or found[1] < FOUND:
            found = within(anywhere)
        return found if found is not None and found[1] >= FOUND else None

    tried = []
    for source, cloud in proposals:
        origin = Pose.at(cloud.points.mean(axis=0))
        template = Template(cloud.placed(origin.inverse()), turns=turns)
        found = [locate(template, i, origin.position[2]) for i in range(min(len(scenes), _JUDGES))]
        scores = [each[1] if each else 0 for each in found]
        if np.count_nonzero(scores) > len(scores) / 2:
            tried.append((np.mean(scores) * len(cloud) ** 0.3, source, template, origin, found))

    templates: list[Template] = []
    starts: list[list[Pose]] = []

    def taken(template: Template, pose: Pose, index: int) -> bool:
        pairs, outline = zip(templates, starts, strict=True), template.outline(pose)
        return any(t.covers(places[index], outline, _GAP).mean() > 0.4 for t, places in pairs)

    for _, source, template, origin, found in sorted(tried, key=lambda each: -each[0]):
        if taken(template, origin, source):
            continue
        found += [locate(template, i, origin.position[2]) for i in range(len(found), len(scenes))]
        poses = [f[0] if f and not taken(template, f[0], i) else None for i, f in enumerate(found)]
        poses[source] = origin
        scores = [f[1] for i, f in enumerate(found) if f and poses[i] is not None and i != source]
        if len(scenes) > 1 and sum(scores) < _RELIABLE * max(1, 0.7 * (len(scenes) - 1)):
            continue
        if (host := _host(template, poses, templates, starts)) is not None:
            templates[host] = _joined(templates[host], starts[host], template, poses)
        elif len(templates) < MOST_OBJECTS:
            templates.append(_fused(template, poses, openings, scenes))
            starts.append([origin if pose is None else pose for pose in poses])
    return templates, starts


def _host(
    part: Template,
    poses: Sequence[Pose | None],
    templates: Sequence[Template],
    starts: Sequence[Sequence[Pose]],
) -> int | None:
    """Return the object that a proposal lies at in most demonstrations, if any."""
    for index, (template, places) in enumerate(zip(templates, starts, strict=True)):
        beside = [
            template.covers(place, part.outline(pose), _BESIDE).any()
            for place, pose in zip(places, poses, strict=True)
            if pose is not None
        ]
        if np.mean(beside) > 0.8:
            return index
    return None


def _joined(
    host: Template, places: Sequence[Pose], part: Template, poses: Sequence[Pose | None]
) -> Template:
    """Return the host with the part, if that is always at one place on it. Thin links between the
    two, such as a handle's posts, may be too fine for the camera."""
    pairs = zip(places, poses, strict=True)
    mounts = Pose.stack([place.inverse() @ pose for place, pose in pairs if pose is not None])
    if np.ptp(mounts.position, axis=0).max() > _GAP:
        return host
    return Template(
        Cloud.join([host.cloud, part.cloud.placed(mounts[0])]).thinned(GRAIN), turns=host.turns
    )


def _fused(
    template: Template,
    poses: Sequence[Pose | None],
    openings: Sequence[Opening],
    scenes: Sequence[Cloud],
) -> Template:
    """Return the template with the sides that the other demonstrations show, and without what
    they refute."""
    sightings = [(pose, index) for index, pose in enumerate(poses) if pose is not None]
    sides = [
        scenes[index][template.covers(pose, scenes[index].points, 0.025)].placed(pose.inverse())
        for pose, index in sightings
    ]
    cloud = Cloud.join([template.cloud, *sides]).thinned(GRAIN)
    refuted = [
        evidence(openings[index].views, cloud.placed(pose).points, hues(cloud.colours)).refuted
        for pose, index in sightings
    ]
    kept = np.mean(refuted, axis=0) < 0.2
    return Template(cloud[kept], turns=template.turns) if kept.sum() >= _LEAST else template

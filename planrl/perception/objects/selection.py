"""Choosing the objects among proposals, by how well each is found in the other demonstrations."""

from collections.abc import Sequence

import numpy as np

from planrl.perception.objects.clouds import Cloud, hues
from planrl.perception.objects.findings import (
    FOUND,
    GAP,
    LEAST,
    MOST_OBJECTS,
    Opening,
    heights_near,
)
from planrl.perception.objects.space import Region
from planrl.perception.objects.templates import GRAIN, Template
from planrl.perception.objects.views import evidence
from planrl.poses import Pose

_RELIABLE = 0.45
"""An object scores this in most of the demonstrations that it was not taken from."""
_BESIDE = 0.025
"""In metres. A proposal this near to an object may be a part of it."""
_JUDGES = 5
"""The demonstrations that every proposal is tried on."""


def select(
    proposals: Sequence[tuple[int, Cloud]],
    openings: Sequence[Opening],
    scenes: Sequence[Cloud],
    region: Region,
    *,
    turns: bool,
) -> tuple[list[Template], list[list[Pose]]]:
    """Return the proposals that are found again in the other demonstrations, and their poses.

    Args:
        proposals: Each with the index of the demonstration that it is from.
        scenes: What stands on the table in each, without the scenery.
    """
    anywhere = region.low[2], region.high[2]

    def locate(template: Template, index: int, height: float) -> tuple[Pose, float] | None:
        def search(heights: tuple[float, float]) -> tuple[Pose, float] | None:
            return template.search(openings[index].views, scenes[index], heights)

        found = search(heights_near(np.array([height])))
        if found is None or found[1] < FOUND:
            found = search(anywhere)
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
        return any(t.covers(places[index], outline, GAP).mean() > 0.4 for t, places in pairs)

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
    if np.ptp(mounts.position, axis=0).max() > GAP:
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
        scenes[index][template.covers(pose, scenes[index].points, _BESIDE)].placed(pose.inverse())
        for pose, index in sightings
    ]
    cloud = Cloud.join([template.cloud, *sides]).thinned(GRAIN)
    refuted = [
        evidence(openings[index].views, cloud.placed(pose).points, hues(cloud.colours)).refuted
        for pose, index in sightings
    ]
    kept = np.mean(refuted, axis=0) < 0.2
    return Template(cloud[kept], turns=template.turns) if kept.sum() >= LEAST else template

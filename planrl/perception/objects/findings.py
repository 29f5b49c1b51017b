"""What is learnt from the demonstrations' frames. Lengths are in metres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planrl.perception.objects.clouds import Cloud
from planrl.perception.objects.landmarks import Landmarks
from planrl.perception.objects.space import Region
from planrl.perception.objects.templates import Template
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.solids import Solid

MOST_OBJECTS = 8
FOUND = 0.3
"""The least score of a template that is where it is said to be."""
GAP, LEAST = 0.013, 10
"""Points this near to each other are of one thing, and a thing has at least so many."""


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

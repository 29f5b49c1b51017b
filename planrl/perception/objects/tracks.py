"""Following one object from frame to frame. Lengths are in metres."""

from collections.abc import Callable, Sequence

import numpy as np

from planrl.perception.objects.clouds import Cloud, within
from planrl.perception.objects.discovery import FOUND, heights_near
from planrl.perception.objects.templates import Fit, Template
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.solids import Solid

TOUCH = 0.012
"""A link this near to an object may be moving it."""
_HABIT = 0.06
"""What the usual case counts for in a score: closed fingers carry, and open ones do not."""
_BETTER = 0.02
"""By how much a new pose must score higher, so that noise moves nothing."""
_DOUBT = 0.02
_GONE = 0.4
"""The share of an object's points that are refuted once it has left."""


class Track:
    """An object lies still, or goes with the hand, unless the cameras say otherwise. So it is not
    lost when the hand hides it.

    Args:
        starts: Its poses `[N]` as the demonstrations begin. Until it is seen, it is taken to lie
            in their middle.

    Attributes:
        pose: In the base frame.
        missing: Whether it has yet to be seen, or is seen not to be at `pose`.
    """

    def __init__(self, template: Template, starts: Pose) -> None:
        self.template, self._heights = template, heights_near(starts.position[:, 2])
        self.pose = self._rest = Pose.at(starts.position.mean(axis=0))
        self.missing, self._seen = True, False
        self._grip: Pose | None = None
        self._usual: float | np.ndarray = 0.5  # Its recent score.

    def follow(
        self,
        views: Sequence[View],
        hand: Pose,
        body: Solid,
        points_around: Callable[[np.ndarray], Cloud],
        *,
        closed: bool,
    ) -> None:
        """Take in a frame.

        Args:
            body: The robot's links.
            points_around: Returns what stands on the table around some corners `[8, 3]`.
            closed: Whether the fingers are not wide open.
        """
        if not self._seen:
            return
        template, grip = self.template, self._grip
        options = Pose.stack([self._rest] if grip is None else [self._rest, hand @ grip])
        fits = template.fit(views, options)
        choice = int(np.argmax(fits.score + _HABIT * (np.arange(len(options)) == closed)))
        pose, fit = options[choice], Fit(fits.seen[choice], fits.refuted[choice])
        self._usual += 0.1 * (fit.score - self._usual)
        worse = fit.score < self._usual - 2 * _BETTER or fit.refuted > _DOUBT
        if (grip is not None and worse) or _GONE / 2 < fit.refuted < _GONE:
            scene = points_around(template.corners(pose, 0.02))
            refined = template.refine(pose, scene, (0.02, 0.012, 0.01))
            if (new := template.fit(views, refined)).score > fit.score + _BETTER:
                pose, fit = refined, new
        if fits.score[0] < fit.score - 0.25 or grip is None:
            self._rest = pose
        self.pose, self.missing = pose, bool(fit.refuted > _GONE)
        touched = within(body, template.outline(pose), TOUCH).any()
        self._grip = hand.inverse() @ pose if touched else None

    def look_for(self, views: Sequence[View], scene: Cloud) -> None:
        """Move it to where it is seen among the scene's points, if that is clearly better."""
        here = float(self.template.fit(views, self.pose).score) if self._seen else -1
        if here > 0.55:
            return
        found = self.template.search(views, scene, self._heights)
        if found is None or found[1] < max(FOUND, here + 0.25):
            return
        self.pose = self._rest = found[0]
        self.missing, self._seen, self._grip = False, True, None

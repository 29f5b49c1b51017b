"""Following one object from frame to frame. Lengths are in metres."""

from collections.abc import Callable, Sequence

import numpy as np

from planrl.perception.objects.clouds import Cloud, within
from planrl.perception.objects.findings import FOUND, heights_near
from planrl.perception.objects.space import FLUSH
from planrl.perception.objects.templates import Fit, Template
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.solids import Solid

_NEAR, _TOUCH = 0.04, 0.015
"""A link this near to an object may be moving it; and this near, it is likely to be."""
_HABIT = 0.06
"""What the usual case counts for in a score: closed fingers carry, and open ones do not."""
_BETTER = 0.02
"""By how much a new pose must score higher, so that noise moves nothing."""
_SURE = 0.75
"""The share of its usual score at which an object is certain to be what is seen."""
_LIKELY, _GLIMPSE = 0.15, 0.12
"""This near to where it has been, so low a score will do for an object that is missing."""
_FIXED = 0.004
"""An object that begins within this of one place in all demonstrations is first sought there."""
_DOUBT = 0.02
"""With more than this share of its points refuted, an object in the hand may have slipped."""
_SETTLING = 4
"""An object that is found elsewhere may be falling, until it lies still for so many frames."""
_GONE = 0.4
"""The share of an object's points that are refuted once it has left."""


class Track:
    """An object lies still, or goes with the hand, unless the cameras say otherwise. So it is not
    lost when the hand hides it.

    Args:
        starts: Its poses `[N]` as the demonstrations begin. Until it is seen, it is taken to lie
            in their middle.
        score: What it usually scores there.
        stands: Whether it stands on the table there.

    Attributes:
        pose: In the base frame.
    """

    def __init__(self, template: Template, starts: Pose, score: float, *, stands: bool) -> None:
        self._stands = stands
        self._sure, self._starts = _SURE * score, starts.position
        self.template, self._heights = template, heights_near(starts.position[:, 2])
        self.pose = self._rest = self._lay = Pose.at(starts.position.mean(axis=0))
        self._home = starts[0] if np.ptp(starts.position, axis=0).max() < _FIXED else None
        self._seen = self._certain = self._gone = self._touched = False
        self._grip: Pose | None = None
        self._usual: float | np.ndarray = 0.5  # Its recent score.
        self._carried = False  # Whether the frames have shown it to go with closed fingers.
        self._settling = 0

    @property
    def missing(self) -> bool:
        """Whether it has yet to be seen clearly, or is seen not to be at `pose`."""
        return self._gone or not self._certain

    @property
    def at_hand(self) -> bool:
        """Whether the robot is near enough to move it."""
        return self._grip is not None

    @property
    def unsettled(self) -> bool:
        """Whether it may move in a way that only a frame can tell."""
        return self._settling > 0 or (self._touched and not self._carried)

    def coast(self, hand: Pose, body: Solid, *, closed: bool) -> None:
        """Take in a step without a frame. See `follow`."""
        self._carried &= closed
        if self._carried and self._grip is not None:
            self.pose = hand @ self._grip
        elif self._seen:
            self._feel(hand, body)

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
        template, grip, carries = self.template, self._grip, closed and self._touched
        self._lay = self.pose if grip is None else self._lay
        taken = [] if grip is None or self._sunk(hand @ grip) else [hand @ grip]
        options = Pose.stack([self._rest, *taken])
        fits = template.fit(views, options)
        choice = int(np.argmax(fits.score + _HABIT * (np.arange(len(options)) == carries)))
        pose, fit = options[choice], Fit(fits.seen[choice], fits.refuted[choice])
        self._usual += 0.1 * (fit.score - self._usual)
        worse = fit.score < self._usual - 2 * _BETTER or fit.refuted > _DOUBT
        settling, self._settling = self._settling, max(self._settling - 1, 0)
        if settling or (grip is not None and worse) or _GONE / 2 < fit.refuted < _GONE:
            scene = points_around(template.corners(pose, 0.02))
            refined = template.refine(pose, scene, (0.02, 0.012, 0.01))
            if (new := template.fit(views, refined)).score > fit.score + _BETTER:
                pose, fit = refined, new
                self._settling = _SETTLING if settling else 0
        if fits.score[0] < fit.score - 0.25 or grip is None:
            self._rest = pose
        self.pose, self._gone = pose, bool(fit.refuted > _GONE)
        shown = self._carried or fits.score[-1] > fits.score[0] + _HABIT
        self._carried = bool(carries and choice == 1 and shown)
        self._feel(hand, body)

    def look_for(self, views: Sequence[View], scene: Cloud) -> None:
        """Move it to where it is seen among the scene's points, if that is clearly better."""
        template, held = self.template, self._touched
        home = None if self._seen else self._home
        if home is not None and template.judge(views, scene, home) > self._sure / _SURE - _HABIT:
            self.pose = self._rest = home  # Measuring it again would only add noise.
            self._seen = True
        here = template.judge(views, scene, self.pose) if self._seen else -1
        self._certain |= here > self._sure or (held and here > FOUND)
        if here > self._sure or (found := template.search(views, scene, self._heights)) is None:
            return
        # A door that has swung is refuted in part, and is still where it was.
        stays = self._certain and template.fit(views, self.pose).seen > FOUND
        # While it is only hidden, something else may look a little like it.
        places = np.vstack([self._starts, self.pose.position])
        likely = np.linalg.norm(places - found[0].position, axis=1).min() < _LIKELY
        least = _GLIMPSE if likely and self.missing and not stays else self._sure
        if (likely or self.missing) and found[1] > max(least, here + 0.1):
            self.pose = self._rest = found[0]
            self._settling = _SETTLING if self._certain else 0
            self._seen, self._certain = True, found[1] > self._sure
            self._gone, self._touched, self._carried, self._grip = False, False, False, None

    def _sunk(self, pose: Pose) -> bool:
        """Whether a pose is under the place where it stood. No frame could refute that one."""
        x, y, z = pose.position - self._lay.position
        return bool(self._stands and z < -FLUSH and np.hypot(x, y) < _NEAR)

    def _feel(self, hand: Pose, body: Solid) -> None:
        near = within(body, points := self.template.outline(self.pose), _NEAR).any()
        if near and not within(body, points, _TOUCH).any():
            points = self.template.surface(self.pose)  # A thin handle may be off the outline.
        self._touched = bool(near and within(body, points, _TOUCH).any())
        self._grip = hand.inverse() @ self.pose if near else None

"""One try at a stage: a demonstration's passage, laid over the present scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from planrl.embodiment import OPEN, split_action
from planrl.navigation.reshaping import from_above
from planrl.navigation.stages import LEVER, Passage, Stage
from planrl.poses import Pose

HALF_TURN = Pose.at(turn=(0, 0, np.pi))
"""About the fingers' direction. It gives a parallel gripper the same grasp."""
NEAR = 0.02
"""In metres. A hand this near to the waypoint has come to it."""
DISPLACED = 0.05
_AS_SHOWN = Pose.at()
_PER_TURN, _PER_STEP, _PER_TRY = 0.05, 0.02, 1.0
"""What an attempt costs for each squared radian that the hand must turn, for each step of its
passage, and for each time that this passage has failed."""
_PER_STRETCH = 30.0
"""For each metre by which its waypoint is further from the base than most: there an arm is weak."""
_PER_INTRUSION = 100.0
_ABOVE = 0.05
"""In metres. A carry whose waypoints are all obstructed ends this far above the release."""
_SPAN = 0.3
"""In metres. A move this long strains an arm about as much as a turn of one radian."""


@dataclass(frozen=True)
class Pacing:
    """When an attempt takes the passage's next step. See `StageTracker`."""

    tolerance: float
    patience: int


class Attempt:
    """Follows a passage step by step, and waits where the hand falls behind.

    Until its first step the passage moves with the reference, and in a carry it allows for how the
    object lies in the hand. From then on it stays put: things give way when they touch, and a hand
    that followed them would push them further.

    Attributes:
        step: The passage's frame that the hand should be at. Past the end it goes on counting.
        begun: Whether the hand has come to the waypoint.
        waited: The steps for which `step` has stood still.
        waypoint: The hand's pose at which the passage begins.
        target: Its pose at `step`.
        action: `[A]`, the demonstration's action from there; without its motion while waiting.
        miss: How far the hand was from `target`, in metres.
    """

    def __init__(self, stage: Stage, passage: Passage, flip: Pose, pacing: Pacing) -> None:
        self.passage, self._carries, self._pacing = passage, stage.carries, pacing
        self._tool, self._last = flip, stage.last
        self.step = self.waited = 0
        self.begun = False
        self._moving = False

    @property
    def overrun(self) -> int:
        """The steps since the passage ended; negative before."""
        return self.step - len(self.passage)

    @property
    def contact(self) -> Pose:
        """The hand's pose as it takes hold or lets go."""
        return self.hand_at(self.passage.contact)

    def place(self, hand: Pose, held: Pose, reference: Pose) -> None:
        """Lay the passage over the scene, given the present poses in the base frame."""
        if self.step:
            return
        self._reference = reference
        if self._carries:
            shown = self.passage.hands[0].inverse() @ self.passage.objects[0]
            self._tool = shown @ held.inverse() @ hand
        self.waypoint = self.hand_at(0)

    def left_behind(self, reference: Pose) -> bool:
        """Whether the reference has gone elsewhere since the passage began."""
        return bool(self._reference.distance_to(reference) > DISPLACED)

    def hand_at(self, step: int | slice) -> Pose:
        return self._reference @ self.passage.hands[step] @ self._tool

    def advance(self, hand: Pose, held: Pose, reference: Pose) -> None:
        """Take in a frame."""
        self.step += self._moving
        self.place(hand, held, reference)
        passage, pacing = self.passage, self._pacing
        if 0 < self.step < len(passage):
            self._catch_up(hand)
        goes_on = self.overrun > 0 and self._last
        self.target = hand if goes_on else self.hand_at(min(self.step, len(passage)))
        self.miss = float(hand.distance_to(self.target) + LEVER * hand.angle_to(self.target))
        if not self.begun and self.miss < NEAR:
            self.begun, self.waited = True, 0
        patience = pacing.patience * (1 if self.step else 3)
        near = self.miss < pacing.tolerance + self._slack()
        self._moving = self.begun and (near or self.waited >= patience)
        self.waited = 0 if self._moving else self.waited + 1

        # A demonstration stops at its success, which may be a little further on in this scene.
        move, turn, gripper = split_action(passage.actions[min(self.step, len(passage) - 1)])
        if not self._moving and self.step:
            gripper = split_action(passage.actions[min(self.step, len(passage)) - 1]).gripper
        elif not self._moving and not self._carries and gripper <= 0:
            gripper = OPEN  # A weaker command may leave the fingers as a failed attempt had them.
        pace = self._moving * (1 if self.overrun < 0 else 0.5 * self._last)
        to_scene = pace * self._reference.rotation @ passage.reference.rotation.T
        self.action = np.hstack([to_scene @ move, to_scene @ turn if len(turn) else turn, gripper])

    def _catch_up(self, hand: Pose) -> None:
        """A hand that is ahead is not pulled back: something gave way sooner than it was shown to.
        The passage goes on for as long as it nears the hand, and keeps its way and its gripper."""
        misses = hand.distance_to(self.hand_at(slice(self.step, len(self.passage))))
        if misses[0] < self._pacing.tolerance + self._slack():
            return
        moves, _, gripper = split_action(self.passage.actions[self.step - 1 :])
        alike = (moves[1:] @ moves[0] > 0) & ((gripper[1:] > 0) == (gripper[0] > 0))
        nearing = misses < np.minimum.accumulate(misses) + self._pacing.tolerance / 2
        run = np.append(nearing & alike, False).argmin()
        if run and misses[:run].min() < misses[0] - self._pacing.tolerance:
            self.step += int(misses[:run].argmin())

    def _slack(self) -> float:
        """A hand that lags behind its commands cannot stop short, so it may be one of the passage's
        steps behind. That does not hold at a contact where the fingers act, or the hand slowed."""
        step = min(self.step, len(self.passage) - 1)
        length = float(self.passage.hands[step].distance_to(self.passage.hands[step + 1]))
        closed = split_action(self.passage.actions[[0, max(step - 1, 0), step]]).gripper > 0
        if 0 < step < self.passage.contact and not self._carries and closed[1] > closed[0]:
            return length + NEAR  # Fingers that close on the way would not wait for the hand.
        exact = closed[2] != closed[1] or length < self._pacing.tolerance
        return 0.0 if exact and self.step == self.passage.contact else length


def choose(
    stages: Sequence[Stage],
    poses: Sequence[tuple[Pose, Pose, Pose]],
    failed: Sequence[Attempt],
    pacing: Pacing,
    intrusion: Callable[[Pose], float],
    obstruction: Callable[[Pose], float],
    *,
    turns: bool,
) -> Attempt:
    """Return the attempt that the arm is likeliest to manage.

    Demonstrations that end turned differently stand for an object's symmetries. The arm's limits
    are unknown, so what decides is how near the hand stays to where some demonstration had it.

    Args:
        stages: The stage to attempt; and for a grasp, the release that it has to allow for.
        poses: For each of them, the hand, the object and the reference, in the base frame.
        failed: The episode's earlier attempts at this stage.
        intrusion: How deep a hand at a pose would be in the other objects, in metres.
        obstruction: How deep it and what it holds would be in a thing that no demonstration had.
        turns: Whether the hand can turn.
    """
    stage, (hand, held, _) = stages[0], poses[0]
    # A long passage holds a miss, and a very short one a stroke of luck.
    usual_length = np.quantile([len(each) for each in stage.passages], 0.35)

    def cost(attempt: Attempt) -> float:
        attempt.place(*poses[0])
        contact = attempt.contact
        total = _novelty(contact, stage) + _PER_TURN * contact.angle_to(hand) ** 2
        total += _PER_STRETCH * (
            np.linalg.norm(attempt.waypoint.position) - stage.usual_reach
        ).clip(0)
        sunk = max(0, stage.lowest - attempt.waypoint.position[2])  # There may be a table.
        total += _PER_INTRUSION * (intrusion(contact) + obstruction(attempt.waypoint) + sunk)
        for then, (_, _, reference) in zip(stages[1:], poses[1:], strict=True):
            released = reference @ then.releases @ (held.inverse() @ contact)
            total += _novelty(released, then).min()
        for before in failed:  # One that was out of reach rules out those like it.
            alike = np.exp(-4 * contact.angle_to(before.contact) ** 2) * (not before.begun)
            total += 2 * alike + _PER_TRY * (before.passage is attempt.passage)
        return float(total + _PER_STEP * abs(len(attempt.passage) - usual_length))

    flips = [_AS_SHOWN, HALF_TURN] if turns and not stage.carries else [_AS_SHOWN]
    options = [Attempt(stage, each, flip, pacing) for each in stage.passages for flip in flips]
    best = min(options, key=cost)
    if stage.carries and obstruction(best.waypoint) > 0:
        above = Attempt(stage, from_above(best.passage, _ABOVE), _AS_SHOWN, pacing)
        above.place(*poses[0])
        return min(best, above, key=lambda each: obstruction(each.waypoint))
    return best


def _novelty(hands: Pose, stage: Stage) -> np.ndarray:
    """Return `[...]`, the squared distance in radians from hands `[...]` to the stage's contacts.

    The nearest two count, so that a lone demonstration at the arm's limit vouches for less.
    """
    hands = Pose(hands.position[..., None, :], hands.rotation[..., None, :, :])
    squares = hands.angle_to(stage.contacts) ** 2 + (hands.distance_to(stage.contacts) / _SPAN) ** 2
    return np.sort(squares, axis=-1)[..., :2].mean(axis=-1)

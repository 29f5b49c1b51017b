"""Giving a demonstration's passage the room that a replay needs. Lengths are in metres."""

from dataclasses import replace

import numpy as np

from planrl.embodiment import split_action
from planrl.navigation.stages import Passage
from planrl.poses import Pose

FURTHER = 0.05
"""How much higher than a demonstration a lift may go, until the object is clear of the others."""
_MOST_STEPS = 10


def raised(passage: Passage, rise: float) -> Passage:
    """Return a passage that begins this much higher, and comes down to its contact."""
    shares = (1 - np.arange(len(passage) + 1) / max(passage.contact, 1)).clip(min=0)
    return _shifted(passage, rise * shares[:, None] * (0, 0, 1))


def from_above(passage: Passage, rise: float) -> Passage:
    """Return a release that comes straight down to its contact, from this much higher."""
    contact, places = passage.contact, passage.reference.apply(passage.hands.position)
    shifts, actions = np.zeros_like(places), passage.actions.copy()
    way = np.linspace(np.add(places[contact], (0, 0, rise)), places[contact], contact + 1)
    shifts[: contact + 1] = way - places[: contact + 1]
    split_action(actions).move[:contact, :2] = 0
    return _shifted(replace(passage, actions=actions), shifts)


def straight_up(passage: Passage) -> Passage:
    """Return a grasp whose lift is vertical and goes on a little; or as it is, if it lifts nothing.

    A demonstration sets off for its goal as it lifts. In another scene that leads somewhere else.
    """
    contact, places = passage.contact, passage.reference.apply(passage.objects.position)
    travel, last = places[-1] - places[contact], places[-1, 2] - places[max(-2, -len(places)), 2]
    if travel[2] <= 0.75 * np.linalg.norm(travel) or last <= 0:
        return passage
    more = min(int(FURTHER / last), _MOST_STEPS)
    frames = np.arange(len(places) + more).clip(max=len(places) - 1)
    lifted = frames >= contact + (places[contact:, 2] > places[contact, 2] + 0.005).argmax()
    shifts = lifted[:, None] * (places[lifted.argmax()] - places[frames]) * (1, 1, 0)
    shifts[len(places) :, 2] = last * np.arange(1, more + 1)
    actions = passage.actions[frames[:-1].clip(max=len(passage) - 1)]
    split_action(actions).move[lifted[:-1], :2] = 0
    longer = replace(
        passage, hands=passage.hands[frames], objects=passage.objects[frames], actions=actions
    )
    return _shifted(longer, shifts)


def _shifted(passage: Passage, shifts: np.ndarray) -> Passage:
    """Move each frame by `[T + 1, 3]`, along the base frame's axes."""
    own = Pose.at(shifts @ passage.reference.rotation)
    return replace(passage, hands=own @ passage.hands, objects=own @ passage.objects)

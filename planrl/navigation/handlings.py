"""When a demonstration's hand moves which object. Lengths are in metres."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from planrl.embodiment import split_action
from planrl.navigation.stages import LEVER
from planrl.poses import Pose

MOVED = 0.015
"""An object that travels less than this has only been nudged."""
NUDGED = 0.005
EARLY = 0.04
"""A hand that goes this far with closing fingers, and moves nothing, was still on its way."""
STILL = 0.0005
"""In one step."""
SETTLING = 20
"""Steps for which an object may go on moving after it is let go."""


class Motion(NamedTuple):
    """A demonstration of `T` steps, in the base frame.

    Attributes:
        hands: `[T + 1]`.
        objects: `[T + 1, K]`.
        actions: `[T, A]`.
    """

    hands: Pose
    objects: Pose
    actions: np.ndarray


class Handling(NamedTuple):
    """The steps from `start` up to `end` in which the hand grasps or pushes one object."""

    start: int
    end: int
    object: int
    grasped: bool


def common_handlings(motions: Sequence[Motion]) -> list[list[Handling] | None]:
    """Return those of each demonstration that they have `in_common`."""
    return in_common([find_handlings(motion) for motion in motions])


def in_common(found: Sequence[list[Handling]]) -> list[list[Handling] | None]:
    """Return each demonstration's handlings of the objects that most of them move, in that order.

    Others are accidents, and are left out. A demonstration that lacks one gets None.
    """
    orders = Counter(tuple((each.object, each.grasped) for each in own) for own in found)
    order = orders.most_common(1)[0][0]

    def select(handlings: list[Handling]) -> list[Handling] | None:
        left, chosen = list(handlings), []
        for moved, grasped in reversed(order):
            if not (matches := [i for i, each in enumerate(left) if each.object == moved]):
                return None
            # One demonstration may only push what another holds.
            at = max(matches, key=lambda i: (left[i].grasped == grasped, i))
            chosen.append(left[at])
            del left[at:]
        return chosen[::-1]

    return list(map(select, found))


def find_handlings(motion: Motion) -> list[Handling]:
    """Return those that the objects' motion shows, in order and `without_retries`."""
    grasps = list(_grasps(motion))
    explained = np.zeros(len(motion.actions), bool)
    for grasp in grasps:
        explained[grasp.start : grasp.end + SETTLING] = True
    pushes: list[Handling] = []
    for push in sorted(_pushes(motion, explained)):
        if not pushes or push.start >= pushes[-1].end:  # Otherwise the first object pushes it.
            pushes.append(push)
    return without_retries([*grasps, *pushes])


def without_retries(handlings: Iterable[Handling]) -> list[Handling]:
    """Return them in order. Of several in a row of one object, the last grasp counts, or else the
    last push: it corrects those before it."""
    runs = groupby(sorted(handlings), key=lambda each: each.object)
    return [max(run, key=lambda each: (each.grasped, each.start)) for _, run in runs]


def _grasps(motion: Motion) -> Iterator[Handling]:
    """Yield each time that the gripper is closed on something that then travels with the hand."""
    for start, end in _runs(split_action(motion.actions).gripper > 0):
        start = _after_approach(motion, start, end)
        objects, hands = motion.objects[start : end + 1], motion.hands[start : end + 1, None]
        travel = _separation(objects[:1], objects).max(axis=0)
        grip = (objects.inverse() @ hands).position
        slip = np.linalg.norm(grip - np.median(grip, axis=0), axis=-1).max(axis=0)
        left = _separation(objects[0], objects[-1]) > MOVED
        held = np.flatnonzero(left & (slip < travel / 2))
        if len(held):
            yield Handling(start, end, int(held[slip[held].argmin()]), grasped=True)


def _after_approach(motion: Motion, start: int, end: int) -> int:
    """Where the fingers close on the way to an object, the grasp begins as that first moves."""
    travel = _separation(motion.objects[start], motion.objects[start : end + 1])
    still = start + int((travel[:, travel.max(axis=0).argmax()] > NUDGED).argmax()) - 1
    closes_early = still > start and motion.hands[start].distance_to(motion.hands[still]) > EARLY
    return still if closes_early else start


def _pushes(motion: Motion, explained: np.ndarray) -> Iterator[Handling]:
    moving = _separation(motion.objects[:-1], motion.objects[1:]) > STILL
    for index in range(moving.shape[1]):
        # A push may pause, so only a grasp parts one from the next.
        for first, last in _runs(~explained):
            steps = first + np.flatnonzero(moving[first:last, index])
            if len(steps):
                start, end = int(steps[0]), int(steps[-1]) + 1
                if _separation(motion.objects[start, index], motion.objects[end, index]) > MOVED:
                    yield Handling(start, end, index, grasped=False)


def _separation(first: Pose, second: Pose) -> np.ndarray:
    # Half the usual lever: objects are smaller than hands, and spin more easily.
    return first.distance_to(second) + LEVER / 2 * first.angle_to(second)


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and the end of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))

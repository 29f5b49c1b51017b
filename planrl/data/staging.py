"""Frames to label that need no expert: the hand and the object are simply put in place."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from planrl.arguments import PositiveInt
from planrl.data.episode import Episode, stack


class StagedFrames:
    """Poses the hand and the object at random in many layouts, and takes a frame of each pose.

    It knows where the object rests, its waypoint and the goal, and nothing of how the task is done.
    The hand is on its way to the object, beside it, or around it as it moves toward the goal. Each
    pose counts as one step.

    Args:
        count: Frames in all.
        per_layout: Frames of each layout.
    """

    def __init__(self, *, count: PositiveInt = 1500, per_layout: PositiveInt = 4) -> None:
        self.count = count
        self.per_layout = per_layout

    def gather(self, env: Any, seeds: Iterable[int]) -> Iterator[tuple[Episode, int]]:
        settings = list(env.settings.values())
        for first, seed in zip(range(0, self.count, self.per_layout), seeds, strict=False):
            rng = np.random.default_rng([seed, 1])
            observation, info = env.reset(seed=seed, options=settings[rng.integers(len(settings))])
            start = observation["proprio"][:3]
            count = min(self.per_layout, self.count - first)
            frames = [_stage(env, start, info["truth"]["points"][1], rng) for _ in range(count)]
            observations, truths = zip(*frames, strict=True)
            yield Episode(stack(observations), truth=stack(truths)), count


def _stage(env: Any, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator) -> Any:
    """Return the observation and the truth of one pose. Lengths are in metres, turns in radians."""
    phase = rng.choice(["approaching", "beside", "holding"], p=[0.25, 0.25, 0.5])
    toward_goal = rng.uniform(0, 1.1) * (goal - env.object_origin) + rng.normal(0, 0.045, 3)
    shift, turn = np.zeros(3), np.zeros(3)
    if phase == "holding":
        shift[:2], shift[2] = toward_goal[:2], rng.uniform(0, 1) ** 1.5 * (goal[2] + 0.13)
        turn = rng.normal(0, (0.1, 0.1, 0.15))
    elif rng.random() < 0.4:  # The object has been nudged, or dropped on the way.
        shift[:2], turn[2] = rng.uniform(0, 1) ** 2 * toward_goal[:2], rng.normal(0, 0.2)
        shift[:2] += rng.normal(0, 0.015, 2)
    truth = env.place_object(shift, turn)

    # The hand cannot sink further than its fingers are long.
    waypoint, lowest = truth["waypoint"], truth["points"][0, 2] + 0.04
    over_object = np.append(waypoint[:2], rng.uniform(lowest, waypoint[2]))
    if phase == "approaching":
        hand = waypoint + rng.uniform(0, 1) * (start - waypoint) + rng.normal(0, 0.025, 3)
        opening = 1.0 if rng.random() < 0.7 else rng.uniform(0.28, 1)
    elif phase == "beside":
        hand, opening = over_object + rng.normal(0, 0.02, 3), min(1, rng.uniform(0.28, 1.3))
    else:
        over_object[2] = lowest + rng.uniform(0, 1) ** 1.5 * (waypoint[2] - 0.03 - lowest)
        hand, opening = over_object + rng.normal(0, (0.018, 0.006, 0.004)), rng.uniform(0.28, 0.6)
        if rng.random() < 0.4:
            # An object that catches on something swings about the fingertips. An agent that cannot
            # see this never learns to avoid it.
            swing = Rotation.from_rotvec(rng.normal(0, (0.7, 0.4, 0.3)))
            arm = env.object_origin + shift - (hand - (0, 0, 0.035))
            turn = (swing * Rotation.from_rotvec(turn)).as_rotvec()
            env.place_object(shift + swing.apply(arm) - arm, turn)
    hand[2] = max(hand[2], 0.04)
    truth = env.place_hand(hand, opening)
    return env.observe(), truth

"""Recording the scripted expert."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import gymnasium as gym

from planrl.data.episode import Episode, EpisodeRecorder, stack
from planrl.errors import InputError

TRIES_PER_DEMONSTRATION = 20


def record_demonstrations(env: gym.Env, count: int, seeds: Iterable[int]) -> list[Episode]:
    """Return `count` successful episodes of a wrapped `Simulator`'s expert.

    Under `PlanThenInteract` they hold interaction steps only, and start where the agent will.
    """
    expert_action = env.get_wrapper_attr("expert_action")
    episodes: list[Episode] = []
    for seed in islice(seeds, count * TRIES_PER_DEMONSTRATION):
        observation, info = env.reset(seed=seed)
        recorder, truths = EpisodeRecorder(observation), [info.get("truth", {})]
        terminated = truncated = False
        while not (terminated or truncated):
            action = expert_action()
            observation, reward, terminated, truncated, info = env.step(action)
            recorder.add(action, float(reward), observation)
            truths.append(info.get("truth", {}))
        if info["success"] and not info.get("skipped"):
            episodes.append(replace(recorder.finish(terminated), truth=stack(truths)))
        if len(episodes) == count:
            break
    if len(episodes) < count:
        raise InputError(
            f"the scripted expert gave {len(episodes)} of {count} demonstrations in "
            f"{count * TRIES_PER_DEMONSTRATION} tries; to reach the object it may need a "
            "navigator and navigate_demos=true"
        )
    return episodes

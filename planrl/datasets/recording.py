"""Recording whole episodes, with every physical step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np

from planrl.data.demonstrations import TRIES_PER_DEMONSTRATION
from planrl.data.episode import Episode, EpisodeRecorder, stack
from planrl.datasets.dimensions import names_of
from planrl.datasets.states import Rebuildable, with_states
from planrl.errors import InputError
from planrl.interface import embodiment_of
from planrl.observations import Observation


def about_of(task: str, env: gym.Env) -> dict[str, Any]:
    """Return the `about` of episodes that have an environment's own observations and actions."""
    embodiment = embodiment_of(env)
    about = {"task": task, "fps": embodiment.rate, "fitted": True, **names_of(embodiment)}
    if isinstance(env.unwrapped, Rebuildable):
        about["robomimic"] = env.unwrapped.env_args
    return about


class Recorder:
    """Builds an episode, with the truth and the states of a simulator that has them.

    Args:
        env: Unwrapped. It must be in each frame's state when the frame is given.
    """

    def __init__(self, env: object, observation: Observation, info: dict[str, Any]) -> None:
        self._simulator = env if isinstance(env, Rebuildable) else None
        self._steps, self._infos = EpisodeRecorder(observation), [info]
        self._states = [self._simulator.state] if self._simulator else []

    def add(
        self, action: np.ndarray, reward: float, observation: Observation, info: dict[str, Any]
    ) -> None:
        self._steps.add(action, reward, observation)
        self._infos.append(info)
        if self._simulator:
            self._states.append(self._simulator.state)

    def finish(self) -> Episode:
        episode = self._steps.finish(bool(self._infos[-1]["success"]))
        episode = replace(episode, truth=stack([info.get("truth", {}) for info in self._infos]))
        if not self._simulator:
            return episode
        states, model = np.array(self._states), self._simulator.model_xml()
        return with_states("the recording", episode, states, model)


class Recording(gym.Wrapper):
    """Keeps the current episode."""

    def reset(self, **kwargs: Any) -> Any:
        observation, info = self.env.reset(**kwargs)
        self._recorder = Recorder(self.env.unwrapped, observation, info)
        return observation, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._recorder.add(action, float(reward), observation, info)
        return observation, reward, terminated, truncated, info

    @property
    def episode(self) -> Episode:
        return self._recorder.finish()


def expert_episodes(
    env: gym.Env,
    count: int,
    seeds: Iterable[int],
    around: Callable[[gym.Env], gym.Env] | None = None,
) -> Iterator[Episode]:
    """Yield `count` successful episodes of a simulator's scripted expert, from reset to success.

    Args:
        around: Wraps the environment in something that takes steps of its own, such as
            `PlanThenInteract`. They are recorded too.
    """
    recording = Recording(env)
    driven = recording if around is None else around(recording)
    expert_action, made = env.get_wrapper_attr("expert_action"), 0
    for seed in islice(seeds, tries := count * TRIES_PER_DEMONSTRATION):
        driven.reset(seed=seed)
        while not any(driven.step(expert_action())[2:4]):
            pass
        if (episode := recording.episode).terminated:
            yield episode
            if (made := made + 1) == count:
                return
    raise InputError(f"the scripted expert gave {made} of {count} demonstrations in {tries} tries")

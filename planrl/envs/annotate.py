"""Perception as a Gymnasium wrapper."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from planrl.abilities import Skipping
from planrl.observations import Observation

if TYPE_CHECKING:
    from planrl.perception.perceiver import Perceiver


class Annotate(gym.Wrapper):
    """Adds a perceiver's entries to every observation.

    Put it inside `PlanThenInteract`, so that it sees the navigation frames too.

    Args:
        only_reader: Whether nothing else reads the cameras. A simulator then draws only the frames
            that the perceiver looks at.
    """

    def __init__(self, env: gym.Env, perceiver: "Perceiver", *, only_reader: bool = False) -> None:
        super().__init__(env)
        self.perceiver = perceiver
        simulator = env.unwrapped
        self._skipping = simulator if only_reader and isinstance(simulator, Skipping) else None
        added = {
            key: gym.spaces.Box(-np.inf, np.inf, shape, np.float32)
            for key, shape in perceiver.annotation_shapes.items()
        }
        self.observation_space = gym.spaces.Dict({**env.observation_space, **added})  # type: ignore[dict-item]

    def reset(self, **kwargs: Any) -> tuple[Observation, dict[str, Any]]:
        self.perceiver.reset()
        observation, info = self.env.reset(**kwargs)
        return self.perceiver(observation, info.get("truth")), info

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        if self._skipping is not None and not self.perceiver.looks_next:
            self._skipping.skip_frames()
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.perceiver(observation, info.get("truth")), reward, terminated, truncated, info

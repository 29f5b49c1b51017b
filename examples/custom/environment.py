"""Trains in an environment of your own, which knows nothing of planrl.

Usage: python examples/custom/environment.py [key=value ...]
"""

import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import planrl


class Magnet(gym.Env):
    """Pick a ball up with a magnet, and carry it to a goal. Positions are in metres."""

    observation_space = gym.spaces.Dict(
        {key: gym.spaces.Box(-np.inf, np.inf, (3,), float) for key in ("hand", "ball", "goal")}
    )
    action_space = gym.spaces.Box(-1, 1, (4,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.hand = np.array([0, 0, 0.25])
        self.ball = np.append(self.np_random.uniform(-0.15, 0.15, 2), 0.02)
        self.goal = np.append(self.np_random.uniform(-0.15, 0.15, 2), 0.12)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        holds = action[3] > 0 and np.linalg.norm(self.hand - self.ball) < 0.02
        self.hand = self.hand + 0.02 * action[:3]
        self.ball = self.hand if holds else np.append(self.ball[:2], 0.02)
        done = bool(np.linalg.norm(self.ball - self.goal) < 0.03)
        return self._observe(), 0.0, False, False, {"delivered": done}

    def expert_action(self) -> np.ndarray:
        """Optional: with this, `demos` can be a number in place of a file."""
        near = np.linalg.norm(self.hand - self.ball) < 0.01
        move = ((self.goal if near else self.ball) - self.hand) / 0.02
        return np.append(move.clip(-1, 1), 1)

    def _observe(self) -> dict[str, np.ndarray]:
        return {"hand": self.hand.copy(), "ball": self.ball.copy(), "goal": self.goal.copy()}


if __name__ == "__main__":
    gym.register("Magnet-v0", Magnet, max_episode_steps=60)
    recipe = planrl.load_recipe(Path(__file__).with_name("magnet.yaml"), sys.argv[1:])
    print(planrl.train(recipe).read_summary()["success"])

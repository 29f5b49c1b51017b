"""Describe a run's failures among its first 20 evaluation episodes: `python failures.py RUN`.

Each line has, in cm: how far the object moved, its highest lift, its nearest to the goal, and the
median error of the tracked object and goal. Simulator truth only measures here.
"""

import sys

import gymnasium as gym
import numpy as np

import planrl
from planrl.training.evaluation import run_episode
from planrl.training.seeds import Stream, episode_seeds

EPISODES = 20


class Trace(gym.Wrapper):
    """Keeps the true and the tracked points of each step of an episode."""

    def reset(self, **arguments):
        self.steps = []
        return self.env.reset(**arguments)

    def step(self, action):
        observation, *outcome, info = self.env.step(action)
        self.steps.append((info["truth"]["points"], observation["points"]))
        return observation, *outcome, info


def describe(steps: list) -> str:
    true, tracked = 100 * np.array(steps).swapaxes(0, 1)  # [T, 2, 3] each
    moves = true[:, 0] - true[0, 0]
    nearest = np.linalg.norm(true[:, 0] - true[:, 1], axis=1).min()
    errors = np.median(np.linalg.norm(tracked - true, axis=2), axis=0)
    return (
        f"moved {np.linalg.norm(moves, axis=1).max():.1f}, lifted {moves[:, 2].max():.1f}, "
        f"nearest {nearest:.1f}, errors {errors[0]:.1f} and {errors[1]:.1f}"
    )


def main() -> None:
    system = planrl.load_system(sys.argv[1])
    seeds = episode_seeds(system.recipe.seed, Stream.EVALUATION)[:EPISODES]
    with system.deploy(system.make_env(), lambda env, _: Trace(env)) as env:
        for number, seed in enumerate(seeds):
            if not run_episode(env, system.policy, seed, {}):
                print(f"episode {number}: {describe(env.get_wrapper_attr('steps'))}")


if __name__ == "__main__":
    main()

"""Records a script's demonstrations of gym-hil's PandaPickCube, as the environment gives them.

The script varies its pace, its way to the cube and its grasp, and now and then closes too early.

Usage: python examples/gym-hil/record.py [FILE] [EPISODES] [depth | colour]
"""

import itertools
import os
import sys
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np

import planrl
from planrl.data.episode import Episode, EpisodeRecorder
from planrl.envs import DrawCameras

OPEN, CLOSE = 0.0, 2.0
REACH = 0.025
"""How far an action of 1 moves the hand, in metres."""

Observation = dict[str, np.ndarray]


def script(look: Callable[[], Observation], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Go above the cube, come down, close the fingers and lift; again if the cube stays behind."""
    pace = rng.uniform(0.6, 1.0)

    def hand() -> np.ndarray:
        return look()["agent_pos"][15:18]

    def go(target: np.ndarray, gripper: float, within: float) -> Iterator[np.ndarray]:
        for _ in range(25):
            if np.linalg.norm(way := target - hand()) < within:
                return
            move = 0.4 * way / REACH  # The hand lags, so the whole way would overshoot.
            move *= min(1, pace / np.abs(move).max())
            yield np.append((move + rng.normal(0, 0.04, 3)).clip(-1, 1), gripper)

    early = rng.random() < 0.2
    while True:
        grasp = look()["environment_state"] + rng.uniform(-0.004, 0.004, 3)
        above = np.append(rng.normal(0, 0.008, 2), rng.uniform(0.06, 0.1))
        yield from go(grasp + above, OPEN, within=0.02)
        yield from go(grasp + np.array([0, 0, 0.05 * early]), OPEN, within=0.008)
        yield from itertools.repeat(np.array([0, 0, 0, CLOSE]), rng.integers(2, 5))
        for action in go(hand() + np.append(rng.normal(0, 0.015, 2), 0.2), CLOSE, within=0.01):
            if np.linalg.norm(look()["environment_state"] - hand()) > 0.035:
                break
            yield action
        early = False
        yield from itertools.repeat(np.array([0, 0, 0, OPEN]), 2)


def play(env: gym.Env, seed: int) -> Episode:
    np.random.seed(seed)  # gym-hil places its cube with the global generator.
    seen = [env.reset(seed=seed)[0]]
    recorder = EpisodeRecorder(seen[0])
    for action in script(lambda: seen[-1], np.random.default_rng(seed)):
        observation, _, terminated, truncated, info = env.step(action)
        seen.append(observation)
        recorder.add(action, float(info["succeed"]), observation)
        if terminated or truncated:
            break
    return recorder.finish(bool(info["succeed"]))


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else "pick-cube.hdf5"
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    if sys.platform == "linux":  # gym-hil opens a camera even when it draws nothing.
        os.environ.setdefault("MUJOCO_GL", "osmesa")
    arguments = {"random_block_position": True, "reset_delay_seconds": 0}
    with gym.make("gym_hil:gym_hil/PandaPickCube-v0", **arguments) as plain:
        cameras = {
            "depth": {"size": 224, "robot": "link0"},
            "colour": {"size": 128, "calibrated": True},
        }
        env = DrawCameras(plain, ["front"], **cameras[sys.argv[3]]) if sys.argv[3:] else plain
        tries = (play(env, seed) for seed in itertools.count())
        episodes = itertools.islice((each for each in tries if each.terminated), count)
        print(planrl.write_dataset(path, episodes, {"fps": 10}), "episodes in", path)

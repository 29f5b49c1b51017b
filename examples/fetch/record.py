"""Records a script's demonstrations of FetchPickAndPlace, as the environment itself gives them.

Usage: python examples/fetch/record.py [FILE] [EPISODES]
"""

import itertools
import sys
from collections.abc import Iterator

import gymnasium as gym
import gymnasium_robotics
import numpy as np

import planrl
from planrl.data.episode import Episode, EpisodeRecorder

OPEN, CLOSE = 1, -1


def script(observation: dict[str, np.ndarray]) -> np.ndarray:
    """Go above the block, come down, close the fingers, and carry it to the goal."""
    hand, finger = observation["observation"][:3], observation["observation"][9]
    move, gripper = observation["achieved_goal"] - hand, OPEN
    if np.linalg.norm(move[:2]) > 0.02:
        move[2] += 0.06
    elif np.linalg.norm(move) < 0.015:
        gripper = CLOSE
        if finger < 0.028:
            move = observation["desired_goal"] - hand
    return np.append(np.clip(20 * move, -1, 1), gripper)


def successes(env: gym.Env) -> Iterator[Episode]:
    for seed in itertools.count():
        observation, _ = env.reset(seed=seed)
        recorder, success, truncated = EpisodeRecorder(observation), False, False
        while not (success or truncated):
            action = script(observation)
            observation, _, _, truncated, info = env.step(action)
            success = bool(info["is_success"])
            recorder.add(action, float(success), observation)
        episode = recorder.finish(success)
        if success and len(episode) > 1:  # One step means that the block began at the goal.
            yield episode


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else "fetch.hdf5"
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    gym.register_envs(gymnasium_robotics)
    with gym.make("FetchPickAndPlace-v4") as env:
        episodes = itertools.islice(successes(env), count)
        print(planrl.write_dataset(path, episodes, {"fps": 25}), "episodes in", path)

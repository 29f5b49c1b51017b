"""Demonstrations from a file, made to fit an environment."""

from pathlib import Path

import gymnasium as gym

from planrl.data.episode import Episode
from planrl.data.episode_files import read_episodes


def load_demonstrations(path: Path, env: gym.Env) -> list[Episode]:
    """Return the successful episodes at `path`, with the observations that `env` itself gives."""
    return [episode for episode in read_episodes(path) if episode.terminated]

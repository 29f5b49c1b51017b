"""Turning sketches into episodes, by trying them and exploring around those that miss."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import gymnasium as gym
import numpy as np

from planrl.data.episode import Episode
from planrl.datasets.recording import Recorder
from planrl.interface import embodiment_of
from planrl.sketches.following import follow
from planrl.sketches.lifting import Way

MOST_TRIES = 80
"""Of one sketch."""
ENOUGH = 4
"""Successes whose mean is taken."""
_SPREAD = 0.008, 0.016
"""In metres along each axis: how far the first tries stray from the sketch, and the later ones."""
_SMOOTH = 0.12
"""In metres. Points further apart along the way stray independently."""


def try_way(env: gym.Env, layout: int, way: Way) -> Episode:
    """Return the episode in which the hand follows a way, whether or not it succeeds."""
    observation, info = env.reset(seed=layout)
    recorder = Recorder(env.unwrapped, observation, info)
    actions = follow(way, embodiment_of(env), observation)
    with suppress(StopIteration):
        action, ended = next(actions), False
        while not ended:
            observation, reward, terminated, truncated, info = env.step(action)
            recorder.add(action, float(reward), observation, info)
            action, ended = actions.send(observation), terminated or truncated
    return recorder.finish()


def smooth_noise(lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `[N, 3]` of unit variance, which changes slowly along a way's `lengths` `[N]`."""
    knots = np.arange(-_SMOOTH, lengths[-1] + 2 * _SMOOTH, _SMOOTH / 2)
    weights = np.exp(-(((lengths[:, None] - knots) / _SMOOTH) ** 2))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return weights @ rng.standard_normal((len(knots), 3))


class Search:
    """Looks around one sketch for a way that succeeds with room to spare. Only the reward judges.

    A way that is found by chance lies anywhere among those that work, and mostly near their edge.
    So the search goes on around its successes, and ends with their mean.

    Attributes:
        episode: The latest success; or if there is none, the sketch as it was drawn.
        as_drawn: Whether that succeeded.
    """

    def __init__(self, env: gym.Env, layout: int, way: Way, rng: np.random.Generator) -> None:
        self._env, self._layout, self._way, self._rng = env, layout, way, rng
        self.episode = try_way(env, layout, way)
        self.as_drawn, self.tries, self.steps = self.episode.terminated, 1, len(self.episode)
        self._wins = [np.zeros_like(way.positions)] * self.as_drawn
        self.finished = False

    def try_again(self) -> None:
        wins, lengths = self._wins, self._way.lengths
        centre = np.mean(wins, axis=0) if wins else 0.0
        last = len(wins) >= ENOUGH
        spread = 0 if last else np.interp(self.tries * (not wins), (1, 10), _SPREAD)
        offsets = centre + spread * smooth_noise(lengths, self._rng)
        offsets[0] = 0
        episode = try_way(self._env, self._layout, self._way.shifted(offsets))
        self.tries, self.steps = self.tries + 1, self.steps + len(episode)
        if episode.terminated:
            wins.append(offsets)
            if last or len(wins) == 1:
                self.episode = episode
        self.finished = last or self.tries >= MOST_TRIES


def explore(searches: Sequence[Search], budget: int, tried: Callable[[int], object]) -> None:
    """Give tries to the searches in turn, while all their steps are within `budget`.

    Args:
        tried: Is told the steps of each try.
    """
    while unfinished := [each for each in searches if not each.finished]:
        search = min(unfinished, key=lambda each: each.tries)
        spent = sum(each.steps for each in searches)
        if spent + 2 * search.steps / search.tries > budget:  # A try may be longer than most.
            return
        search.try_again()
        tried(sum(each.steps for each in searches) - spent)

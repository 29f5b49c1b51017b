"""Stand-ins whose right behaviour can be worked out by hand."""

import gymnasium as gym
import numpy as np

from planrl.config.recipe import load_recipe
from planrl.data.episode import Episode
from planrl.navigation import Navigator
from planrl.navigation.hand_space import HandSpace
from planrl.planners import AITStar

TINY = (
    *("task=coffee-push", "steps=40", "demos=1", "evaluation.episodes=1", "evaluation.videos=0"),
    *("frames.count=16", "held_out.count=8"),
    *("perception.crop_updates=2", "perception.updates=2", "perception.placing_updates=2"),
    *("modenet.updates=2", "navnet.updates=2", "bc.updates=2"),
)
"""Overrides for a run that takes seconds and learns nothing."""
SHORT_EPISODE = 12


def tiny_words(recipe="planrl", overrides=()):
    """Return the overrides, with those of `TINY` that they leave open and the components take."""
    nodes = load_recipe(recipe, overrides).nodes

    def applies(word):
        node, _, argument = word.partition("=")[0].partition(".")
        return node not in nodes or argument in (nodes[node] or {})

    given = {word.partition("=")[0] for word in overrides}
    return [*(w for w in TINY if applies(w) and w.partition("=")[0] not in given), *overrides]


def briefly(recipe="planrl", overrides=()):
    return load_recipe(recipe, tiny_words(recipe, overrides))


START = np.array([0.0, 0.0, 0.2])
TARGET = np.array([0.2, 0.0, 0.2])


class PointEnv(gym.Env):
    """A hand that goes exactly where it is sent, 2 cm a step. It succeeds where `wins` says so.

    Attributes:
        trace: The hand's position and the gripper's command at each physical step.
        seeds: The seed of each reset.
    """

    observation_space = gym.spaces.Dict(proprio=gym.spaces.Box(-2, 2, (4,), np.float32))
    action_space = gym.spaces.Box(-1, 1, (4,), np.float32)

    def __init__(self, wins=lambda hand: False, limit=100, scenery=()):
        self.wins, self.limit = wins, limit
        bounds = np.array([-0.5, -0.5, 0.05]), np.full(3, 0.5)
        self.planning_space = HandSpace(lambda: self.hand, bounds, scenery, max_step=0.02)
        self.trace, self.seeds = [], []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.hand, self.steps = START.copy(), 0
        return self._observe(), {"success": False}

    def step(self, action):
        assert np.abs(action).max() <= 1
        self.hand = self.hand + 0.02 * np.asarray(action[:3], float)
        self.steps += 1
        self.trace.append(np.append(self.hand, action[3]))
        success = bool(self.wins(self.hand))
        truncated = not success and self.steps >= self.limit
        return self._observe(), float(success), success, truncated, {"success": success}

    def _observe(self):
        return {"proprio": np.append(self.hand, 1).astype(np.float32)}


class Says:
    """A classifier that gives these probabilities in turn, and then the last for ever."""

    def __init__(self, *probabilities):
        self.probabilities = probabilities

    def reset(self):
        self.frame = -1

    def probability(self, observation):
        self.frame += 1
        return self.probabilities[min(self.frame, len(self.probabilities) - 1)]


class PointsAt:
    def __init__(self, target):
        self.target = np.array(target, float)

    def reset(self):
        pass

    def waypoint(self, observation):
        return self.target


def navigator(*probabilities, target=TARGET, **settings):
    return Navigator(Says(*probabilities), PointsAt(target), AITStar(seed=0), **settings)


def numbered_episode(steps, *, success, first=0):
    """An episode whose observation `"x"` counts its frames, with a reward of 1 at its end."""
    rewards = np.zeros(steps, np.float32)
    rewards[-1] = 1
    frames = np.arange(first, first + steps + 1, dtype=np.float32)[:, None]
    return Episode({"x": frames}, np.zeros((steps, 1), np.float32), rewards, terminated=success)

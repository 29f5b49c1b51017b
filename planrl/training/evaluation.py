"""Scoring the deployed system: perception, navigation and policy together."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import gymnasium as gym
import torch

from planrl.agents import Policy
from planrl.errors import unknown
from planrl.navigation import Navigator
from planrl.networks.lesson import batch_of_one
from planrl.training.forking import forked_map
from planrl.training.progress import progress_bar
from planrl.training.seeds import Stream, episode_seeds, seed_torch
from planrl.training.system import System
from planrl.training.witnessing import Transcript, Witness

EVENTS = ("classifier", "arrival", "no_path", "gave_up", "recall", "touched_obstacle")


def run_episode(
    env: gym.Env, policy: Policy, seed: int, options: dict[str, Any], device: str = "cpu"
) -> bool:
    """Play one episode without exploration, and return whether it succeeded.

    The outcome depends on the seed alone, and torch's generators are left as they were. If a
    person takes over, the policy has failed.
    """
    with torch.random.fork_rng(devices=[0] if device == "cuda" else []):
        seed_torch(seed, device)
        observation, info = env.reset(seed=seed, options=options)
        terminated = truncated = helped = False
        while not (terminated or truncated):
            batch = batch_of_one({key: observation[key] for key in policy.inputs}, device)
            action = policy.act(batch).actions[0].cpu().numpy()
            observation, _, terminated, truncated, info = env.step(action)
            helped |= "executed_action" in info
    return bool(info["success"]) and not helped


def evaluate(
    system: System,
    episodes: int,
    seed: int,
    cores: int | None = None,
    only: Sequence[str] = (),
    witness: Witness | None = None,
) -> dict[str, Any]:
    """Play `episodes` new layouts in each of the environment's settings.

    Args:
        cores: How many to use at most; by default up to eight. The result is the same.
        only: The settings to play; by default all.
        witness: Is shown the episodes, and stores those that fail.

    Returns:
        `success`, the share by setting, and `navigation`, the navigator's events over all episodes
        together with the number of episodes in which navigation `touched_obstacle`.
    """
    recipe = system.recipe

    def inside(env: gym.Env, navigator: Navigator | None) -> gym.Env:
        return ObstacleWatch(
            env if witness is None else witness.spectate(env, navigator), navigator
        )

    with (
        torch.random.fork_rng(devices=[]),
        Transcript(system.deploy(system.make_env(), inside)) as env,
    ):
        settings = env.get_wrapper_attr("settings")
        if strange := [name for name in only if name not in settings]:
            raise unknown("setting", strange[0], settings)
        settings = {name: settings[name] for name in only or settings}

        def play(setting: str, episode: int) -> tuple[dict[str, Any] | None, Counter[str]]:
            success = run_episode(env, system.policy, episode, settings[setting], recipe.device)
            return None if success else env.transcript(setting), env.get_wrapper_attr(
                "take_events"
            )()

        jobs = list(product(settings, episode_seeds(seed, Stream.EVALUATION)[:episodes]))
        workers = min(system.workers(cores), len(jobs) // 4)
        wins, events = dict.fromkeys(settings, 0), Counter(dict.fromkeys(EVENTS, 0))
        failures = []
        with progress_bar("evaluation", len(jobs), "episode", leave=False) as bar:
            for (setting, _), (failure, seen) in zip(
                jobs, forked_map(play, jobs, workers), strict=True
            ):
                wins[setting] += failure is None
                failures += [failure] if failure else []
                events.update(seen)
                bar.update()
    if witness is not None:
        witness.store(failures)
    return {
        "success": {setting: count / episodes for setting, count in wins.items()},
        "episodes": episodes,
        "navigation": dict(events) if recipe.nodes["navigator"] else None,
    }


class ObstacleWatch(gym.Wrapper):
    """Notes whether a navigation step touches an obstacle. Belongs inside `PlanThenInteract`."""

    def __init__(self, env: gym.Env, navigator: Navigator | None) -> None:
        super().__init__(env)
        self._navigator = navigator

    def step(self, action: Any) -> Any:
        *outcome, info = self.env.step(action)
        navigator = self._navigator
        if navigator is not None and navigator.navigating and info.get("touched_obstacle"):
            navigator.events["touched_obstacle"] = 1
        return *outcome, info

    def take_events(self) -> Counter[str]:
        """Return the navigator's events since the last call."""
        if self._navigator is None:
            return Counter()
        events, self._navigator.events = self._navigator.events, Counter()
        return events

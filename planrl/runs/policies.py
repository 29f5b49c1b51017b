"""A finished run's policy, ModeNet, NavNet and navigator, each for use on its own."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from planrl.envs.plan_then_interact import steering_in
from planrl.errors import InputError
from planrl.navigation import ModeClassifier, PlanningSpace, WaypointPredictor
from planrl.navigation.stage_rules import StageMode, StageWaypoint
from planrl.networks.lesson import batch_of_one
from planrl.observations import Observation, Truth, checked
from planrl.perception.perceiver import Perceiver
from planrl.runs.loading import load_components
from planrl.training.system import System


class TrainedPolicy:
    """From an environment's own observations to its actions. Make one with `load_policy`.

    It remembers what it has seen, so call it once for every frame, and `reset` it each episode.

    Attributes:
        navigator: Tells the current mode and the plan. None if the agent takes every step.
    """

    def __init__(self, system: System, env: gym.Env | None) -> None:
        self._policy, self._perceiver = system.policy, system.perceiver()
        self._device = system.recipe.device
        spaces = system.interface.observation_space
        self._forms: Any = {key: (space.shape, space.dtype) for key, space in spaces.items()}
        self.navigator = None if env is None else system.navigator()
        self._steering = env and self.navigator and steering_in(env, self.navigator)
        self.reset()

    def reset(self) -> None:
        self._perceiver.reset()
        if self._steering:
            self._steering.reset()

    def __call__(self, observation: Observation, info: Mapping[str, Any] | None = None) -> Any:
        """Return the action for the episode's next frame, to pass to the environment's `step`.

        It is an array, except that the UR3e navigates by `JointCommand`s.

        Args:
            observation: As the run's environment gives it, without a batch dimension.
            info: The step's. Only oracles read it.
        """
        truth = (info or {}).get("truth")
        observation = self._perceiver(checked(observation, self._forms), truth)
        if self._steering and (command := self._steering.command(observation, truth)) is not None:
            return command
        batch = batch_of_one({key: observation[key] for key in self._policy.inputs}, self._device)
        action = self._policy.act(batch).actions[0].cpu().numpy()
        if self._steering:
            self._steering.acted(action)
        return action


class PerceivingNavigator:
    """A navigator that runs the perception which ModeNet and NavNet share, once for each frame."""

    def __init__(self, navigator: Any, perceiver: Perceiver) -> None:
        self._navigator, self._perceiver = navigator, perceiver

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._navigator, name)

    def reset(self) -> None:
        self._perceiver.reset()
        self._navigator.reset()

    def next_state(
        self, observation: Observation, space: PlanningSpace, truth: Truth | None = None
    ) -> np.ndarray | None:
        return self._navigator.next_state(self._perceiver(observation, truth), space, truth)


def load_policy(
    folder: str | Path,
    env: gym.Env | None = None,
    *,
    navigate: bool = True,
    overrides: Iterable[str] = (),
) -> TrainedPolicy:
    """Return a run as one function from observations to actions, on the CPU.

    Args:
        env: The environment that the actions are for. The planner reads its `planning_space`; it
            is never reset or stepped.
        navigate: False gives the agent alone, which has only learnt to act near the object.
        overrides: As for `load_system`.
    """
    system = _load(folder, overrides)
    if navigate and env is None and system.recipe.nodes["navigator"]:
        raise InputError(
            f"the run in {folder} navigates: give the env to plan in, or navigate=False for its "
            "agent alone"
        )
    return TrainedPolicy(system, env if navigate else None)


def load_modenet(folder: str | Path) -> ModeClassifier:
    """Return a run's ModeNet, with the perception that it needs inside it."""
    return _network(folder, "modenet")


def load_navnet(folder: str | Path) -> WaypointPredictor:
    """Return a run's NavNet, with the perception that it needs inside it."""
    return _network(folder, "navnet")


def load_navigator(folder: str | Path, overrides: Iterable[str] = ()) -> PerceivingNavigator:
    """Return a run's navigator with its networks and planner, for `PlanThenInteract`."""
    system = _navigating(folder, overrides)
    shared = {key: part for key, part in system.parts.items() if key in ("perception", "stages")}
    return PerceivingNavigator(system.navigator(), system.perceiver(shared))


def _load(folder: str | Path, overrides: Iterable[str]) -> System:
    """Building a system seeds torch and sets its threads. Those belong to the caller's program."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            return load_components(folder, overrides)
    finally:
        torch.set_num_threads(threads)


def _network(folder: str | Path, key: str) -> Any:
    part = _navigating(folder).parts[key]
    if isinstance(part, StageMode | StageWaypoint):
        raise InputError(f"the {key} in {folder} only reads the stages: use load_navigator")
    return part


def _navigating(folder: str | Path, overrides: Iterable[str] = ()) -> System:
    system = _load(folder, overrides)
    if not system.recipe.nodes["navigator"]:
        raise InputError(f"the run in {folder} has no navigation: its recipe's navigator is null")
    return system

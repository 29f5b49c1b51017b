"""The one place where a recipe's components are constructed."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from planrl import registry
from planrl.config.merging import NODES
from planrl.config.recipe import FROM_NODES, Recipe
from planrl.config.signatures import parameters
from planrl.envs.arming import arm, declares_real
from planrl.interface import Interface
from planrl.training.seeds import Stream, episode_seeds, seed_stage


def build_env(recipe: Recipe) -> gym.Env:
    name = (recipe.nodes["env"] or {})["name"]
    if declares_real(registry.lookup("env", name)):
        arm(name)  # Its constructor may connect to the robot.
    seeds = episode_seeds(recipe.seed, Stream.DEMONSTRATIONS)
    return recipe.build(
        "env", task=recipe.task, seed=recipe.seed, device=recipe.device, demonstration_seeds=seeds
    )


class Builder:
    """Gives each constructor whatever a run supplies, other components included.

    Attributes:
        parts: The components that `part` has built, by the recipe's keys.
    """

    def __init__(self, recipe: Recipe, interface: Interface) -> None:
        self.recipe, self.interface = recipe, interface
        self.parts: dict[str, Any] = {}

    def part(self, key: str) -> Any:
        """Return the run's one component for a node, or None if the node is null."""
        if key not in self.parts and (built := self.build(key)) is not None:
            self.parts[key] = built
        return self.parts.get(key)

    def build(self, key: str, **given: Any) -> Any:
        """Return a new component for a node, or None. `given` replaces what the run supplies."""
        from torch import nn  # `build_env` alone does not wait for it.

        recipe, interface = self.recipe, self.interface
        if (node := recipe.nodes[key]) is None:
            return None
        component = registry.lookup(NODES[key], node["name"])
        supplies: dict[str, Callable[[], Any]] = {
            "task": lambda: recipe.task,
            "seed": lambda: recipe.seed,
            "device": lambda: recipe.device,
            "embodiment": lambda: interface.embodiment,
            "observation_space": lambda: interface.observation_space,
            "action_size": lambda: interface.action_size,
            "demonstration_seeds": lambda: episode_seeds(recipe.seed, Stream.DEMONSTRATIONS),
        }
        if key != "labeller" and recipe.nodes["labeller"] is not None:
            supplies["points"] = lambda: self.build("labeller").points
        for name, source in FROM_NODES.items():
            if NODES[source] != NODES[key]:
                supplies[name] = lambda source=source: self.part(source)  # type: ignore[misc]
        wanted = [name for name in parameters(component) if name in supplies and name not in given]
        supplied = {name: supplies[name]() for name in wanted} | given
        if key not in _BUILT_WHILE_LEARNING:
            seed_stage(recipe.seed, f"build {key}", recipe.device)
        built = recipe.build(key, **supplied)
        return built.to(recipe.device).eval() if isinstance(built, nn.Module) else built


_BUILT_WHILE_LEARNING = ("frames", "held_out", "labeller", "navigator", "replay", "logger")
"""Seeding these would disturb the stage that is under way. They have no weights to draw."""

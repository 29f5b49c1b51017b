"""What the suites try a component on: an environment, a few frames, and the parts around it."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import pytest
from torch import Tensor

from planrl import registry
from planrl.abilities import Discovering, Teachable, takes_demonstrations
from planrl.config.merging import NODES
from planrl.config.recipe import Recipe, load_recipe
from planrl.config.signatures import parameters
from planrl.data.demonstrations import record_demonstrations
from planrl.data.episode import Episode, stack
from planrl.data.labels import Frames
from planrl.interface import Interface
from planrl.networks.lesson import tensors
from planrl.observations import Observation
from planrl.perception.perceiver import Perceiver
from planrl.training.builder import Builder, build_env
from planrl.training.demonstrations import fit_stages
from planrl.training.supervised import teach

ROWS = 10
FRAMES = 30
"""Enough for both modes to occur."""
SURVEY_STEPS = 600
"""Labels from grasps need the object in enough places to calibrate a wrist camera."""
DEMONSTRATIONS = 2

_SCENES: dict[str, "Scene"] = {}


class Scene:
    """An environment and its data. They are costly, so suites with the same ones share them."""

    def __init__(self, recipe: Recipe) -> None:
        self.env = build_env(recipe)
        self.interface = Interface.of(self.env)
        if self.interface.embodiment.real:
            pytest.fail("the suites move the robot at will, so they run in simulation only")
        self._builder = Builder(recipe, self.interface)

    @cached_property
    def demonstrations(self) -> list[Episode]:
        return record_demonstrations(self.env, DEMONSTRATIONS, range(99))

    @cached_property
    def episodes(self) -> list[Episode]:
        """What the recipe's labeller is given."""
        source = self._builder.build("frames")
        gathered = source.gather(self.env, range(99)) if source else []
        shown = self.demonstrations if _needs_demonstrations(self._builder.recipe) else []
        return [*shown, *(episode for episode, _ in gathered)]

    @cached_property
    def frames(self) -> Frames:
        return self._builder.build("labeller").label(self.episodes)

    @cached_property
    def walk(self) -> list[tuple[Observation, dict[str, Any]]]:
        """The observations and infos of an episode's first `ROWS` frames."""
        walk = [self.env.reset(seed=0)]
        self.env.action_space.seed(0)
        for _ in range(ROWS - 1):
            observation, *_, info = self.env.step(self.env.action_space.sample())
            walk.append((observation, info))
        return walk


class Bench:
    """Builds components with a run's own builder, with their training cut to two updates."""

    def __init__(self, words: tuple[str, ...]) -> None:
        recipe = load_recipe(overrides=words)
        nodes = {key: node and dict(node) for key, node in recipe.nodes.items()}
        count = SURVEY_STEPS if _needs_demonstrations(recipe) else FRAMES
        small = dict.fromkeys(("updates", "crop_updates", "placing_updates"), 2) | {"batch_size": 4}
        for key, node in nodes.items():
            for argument, value in (small | {"count": count} if key == "frames" else small).items():
                given = any(word.startswith(f"{key}.{argument}=") for word in words)
                if isinstance(node, dict) and argument in node and not given:
                    node[argument] = value
        self.recipe = replace(recipe, nodes=nodes)
        shared = repr([recipe.task, recipe.seed, *map(nodes.get, ("env", "frames", "labeller"))])
        if shared not in _SCENES:
            _SCENES[shared] = Scene(self.recipe)
        self.scene = _SCENES[shared]
        self.env: Any = self.scene.env
        self.embodiment = self.scene.interface.embodiment
        self.action_size = self.scene.interface.action_size

    def build(self, key: str, **given: Any) -> Any:
        """Return a new component for one of the recipe's nodes, with new parts inside it."""
        if key == "agent":  # As in a run, it shares no encoder with its proposal.
            given = {"encoder": self.build("encoder")} | given
        return Builder(self.recipe, self.scene.interface).build(key, **given)

    def reseeded(self) -> "Bench":
        """Return a bench whose networks start from other weights."""
        other = copy.copy(self)
        other.recipe = replace(self.recipe, seed=self.recipe.seed + 1)
        return other

    def takes(self, key: str, argument: str) -> bool:
        """Whether the constructor of a node's component has this parameter."""
        node = self.recipe.nodes[key]
        return node is not None and argument in parameters(
            registry.lookup(NODES[key], node["name"])
        )

    def trained(self, key: str) -> Any:
        """Return a new component that has learnt from labelled frames, or from demonstrations."""
        inside = key != "perception" and self.takes(key, "perception")
        inside = inside and self.recipe.nodes["perception"] is not None
        part = self.build(key, **({"perception": self.trained("perception")} if inside else {}))
        if key == "stages":
            fit_stages(part, self.perceived_demonstrations, self.env)
        elif isinstance(part, Teachable):
            teach(part, self.scene.frames, self.recipe.device)
        if isinstance(part, Discovering):
            part.discover([each.observations for each in self.scene.demonstrations])
        return part

    @cached_property
    def perceived_demonstrations(self) -> list[Episode]:
        """The demonstrations, with what the recipe's perception adds to them."""
        return list(map(self._perceiver("perception").episode, self.scene.demonstrations))

    def perceiver(self) -> Perceiver:
        """Return the recipe's perception and stages, new."""
        return self._perceiver("perception", "stages")

    @cached_property
    def walk(self) -> list[tuple[Observation, dict[str, Any]]]:
        """The scene's walk, with what the recipe's perception and stages add to it."""
        perceiver = self.perceiver()
        perceiver.reset()
        return [(perceiver(seen, info.get("truth")), info) for seen, info in self.scene.walk]

    @cached_property
    def rows(self) -> dict[str, Tensor]:
        """The `ROWS` observations of `walk` as a batch."""
        return tensors(stack([observation for observation, _ in self.walk]))

    def _perceiver(self, *keys: str) -> Perceiver:
        # Stages are found in what perception sees. Nothing else here needs it to be any good.
        make = self.trained if self.recipe.nodes["stages"] else self.build
        return Perceiver([make(key) for key in keys if self.recipe.nodes[key]])


class Suite:
    """The base of the suites. `planrl.contracts.contract` fills in `kind` and `words`."""

    kind: ClassVar[str]
    words: ClassVar[tuple[str, ...]]
    task: ClassVar[str] = "coffee-push"
    """Unless the words name another."""

    @pytest.fixture(scope="class")
    @classmethod
    def bench(cls) -> Bench:
        return Bench(cls.words)


def _needs_demonstrations(recipe: Recipe) -> bool:
    node = recipe.nodes["labeller"]
    return node is not None and takes_demonstrations(registry.lookup("labeller", node["name"]))

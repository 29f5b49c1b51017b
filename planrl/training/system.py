"""The components of one recipe, built and wired together."""

import copy
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from planrl.abilities import (
    Discovering,
    Fitted,
    Forkable,
    Scripted,
    is_privileged,
    missing_members,
    needs_of,
)
from planrl.agents import Agent, Policy
from planrl.config.recipe import Recipe
from planrl.envs.annotate import Annotate
from planrl.envs.plan_then_interact import PlanThenInteract
from planrl.errors import InputError
from planrl.interface import Interface
from planrl.networks.encoders import Encoder, StoredFeatures
from planrl.observations import is_picture
from planrl.perception.perceiver import FrozenFeatures, Perceiver
from planrl.runs.cache import Cache
from planrl.training.builder import Builder, build_env
from planrl.training.env_check import check_env
from planrl.training.forking import usable_cores
from planrl.training.needs import NeedsCheck

MAX_CORES = 8
LABEL_NODES = ("env", "frames", "held_out", "labeller")
"""The nodes that decide which labelled frames there are."""
PERCEPTION_NODES = ("perception", "modenet", "navnet")
"""The nodes that learn from labelled frames, in the order in which they do."""
FEATURES = {"encoder": "features", "bc_encoder": "bc_features"}
"""Where an observation holds what each encoder gives, if that is frozen."""


class System:
    """Builds a recipe's components, untrained, and deploys them around an environment.

    Args:
        interface: What a run stored of its environment. With it, none is built.

    Attributes:
        parts: The components by the recipe's keys. Nodes that are null or unused are absent.
        robot: The environment, if it is a real robot. There is only one, so every stage shares it.
        scripted: Whether the environment has a scripted expert.
    """

    def __init__(self, recipe: Recipe, interface: Interface | None = None) -> None:
        if recipe.device == "cuda" and not torch.cuda.is_available():
            raise InputError("bad value 'cuda' for device: torch finds no GPU here")
        torch.set_num_threads(recipe.threads)
        if recipe.device == "cuda":  # Otherwise convolutions sum their gradients in any order.
            torch.backends.cudnn.deterministic = True
        self.recipe, self.cache = recipe, Cache(recipe)
        self.robot: gym.Env | None = None
        self.scripted = self._forkable = False
        if interface is not None:
            self.close = weakref.finalize(self, lambda: None)
            self._assemble(interface)
            return
        env = build_env(recipe)
        self.close = weakref.finalize(self, env.close)
        """Lets go of the robot, if there is one."""
        check_env(env, recipe)
        self._assemble(Interface.of(env))
        seen = {*self.interface.observation_space, *self.perceiver().annotation_shapes}
        NeedsCheck(recipe, env).deployed(self.parts, seen)
        self.scripted = not missing_members(env.unwrapped, Scripted)
        self._forkable = isinstance(env, Forkable) and env.forkable
        if self.real:
            self.robot = env
        else:
            self.close()

    @property
    def machine(self) -> str:
        return self.interface.embodiment.machine

    @property
    def real(self) -> bool:
        return self.interface.embodiment.real

    @property
    def policy(self) -> Policy:
        """What acts in the interaction mode."""
        return self.parts["agent" if "agent" in self.parts else "bc"]

    @property
    def privileged(self) -> list[str]:
        """The nodes that read simulator truth at run time."""
        return [key for key, part in self.parts.items() if is_privileged(part)]

    def workers(self, cores: int | None) -> int:
        """Return how many forks may share a job: `cores`, by default up to `MAX_CORES`, or 1 if a
        fork would lack a thread or a device that the job needs."""
        alone = self.recipe.device != "cpu" or self.recipe.threads > 1 or not self._forkable
        return 1 if alone else cores or min(usable_cores(), MAX_CORES)

    def networks(self) -> nn.ModuleDict:
        """Return everything that has weights."""
        return nn.ModuleDict(
            {key: part for key, part in self.parts.items() if isinstance(part, nn.Module)}
        )

    def describe_stages(self) -> list[str]:
        stages, perception = self.parts["stages"], self.parts.get("perception")
        if isinstance(perception, Discovering):
            return stages.describe(perception.names)
        return stages.describe()

    def fitted(self) -> dict[str, Fitted]:
        """Return everything that learns arrays: the stages, and a perception's objects."""
        return {key: part for key, part in self.parts.items() if isinstance(part, Fitted)}

    def weights(self) -> dict[str, Tensor]:
        """Return all that has been learnt, under each node's key."""
        return self.networks().state_dict() | {
            f"{key}.{name}": torch.tensor(np.ascontiguousarray(array))
            for key, part in self.fitted().items()
            for name, array in part.arrays().items()
        }

    def load_weights(self, weights: Mapping[str, Tensor], source: object) -> None:
        """Load what `weights` gave. `source` names it in the error."""
        rest = dict(weights)
        for key, part in self.fitted().items():
            if not (names := [name for name in weights if name.startswith(f"{key}.")]):
                raise InputError(f"{source} holds no {key}")
            part.load_arrays({name.partition(".")[2]: rest.pop(name).numpy() for name in names})
        try:
            self.networks().load_state_dict(rest)
        except RuntimeError:
            raise InputError(f"{source} does not fit the recipe's networks") from None

    def start_agent(self) -> Agent:
        """Build the agent afresh. It may copy from its proposal, so do this once BC is trained."""
        self.parts["agent"] = self.build("agent", encoder=self._encoder("encoder"))
        return self.parts["agent"]

    def make_env(self) -> gym.Env:
        """Return a new environment without perception or navigation, or the one robot."""
        return build_env(self.recipe) if self.robot is None else _KeptOpen(self.robot)

    def perceiver(self, parts: Mapping[str, Any] | None = None) -> Perceiver:
        """Return what runs on every frame, of all the system's parts or of the given ones."""
        parts, device = self.parts if parts is None else parts, self.recipe.device
        features = [FrozenFeatures(FEATURES[k], parts[k], device) for k in FEATURES if k in parts]
        return Perceiver([*(parts[k] for k in ("perception", "stages") if k in parts), *features])

    def navigator(self, parts: Mapping[str, Any] | None = None) -> Any:
        """Return a new navigator around the system's parts or the given ones, or None."""
        own = self.parts if parts is None else parts
        return self.build("navigator", classifier=own.get("modenet"), predictor=own.get("navnet"))

    def deploy(
        self, env: gym.Env, inside: Callable[[gym.Env, Any], gym.Env] | None = None
    ) -> gym.Env:
        """Wrap `env` in perception and navigation, as the policy expects it.

        Components remember things within an episode, so each deployment has its own copies. An
        evaluation then cannot disturb the training episode that it interrupts.

        Args:
            inside: Makes a wrapper that sees every physical step, from the environment and the
                navigator, which may be None.
        """
        stateful = (*PERCEPTION_NODES, "stages", *FEATURES)
        own = copy.deepcopy({key: self.parts[key] for key in stateful if key in self.parts})
        env = Annotate(env, self.perceiver(own), only_reader=not self._others_read_frames())
        navigator = self.navigator(own)
        if inside is not None:
            env = inside(env, navigator)
        return env if navigator is None else PlanThenInteract(env, navigator)

    def _others_read_frames(self) -> bool:
        """Whether a part besides perception may read a camera. One that declares nothing may."""
        shapes = {key: each.shape or () for key, each in self.interface.observation_space.items()}
        for key, part in self.parts.items():
            if key in ("stages", "modenet", "navnet"):
                reads = needs_of(part).observed
            elif key in ("bc", "agent", *FEATURES):
                reads = part.inputs
            else:
                continue
            if not reads or any(is_picture(shapes.get(name, ())) for name in reads):
                return True
        return False

    def _assemble(self, interface: Interface) -> None:
        builder, nodes = Builder(self.recipe, interface), self.recipe.nodes
        self.interface, self.parts, self.build = interface, builder.parts, builder.build
        navigation = ("modenet", "navnet", "planner") if nodes["navigator"] else ()
        for key in ("perception", "stages", *navigation):
            builder.part(key)
        if nodes["bc"]:
            node = "bc_encoder" if nodes["bc_encoder"] else "encoder"
            self.parts["bc"] = self.build("bc", encoder=self._encoder(node))
            self._check_inputs("bc", self.parts["bc"])
        if nodes["agent"]:
            self._check_inputs("agent", self.start_agent())

    def _encoder(self, key: str) -> Encoder | None:
        """Return an encoder for one policy: its own if it learns, else the shared features."""
        if (encoder := self.parts[key] if key in self.parts else self.build(key)) is None:
            return None
        self._check_inputs(key, encoder)
        if not encoder.frozen:
            return encoder
        self.parts[key] = encoder
        return StoredFeatures(FEATURES[key], encoder.size)

    def _check_inputs(self, key: str, reader: Encoder | Policy) -> None:
        seen = {*self.interface.observation_space, *self.perceiver().annotation_shapes}
        if missing := sorted({*reader.inputs} - seen):
            raise InputError(f"{key} reads {' and '.join(missing)}, which nothing gives")


class _KeptOpen(gym.Wrapper):
    def close(self) -> None:
        """Leave the robot connected and armed for the next stage."""

"""Recipes: which components make up a run, with every value checked before anything starts."""

import dataclasses
import inspect
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Interval
from omegaconf import OmegaConf
from pydantic import Field

from planrl import registry
from planrl.arguments import NamesFile, NonNegativeInt
from planrl.config import merging
from planrl.config.file_arguments import file_mark, locate, map_texts
from planrl.config.merging import NODES, Layer
from planrl.config.outlines import read_outline
from planrl.config.signatures import check_arguments, parameters
from planrl.errors import InputError, InputErrors, check_format, unknown

FORMAT = 1

_Count = Annotated[int, Interval(ge=0, le=10_000)]
_NO_NUMBER = r"[^\d\s.+-]|\d[+-]|\..*\.|\d\s+\d"
_FileName = Annotated[str, Field(pattern=_NO_NUMBER), NamesFile(_NO_NUMBER)]

FROM_NODES = {
    "perception": "perception",
    "encoder": "encoder",
    "proposal": "bc",
    "classifier": "modenet",
    "predictor": "navnet",
    "planner": "planner",
}
"""The node whose component each of these constructor arguments is given."""
SUPPLIED = {
    *FROM_NODES,
    *("task", "seed", "demonstration_seeds", "device"),
    *("embodiment", "observation_space", "action_size", "points"),
}
"""Constructor arguments that the run fills in, and that a node therefore cannot set."""


@dataclass(frozen=True)
class Evaluation:
    """How a run is scored.

    Attributes:
        episodes: Episodes in each setting at the end.
        every: Environment steps between the evaluations on the way; 0 for none.
        interim_episodes: Episodes in each setting for those.
        full_at: The environment steps at which one on the way has all `episodes`; 0 for none.
        videos: Episodes in `rollout.mp4`; 0 for no video.
    """

    episodes: Annotated[int, Interval(ge=1, le=100_000)] = 100
    every: NonNegativeInt = 5000
    interim_episodes: Annotated[int, Interval(ge=1, le=100_000)] = 20
    full_at: NonNegativeInt = 0
    videos: Annotated[int, Interval(ge=0, le=20)] = 3


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A checked recipe with every value spelt out. Make one with `load_recipe`.

    Attributes:
        steps: The budget of online environment steps, navigation and warm-up included.
        demos: Successful demonstrations to record from the script, or a file or folder of them.
        navigate_demos: Whether the script starts where the navigator hands over. Otherwise it plays
            whole episodes, which are then cut to their interaction steps.
        threads: CPU threads for torch. Results repeat exactly only with the same number.
        nodes: For each key of `NODES`, a component's `name` and arguments, or None.
    """

    name: str
    task: Annotated[str, Field(pattern=r"^\w[\w .+-]{0,99}$")]  # It goes into the names of files.
    profile: str
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0
    steps: NonNegativeInt = 15_000
    demos: Annotated[_Count | _FileName, Field(union_mode="left_to_right")] = 3
    navigate_demos: bool = False
    device: Literal["cpu", "cuda"] = "cpu"
    threads: Annotated[int, Interval(ge=1, le=1024)] = 1
    evaluation: Evaluation
    nodes: Mapping[str, Mapping[str, Any] | None]

    @property
    def label(self) -> str:
        return f"{self.name}-{self.task}-seed{self.seed}"

    def to_dict(self) -> dict[str, Any]:
        settings = dataclasses.asdict(self)
        nodes = settings.pop("nodes")
        return map_texts(str, {"format": FORMAT, **settings, **nodes})

    def to_yaml(self) -> str:
        """Return text that loads as this same recipe."""
        return OmegaConf.to_yaml(self.to_dict())

    def build(self, key: str, **supplied: Any) -> Any:
        """Construct a node's component, or None, with those of `supplied` that it takes."""
        if (node := self.nodes[key]) is None:
            return None
        arguments = dict(node)
        component = registry.lookup(NODES[key], arguments.pop("name"))
        wanted = {name: supplied[name] for name in parameters(component) if name in supplied}
        try:
            return component(**wanted, **arguments)
        except InputErrors as error:
            raise InputErrors(textwrap.indent(str(error), f"{key}: ")) from error
        except InputError as error:
            raise InputError(f"{key}: {error}") from error


def load_recipe(recipe: str | Path = merging.BASE, overrides: Iterable[str] = ()) -> Recipe:
    """Resolve and check a shipped recipe or a YAML file, with overrides such as `"seed=1"`.

    Later wins: the `planrl` recipe, the environment's defaults, the profile, the task, the recipe
    itself, the overrides.

    Raises:
        InputError: With one line that names the first mistake.
    """
    return resolve_recipe(recipe, merging.read_overrides(overrides))


def resolve_recipe(recipe: str | Path, typed: Layer, without: Collection[str] = ()) -> Recipe:
    """`load_recipe`, with overrides that are already read.

    Args:
        without: Nodes to leave out unchecked, so that their plugins are not imported. The
            recipe can then build its other nodes, but cannot be trained.
    """
    base, *files = merging.read_recipe(recipe)
    stated = merging.stack([base, *files])
    chosen = merging.stack([stated, typed])
    if "format" in stated and chosen["profile"] != stated["profile"]:
        raise InputError(
            f"{recipe} spells out profile {stated['profile']!r}, so profile={chosen['profile']} "
            "would change nothing: start from the recipe that it was made from"
        )
    names_task = any("task" in layer for layer in (*files, typed))
    if not any("profile" in layer for layer in (*files, typed)):
        chosen["profile"] = _setting(chosen, names_task)[1].get("profile", chosen["profile"])
    beneath, defaults = default_layers(chosen, names_task=names_task)
    merged = merging.stack([base, *beneath, *files, typed, dict.fromkeys(without)])
    checked = _check(merged, defaults, first=[key for layer in (typed, *files) for key in layer])
    if not without:
        _check_whole(checked)
    return checked


def default_layers(chosen: Layer, *, names_task: bool = True) -> tuple[list[Layer], Layer]:
    """Return the layers of the `chosen` environment, profile and task, and their `defaults`: the
    arguments, by node, that hold for whichever component takes them."""
    profile = merging.read_group("profile", chosen["profile"])
    env, task = _setting(chosen, names_task)
    # A task's nodes go with the profiles that need labels. For another it may say something else.
    task = merging.expand(task.pop("profiles", {}).get(chosen["profile"], task).items())
    beneath = [env, profile, task]
    return beneath, merging.stack([layer.pop("defaults", {}) for layer in beneath])


def recipe_from_words(words: Sequence[str]) -> Recipe:
    """Load the recipe that a command line gives as `[RECIPE] [key=value ...]`."""
    source, overrides = merging.split_words(words)
    return load_recipe(merging.BASE if source is None else source, overrides)


def outline(kind: str, name: str) -> type:
    """Return a class with a component's docstring and parameters, which is only for reading those.

    For planrl's own components this imports no learning framework. A plugin is imported.
    """
    if (address := registry.address(kind, name)) is None:
        return registry.lookup(kind, name)
    module, _, attribute = address.partition(":")
    return read_outline(module, attribute, frozenset(SUPPLIED))


def settable(component: type) -> dict[str, inspect.Parameter]:
    """Return the constructor's parameters that a recipe can set."""
    return {key: value for key, value in parameters(component).items() if key not in SUPPLIED}


def _setting(chosen: Layer, names_task: bool) -> tuple[Layer, Layer]:
    """Return the defaults of the recipe's environment, and those of its task."""
    env = chosen["env"].get("name") if isinstance(chosen.get("env"), dict) else None
    if env in merging.shipped("env"):  # No shipped task runs in it, even if it has one's name.
        if not names_task:
            raise InputError(f"task is missing: with env {env!r}, give it any name")
        return merging.read_group("env", env), {}
    # A recipe that brings an environment may call its task what it likes.
    if env is not None and chosen["task"] not in merging.shipped("task"):
        return {}, {}
    return {}, merging.read_group("task", chosen["task"])


def _check(merged: Layer, defaults: Layer, first: list[str]) -> Recipe:
    check_format("the recipe", merged.pop("format", FORMAT), FORMAT)
    expected = parameters(Recipe)
    del expected["nodes"]
    for key in merged:
        if key not in expected and key not in NODES:
            raise unknown("key", key, [*expected, *NODES])
    del expected["evaluation"]
    settings = _arguments(expected, {key: merged[key] for key in expected if key in merged})
    given = _section("evaluation", merged.get("evaluation", {}))
    evaluation = Evaluation(**_arguments(parameters(Evaluation), given, "evaluation."))

    # Checking a node may import a plugin, so the nodes that a user touched go first.
    order = dict.fromkeys([*(key for key in first if key in NODES), *NODES])
    nodes = {key: _check_node(key, merged, defaults.get(key, {})) for key in order}
    return Recipe(**settings, evaluation=evaluation, nodes={key: nodes[key] for key in NODES})


def _section(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"bad value {value!r} for {key}: it should hold keys and values")
    return dict(value)


def _arguments(
    expected: Mapping[str, inspect.Parameter], given: Layer, prefix: str = ""
) -> dict[str, Any]:
    marks = {key: file_mark(parameter) for key, parameter in expected.items()}
    located = {key: locate(value, marks.get(key)) for key, value in given.items()}
    return check_arguments(expected, located, prefix)


def _check_node(key: str, merged: Layer, defaults: Layer) -> dict[str, Any] | None:
    if merged.get(key) is None:
        return None
    given = _section(key, merged[key])
    if "name" not in given:
        choices = ", ".join(registry.names(NODES[key]))
        raise InputError(f"this recipe has no {key}: set {key}.name too (choices: {choices})")
    name = locate(given.pop("name"), None)
    component = outline(NODES[key], name)
    for argument, parameter in parameters(component).items():
        source = (FROM_NODES | {"points": "labeller"}).get(argument)
        if source and merged.get(source) is None and parameter.default is parameter.empty:
            raise InputError(f"{key} {name!r} needs a {source}, and this recipe has none")
    expected = settable(component)
    defaults = {argument: value for argument, value in defaults.items() if argument in expected}
    return {"name": name, **_arguments(expected, defaults | given, f"{key}.")}


def _check_whole(recipe: Recipe) -> None:
    nodes = recipe.nodes
    if nodes["env"] is None:
        raise InputError("env cannot be null")
    if nodes["agent"] is None and nodes["bc"] is None:
        raise InputError("agent and bc are both null, so nothing would act")
    if nodes["agent"] is not None and nodes["replay"] is None:
        raise InputError("an agent needs a replay, and this recipe has none")
    replay = nodes["replay"] or {}
    if replay.get("demonstration_share") and not (recipe.demos and replay.get("demonstrations")):
        raise InputError("replay.demonstration_share needs demos, and replay.demonstrations=true")
    for key in ("bc", "stages"):
        if nodes[key] is not None and recipe.demos == 0:
            raise InputError(f"bad value 0 for demos: {key} needs at least one demonstration")

"""What an environment or a component may be able to do, beyond its kind's own protocol.

Code asks for an ability with `isinstance`. A component states what it cannot do without as `needs`,
and a run that lacks any of that is refused before it starts.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import get_annotations
from typing import Any, NoReturn, Protocol, runtime_checkable

import numpy as np

from planrl.embodiment import Embodiment
from planrl.solids import Shapes


@runtime_checkable
class Embodied(Protocol):
    """An environment that declares its robot."""

    embodiment: Embodiment


@runtime_checkable
class Evaluable(Protocol):
    """An environment that says how it is scored."""

    settings: Mapping[str, dict[str, Any]]
    """The `reset` options of each evaluation, by the name of its score."""


@runtime_checkable
class Plannable(Protocol):
    """An environment that can be navigated in."""

    planning_space: Any
    """A `planrl.navigation.PlanningSpace`."""


@runtime_checkable
class Filmable(Protocol):
    """An environment that draws pictures for people."""

    def render(self) -> Any:
        """Return `[H, W, 3]` uint8."""

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return where positions `[N, 3]` appear in `render()`: (right, down) in [-1, 1]."""


@runtime_checkable
class Scripted(Protocol):
    """An environment with a scripted expert."""

    def expert_action(self) -> np.ndarray:
        """Return what the expert would do now, `[A]`. It may read the truth."""


@runtime_checkable
class Advancing(Protocol):
    """A simulator that can take steps without drawing them."""

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool, dict[str, Any]]:
        """`step` without the observation."""

    def observe(self) -> Mapping[str, np.ndarray]: ...


@runtime_checkable
class Skipping(Protocol):
    """A simulator that can save itself drawing frames that nothing will read."""

    def skip_frames(self) -> None:
        """Let the next observation repeat the last one's frames. Later ones do not change."""


@runtime_checkable
class Approached(Protocol):
    """A simulator that has read its task's waypoint from a few episodes of its expert."""

    approach: Any
    """A `planrl.data.approach.Approach`."""


@runtime_checkable
class Posable(Protocol):
    """A simulator whose hand and object can be put in place. See `planrl.envs.Simulator`."""

    @property
    def object_origin(self) -> np.ndarray | None: ...

    def place_object(self, shift: np.ndarray, turn: np.ndarray) -> Mapping[str, Any]: ...

    def place_joints(self, joints: np.ndarray) -> Mapping[str, Any]: ...

    def place_hand(self, position: np.ndarray, opening: float) -> Mapping[str, Any]: ...

    def observe(self) -> Mapping[str, np.ndarray]: ...


@runtime_checkable
class Surveyable(Embodied, Protocol):
    """A robot whose cell is measured, so that it can set the object down and find it again."""

    cell: Any
    """A `planrl.hardware.cell.Cell`."""
    task: Any
    """Its `patch()` gives the corners `[4, 2]` of where the object may lie, in metres."""

    @property
    def commanded_hand(self) -> np.ndarray:
        """Where the hand was last sent, `[3]` in metres."""


@runtime_checkable
class Shaped(Protocol):
    """An environment that knows the shapes of its hand, its objects and its scenery."""

    def shapes(self) -> Shapes: ...


@runtime_checkable
class Forkable(Protocol):
    """An environment that may be able to go on in a fork of this process."""

    @property
    def forkable(self) -> bool: ...


@runtime_checkable
class Stoppable(Protocol):
    """A robot that can be brought to rest."""

    def stop(self, cause: str) -> NoReturn:
        """Stop, and raise `Fault`."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a component cannot do without.

    Attributes:
        env: Protocols that the environment must have.
        observed: Keys that each observation must hold by the time that the component sees it.
        truth: Keys of the simulator's `info["truth"]`.
        labels: What a network that learns from labelled frames must find in them: see
            `GivesLabels`.
        demonstrations: Whether the run must have at least one.
        simulator: Whether it moves the hand in ways that no real robot may be moved.
    """

    env: tuple[type, ...] = ()
    observed: tuple[str, ...] = ()
    truth: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    demonstrations: bool = False
    simulator: bool = False


@runtime_checkable
class Needy(Protocol):
    """A component that cannot do without something."""

    needs: Needs


@runtime_checkable
class Privileged(Protocol):
    """An oracle, if that is true. It finds simulator truth among the observation's keys."""

    privileged: bool


@runtime_checkable
class Teachable(Protocol):
    """A network that is trained offline, on labelled frames or on demonstrations."""

    def lessons(self, material: Any) -> Iterator[Any]: ...


@runtime_checkable
class Discovering(Protocol):
    """A perception that finds its objects in the demonstrations."""

    def discover(self, demonstrations: Sequence[Mapping[str, np.ndarray]]) -> None:
        """Take each demonstration's observations, `[T + 1, ...]` for each key."""

    @property
    def names(self) -> list[str]:
        """The objects that it has found. They are the first of the observation's `"objects"`."""


@runtime_checkable
class Glancing(Protocol):
    """A perception that does not read the cameras at every step."""

    looks_next: bool
    """Whether it will read the next observation's frames. Setting this makes it."""


@runtime_checkable
class Fitted(Protocol):
    """A component that learns something other than a network's weights."""

    def arrays(self) -> dict[str, np.ndarray]: ...

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None: ...


@runtime_checkable
class LearnsFromDemonstrations(Protocol):
    """A labeller that is given the demonstrations with its frames, if that is true."""

    needs_demonstrations: bool


@runtime_checkable
class GivesLabels(Protocol):
    """A labeller that says what it gives besides modes and waypoints."""

    gives: tuple[str, ...]
    """Any of `points`, unless they are the observation's own; `pixels`; and `cameras`."""


@runtime_checkable
class Cutting(Protocol):
    """A labeller that tells a demonstration's modes by itself, so that no classifier has to."""

    def modes(self, episode: Any) -> np.ndarray:
        """Return whether each frame is one of interaction, `[T + 1]` bool."""


@runtime_checkable
class Checking(Protocol):
    """A source of frames that needs more than `Needs` can say."""

    def check(self, env: Any) -> None:
        """Raise `InputError` for what would fail later."""


@runtime_checkable
class Preparing(Protocol):
    """A network that fetches something before it is trained, and not when it is loaded."""

    def prepare(self) -> None: ...


@runtime_checkable
class Remembering(Protocol):
    """A component that remembers earlier frames of an episode."""

    def reset(self) -> None: ...


@runtime_checkable
class Uncacheable(Protocol):
    """A class whose results may change without its source changing, if that is false."""

    cacheable: bool


def is_privileged(component: object) -> bool:
    return isinstance(component, Privileged) and bool(component.privileged)


def takes_demonstrations(labeller: object) -> bool:
    return isinstance(labeller, LearnsFromDemonstrations) and bool(labeller.needs_demonstrations)


def needs_of(component: object) -> Needs:
    """Return what a component, or its class, declares."""
    declared = isinstance(component, Needy) and isinstance(component.needs, Needs)
    return component.needs if declared else Needs()  # type: ignore[attr-defined]


def missing_members(thing: object, protocol: type) -> list[str]:
    """Return the names in a protocol that `thing` lacks, or has only inherited as empty stubs.

    Unlike `isinstance`, this runs no property: some fail before an environment's first `reset`.
    """
    declared = ([*vars(base), *get_annotations(base)] for base in protocol.__mro__)
    names = sorted({name for each in declared for name in each if not name.startswith("_")})

    def has(name: str) -> bool:
        owner = next((base for base in type(thing).__mro__ if name in vars(base)), None)
        if owner is None or name in vars(thing):
            return hasattr(thing, name)
        # Gymnasium's own `render` only raises.
        return Protocol not in owner.__bases__ and owner.__module__ != "gymnasium.core"

    return [name for name in names if not has(name)]

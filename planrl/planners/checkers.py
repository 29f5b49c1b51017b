"""The collision checker protocol, and the bridge from any checker to the C++ core."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.validation import Flags, Floats, as_number, as_states

# A plain function states no resolution, so it is checked this many times across the bounds.
CHECKS_PER_DIAGONAL = 1000
CURVE_TOLERANCE = 1e-6
"""How far the chords that stand for a curve may be from it, in the units of the states."""
MAX_CHORDS = 1000


@runtime_checkable
class CollisionChecker(Protocol):
    """Any function from states `[N, D]` float64 to `[N]` bool, True where the state is free.

    If it has an attribute `resolution`, segments are checked at steps no longer than that.
    """

    def __call__(self, states: Floats, /) -> Flags: ...


@runtime_checkable
class _Resolved(Protocol):
    resolution: float


class SegmentChecker(ABC):
    """What the checkers of this package share: they can test segments as well as states.

    Attributes:
        dim: The length of a state, or None if any will do.
        resolution: The largest gap between the states checked along a segment; zero if exact.
        bounds: The robot's (lows, highs), if it knows them.
        continuous: `[D]` bool, True for joints that turn without end; or None if there are none.
    """

    dim: int | None
    resolution: float
    bounds: tuple[Floats, Floats] | None = None
    continuous: Flags | None = None

    @abstractmethod
    def backend(self, dim: int) -> _native.Checker | CollisionChecker:
        """What the core calls for states of length `dim`."""

    def __call__(self, states: ArrayLike) -> Flags:
        """`[N]` bool, True for each free row of `states` `[N, D]`."""
        states = as_states("states", states, self.dim)
        backend = self.backend(states.shape[1])
        if isinstance(backend, _native.Checker):
            return backend.states_free(states)
        return backend(states)

    def segments_free(self, starts: ArrayLike, ends: ArrayLike) -> Flags:
        """`[N]` bool, True where the segment between two rows `[N, D]` is free, ends included."""
        starts = as_states("starts", starts, self.dim)
        ends = as_states("ends", ends, starts.shape[1])
        if len(starts) != len(ends):
            raise ValueError(f"got {len(starts)} starts but {len(ends)} ends")
        return _native.segments_free(self.backend(starts.shape[1]), self.resolution, starts, ends)

    def curve_free(self, start: Floats, end: Floats, bend: Floats) -> bool:
        """Whether (1 - t) start + t end + t (1 - t) bend, each `[D]`, is free for t from 0 to 1."""
        chords = math.ceil(math.sqrt(np.linalg.norm(bend) / (4 * CURVE_TOLERANCE))) or 1
        t = np.linspace(0, 1, min(chords, MAX_CHORDS) + 1)[:, None]
        states = (1 - t) * start + t * end + t * (1 - t) * bend
        return bool(self(states).all() and self.segments_free(states[:-1], states[1:]).all())


class FunctionChecker(SegmentChecker):
    """A batched Python function, with the resolution at which segments are checked.

    Args:
        function: States `[N, D]` float64 to `[N]` bool, True where free.
        resolution: The largest step along a segment, in the units of the states. An obstacle
            thinner than this can be missed.
    """

    def __init__(self, function: Callable[[Floats], ArrayLike], resolution: float) -> None:
        if not callable(function):
            raise TypeError(f"checker must be callable, got {type(function).__name__}")
        self.function = function
        self.resolution = as_number("resolution", resolution, positive=True)
        self.dim = None

    def backend(self, dim: int) -> CollisionChecker:
        return self._states_free

    def _states_free(self, states: Floats) -> Flags:
        free = np.asarray(self.function(states), order="C")
        # Distances would pass for truth values, and make every state look free.
        if free.shape != (len(states),) or free.dtype != np.bool_:
            raise ValueError(
                f"checker must return [{len(states)}] bool for {len(states)} states, "
                f"got {list(free.shape)} {free.dtype}"
            )
        return free


def as_segment_checker(checker: CollisionChecker, lows: Floats, highs: Floats) -> SegmentChecker:
    """`checker`, able to test segments between the bounds `lows` and `highs` `[D]`."""
    if not isinstance(checker, SegmentChecker):
        default = math.dist(lows, highs) / CHECKS_PER_DIAGONAL or 1.0
        resolution = checker.resolution if isinstance(checker, _Resolved) else default
        checker = FunctionChecker(checker, resolution)
    if checker.dim not in (None, lows.size):
        raise ValueError(f"start has {lows.size} dimensions but the checker has {checker.dim}")
    return checker

"""The planner protocol and its result."""

from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from planrl.planners.checkers import CollisionChecker
from planrl.planners.validation import Floats

Bounds = tuple[ArrayLike, ArrayLike]
Status = Literal[
    "solved",
    "approximate",
    "no_path",
    "start_in_collision",
    "goal_in_collision",
    "start_out_of_bounds",
    "goal_out_of_bounds",
    "goal_unreachable",
]


@dataclass(frozen=True, eq=False)
class PlanResult:
    """The answer to a query. Finding no path is a result, not an error.

    Attributes:
        solved: Whether `path` reaches a goal.
        path: `[K, D]` float64 waypoints joined by free segments. It begins exactly at the start
            and, if solved, has K ≥ 2 and ends exactly at a goal. If the status is "approximate"
            it ends as near a goal as the search came; for other failures it is the start alone.
        cost: The path's Euclidean length, or infinity if not solved.
        status: "solved", or why not.
        resolution: The largest gap between the states checked along a segment, in the units of
            the states. Zero means that segments were tested exactly.
        history: (seconds since the search began, cost) of each improvement.
        edge_checks: How many edges AIT* itself checked for collision.
        reverse_steps: How many vertices its reverse search expanded.
    """

    solved: bool
    path: Floats
    cost: float
    status: Status
    resolution: float = 0.0
    history: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    edge_checks: int = field(default=0, repr=False)
    reverse_steps: int = field(default=0, repr=False)


@runtime_checkable
class Planner(Protocol):
    """Finds a free path from a start to one of several goals."""

    def plan(
        self,
        start: ArrayLike,
        goal: ArrayLike,
        *,
        bounds: Bounds,
        checker: CollisionChecker,
        time_limit: float | None = None,
    ) -> PlanResult:
        """Plans from `start` `[D]` to `goal` `[D]` or `[G, D]`, within `bounds` (lows, highs)."""
        ...

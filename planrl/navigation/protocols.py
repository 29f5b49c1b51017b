"""What the navigator asks of the parts around it."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from planrl.observations import Observation
from planrl.planners import CollisionChecker
from planrl.poses import Pose


@runtime_checkable
class ModeClassifier(Protocol):
    """Decides between navigation and interaction.

    An oracle sets `privileged = True`, and finds simulator truth among the observation's keys.
    """

    def reset(self) -> None:
        """Forget the previous episode."""

    def probability(self, observation: Observation) -> float:
        """Return the probability that it is time to interact."""


@runtime_checkable
class WaypointPredictor(Protocol):
    """Says where the hand should go. May be privileged, like a `ModeClassifier`."""

    def reset(self) -> None:
        """Forget the previous episode."""

    def waypoint(self, observation: Observation) -> np.ndarray:
        """Return the hand's position `[3]`, in metres in the robot's base frame; or its pose
        `[7]`, with a quaternion (x, y, z, w) after that."""


@runtime_checkable
class PlanningSpace(Protocol):
    """The states that an environment is planned in: hand positions, or joint angles."""

    bounds: tuple[np.ndarray, np.ndarray]
    """Lowest and highest states, `[D]` each."""
    checker: CollisionChecker
    """Knows the fixed scenery, and nothing about the objects."""
    max_step: float
    """The longest move of one step, in the units of a state."""

    def state(self) -> np.ndarray:
        """Return the state `[D]` that the robot was last sent to."""

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        """Return the states `[G, D]` that put the hand at a waypoint `[3]`."""

    def action(self, target: np.ndarray, gripper: float) -> Any:
        """Return what the environment's `step` takes to move to a state `[D]` at most `max_step`
        away: one of the agent's actions, or else a command of a type of its own."""

    def positions(self, states: np.ndarray) -> np.ndarray:
        """Return the hand positions `[N, 3]`, in metres, of states `[N, D]`."""


@runtime_checkable
class UpdatingSpace(Protocol):
    """What a `PlanningSpace` also has if it turns the hand, or avoids what is observed."""

    def update(self, observation: Observation, waypoint: Pose) -> None:
        """Prepare for a plan to `waypoint`, whose position `goals` is then asked about."""


@runtime_checkable
class IndirectSpace(Protocol):
    """What a `PlanningSpace` also has if its controller does not take its states as they are."""

    def paced(self, path: np.ndarray) -> np.ndarray:
        """Return the states `[N, D]` of each step along a path `[K, D]`."""

    def on_course(self, coming: np.ndarray) -> bool:
        """Whether the robot, as it really moves, can go on to the coming states `[N, D]`."""

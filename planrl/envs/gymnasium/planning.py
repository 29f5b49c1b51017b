"""Where the planner may take another environment's hand. Lengths are in metres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planrl.embodiment import Embodiment
from planrl.navigation import PlanningSpace
from planrl.navigation.hand_space import HAND_HALF_WIDTH, Corners, HandSpace
from planrl.navigation.turning_space import TurningHandSpace
from planrl.observations import Observation
from planrl.planners import FunctionChecker
from planrl.poses import Pose
from planrl.solids import Shapes, Solid

_HAND_LENGTH = 0.15
"""From the hand's position back to the wrist."""
_TABLE = (-10, -10, -1), (10, 10, 0)


@dataclass(frozen=True)
class Surroundings:
    """The attributes are `GymnasiumEnv`'s arguments. The objects' shapes are not known."""

    workspace: Corners
    scenery: Sequence[Corners]
    finger_length: float

    @property
    def ordered(self) -> bool:
        """Whether each box has its lowest corner first."""
        return all(np.less(*corners).all() for corners in (self.workspace, *self.scenery))

    def space(self, embodiment: Embodiment, hand: Callable[[], Pose]) -> PlanningSpace:
        """Return the space of a hand whose present pose `hand` gives."""
        assert embodiment.reach
        if embodiment.turn is None:
            # What such an environment has commanded is unknown, so moves start from the reading.
            return self._upright(lambda: hand().position, embodiment.reach)
        shapes = Shapes(
            self.hand_shape(embodiment), [], Solid.from_corners([_TABLE, *self.scenery])
        )
        if embodiment.real:
            return _StrictSpace(self.admits, embodiment, hand, self._bounds, lambda: shapes)
        return TurningHandSpace(embodiment, hand, self._bounds, lambda: shapes)

    def hand_shape(self, embodiment: Embodiment) -> Solid:
        """Return a box around a usual gripper, in the hand's frame."""
        width = min(HAND_HALF_WIDTH)  # Which way the fingers close is not known.
        # A hand that cannot turn has the base's axes, and so its z points away from the fingers.
        ends = np.array([-_HAND_LENGTH, self.finger_length]) * (1 if embodiment.turn else -1)
        return Solid.from_corners([(-width, -width, ends.min()), (width, width, ends.max())])

    def admits(self, position: np.ndarray) -> bool:
        """Whether a hand that points down from `[3]` is in the workspace, and touches nothing."""
        space = self._upright(lambda: position, reach=1.0)
        return bool(np.allclose(space.state(), position) and space.checker(position[None]).all())

    def _upright(self, position: Callable[[], np.ndarray], reach: float) -> HandSpace:
        return HandSpace(position, self._bounds, self.scenery, reach, self.finger_length)

    @property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(self.workspace, float)
        return low, high


class _StrictSpace(TurningHandSpace):
    """Finds no path to a waypoint in the scenery. Its base would shrink that box to make room."""

    def __init__(self, admits: Callable[[np.ndarray], bool], *space: Any) -> None:
        super().__init__(*space)
        self._admits = admits

    def update(self, observation: Observation, waypoint: Pose) -> None:
        super().update(observation, waypoint)
        if not self._admits(self.positions(self.goals(waypoint.position))[0]):
            self.checker = FunctionChecker(lambda states: np.zeros(len(states), bool), 1.0)

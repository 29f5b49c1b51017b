"""Planning for the whole arm."""

from dataclasses import dataclass

import numpy as np

from planrl.envs.ur3e.arm_model import arm_model
from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import hand_position, link_poses, pointing_down
from planrl.hardware.rig import PERIOD, Rig
from planrl.hardware.safety import CLEARANCE
from planrl.navigation.hand_checker import held_and_fixed
from planrl.navigation.room import SHARES, SPARE, backed_off, with_room
from planrl.observations import Observation, hand_pose, seen_shapes
from planrl.planners import ArmChecker, Box, SphereArm, Within
from planrl.poses import Pose
from planrl.solids import Solid

DETOUR = 0.05
"""How far from a waypoint that is not clear the hand may go instead, in metres."""
SEEN_CLEARANCE = 0.02
"""What a plan keeps from what the cameras see, in metres. It allows for their errors."""
_LONGEST_LEVER = 0.7
"""The furthest that the hand moves, in metres, for one radian of the planned joints."""
_SURROUNDINGS = 2.0
"""The table and the obstacles are cut off this far from the base."""
_YAW_INSET = 1e-3


@dataclass(frozen=True)
class JointCommand:
    """Navigation's step. It is no array, so that no agent's action can be taken for one.

    Attributes:
        joints: `[6]`, in radians. The hand moves toward where these would put it, pointing down.
        gripper: From open (-1) to closed (1).
    """

    joints: np.ndarray
    gripper: float


class JointSpace:
    """The `PlanningSpace` of a rig's base, shoulder and elbow angles, in radians. If the gripper
    may turn, its yaw is a fourth.

    The wrist follows them so that the gripper, what it holds and the wrist camera point down. A
    state is free if the hand is in the workspace and no link is near another, the table or an
    obstacle. After an `update`, neither a link nor what the hand carries is near anything that the
    cameras see.
    """

    def __init__(self, cell: Cell, rig: Rig) -> None:
        self._cell, self._rig, self._turns = cell, rig, rig.envelope.most_yaw > 0
        low, high = np.array(cell.workspace.low), np.array(cell.workspace.high)
        grid = np.stack(np.meshgrid(*np.linspace(low, high, 9).T), axis=-1).reshape(-1, 3)
        angles = cell.joints(grid)[:, :3]
        most = np.full(int(self._turns), cell.limits.turn)
        self.bounds = (
            np.append(angles.min(axis=0) - 0.1, -most),
            np.append(angles.max(axis=0) + 0.1, most),
        )
        limits = cell.limits
        self.max_step = PERIOD * min(limits.speed / _LONGEST_LEVER, limits.joint_speed / 2)
        self._bare_arm = arm_model(cell, self._turns)
        far = _SURROUNDINGS
        boxes = [((-far,) * 3, (far, far, cell.table)), *((b.low, b.high) for b in cell.obstacles)]
        self._scenery = [Box(*np.clip(corners, -far, far)) for corners in boxes]
        self._obstacles: list[Box] = []
        self._arm: SphereArm
        self._start: np.ndarray | None
        self._goals: np.ndarray | None
        self.forget(obstacles=True)

    def update(self, observation: Observation, waypoint: Pose) -> None:
        """Set up the way to `waypoint`, around whatever perception has added to the observation."""
        self.forget(obstacles=True)
        start = self.state()
        if self._turns:
            usual = link_poses(self._rig.envelope.home)[5, :3, :3]
            (cos, _, _), (sin, _, _), _ = waypoint.rotation @ usual.T
            most = self._rig.envelope.most_yaw - _YAW_INSET
            self._yaw = float(np.clip(np.arctan2(sin, cos), -most, most))
        if (shapes := seen_shapes(observation)) is not None:
            hand = hand_pose(observation)
            held, fixed = held_and_fixed(observation, shapes, hand)
            self._seen = _boxes(fixed)
            self._obstacles = _boxes(shapes.scenery)[1:]  # The first is the table.
            if len(held.poses):
                flange = link_poses(self._rig.commanded)[5, :3, :3]
                to_flange = Pose(np.zeros(3), flange.T @ hand.rotation)
                self._arm = self._arm.holding("hand", _boxes(held.placed(to_flange)))
        self._goals = self.goals(waypoint.position)
        if self._seen and not self._touches_nothing(start[None])[0]:
            # Or that pair would be left out for the whole path.
            nearby = backed_off(self._arm, [*self._scenery, *self._seen], start, self._goals)
            self._start = nearby if self.checker_from(nearby)([nearby])[0] else None

    def forget(self, *, obstacles: bool) -> None:
        """Drop the latest update's objects and waypoint, and perhaps its `obstacles` too."""
        self._obstacles = self._seen = [] if obstacles else self._obstacles
        self._arm, self._yaw = self._bare_arm, 0.0
        self._start = self._goals = None

    @property
    def checker(self) -> ArmChecker:
        """For a plan from where the arm is now."""
        return self.checker_from(self.state(), self._goals)

    def checker_from(self, start: np.ndarray, goals: np.ndarray | None = None) -> ArmChecker:
        """A step may end a little too near to something, so a plan keeps what `start` `[D]` has.
        From what is seen it keeps what the `goals` `[G, D]` have too, unless they touch it."""
        arm, envelope, hand = self._arm, self._rig.envelope, self.positions(start)
        nowhere = np.empty((0, len(start)))
        # The envelope admits ends with no room at all, which no path could leave.
        widest = wanted = CLEARANCE + envelope.miss - 2 * SPARE
        room = with_room(arm, self._scenery, wanted, start, nowhere).clip(min=0)
        # They work at the table's height, and the workspace keeps them above it.
        room[0, [part.link in ("fingers", "hand") for part in arm.parts]] = -1
        if self._seen:
            widest = max(wanted, SEEN_CLEARANCE)
            seen = with_room(arm, self._seen, widest, start, nowhere if goals is None else goals)
            if (touch := (seen < 0).any(axis=1)).any():
                near = [box for box, touches in zip(self._seen, touch, strict=True) if touches]
                at_start = with_room(arm, near, widest, start, nowhere)
                seen[touch] = np.where(seen[touch] < 0, at_start, seen[touch])
            room = np.vstack([room, seen])
        gaps = (share * wanted for share in SHARES)
        apart = next((g for g in gaps if ArmChecker(arm, self_clearance=g + SPARE)([start])[0]), 0)
        box = np.minimum(envelope.low, hand - SPARE), np.maximum(envelope.high, hand + SPARE)
        shapes, inside = [*self._scenery, *self._seen], [Within("hand", *box)]
        return ArmChecker(
            arm, shapes, widest, self_clearance=apart, constraints=inside, exceptions=room
        )

    def state(self) -> np.ndarray:
        """Return the commanded state; or if that touches something seen, a free one close by."""
        return self.states(self._rig.commanded) if self._start is None else self._start

    def goals(self, waypoint: np.ndarray, yaw: float | None = None) -> np.ndarray:
        """Return the clear state `[1, D]` nearest to a waypoint, or its own if none is near.

        Args:
            yaw: By default that of the latest update's waypoint.
        """
        envelope, yaw = self._rig.envelope, self._yaw if yaw is None else yaw
        own = self._cell.joints(envelope.well_inside(waypoint), yaw)
        nearby = (self.states(each[None]) for each in envelope.clear_near(waypoint, DETOUR, yaw))
        free = (each for each in nearby if self._touches_nothing(each)[0])
        return next(free, self.states(own[None]))

    def action(self, target: np.ndarray, gripper: float) -> JointCommand:
        self._start = None
        return JointCommand(self.joints(target), gripper)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return hand_position(self.joints(states))

    def joints(self, states: np.ndarray) -> np.ndarray:
        """Return all six joints `[..., 6]` for states `[..., D]`."""
        yaw = states[..., 3] if self._turns else 0
        return pointing_down(states[..., :3], self._cell.turn - yaw)

    def states(self, joints: np.ndarray) -> np.ndarray:
        """Undo `joints`."""
        if not self._turns:
            return joints[..., :3]
        return np.concatenate([joints[..., :3], self._cell.yaw(joints)[..., None]], axis=-1)

    def _touches_nothing(self, states: np.ndarray) -> np.ndarray:
        """Return `[N]` bool: whether states `[N, D]` are off everything that is seen."""
        if not self._seen:
            return np.ones(len(states), bool)
        return ArmChecker(self._arm, self._seen, 2 * SPARE)(states)


def _boxes(solid: Solid) -> list[Box]:
    rows = zip(solid.poses.position, 2 * solid.half_sizes, solid.poses.rotation, strict=True)
    return [Box.centered(*row) for row in rows]

"""A wrist that turns keeps the envelope."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hardware.rehearsal import judge
from planrl.envs.ur3e.env import UR3eEnv
from planrl.hardware.cell import Cell, Limits, Region
from planrl.hardware.drivers.motion import Motion
from planrl.hardware.emulators.controller import SERVO_J
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position, link_poses
from planrl.hardware.rig import Reading
from planrl.hardware.safety import TICK, TICKS, Envelope

CELL = Cell(limits=Limits(turn=1.0))


class Arm(SimpleNamespace):
    """Stands in for the controller, and is wherever it was last sent unless it is `stuck`."""

    def __init__(self, cell, turns):
        super().__init__(joints=cell.joints(cell.home), force=np.zeros(3), miss=0, resting=True)
        self.stuck, self.sent = False, []
        self.sense = self.idle = self.end_move = self.zero_force = self.begin_move = lambda *_: None
        self.motion = Motion(cell, self, turns)
        self.motion.follow(self.joints[None])
        self.motion.tick()

    @property
    def hand(self):
        return hand_position(self.joints)

    def servo(self, joints):
        self.sent.append(joints)
        self.joints = self.joints if self.stuck else joints

    def drive(self, goal, steps):
        for _ in range(steps):
            self.motion.aim(goal)
            for _ in range(TICKS):
                self.motion.tick()

    def yaws(self):
        """From the flange's own axes. At home, the fingers close along y."""
        x, y, _ = link_poses(np.array(self.sent))[:, 5, :3, 0].T
        return np.arctan(-x / y)


@pytest.mark.parametrize(("turns", "most"), [(True, 1.0), (False, 0.0)])
def test_wild_goals_turn_it_only_if_asked_and_within_the_limits(turns, most):
    arm, rng = Arm(CELL, turns), np.random.default_rng(0)
    for yaw in (3, -1e300, 0.5, 40):
        goal = CELL.joints(rng.uniform((-0.44, -0.1, 0.05), (-0.3, 0.1, 0.15)))
        arm.drive(goal - yaw * np.eye(6)[5], 16 if turns else 2)
    judge(np.array([(0, SERVO_J, *joints, TICK) for joints in arm.sent]), CELL)
    assert [arm.yaws().min(), arm.yaws().max()] == pytest.approx([-most, most], abs=1e-6)


def test_the_wrist_camera_is_not_swung_into_an_obstacle():
    # The camera reaches 9.75 cm from the gripper's axis, and at home points away from this wall.
    cell = Cell(obstacles=(Region((-0.45, 0.08, 0.0), (-0.25, 0.09, 0.3)),))
    reached = []
    for yaw in (-1.5, 1.5):
        (arm := Arm(cell, True)).drive(cell.joints(cell.home, yaw), 12)
        corners = np.array([(x, 0.0975, 0.04, 1) for x in (-0.045, 0.045)])
        assert (link_poses(np.array(arm.sent))[:, 5, 1] @ corners.T).max() < 0.08 - 0.004
        reached.append(abs(arm.yaws()[-1]))
    assert sorted(reached)[0] < 0.6 and sorted(reached)[1] == pytest.approx(1.5)


def test_a_wrist_that_is_blocked_or_pressed_turns_no_further():
    stuck, pressed = Arm(CELL, True), Arm(CELL, True)
    stuck.stuck, pressed.force = True, np.array([0, 0, 9.0])
    for arm in (stuck, pressed):
        arm.drive(CELL.joints(CELL.home, 1.0), 6)
    assert 0.1 < stuck.yaws().max() <= 0.2
    assert pressed.yaws().max() == pytest.approx(0, abs=1e-9)


def test_an_arm_that_is_wound_past_the_limit_cannot_start():
    envelope = Envelope(CELL, turns=True)
    envelope.check_start(CELL.joints(CELL.home, 0.9))
    for yaw in (1.2, 2 * np.pi):
        with pytest.raises(Fault, match=r"turned within limits\.turn"):
            envelope.check_start(CELL.joints(CELL.home, yaw))
    with pytest.raises(Fault, match="tilts the gripper"):
        envelope.reset_speed(envelope.home, CELL.joints(CELL.home, 1.2))


def test_a_reset_rises_before_it_turns_back(monkeypatch):
    with UR3eEnv("lift", size=32, turns=True) as env:
        cell, envelope, paths = env.cell, env.rig.envelope, []
        monkeypatch.setattr(env, "real", True)
        monkeypatch.setattr(env.rig, "move", paths.append)
        for hand, yaw in (((-0.4, 0.1, 0.016), 1.6), ((-0.3, -0.1, 0.016), -0.8)):
            reading = Reading(cell.joints(hand, yaw), 1.0, np.zeros(3), {})
            monkeypatch.setattr(env.rig, "read", lambda reading=reading: reading)
            env.reset(seed=0)
            for a, b in pairwise([reading.joints, *paths[-1]]):
                assert envelope.reset_speed(a, b) > 0
            low = hand_position(paths[-1])[:, 2] < 0.15
            assert cell.yaw(paths[-1][low]) == pytest.approx(yaw, abs=0.01)
            assert paths[-1][-1] == pytest.approx(envelope.home)


def test_an_action_turns_the_hand_about_the_vertical_alone():
    with UR3eEnv("lift", size=32, turns=True) as env:
        before = env.reset(seed=0)[0]["orientation"]
        for _ in range(6):
            after = env.step(np.array([0, 0, 0, 1, -1, 0.5, -1]))[0]["orientation"]
        turn = (Rotation.from_quat(after) * Rotation.from_quat(before).inv()).as_rotvec()
        assert turn == pytest.approx([0, 0, 3 * env.embodiment.turn], abs=0.01)
        with pytest.raises(ValueError, match="an action is seven numbers"):
            env.step(np.zeros(4))

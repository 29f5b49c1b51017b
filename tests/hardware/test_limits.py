"""No action takes the arm out of its workspace or over its speed."""

import time
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest

from hardware.rehearsal import (
    judge,
    needs_the_extra,
    own_address,
    python,
    tool_point,
    wild_actions,
)
from planrl.envs.ur3e.env import UR3eEnv
from planrl.hardware.cell import Cell, Region, read_cell
from planrl.hardware.emulators.controller import MOVE_J, SERVO_J
from planrl.hardware.faults import Fault
from planrl.hardware.rig import Reading
from planrl.hardware.safety import TICKS, Envelope

CELL = Cell()
HOME = CELL.joints(CELL.home)
WALLED = replace(CELL, obstacles=(Region((-0.5, 0.1, 0.0), (-0.2, 0.102, 0.3)),))
NEAR = replace(CELL, workspace=Region(CELL.workspace.low, (-0.19, 0.145, 0.16)))


@needs_the_extra
def test_ten_thousand_wild_actions_stay_within_the_limits(tmp_path):
    path, log, flood = (
        tmp_path / "cell.yaml",
        tmp_path / "log.npy",
        Path(__file__).parent / "flood.py",
    )
    path.write_text(
        f"robot: {own_address()}\nemulated: true\ncameras: {{wrist: '1'}}\ntable: 0\n"
        "workspace: {low: [-0.44, -0.13, 0.012], high: [-0.21, 0.13, 0.16]}\n"
        "home: [-0.31, 0, 0.15]\nlimits: {silence: 3}"
    )
    with python(flood, "arm", path, log) as arm:
        assert arm.stdout.readline() == "serving\n"
        with python(flood, "client", path, 10_000) as client:
            assert client.wait(900) == 0
        arm.communicate("\n", 120)

    received, cell = np.load(log), read_cell(path)
    assert (received[:, 1] == SERVO_J).sum() == 10_000 * TICKS
    hands, speeds, joint_speeds = judge(received, cell)
    # Each limit was reached, so each was put to the test.
    assert np.allclose(hands.min(axis=0), cell.workspace.low, atol=1e-4)
    assert np.allclose(hands.max(axis=0), cell.workspace.high, atol=1e-4)
    assert speeds.max() > 0.99 * cell.limits.speed
    assert joint_speeds.max() > 0.98 * cell.limits.joint_speed


@needs_the_extra
def test_the_limits_hold_in_real_time_across_resets(emulated, make_env):
    env = make_env(limits="{speed: 0.1, joint_speed: 0.4, silence: 2}")
    actions = wild_actions(np.random.default_rng(1))
    env.rig.read()
    started = time.monotonic()
    for seed in range(2):
        env.reset(seed=seed, options={"random_gripper": True})
        for action in islice(actions, 8):
            info = env.step(action)[-1]
    received, elapsed = emulated.received(), time.monotonic() - started
    assert judge(received, env.cell)[1].max() > 0.05
    assert received[received[:, 1] == SERVO_J, 8].sum() <= elapsed, "it outran its own durations"

    moves = np.flatnonzero(received[1:, 1] == MOVE_J) + 1
    assert len(moves) >= 3
    for before, after in zip(received[moves - 1], received[moves], strict=True):
        seconds = np.abs(after[2:8] - before[2:8]).max() / after[8]
        distance = np.linalg.norm(tool_point(after[2:8]) - tool_point(before[2:8]))
        assert after[8] <= 0.4 and distance <= 0.1 * seconds + 0.005
    assert info["period"] > 0 and info["overrun"] == (info["period"] > 1.1 / 6)
    assert 0 < info["frame_ages"]["wrist"] < elapsed


@needs_the_extra
def test_pushing_an_arm_that_does_not_follow_winds_nothing_up(emulated, make_env):
    env = make_env()
    env.reset(seed=0)
    emulated.ask(inject="stuck-arm")
    for _ in range(10):
        env.step(np.array([0, 0, -1.0, -1]))
    lowest = tool_point(emulated.received()[:, 2:8])[:, 2].min()
    assert 0.01 < env.cell.home[2] - lowest < 0.05
    assert env.cell.home[2] - env.commanded_hand[2] < 0.065


def test_a_planned_step_passes_the_clamp_unchanged():
    with UR3eEnv("lift", size=32) as env:
        space, envelope, rng = env.planning_space, Envelope(CELL), np.random.default_rng(0)
    for hand in rng.uniform((-0.4, -0.1, 0.06), (-0.26, 0.1, 0.12), (50, 3)):
        direction = rng.normal(size=3)
        step = space.max_step * direction / np.linalg.norm(direction)
        goal = space.joints(CELL.joints(hand)[:3] + step)
        assert np.allclose(envelope.step(hand, goal)[1][-1], goal)


def test_joint_actions_cannot_cross_a_thin_obstacle():
    envelope, hand = Envelope(WALLED), np.array([-0.33, -0.1, 0.1])
    for _ in range(20):
        hands, _ = envelope.step(hand, CELL.joints((-0.33, 0.14, 0.1)))
        hand = hands[-1] if len(hands) else hand
    assert -0.07 < hand[1] < 0.1 - 0.0375  # The gripper's body has that radius.


@pytest.mark.parametrize("goal", [np.full(6, np.nan), np.full(6, np.inf), np.zeros(5)])
def test_a_malformed_target_is_a_fault(goal):
    with pytest.raises(Fault, match="not six finite angles"):
        Envelope(CELL).step(np.array(CELL.home), goal)


@pytest.mark.parametrize(
    ("cell", "end", "cause"),
    [
        (CELL, CELL.joints((-0.31, 0, 0.005)), "leaves the workspace"),
        (CELL, HOME + 0.3 * np.eye(6)[5], "tilts the gripper"),
        (WALLED, CELL.joints((-0.31, 0.14, 0.1)), "meets an obstacle"),
        (NEAR, CELL.joints((-0.19, -0.02, 0.05)), "meets an obstacle or the arm itself"),
    ],
)
def test_a_reset_is_checked_before_it_starts(cell, end, cause):
    with pytest.raises(Fault, match=cause):
        Envelope(cell).reset_speed(HOME, end)


def test_a_reset_from_anywhere_passes_the_clamp_and_clears_an_obstacle(tmp_path, monkeypatch):
    path = tmp_path / "cell.yaml"
    path.write_text("obstacles: [{low: [-0.5, 0.06, 0], high: [-0.36, 0.07, 0.1]}]")
    with UR3eEnv("lift", cell=str(path)) as env:
        cell, rng, paths = env.cell, np.random.default_rng(0), []
        monkeypatch.setattr(env, "real", True)
        monkeypatch.setattr(env.rig, "read", lambda: Reading(start, 1.0, np.zeros(3), {}))
        monkeypatch.setattr(env.rig, "move", paths.append)
        # Many of these lie against a wall of the workspace, where episodes often end.
        hands = rng.uniform(
            np.add(cell.workspace.low, -0.03), np.add(cell.workspace.high, 0.03), (1000, 3)
        )
        starts = cell.joints(hands.clip(cell.workspace.low, cell.workspace.high))
        envelope = Envelope(cell)
        gaps = envelope.clearance(starts)
        grazing = starts[(gaps > 0.007) & (gaps < 0.01)]  # Too near for the planner.
        for start in [*starts[gaps > 0.01][:12], *grazing[:6]]:
            env.reset(seed=len(paths), options={"random_gripper": True})
            for a, b in pairwise([start, *paths[-1]]):
                assert 0 < envelope.reset_speed(a, b) <= cell.limits.joint_speed
                assert envelope.clearance(np.linspace(a, b, 50)).min() > 0
    assert len(grazing) > 3


def test_an_arm_outside_the_workspace_cannot_start():
    Envelope(CELL).check_start(HOME)
    with pytest.raises(Fault, match=r"outside the workspace, at \[-0.31, 0.02, 0.2\].*pendant"):
        Envelope(CELL).check_start(CELL.joints((-0.31, 0.02, 0.2)))

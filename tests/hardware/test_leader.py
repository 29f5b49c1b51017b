"""Calibrating GELLO, and taking over with it."""

from pathlib import Path

import numpy as np
import pytest

from hardware.rehearsal import eventually, needs_the_extra, tool_point
from planrl import cli
from planrl.envs.ur3e.joint_space import JointCommand
from planrl.envs.ur3e.take_over import misalignment
from planrl.errors import InputError
from planrl.hardware.calibration import (
    POSE,
    LeaderPose,
    calibrate,
    read_calibration,
    write_calibration,
)
from planrl.hardware.cell import Cell, Leader

HOME = Cell().joints(Cell().home)
SIGNS, OFFSETS = np.array([1, 1, -1, 1, 1, 1]), np.array([0, 1, 2, 3, -1, 4]) * np.pi / 2
UP = np.array([0, 0, 1.0, -1])


def angles(joints, trigger):
    return np.append(SIGNS * joints + OFFSETS, 0.1 - 0.7 * trigger)


@pytest.fixture
def leader(tmp_path):
    return Leader("port", calibration=str(tmp_path / "gello.yaml"))


def test_a_calibration_survives_an_unsteady_hand_and_any_whole_turns(leader):
    rng = np.random.default_rng(0)
    held = POSE + rng.uniform(-0.3, 0.3, 6)
    write_calibration(leader, calibrate(leader, angles(held, 0), angles(held, 1)))
    for turns in rng.integers(-3, 4, (20, 7)):
        pose = read_calibration(leader).pose(angles(HOME, 0.25) + 2 * np.pi * turns, HOME + 0.5)
        assert np.allclose([*pose.joints, pose.trigger], [*HOME, 0.25], atol=1e-5)


@pytest.mark.parametrize(
    ("held", "squeeze", "message"),
    [(POSE + 0.7 * np.eye(6)[2], 1, "elbow is 40° from"), (POSE, 0.1, "trigger hardly moved")],
)
def test_a_doubtful_calibration_is_refused(held, squeeze, message, leader):
    with pytest.raises(InputError, match=message):
        calibrate(leader, angles(held, 0), angles(held, squeeze))


@pytest.mark.parametrize(
    "text",
    [
        None,
        "offsets: [1, 2]",
        "{signs: [1, 1, -1, 1, 1, 1], offsets: [nan, 0, 0, 0, 0, 0], trigger: [1, 0]}",
        "{signs: [1, 1, 1, 1, 1, 1], offsets: [0, 0, 0, 0, 0, 0], trigger: [1, 0]}",
        "{signs: [1, 1, -1, 1, 1, 1], offsets: [0, 0, 0, 0, 0, 0], trigger: [1, 1]}",
    ],
)
def test_a_missing_or_unfit_calibration_names_the_command(text, leader):
    if text is not None:
        Path(leader.calibration).write_text(text)
    with pytest.raises(InputError, match="run `planrl robot calibrate`"):
        read_calibration(leader)


@pytest.mark.parametrize(
    ("turns", "trigger", "advice"),
    [
        ((0.05, 0, 0, 0, 0, 0.2), 0.8, None),
        ((0, 0, 0, 0, 0, 0.5), 1, "turn its wrist 3 by -29°"),
        ((-0.25, 0, 0, 0, 0, 0), 1, "turn its base by +14°"),  # That is 8 cm at the hand.
        ((0, 0, 0, 0, 0, 0), 0, "squeeze its trigger"),
    ],
)
def test_alignment_takes_the_joints_the_hand_and_the_trigger(turns, trigger, advice):
    assert misalignment(LeaderPose(HOME + turns, trigger), HOME, closure=1) == advice


@needs_the_extra
def test_calibrating_leaves_the_cell_file_alone(emulated, answers, tmp_path):
    port = emulated.cell.leader.port
    path = Path(emulated.variant(tmp_path, {"leader": f"{{port: '{port}'}}  # The blue one."}))
    before = path.read_bytes()
    assert cli.main(["robot", "calibrate", str(path)]) == 0
    assert path.read_bytes() == before and (tmp_path / "variant-gello.yaml").exists()


@needs_the_extra
def test_a_misaligned_leader_cannot_engage(emulated, make_env, keyboard, monkeypatch):
    emulated.ask(inject="misaligned-leader")
    env, said = make_env(), []
    env.reset(seed=0)
    emulated.received()

    def give_up_at_the_second_advice(text):
        said.append(text)
        if len(said) == 2:
            assert not len(emulated.received()), "the arm moved while it waited"
            keyboard("\n")

    monkeypatch.setattr(env.rig.operator, "say", give_up_at_the_second_advice)
    keyboard("\n")
    assert "executed_action" not in env.step(UP)[-1]
    assert "turn its base by -45°" in said[1] and not env.take_over.engaged


@needs_the_extra
def test_a_person_takes_over_after_a_power_cycle_and_hands_back(emulated, make_env, keyboard):
    emulated.ask(inject="leader-power-cycle")
    env = make_env()
    env.reset(seed=0)
    assert np.allclose(env.rig.leader().joints, HOME, atol=0.003)
    assert "executed_action" not in env.step(np.array([0, 0, 0, -1.0]))[-1]

    keyboard("\n")
    engaging = env.step(UP)[-1]["executed_action"]
    assert engaging.shape == (4,) and engaging.dtype == np.float32

    held = env.cell.joints(np.add(env.cell.home, (0.04, 0, -0.08)))
    emulated.ask(hold=[held, 1.0])
    eventually(lambda: env.rig.leader().trigger > 0.99)
    navigation = JointCommand(env.cell.joints((-0.4, 0.1, 0.15)), -1)
    gap = tool_point(held)[0] - env.commanded_hand
    actions = [env.step(navigation)[-1]["executed_action"]]
    assert np.allclose(actions[0], (*gap / -gap[2], 1), atol=0.05)
    while np.abs(actions[-1][:3]).max() > 0.05:
        actions.append(env.step(navigation)[-1]["executed_action"])
        assert len(actions) < 60
    assert np.allclose(env.commanded_hand, tool_point(held)[0], atol=0.003)

    keyboard("\n")
    assert "executed_action" not in env.step(UP)[-1]

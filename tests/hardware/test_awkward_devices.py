"""Devices that pause, brake, are a little off or are merely late, as real ones do."""

import socket

import numpy as np
import pytest

from hardware.rehearsal import eventually, needs_the_extra
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import FINGERTIP

pytestmark = needs_the_extra
STILL, CLOSE, DOWN = np.array([0, 0, 0, -1.0]), np.array([0, 0, 0, 1.0]), np.array([0, 0, -1, -1.0])
LOW = (-0.4, 0.1, 0.04)


def test_a_reset_that_a_safeguard_stop_pauses_does_not_resume(emulated, make_env):
    emulated.ask(freedrive=emulated.cell.joints(LOW))
    emulated.ask(inject_in_a_move="safeguard-stop")
    with pytest.raises(Fault, match="safeguard stop"):
        make_env().reset()
    status = emulated.ask()
    assert (status["playing"], status["ended_by"]) == (False, "the dashboard")


def test_a_paused_script_does_not_outlive_a_killed_child(emulated, make_env):
    env = make_env()
    env.reset()
    env.rig._arm.process.kill()
    emulated.ask(inject="paused-script")
    with pytest.raises(Fault, match="killed"):
        env.step(STILL)
    assert not emulated.ask()["playing"]


def pause_a_program(emulated):
    with socket.create_connection((emulated.cell.robot, 30003)) as scripts:
        scripts.sendall(b"def other():\nend\n")
    eventually(lambda: emulated.ask()["playing"])
    emulated.ask(inject="paused-script")


def test_connecting_ends_a_paused_program(emulated, make_env):
    pause_a_program(emulated)
    make_env().rig.read()
    assert emulated.ask()["ended_by"] == "the dashboard"


def test_polyscope_x_is_told_to_stop_a_paused_program_and_then_connects(
    emulated, make_env, answers
):
    pause_a_program(emulated)
    emulated.ask(inject="polyscope-10.10")
    with pytest.raises(Fault, match=r"paused program .* stop it on the pendant"):
        make_env().rig.read()
    emulated.ask(inject="stopped-script")
    emulated.await_standstill()
    emulated.ask(inject="clear")
    emulated.ask(inject="polyscope-10.10")
    answers()
    make_env().rig.read()


def test_a_fault_in_a_reset_brakes_within_3_mm(emulated, make_env):
    emulated.ask(freedrive=emulated.cell.joints(LOW))
    env = make_env()
    emulated.ask(inject_in_a_move="excess-force")
    with pytest.raises(Fault, match="excess force"):
        env.rig.move(env.cell.joints([(-0.25, -0.1, 0.15)]))
    emulated.await_standstill()
    assert 0.0002 < emulated.ask()["braked"] < 0.003


def test_a_miscalibrated_arm_keeps_its_fingertips_off_the_table(emulated, make_env):
    emulated.ask(inject="miscalibrated")
    emulated.ask(freedrive=emulated.cell.joints((-0.44, 0.13, 0.05)))
    env = make_env(home="[-0.44, 0.13, 0.05]")
    env.reset(seed=0)
    emulated.ask(set_out=["", [0.9, 0.9, 0], None, 0])
    for _ in range(6):
        env.step(DOWN)
    assert 0 < emulated.ask()["hand"][2] - FINGERTIP < 0.02
    assert env.commanded_hand[2] == pytest.approx(0.012 + 0.008, abs=0.0005)


def test_an_arm_that_its_safety_limits_slow_down_is_a_fault(emulated, make_env):
    env = make_env()
    env.reset(seed=0)
    emulated.ask(inject="reduced-speed")
    with pytest.raises(Fault, match="safety limits slow the arm to 40%"):
        for _ in range(100):
            env.step(STILL)


@pytest.mark.parametrize("trouble", ["late-stamps", "dim-light"])
def test_a_healthy_camera_is_not_called_frozen(trouble, emulated, make_env):
    emulated.ask(inject=trouble)
    env = make_env()
    env.reset(seed=0)
    for _ in range(3):
        assert "wrist" in env.step(STILL)[0]


def test_an_empty_gripper_with_a_short_stroke_holds_nothing(emulated, make_env):
    emulated.ask(inject="short-stroke")
    env = make_env()
    env.reset(seed=0)
    actions = [DOWN] * 3 + [CLOSE] * 6 + [np.array([0, 0, 1, 1.0])] * 3
    observations, rewards, *_ = zip(*map(env.step, actions), strict=True)
    assert not any(rewards) and not observations[-1]["holding"]
    assert observations[-1]["proprio"][3] == pytest.approx(0, abs=0.01)


def test_the_stroke_is_not_measured_on_an_object(emulated, make_env):
    around_it = (-0.31, 0.0, 0.016)
    emulated.ask(freedrive=emulated.cell.joints(around_it))
    emulated.ask(set_out=["", [*around_it[:2], 0], None, 0])
    with pytest.raises(Fault, match=r"fingers travel only \d+ of 50 mm"):
        make_env(home=list(around_it)).reset()


def test_a_gripper_that_has_fallen_silent_lifts_nothing(emulated, make_env):
    env = make_env()
    env.reset(seed=0)
    for _ in range(4):
        env.step(DOWN)
    emulated.ask(inject="mute-gripper")
    with pytest.raises(Fault, match="gripper does not answer"):
        for _ in range(100):
            assert env.step(np.array([0, 0, 1, 1.0]))[1] == 0

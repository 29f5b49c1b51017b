"""Every fault stops the arm, latches, names its cause and keeps the finished episodes."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from hardware.rehearsal import PATIENCE, eventually, needs_the_extra, python, tool_point
from planrl import cli
from planrl.datasets.episode_files import read_episodes
from planrl.envs.ur3e.env import UR3eEnv
from planrl.envs.ur3e.joint_space import JointCommand
from planrl.envs.ur3e.tasks import Lift
from planrl.hardware import devices
from planrl.hardware.faults import Fault

pytestmark = needs_the_extra
STILL = np.array([0, 0, 0, -1.0])
CAUSES = {
    "protective-stop": "protective stop",
    "safeguard-stop": "safeguard stop: close the guard",
    "emergency-stop": "emergency stop",
    "stopped-script": "script was stopped",
    "low-slider": "speed slider is at 50%",
    "dropped-link": "link to the robot (has )?dropped",
    "silent-link": "link to the robot .* silent",
    "frozen-camera": "wrist camera is frozen",
    "mute-gripper": "gripper does not answer",
    "gripper-fault": "gripper reports fault 14: it drew too much current",
    "mute-leader": "leader does not answer",
    "excess-force": "excess force: 30 N on the hand, and the limit is 25",
    "nan-action": r"action \[nan, .* is not finite",
    "killed-child": "process was killed by signal 9",
}


@pytest.mark.parametrize("trouble", CAUSES)
def test_a_fault_in_the_second_episode(trouble, emulated, answers, tmp_path, monkeypatch, capsys):
    detectors = iter([lambda hand, grip: True, lambda hand, grip: False])
    monkeypatch.setattr(Lift, "detector", lambda task, layout: next(detectors))
    step = UR3eEnv.step

    def troubled(env, action):
        if not any(tmp_path.glob("*.hdf5")):
            return step(env, action)
        for _ in range(2):  # The person at the leader has the arm moving by now.
            step(env, action)
        assert emulated.ask()["playing"]
        if trouble == "nan-action":
            action = np.array([np.nan, 0, 0, 0])
        elif trouble == "killed-child":
            env.rig._arm.process.kill()
        else:
            emulated.ask(inject=trouble)
        with pytest.raises(Fault, match=CAUSES[trouble]) as first:
            for _ in range(100):
                step(env, action)
        emulated.await_standstill()

        emulated.ask(inject="clear")
        emulated.received()
        for use in (lambda: step(env, STILL), env.reset):  # Enter alone does not arm it again.
            with pytest.raises(Fault) as again:
                use()
            assert str(again.value) == str(first.value)
        assert not len(emulated.received()) and not emulated.ask()["playing"]
        raise first.value

    monkeypatch.setattr(UR3eEnv, "step", troubled)
    words = ["robot", "record", emulated.path, "--task", "lift", "--out", str(tmp_path)]
    assert cli.main(words) == 3
    assert capsys.readouterr().err.splitlines()[-1].startswith("planrl: the robot was stopped: ")
    assert [len(episode) for episode in read_episodes(tmp_path)] == [1]


@pytest.mark.parametrize("ending", ["ctrl-c", "killed-parent"])
def test_the_end_of_the_program_stops_the_arm(ending, emulated, tmp_path):
    words = "robot", "record", emulated.path, "--task", "lift", "--out", tmp_path
    with python("-m", "planrl", *words, stderr=subprocess.PIPE, start_new_session=True) as process:
        process.stdin.write("arm\n" + "\n" * 20)
        process.stdin.flush()
        assert process.stdout.readline().startswith("1 of 10")
        emulated.received()
        eventually(lambda: len(emulated.received()) and emulated.ask()["playing"])
        if ending == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        else:
            process.kill()
        assert emulated.await_standstill() == "the client"  # And not, later, the watchdog.
        status, last = process.wait(PATIENCE), process.stderr.read().splitlines()[-1]
    if ending == "ctrl-c":
        stopped = 3, "planrl: the robot was stopped: Ctrl-C was pressed"
        assert (status, last) in (stopped, (130, "planrl: interrupted"))
    assert next(read_episodes(tmp_path)).terminated
    eventually(lambda: emulated.ask()["robot_connections"] == 0)


def test_ctrl_c_between_steps_latches_and_recovery_starts_from_the_measured_pose(
    emulated, make_env, answers
):
    env = make_env()
    env.reset(seed=0)
    env.step(STILL)
    env.rig._arm.process.send_signal(signal.SIGINT)
    emulated.await_standstill()
    with pytest.raises(Fault, match="Ctrl-C"):
        env.step(STILL)

    elsewhere = np.array([-0.36, 0.05, 0.09])
    emulated.ask(freedrive=env.cell.joints(elsewhere))
    emulated.received()
    answers()
    observation, _ = env.reset(seed=0)
    stops = tool_point(emulated.received()[:, 2:8])
    assert np.allclose(stops[0], elsewhere, atol=0.002)
    assert np.allclose(stops[1], (*elsewhere[:2], env.cell.home[2]), atol=0.002), "it rises first"
    assert np.allclose(observation["proprio"][:3], env.cell.home, atol=0.002)
    env.step(STILL)


def test_a_pause_holds_the_arm_and_a_long_one_ends_with_a_warning(
    emulated, make_env, monkeypatch, capsys
):
    env = make_env()
    pause = 1.2 * env.cell.limits.silence
    env.reset(seed=0)
    time.sleep(pause)
    env.step(np.array([1.0, 0, 0, -1]))
    time.sleep(pause)
    held = emulated.received()[-10:, 2:8]
    assert emulated.ask()["playing"] and len(held) == 10 and (held == held[0]).all()
    assert "move again" not in capsys.readouterr().err

    monkeypatch.setattr(devices, "IDLE", pause / 2)
    env.step(STILL)
    assert "about to move again" in capsys.readouterr().err


def test_a_reset_that_does_not_arrive_is_a_fault(emulated, make_env):
    emulated.ask(freedrive=emulated.cell.joints(np.add(emulated.cell.home, (0, 0, -0.005))))
    emulated.ask(inject="stuck-arm")
    with pytest.raises(Fault, match="did not reach its start in time"):
        make_env().reset()
    assert emulated.await_standstill() == "the client"


def test_pressing_on_an_object_is_excess_force(emulated, make_env):
    env = make_env(limits="{force: 5, silence: 2}")
    env.reset(seed=0)
    emulated.ask(set_out=["", [*env.cell.home[:2], 0], None, 0])
    through_it = JointCommand(env.cell.joints((*env.cell.home[:2], 0)), 1)
    with pytest.raises(Fault, match="excess force"):
        for _ in range(60):
            env.step(through_it)
    emulated.await_standstill()


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("local-mode", "enable remote control"),
        ("wrong-model", "30 mm .* is this a UR3e"),
        ("low-slider", "speed slider is at 50%: set it to 100%"),
        ("rtde-off", "30004 .* enable RTDE on the pendant, under Settings > Security > Services"),
        ("dashboard-off", "29999 .* enable Dashboard Server"),
        ("real-time-off", "30003 .* enable Real-Time Client Interface"),
        ("gripper-port-shut", "allow inbound connections to port 63352"),
        ("polyscope-10.7", "PolyScope X 10.7.* update it to 10.10"),
    ],
)
def test_a_robot_that_is_not_ready_never_moves(trouble, cause, emulated, make_env):
    emulated.process.stdin.write(f"{trouble}\n")  # As a user would.
    emulated.process.stdin.flush()
    assert emulated.process.stdout.readline() == f"in force: {trouble}\n"
    with pytest.raises(Fault, match=cause):
        make_env().reset()
    assert not len(emulated.received())


def test_an_arm_in_another_posture_is_told_the_way_home(emulated, make_env):
    emulated.ask(freedrive=emulated.cell.joints(emulated.cell.home) + np.eye(6)[5] * 2 * np.pi)
    with pytest.raises(Fault, match=r"not elbow up.*take the joints to -25°, "):
        make_env().reset()
    assert not len(emulated.received()) and not emulated.ask()["playing"]


@pytest.mark.parametrize("typed", ["", "\n", "yes\n"])
def test_nothing_connects_unless_it_is_armed(typed, emulated, answers, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("a device was opened")

    monkeypatch.setattr("socket.create_connection", refuse)
    monkeypatch.setattr("subprocess.Popen", refuse)
    for words in (["check"], ["record", "--task", "lift", "--out", str(tmp_path)]):
        answers(typed)
        assert cli.main(["robot", *words, emulated.path]) == 2
        assert sys.stdin.read() == ""

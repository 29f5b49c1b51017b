"""From checking the devices to a scored policy, through the makers' own libraries."""

import json
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from hardware.rehearsal import judge, needs_the_extra
from planrl import cli
from planrl.datasets.episode_files import read_episodes
from planrl.envs.ur3e.env import UR3eEnv
from planrl.envs.ur3e.tasks import Lift

pytestmark = needs_the_extra
BRIEFLY = (
    *("perception.crop_updates=2", "perception.updates=2", "modenet.updates=2", "navnet.updates=2"),
    *("bc.updates=2", "navigator.max_steps=2", "evaluation.episodes=1"),
)


def test_check_record_survey_train_and_evaluate(emulated, answers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell = emulated.path

    def planrl(*words, status=0):
        answers()
        assert cli.main(words) == status, capsys.readouterr().err
        return capsys.readouterr().out

    lines = planrl("robot", "check", cell, "--pictures", "seen").splitlines()
    assert [line[20:22] for line in lines] == ["ok"] * 5 and "[-0.31, 0.0, 0.155]" in lines[0]
    assert Image.open("seen/environment.png").size == (640, 480)
    assert not len(emulated.received()), "checking moved the arm"

    planrl("robot", "record", cell, "--task", "lift", "--out", "demos", "--episodes", "1")
    (demonstration,) = read_episodes(tmp_path / "demos")
    assert emulated.ask()["object"][2] > 0.03, "the block was not lifted"
    assert demonstration.terminated and demonstration.rewards.sum() == 1
    assert demonstration.observations["wrist"].shape == (len(demonstration) + 1, 96, 96, 3)
    hands = demonstration.observations["proprio"][:, :3]
    moved = 0.015 * demonstration.actions[:, :3].sum(axis=0)
    assert np.allclose(hands[-1] - hands[0], moved, atol=0.03), "the actions are not what it did"
    red, green, blue = demonstration.observations["wrist"][-1].astype(int).transpose(2, 0, 1)
    assert ((red > 1.5 * green) & (red > 1.5 * blue)).sum() > 50, "the red block is not in view"

    planrl("robot", "survey", cell, "--task", "lift", "--out", "survey", "--steps", "1")
    (survey,) = read_episodes(tmp_path / "survey")
    assert survey.observations["holding"].any() and not survey.observations["holding"][-1]
    # Labels need several rounds, which the twin plays without waiting.
    (tmp_path / "twin.yaml").write_text("format: 1")
    planrl("robot", "survey", "twin.yaml", "--task", "lift", "--out", "more", "--steps", "500")

    monkeypatch.setattr(Lift, "max_steps", 5)
    monkeypatch.setattr(Lift, "settings", {"objects": {}})
    recipe = "task=lift", f"env.cell={cell}", "demos=demos", "frames.files=[survey,more]", *BRIEFLY
    planrl("train", *recipe, "steps=10", "--out", "run")
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["env_steps"] == 10 and summary["updates"] > 0
    assert [len(episode) for episode in read_episodes(tmp_path / "run/episodes")] == [5, 5, 5]

    assert json.loads(planrl("eval", "run", "--json"))["success"] == {"objects": 0}
    judge(emulated.received(), emulated.cell)
    assert emulated.await_standstill() == "the client"

    step = UR3eEnv.step

    def stopped_in_the_second_episode(env, action):
        if any(tmp_path.glob("stopped/episodes/*.hdf5")):
            emulated.ask(inject="protective-stop")
        return step(env, action)

    monkeypatch.setattr(UR3eEnv, "step", stopped_in_the_second_episode)
    planrl("train", *recipe, "steps=10", "--out", "stopped", status=3)
    assert [len(episode) for episode in read_episodes(tmp_path / "stopped/episodes")] == [5]

    monkeypatch.setattr(UR3eEnv, "step", step)
    emulated.ask(inject="clear")
    planrl("train", "--resume", "stopped")
    assert json.loads((tmp_path / "stopped/summary.json").read_text())["env_steps"] == 10


def test_check_goes_on_after_a_failure_and_names_each(emulated, answers, tmp_path, capsys):
    for trouble in ("local-mode", "mute-leader"):
        emulated.ask(inject=trouble)
    assert cli.main(["robot", "check", emulated.variant(tmp_path, {"cameras": "{}"})]) == 1
    arm, gripper, leader = capsys.readouterr().out.splitlines()
    assert "FAILED" in arm and "remote control" in arm and " ok " in gripper
    assert "FAILED  the leader's servo 4 does not answer" in leader


def test_the_devices_agree_with_the_twin(make_env):
    actions = np.array([(1, 0.5, -1, -1), (1, 0.5, -1, 1), *[(0, 0, 0, 1)] * 5], np.float32)

    def play(env):
        env.reset(seed=3, options={"random_gripper": True})
        return [env.step(action)[0] for action in actions][-1]

    real = make_env()
    with closing(UR3eEnv("lift")) as twin:
        expected, observed = play(twin), play(real)
        assert real.observation_space == twin.observation_space
    assert observed in real.observation_space
    assert observed["proprio"][:3] == pytest.approx(expected["proprio"][:3], abs=0.002)
    assert observed["proprio"][3] == pytest.approx(expected["proprio"][3], abs=0.03)
    assert np.abs(observed["wrist"].astype(int) - expected["wrist"]).mean() < 6

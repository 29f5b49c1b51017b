"""From depth cameras and three demonstrations to an export, with no truth anywhere."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch

import planrl
from planrl import cli
from planrl.data.episode import stack
from planrl.envs import MetaWorldEnv
from planrl.rendering import Renderer
from planrl.runs.tensor_files import load_tensors
from planrl.training.demonstrations import Demonstrations
from planrl.training.evaluation import run_episode
from planrl.training.witnessing import Transcript

pytestmark = pytest.mark.xdist_group("objects from depth")
WORDS = ("task=pick-place", "profile=objects", "steps=150", "evaluation.episodes=1")

ON_THE_ROBOT = """
import sys
sys.modules.update(dict.fromkeys(["torch", "mujoco", "gymnasium", "metaworld"]))
import numpy as np, safetensors.numpy
import planrl
from planrl.navigation.hand_space import HandSpace

frames = safetensors.numpy.load_file(sys.argv[2])
commanded, bounds = frames.pop("commanded"), tuple(frames.pop("bounds"))
policy = planrl.load_export(sys.argv[1], HandSpace(lambda: commanded[step], bounds, [], 0.02))
for step in range(len(commanded)):
    print(*policy({key: column[step] for key, column in frames.items()}))
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects") / "run"
    return planrl.train(
        planrl.load_recipe(overrides=[*WORDS, "evaluation.videos=1"]), folder, cores=1
    )


def test_it_finds_the_stages_shows_them_and_takes_five_scores(trained):
    summary = trained.read_summary()
    assert summary["stages"] == ["grasp red object", "release red object at blue object"]
    assert summary["privileged"] == [] and summary["label_steps"] == 0 and summary["updates"] > 0
    settings = ["objects", "objects_gripper", "disturbed", "restyled", "cluttered"]
    assert summary["success"] == dict.fromkeys(["train", *settings], 1)
    assert trained.objects.stat().st_size > 10_000 and trained.video.exists()


def test_one_score_is_taken_alone(trained, capsys):
    assert cli.main(["eval", str(trained.path), "--json", "--setting", "restyled"]) == 0
    assert json.loads(capsys.readouterr().out)["success"] == {"restyled": 1}
    with pytest.raises(planrl.InputError, match="did you mean 'cluttered'"):
        planrl.evaluate_run(trained.path, settings=["clutered"])


def test_without_any_truth_training_ends_with_the_same_weights(trained, tmp_path, monkeypatch):
    shown = Demonstrations(planrl.load_system(trained.path)).whole
    assert all(episode.truth for episode in shown)
    blank = [replace(episode, truth={}) for episode in shown]
    planrl.write_dataset(tmp_path / "demos", blank, {"task": "pick-place"})

    def hidden(*_):
        raise AssertionError("the truth was read")

    monkeypatch.setattr(MetaWorldEnv, "_info", lambda _, success: {"success": success})
    for name in ("_truth", "place_object", "place_hand", "place_joints"):
        monkeypatch.setattr(MetaWorldEnv, name, hidden)
    monkeypatch.delattr(MetaWorldEnv, "expert_action")
    monkeypatch.setattr("planrl.envs.metaworld.approach.demonstrated_approach", lambda *_: None)
    words = [*WORDS, f"demos={tmp_path / 'demos'}", "evaluation.videos=0"]
    blind = planrl.train(planrl.load_recipe(overrides=words), tmp_path / "run", cores=1)
    weights = [load_tensors(each.checkpoint)[0] for each in (blind, trained)]
    assert {name.partition(".")[0] for name in weights[0]} >= {"perception", "stages", "agent"}
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_frames_that_nothing_reads_are_not_drawn_and_that_changes_nothing(trained, monkeypatch):
    system, drawn, draw = planrl.load_system(trained.path), [], Renderer.rgbd
    monkeypatch.setattr(Renderer, "rgbd", lambda *both: drawn.append(1) or draw(*both))

    def play():
        drawn.clear()
        with Transcript(system.deploy(system.make_env())) as env:
            assert run_episode(env, system.policy, 1, {})
            return env.transcript(), len(drawn)

    sparing, few = play()
    system.parts["bc"].inputs += ("image",)
    whole, every = play()
    assert sparing == whole and few < 0.6 * every


def test_its_export_acts_the_same_without_torch_or_a_simulator(trained, tmp_path):
    out, rows, actions = planrl.export_run(trained.path, tmp_path / "export"), [], []
    with planrl.load_system(trained.path).make_env() as env:
        policy, space = planrl.load_policy(trained.path, env), env.planning_space
        observation, ended = env.reset(seed=1, options=env.settings["cluttered"])[0], False
        while not ended:
            rows.append({**observation, "commanded": space.state()})
            actions.append(policy(observation))
            observation, _, ended, truncated, _ = env.step(actions[-1])
            assert not truncated
    safetensors.numpy.save_file(
        stack(rows) | {"bounds": np.array(space.bounds)}, tmp_path / "frames"
    )
    command = [sys.executable, "-c", ON_THE_ROBOT, out, tmp_path / "frames"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    np.testing.assert_allclose(np.loadtxt(lines.splitlines()), actions, atol=1e-4)
    with pytest.raises(planrl.InputError, match="give the space to plan in"):
        planrl.load_export(out)


def test_demonstrations_that_are_not_understood_stop_the_run_with_a_picture(tmp_path, monkeypatch):
    def disagree(*_):
        raise planrl.InputError("the demonstrations disagree")

    monkeypatch.setattr("planrl.navigation.stage_tracker.find_stages", disagree)
    with pytest.raises(planrl.InputError, match=r"disagree; see .*objects\.png"):
        planrl.train(planrl.load_recipe(overrides=[*WORDS, "demos=1"]), tmp_path)
    assert (tmp_path / "objects.png").exists() and not (tmp_path / "metrics.csv").exists()

"""What each release stored opens whole in this one, and what a later one stores is refused."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import pytest
import safetensors
import safetensors.torch
import torch
from dot_env import DotEnv
from stored.toy import COMPONENTS

import planrl
from planrl import registry
from planrl.cli import main
from planrl.runs.folder import RunFolder

RELEASES = sorted(Path(__file__).with_name("samples").glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def samples(request, tmp_path, monkeypatch):
    for kind, component in COMPONENTS.items():
        monkeypatch.setitem(registry._COMPONENTS[kind], "dot", component)
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "échantillons d'été"))
    return Path.cwd()


def test_a_stopped_run_goes_on_from_its_checkpoint(samples, monkeypatch):
    monkeypatch.setattr(DotEnv, "expert_action", None)  # Starting over would need it.
    run = RunFolder(samples / "stopped")
    rows, saved = run.read_metrics(), safetensors.torch.load(run.latest.read_bytes())
    summary = planrl.resume(run.path, cores=1).read_summary()
    assert (summary["env_steps"], summary["updates"], summary["demonstrations"]) == (560, 56, 10)
    assert rows == run.read_metrics()[:-1] != []
    assert summary["success"]["objects"] == 1
    final = safetensors.torch.load_file(run.checkpoint)
    for key, learns in (("bc.actor.body.weights", False), ("agent.actor.body.weights", True)):
        assert torch.equal(final[key], saved[f"networks/{key}"]) != learns
        assert torch.allclose(final[key], saved[f"networks/{key}"], atol=0.01)


def test_a_finished_run_scores_as_it_did_and_is_reported(samples, capsys):
    assert planrl.evaluate_run(samples / "finished")["success"] == {"objects": 1}
    assert main(["train", "--resume", "finished"]) == 0
    assert "objects          1.00" in capsys.readouterr().out
    assert "| ibrl | dot | 1 | 560 |" in planrl.report(["finished"], "report")


def test_an_export_does_the_task_and_acts_as_its_run_does_today(samples):
    session = onnxruntime.InferenceSession(samples / "export" / "policy.onnx")
    described = json.loads((samples / "export" / "policy.json").read_text())
    assert json.loads(session.get_modelmeta().custom_metadata_map["planrl"]) == described
    shapes = {key: entry["shape"] for key, entry in described["inputs"].items()}
    assert shapes == {each.name: each.shape for each in session.get_inputs()}

    env, policy = DotEnv(), planrl.load_policy(samples / "finished")
    runner = planrl.load_export(samples / "export")
    (observation, info), ended = env.reset(seed=0), ()
    while not any(ended):
        (action,) = session.run(["action"], observation)
        np.testing.assert_allclose(action, policy(observation), atol=1e-4)
        np.testing.assert_array_equal(runner(observation), action)
        observation, _, *ended, info = env.step(action)
    assert info["success"]


@pytest.mark.parametrize(
    ("name", "successes"), [("demonstrations.hdf5", [True, True]), ("episodes", [True, False])]
)
def test_episodes_hold_the_moves_that_their_actions_made(name, successes, samples):
    dataset = planrl.open_dataset(samples / name)
    assert (dataset.about["task"], [each.terminated for each in dataset]) == ("dot", successes)
    for episode in dataset:
        moves = np.diff(episode.observations["proprio"][:, :3], axis=0)
        np.testing.assert_allclose(moves, 0.02 * episode.actions[:, :3], atol=1e-6)
        lit = episode.observations["image"].sum(axis=(1, 2, 3))
        assert lit.tolist() == [3 * 255] * (len(episode) + 1)
        assert episode.rewards.sum() == episode.rewards[-1] == episode.terminated
    assert len(planrl.load_demonstrations(samples / name, DotEnv())) == sum(successes)


def test_a_robots_episode_has_a_row_of_timing_for_each_step(samples):
    with (samples / "episodes" / "00001.csv").open() as file:
        assert [row["image_age"] for row in csv.DictReader(file)] == ["0.03"] * 14


def raise_format(path):
    if path.suffix == ".hdf5":
        with h5py.File(path, "w") as file:
            file.attrs["planrl_format"] = 99
    elif path.suffix == ".safetensors":
        safetensors.torch.save_file({}, path, {"planrl": '{"format": 99, "all else": "new"}'})
    elif path.suffix == ".json":
        path.write_text('{"format": 99}')
    else:
        path.write_text(path.read_text().replace("format: ", "novelty: 1\nformat: 99 # "))


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("stopped/recipe.yaml", "train --resume stopped"),
        ("stopped/checkpoints/latest.safetensors", "train --resume stopped"),
        ("finished/recipe.yaml", "eval finished"),
        ("finished/checkpoints/final.safetensors", "eval finished"),
        ("finished/summary.json", "report finished"),
        ("demonstrations.hdf5", "demos inspect demonstrations.hdf5"),
        ("episodes/00001.hdf5", "demos inspect episodes"),
    ],
)
def test_a_newer_format_is_refused_by_name(file, command, samples, capsys):
    raise_format(samples / file)
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{'recipe' if file.endswith('.yaml') else file} has format 99; this planrl" in line


def test_the_samples_are_small_and_name_no_computers_folders(samples):
    for file in filter(Path.is_file, samples.rglob("*")):
        content = file.read_bytes()
        assert len(content) < 100_000
        assert not [name for name in (b"/home/", b"/tmp/", b"/site-packages/") if name in content]

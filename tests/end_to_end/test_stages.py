"""Seven-number actions, two objects and four stages, from demonstrations to an export."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
import torch
from block_env import BlockEnv

import planrl
from planrl import registry
from planrl.embodiment import Embodiment
from planrl.navigation import StageTracker
from planrl.poses import Pose
from planrl.runs.checkpoints import Checkpointer
from planrl.runs.tensor_files import load_tensors

WORDS = (
    *("env=blocks", "task=blocks", "profile=state", "demos=5", "steps=500"),
    *("evaluation.episodes=10", "evaluation.videos=0", "agent.update_every=4"),
)


@pytest.fixture(scope="module", autouse=True)
def blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry._COMPONENTS["env"], "blocks", BlockEnv)
        yield


def train(folder, *words, recipe="planrl"):
    return planrl.train(planrl.load_recipe(recipe, [*WORDS[:-1], *words]), folder, cores=1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, blocks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpointer, "due", True)
        return train(tmp_path_factory.mktemp("stages") / "run", WORDS[-1])


def test_the_stages_are_found_and_gone_through(trained):
    summary = trained.read_summary()
    assert summary["stages"] == ["grasp base", "release base", "grasp top", "release top at base"]
    assert summary["success"] == {"train": 1, "objects": 1}
    assert summary["navigation"]["advance"] == 3 * 10
    assert summary["privileged"] == ["perception"]
    assert (summary["demonstrations"], summary["label_steps"]) == (5, 0)


def test_the_carry_is_planned_around_the_wall(trained):
    line = ["planner={name: straight-line, check: false}"]
    assert planrl.evaluate_run(trained.path, 3, overrides=line)["success"] == {"objects": 0}


def play(run, meddle):
    """Return whether an episode succeeds, and its navigator's events. `meddle` acts once."""
    env, meddled, ended = BlockEnv(), False, False
    policy = planrl.load_policy(run.path, env)
    observation, info = env.reset(seed=3)
    while not ended:
        observation, _, success, failed, info = env.step(policy(observation, info))
        meddled, ended = meddled or meddle(env), success or failed
    assert meddled
    return success, policy.navigator.events


def test_a_dropped_block_is_fetched_again(trained):
    def drop(env):
        if high := env.held == 1 and env.hand.position[2] > 0.11:
            env.drop()
        return high

    success, events = play(trained, drop)
    assert (success, events["return"], events["advance"]) == (True, 1, 4)


def test_work_that_is_undone_is_done_again(trained):
    def knock(env):
        placed = env.held is None and env.blocks[0].position[1] > 0.2
        if away := placed and env.hand.position[1] < 0:
            env.blocks[0] = Pose.at((0.4, 0.3, 0.02), (0, 0, 1))
        return away

    success, events = play(trained, knock)
    assert (success, events["return"], events["advance"]) == (True, 1, 5)


def test_a_block_that_slips_from_under_the_hand_is_tried_again(trained):
    def shift(env):
        if near := env.hand.distance_to(env.blocks[0]) < 0.03:
            env.blocks[0] = Pose.at((0, -0.08, 0)) @ env.blocks[0]
        return near

    success, events = play(trained, shift)
    assert (success, events["retry"]) == (True, 1)


def test_an_extended_run_equals_a_longer_one(trained, tmp_path):
    words = WORDS[-1], "steps=650"
    runs = (
        train(tmp_path / "long", *words),
        planrl.resume(shutil.copytree(trained.path, tmp_path / "run"), 650, cores=1),
    )
    torch.testing.assert_close(*(load_tensors(run.checkpoint)[0] for run in runs), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("recipe", "nodes"), [("replay", {"stages"}), ("ibrl", {"stages", "bc", "agent"})]
)
def test_the_baselines_run_on_the_same_inputs(recipe, nodes, tmp_path):
    words = ["bc.updates=2"] * (recipe == "ibrl")
    run = train(tmp_path / "run", "steps=50", "evaluation.episodes=2", *words, recipe=recipe)
    assert {name.partition(".")[0] for name in load_tensors(run.checkpoint)[0]} == nodes
    assert run.read_summary()["success"]["objects"] == (recipe == "replay")


def test_an_export_and_its_stages_act_as_the_run_does(trained):
    folder = planrl.export_run(trained.path)
    described = json.loads((folder / "policy.json").read_text())
    assert (described["outputs"]["action"]["shape"], described["turn_radians"]) == ([7], 0.2)
    settings = {key: value for key, value in described["stages"].items() if key != "name"}
    stages = StageTracker(Embodiment.from_dict(described["embodiment"]), **settings)
    stages.load_arrays(safetensors.numpy.load_file(folder / "stages.safetensors"))
    session = onnxruntime.InferenceSession(folder / "policy.onnx")

    env, policy = BlockEnv(), planrl.load_policy(trained.path, navigate=False)
    observation, info = env.reset(seed=0)
    held = set()
    for _ in range(40):
        (action,) = session.run(["action"], stages.annotate({**observation, **info["truth"]}))
        np.testing.assert_allclose(action, policy(observation, info), atol=1e-4)
        observation, *_, info = env.step(action)
        held.add(env.held)
    assert 0 in held


def test_a_policy_loads_without_its_simulator(run):
    code = (
        "import sys, numpy, planrl; policy = planrl.load_policy(sys.argv[1], navigate=False);"
        "policy({'image': numpy.zeros((96, 96, 3), 'uint8'), 'proprio': numpy.zeros(4)});"
        "planrl.load_navigator(sys.argv[1]); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, run.path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not {"mujoco", "metaworld", "OpenGL", "torchrl", "lightning"} & set(done.stdout.split())

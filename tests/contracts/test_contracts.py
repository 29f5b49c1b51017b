"""The suites of `planrl.contracts`, on every component that planrl has.

The planners and the collision checkers have stricter ones in `tests/planners`.
"""

import importlib.util

import numpy as np
import pytest
import torch
from foreign_env import words as foreign

from planrl import registry
from planrl.abilities import is_privileged
from planrl.config import merging
from planrl.contracts import SUITES, contract
from planrl.contracts.bench import Bench
from planrl.envs import Simulator

LIFT, PLACE = ["task=lift"], ["task=pick-and-place"]
FOREIGN = foreign()
STACK = ["task=robosuite-stack", "profile=state"]
DEPTH = ["task=push", "profile=objects"]
COLOUR = ["task=robosuite-lift", "profile=colour", "env.size=64"]
SETTINGS = {
    ("env", "metaworld"): [[f"task={task}"] for task in ("assembly", "box-close-wall", "reach")]
    + [DEPTH],
    # These need the UR3e's observations: `holding`, and its cameras.
    ("env", "ur3e"): [LIFT, PLACE],
    ("frames", "staged"): [[], ["task=door-open"]],
    ("frames", "survey"): [[*LIFT, "frames.count=10"]],
    ("labeller", "grasps"): [PLACE],
    ("perception", "tabletop"): [PLACE],
    # These need the object's position in the observation.
    ("env", "gymnasium"): [FOREIGN],
    ("frames", "wander"): [FOREIGN],
    ("labeller", "state"): [FOREIGN],
    ("perception", "state"): [FOREIGN],
    ("encoder", "state"): [[], FOREIGN],
    # These need the objects' poses, and are tried with a hand that turns.
    ("env", "robosuite"): [
        STACK,
        ["task=robosuite-lift", "env.cameras=[agentview]", "profile=state"],
    ],
    ("stages", "demonstrated"): [STACK],
    ("perception", "objects"): [DEPTH],
    ("labeller", "hindsight"): [COLOUR],
    ("perception", "colour"): [[*COLOUR, "perception.sure=0"]],  # It is hardly trained.
    ("perception", "calibrating"): [[*LIFT, "profile=objects", "env.size=128"]],
    ("perception", "oracle"): [STACK],
    ("modenet", "stages"): [STACK],
    ("navnet", "stages"): [STACK],
    ("navigator", "navigator"): [[], STACK],
    ("encoder", "stages"): [STACK],
    ("bc", "replay"): [STACK],
    ("agent", "residual"): [[], STACK],
    ("modenet", "keypoints"): [[], PLACE],
    ("navnet", "keypoints"): [[], PLACE],
    ("replay", "n-step"): [[], ["replay.demonstration_share=0.5"]],
    ("agent", "ibrl"): [[], ["encoder=small"]],
    ("agent", "td3"): [[], ["encoder=small"]],
    ("logger", "tensorboard"): [[]] if importlib.util.find_spec("tensorboard") else [],
    ("logger", "wandb"): [],  # It starts a service, so `test_loggers.py` takes more care.
}

for kind in registry.kinds():
    for name in registry.names(kind):
        for words in SETTINGS.get((kind, name), [[]]):
            # One process for them all, which then gathers each task's frames once.
            suite = pytest.mark.xdist_group("contracts")(contract(kind, name, *words))
            globals()["_".join(["Test", kind, name, *words[:2]])] = suite


def bench(*words):
    return Bench(("task=coffee-push", *words))


def test_every_kind_has_a_suite():
    assert set(SUITES) == set(merging.NODES.values())


def test_only_oracles_are_privileged():
    for kind in ("perception", "modenet", "navnet"):
        for name in registry.names(kind):
            assert is_privileged(registry.lookup(kind, name)) == (name == "oracle")


@pytest.mark.parametrize("name", ["pixels", "small", "resnet"])
def test_pixel_encoders_augment_in_training(name):
    made = bench(f"encoder={name}")
    encoder = made.build("encoder")
    assert not torch.equal(encoder(made.rows), encoder.train()(made.rows))


@pytest.mark.parametrize("name", ["staged", "expert"])
def test_simulated_frames_are_exactly_as_many_as_asked_for(name):
    assert len(bench(f"frames={name}").scene.frames) == 30


def test_the_truth_labeller_keeps_episodes_apart_and_projects_its_points():
    scene = bench().scene
    frames = scene.frames
    assert isinstance(scene.env, Simulator)
    assert frames.episodes.tolist() == [row // 4 for row in range(30)]
    projected = scene.env.project(frames.points[0])
    np.testing.assert_allclose(frames.pixels["image"][0], projected, atol=1e-5)

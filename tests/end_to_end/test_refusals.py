"""What a run says when a component lacks something, and that it says so before it writes."""

from typing import Protocol

import pytest
from dot_env import DotEnv
from foreign_env import words as foreign
from torch import nn

from planrl import registry
from planrl.abilities import Needs
from planrl.cli import main
from planrl.data.labels import TruthLabeller
from planrl.data.replay import Replay
from planrl.embodiment import Embodiment
from planrl.envs import Simulator
from planrl.modes import ConstantMode


class Weighing(Protocol):
    def weight(self) -> float: ...


class Stubs(DotEnv, Simulator):
    """It inherits the methods that it lacks, and they do nothing."""


class Unscored(DotEnv):
    def __init__(self):
        super().__init__()
        del self.settings


class Unplanned(DotEnv):
    def __init__(self):
        super().__init__()
        del self.planning_space


class Untouched(DotEnv):
    def _truth(self):
        return {"truth": {k: v for k, v in super()._truth()["truth"].items() if k != "touching"}}


class Arm(DotEnv):
    embodiment = Embodiment(reach=0.02, rate=10, machine="robot")
    arms_itself = True

    def reset(self, **_):
        pytest.fail("the robot was moved")


class Weighs(ConstantMode):
    needs = Needs(env=(Weighing,))


class Peeks(ConstantMode):
    privileged = True


class FeelsForce(nn.Module):
    needs = Needs(observed=("force",))
    inputs, size, frozen = ("proprio",), 4, False


class Shakes(Replay):
    needs = Needs(simulator=True)


class Uncalibrated(TruthLabeller):
    needs = Needs()


PLUGINS = {
    "env": (DotEnv, Stubs, Unscored, Unplanned, Untouched, Arm),
    "modenet": (Weighs, Peeks),
    "encoder": (FeelsForce,),
    "replay": (Shakes,),
    "labeller": (Uncalibrated,),
}
TOY = "task=toy evaluation.videos=0"
REFUSALS = {
    "task=lift modenet=oracle": "modenet 'oracle' needs the true points, waypoint and touching",
    "task=lift navnet=oracle": "navnet 'oracle' needs the true waypoint, which env 'ur3e' does",
    "task=lift frames=staged": "frames 'staged' needs object_origin, observe, place_hand",
    "task=lift frames=expert": "frames 'expert' needs advance and observe, which env 'ur3e' lacks",
    "task=lift held_out=expert": "held_out 'expert' needs advance and observe",
    "task=lift labeller=truth": "labeller 'truth' needs the true points",
    "task=lift labeller=uncalibrated": "labelled cameras, which labeller 'uncalibrated' does not",
    "task=lift modenet=peeks": "'peeks' is an oracle, and env 'ur3e' gives no simulator truth",
    "task=lift modenet=weighs": "modenet 'weighs' needs weight, which env 'ur3e' lacks",
    "task=lift encoder=feelsforce": "encoder 'feelsforce' reads force",
    "rl-mn task=pick-and-place": "labeller 'grasps' needs at least one demonstration",
    "task=reach frames=wander": "frames 'wander' reads points",
    "task=robosuite-lift profile=fast": "the environment has no camera",
    "task=robosuite-lift profile=fast env.cameras=[agentview]": "frames 'staged' needs",
    "task=reach profile=objects env.depth=false": "objects are found with depth cameras",
    "task=reach profile=objects demos=0": "needs at least one demonstration",
    "task=robosuite-lift profile=state navnet=keypoints": "the perception tracks none",
    f"env=dotenv {TOY}": "frames 'staged' needs object_origin, place_hand, place_joints",
    f"env=stubs {TOY}": "frames 'staged' needs object_origin, place_hand, place_joints",
    f"env=untouched {TOY} frames=expert": "labeller 'truth' needs the true touching",
    f"env=unscored {TOY}": "evaluation needs settings",
    f"env=unplanned {TOY}": "navigation needs planning_space",
    "env=dotenv task=toy": "a video needs project and render",
    f"env=arm {TOY} frames=staged": "frames 'staged' moves the hand as no real robot may be",
    f"env=arm {TOY} frames=expert": "frames 'expert' moves the hand as no real robot may be",
    f"env=arm {TOY} frames=wander": "frames 'wander' moves the hand as no real robot may be",
    f"env=arm {TOY} replay=shakes": "replay 'shakes' moves the hand as no real robot may be",
}


@pytest.fixture(autouse=True)
def plugins(monkeypatch):
    for kind, components in PLUGINS.items():
        for component in components:
            monkeypatch.setitem(registry._COMPONENTS[kind], component.__name__.lower(), component)


@pytest.mark.parametrize("words", REFUSALS)
def test_a_mismatch_is_named_in_one_line_before_anything_is_written(words, tmp_path, capsys):
    assert main(["train", *words.split(), "--out", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert REFUSALS[words] in line
    assert not (tmp_path / "run").exists()


def test_frames_and_labels_that_nothing_learns_from_need_not_fit(tiny_run):
    unfit = "frames=survey", "labeller=grasps", "held_out=wander"
    words = "env=dotenv", "task=toy", "perception=null", "encoder=state", "steps=10"
    assert tiny_run("ibrl", *words, *unfit).read_summary()["updates"] == 10


def test_held_out_frames_are_labelled_with_the_help_of_the_demonstrations(tiny_run):
    run = tiny_run("planrl", *foreign(), "held_out=wander", "held_out.count=12", "steps=0")
    assert run.read_summary()["modenet"]["frames"] == 12

import os

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
import pytest
import torch
from toys import briefly

import planrl
from planrl.data.replay import Replay
from planrl.envs import MetaWorldEnv
from planrl.runs.tensor_files import load_tensors
from planrl.training import demonstrations, offline, video
from planrl.training.evaluation import evaluate, run_episode
from planrl.training.system import System

PAPER_BRIEFLY = (
    *("profile=paper", "agent.batch_size=2", "bc.batch_size=2", "replay.warmup_episodes=1"),
    *("replay.capacity=1000", "agent.update_every=8", "modenet.weights=null"),
    *("modenet.batch_size=2", "navnet.batch_size=2", "env.size=32"),
    "navigator.max_steps=3",
)
BRIEFLY = {"fast": (), "pixels": ("profile=pixels", "agent.batch_size=4"), "paper": PAPER_BRIEFLY}


def test_the_run_folder_holds_what_it_promises(run):
    summary, rows = run.read_summary(), run.read_metrics()
    assert summary["env_steps"] == rows[-1]["env_steps"] == 600
    assert 300 < summary["interaction_steps"] == summary["updates"] < 600
    assert (summary["label_frames"], summary["privileged"]) == (800, [])
    assert 60 < summary["label_steps"] - 800 < 120  # Three episodes show where the waypoint is.
    assert list(summary["success"]) == ["train", "objects", "objects_gripper"]
    assert [row["evaluation_episodes"] for row in rows if "objects" in row] == [1, 5]
    assert summary["modenet"]["accuracy"] > 0.85
    assert summary["navnet"]["median_cm"] < 1
    assert summary["navigation"]["classifier"] >= 8  # Evaluation goes through the navigator.
    assert torch.__version__.startswith(summary["versions"]["torch"])  # It may add "+cu130".
    assert summary["processor"].endswith(f", {torch.backends.cpu.get_cpu_capability()}")
    assert planrl.load_recipe(run.recipe).task == "coffee-push"
    assert imageio.imread(run.curves).std() > 10


def test_evaluation_gives_the_same_on_one_core_and_on_two(run):
    system = planrl.load_system(run.path)
    forks = []
    os.register_at_fork(after_in_parent=lambda: forks.append(1))
    assert evaluate(system, 4, seed=3, cores=1) == evaluate(system, 4, seed=3, cores=2)
    assert len(forks) == 2


def test_the_video_shows_the_mode_the_waypoint_and_the_path(run):
    def painted(frames, colour):
        return np.abs(frames.astype(int) - colour).max(axis=-1) < 40

    frames = np.array(imageio.mimread(run.video, memtest=False))
    navigating = painted(frames[:, 1, 100], video.NAVIGATION_COLOUR)
    interacting = painted(frames[:, 1, 100], video.INTERACTION_COLOUR)
    marks = painted(frames[:, 40:-10, 10:-10], video.NAVIGATION_COLOUR).sum(axis=(1, 2))
    assert navigating[0]
    assert marks[navigating].mean() > marks[interacting].mean() + 20 > 30


@pytest.mark.parametrize("profile", BRIEFLY)
@pytest.mark.parametrize(
    ("name", "navigates", "agent", "demonstrations_in_replay"),
    [
        ("planrl", True, "IBRL", True),
        ("ibrl", False, "IBRL", True),
        ("rl-mn", True, "TD3", False),
        ("rl", False, "TD3", False),
        ("bc", False, "BC", False),
    ],
)
def test_each_recipe_runs_and_is_the_method_it_names(
    profile, name, navigates, agent, demonstrations_in_replay, tiny_run, monkeypatch
):
    stored, add = [], Replay.add
    monkeypatch.setattr(Replay, "add", lambda self, one: stored.append(one) or add(self, one))
    nodes = planrl.load_recipe(name, BRIEFLY[profile][:1]).nodes
    words = [word for word in BRIEFLY[profile] if nodes.get(word.partition(".")[0], True)]
    run = tiny_run(name, *words)

    summary, system = run.read_summary(), planrl.load_system(run.path)
    assert type(system.policy).__name__ == agent
    assert (summary["navigation"] is not None) == navigates
    assert (summary["interaction_steps"] < summary["env_steps"]) == navigates
    assert (summary["env_steps"], summary["updates"] > 0) == (
        (0, False) if name == "bc" else (40, True)
    )
    offline_steps = sum(map(len, stored)) - summary["interaction_steps"]
    assert (offline_steps > 0) == demonstrations_in_replay
    assert offline_steps == summary["demonstration_steps"] * demonstrations_in_replay
    assert ("image" in system.policy.inputs) == (profile != "fast")
    assert ("features" in system.policy.inputs) == (profile == "fast")


def test_a_seed_gives_the_same_run_with_or_without_the_cache_and_evaluations(
    tiny_run, tmp_path, monkeypatch
):
    def weights(out, *words):
        return load_tensors(tiny_run("planrl", *words, out=out).checkpoint)[0]

    monkeypatch.setenv("PLANRL_CACHE", str(tmp_path / "cache"))
    first = weights("first")
    with monkeypatch.context() as patch:
        patch.setattr(offline, "teach", None)
        patch.setattr(demonstrations, "record_demonstrations", None)
        again = weights("again", "evaluation.every=18", "evaluation.interim_episodes=1")
    torch.testing.assert_close(again, first, rtol=0, atol=0)

    key = "perception.heat_maps.image.layers.0.weight"
    for change in ("seed=1", "frames.per_layout=2"):
        assert not torch.equal(weights(change, change, "steps=0")[key], first[key])


def test_a_full_evaluation_on_the_way_takes_the_place_of_a_short_one(tiny_run):
    short = ("evaluation.every=15", "evaluation.interim_episodes=1")
    run = tiny_run("ibrl", *short, "evaluation.episodes=2", "evaluation.full_at=30")
    scored = [(row["env_steps"], row["evaluation_episodes"]) for row in run.read_metrics()]
    assert scored == [(15, 1), (30, 2), (40, 2)]


def test_held_out_frames_come_from_other_episodes_and_teach_nothing(
    tiny_run, tmp_path, monkeypatch
):
    monkeypatch.setenv("PLANRL_CACHE", str(tmp_path / "cache"))
    sources, seeds, reset = ("frames=staged", "held_out=staged"), [], MetaWorldEnv.reset
    monkeypatch.setattr(
        MetaWorldEnv, "reset", lambda env, **how: seeds.append(how["seed"]) or reset(env, **how)
    )
    staged = tiny_run("planrl", "steps=0", *sources, out="staged")
    used = seeds[: (16 + 8) // 4 + 1]  # Labels, held-out labels and a demonstration.
    assert len(set(used)) == len(used) == 7
    expert = tiny_run("planrl", "steps=0", out="expert", cores=2)
    torch.testing.assert_close(*(load_tensors(run.checkpoint)[0] for run in (staged, expert)))


def test_demonstrations_are_cut_by_the_mode_or_recorded_from_the_hand_over():
    def first_frame(recipe, *words):
        system = System(briefly(recipe, words))
        (episode,) = demonstrations.Demonstrations(system).for_agent()
        return len(episode), episode.observations["proprio"][0]

    oracles = "modenet=oracle", "navnet=oracle"
    whole, home = first_frame("ibrl")
    cut, arrival = first_frame("planrl", *oracles)
    _, handed_over = first_frame("planrl", *oracles, "navigate_demos=true")
    assert 10 < cut < whole - 3
    assert min(np.linalg.norm((hand - home)[:3]) for hand in (arrival, handed_over)) > 0.03
    assert not np.allclose(arrival, handed_over)


class Spy(gym.Wrapper):
    """Records every physical action, and can tell lies in `info["truth"]`."""

    def __init__(self, env, lie):
        super().__init__(env)
        self.lie, self.actions = lie, []

    def reset(self, **how):
        observation, info = self.env.reset(**how)
        return observation, self._tell(info)

    def step(self, action):
        self.actions.append(action.tolist())
        *outcome, info = self.env.step(action)
        return *outcome, self._tell(info)

    def _tell(self, info):
        return info | {"truth": {key: value + self.lie for key, value in info["truth"].items()}}


def actions(system, lie):
    with system.deploy(spy := Spy(system.make_env(), lie)) as env:
        run_episode(env, system.policy, seed=5, options={"random_gripper": True})
    return spy.actions


def test_the_deployed_system_acts_the_same_when_the_truth_is_corrupted(run):
    system = planrl.load_system(run.path)
    assert actions(system, lie=0) == actions(system, lie=0.07) == actions(system, lie=np.nan)


def test_an_oracle_does_read_the_truth_and_marks_the_run(tiny_run):
    run = tiny_run("planrl", "navnet=oracle", "modenet=constant", "steps=0")
    system = planrl.load_system(run.path)
    assert run.read_summary()["privileged"] == ["navnet"]
    assert actions(system, lie=0) != actions(system, lie=0.07)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("profile", BRIEFLY)
def test_a_run_on_a_gpu_can_be_evaluated_on_a_cpu(profile, tiny_run):
    run = tiny_run("planrl", "device=cuda", *BRIEFLY[profile])
    assert run.read_summary()["updates"] > 0
    assert planrl.evaluate_run(run.path)["episodes"] == 1


@pytest.mark.parametrize("task", ["lift", "pick-and-place"])
def test_networks_look_through_the_environments_cameras_by_default(task):
    words = [f"task={task}", "profile=pixels", "navnet=cnn", "modenet=resnet"]
    parts = System(planrl.load_recipe(overrides=[*words, "perception=keypoints"])).parts
    cameras = ["wrist"] if task == "lift" else ["environment", "wrist"]
    assert list(parts["perception"].heat_maps) == cameras
    assert [parts[key].camera for key in ("modenet", "navnet")] == cameras[:1] * 2
    assert parts["agent"].inputs == (cameras[0], "proprio")
    assert planrl.load_recipe(overrides=words).nodes["encoder"]["window"] is None

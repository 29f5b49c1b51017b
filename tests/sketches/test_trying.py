from pathlib import Path

import numpy as np
import pytest
from block_env import BlockEnv, across, yaw
from projecting import sketch_expert
from toys import START, PointEnv

import planrl
from planrl.envs import MetaWorldEnv
from planrl.sketches.demonstrating import lift_files, try_sketches
from planrl.sketches.files import write_sketches
from planrl.sketches.lifting import Way
from planrl.sketches.trying import try_way
from planrl.training.builder import build_env

END = np.array([0.3, 0, 0.2])
STRAIGHT = Way(np.linspace(START, END, 16), np.zeros(16), np.zeros(16, bool), np.zeros(16, bool))


def tried(miss, budget):
    """Try a way that passes `miss` metres from a goal with a radius of 1.5 cm."""
    goal = END + np.array([0, miss, 0])
    env = PointEnv(lambda hand: np.linalg.norm(hand - goal) < 0.015)
    return env, try_sketches([(5, STRAIGHT)], env, seed=0, budget=budget, tried=lambda _: None)


def test_the_hand_turns_and_comes_to_each_mark():
    env = BlockEnv()
    env.reset(seed=1)
    block, up = env.blocks[0], np.array([0, 0, 0.1])
    places = [env.hand.position, block.position + up, block.position, block.position + up]
    angle = across(yaw(block))
    marks = np.array([0, 0, 1, 1], bool), np.array([0, 0, 1, 0], bool)
    try_way(env, 1, Way(np.array(places), np.array([0, angle, angle, angle]), *marks))
    assert abs(angle) > 0.3 and env.held == 0
    assert np.abs(env.blocks[0].position - block.position - (0, 0, 0.16)).max() < 0.01


def test_a_near_miss_leads_to_a_success_and_every_step_is_counted():
    env, sketched = tried(miss=0.03, budget=10_000)
    assert (sketched.as_drawn, len(sketched.successes)) == (0, 1)
    assert sketched.steps == len(env.trace) and set(env.seeds) == {5}


def test_a_far_miss_is_kept_as_drawn_and_stays_within_the_budget():
    env, sketched = tried(miss=0.3, budget=200)
    (miss,) = sketched.misses
    assert np.abs(miss.observations["proprio"][:, 1]).max() < 1e-6
    assert 100 < len(env.trace) <= 200


def test_the_manuals_sketch_succeeds_as_drawn(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "teach.md").read_text("utf-8")
    (tmp_path / "a.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    recipe = planrl.load_recipe(overrides=["task=robosuite-lift", "env.variations=false"])
    with build_env(recipe) as env:
        ((layout, way),) = lift_files([tmp_path / "a.yaml"], recipe.task, env)
        assert try_way(env, layout, way).terminated


def test_a_run_learns_from_sketches_alone_and_pays_for_their_tries(tmp_path, monkeypatch):
    with MetaWorldEnv("button-press", size=224, depth=True) as env:
        write_sketches(tmp_path / "a.yaml", "button-press", [sketch_expert(env, 2)])
    monkeypatch.setattr(MetaWorldEnv, "expert_action", lambda _: pytest.fail("it asked the expert"))
    words = ["task=button-press", "profile=objects", f"demos={tmp_path / 'a.yaml'}", "steps=90"]
    words += ["evaluation={episodes: 1, videos: 0}", "env.variations=false"]
    run = planrl.train(planrl.load_recipe(overrides=words), tmp_path / "run", cores=1)
    summary = run.read_summary()
    assert summary["success"]["objects"] == 1 and summary["privileged"] == []
    assert summary["sketches"]["succeeded"] == 1 and summary["env_steps"] == 90
    assert 0 < summary["interaction_steps"] <= 90 - summary["sketches"]["steps"]

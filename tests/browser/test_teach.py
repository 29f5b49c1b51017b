"""The pages in Chromium."""

import errno
import os
import re
import shutil
from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
from block_env import BlockEnv, yaw
from hardware.rehearsal import eventually
from pilot import Pilot, serving, teaching

import planrl
from planrl import registry
from planrl.browser.insight import Insight
from planrl.browser.kept import Kept
from planrl.browser.teaching import Desk
from planrl.browser.watching import Watcher
from planrl.datasets.episode_files import read_episodes
from planrl.embodiment import split_action
from planrl.errors import InputError
from planrl.runs.folder import RunFolder
from planrl.sketches.files import read_sketches
from planrl.training import pipeline

LIFT = ["task=robosuite-lift", "env.variations=false"]
AT_REST = 'body[data-moving="false"]'
SPOT = """([selector, column, row]) => {
  const { left, top, width, height } = document.querySelector(selector).getBoundingClientRect();
  const side = Math.min(width, height);
  return [left + (width + column * side) / 2, top + (height + row * side) / 2];
}"""
"""Where a square picture has a point that `project` gives."""


def says(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def spot(page, selector, env, position):
    return page.evaluate(SPOT, [selector, *env.unwrapped.project(np.array([position]))[0].tolist()])


@pytest.fixture
def no_insight(monkeypatch):
    """It starts another Python, which one test is enough for."""
    monkeypatch.setattr(Insight, "poll", lambda _: None)


@pytest.fixture
def blocks(monkeypatch, no_insight):
    monkeypatch.setitem(registry._COMPONENTS["env"], "blocks", BlockEnv)
    return planrl.load_recipe(overrides=["env=blocks", "task=blocks", "profile=state"])


def test_record_lift_by_keys_then_train_and_watch(visit, look, tmp_path, monkeypatch):
    folder = tmp_path / "lift"
    with teaching(planrl.load_recipe(overrides=LIFT), folder) as (server, env):
        page = visit(server.url)
        pilot = Pilot(page, env)
        look(page, "start")
        page.keyboard.press("r")
        eventually(lambda: env.actions)
        pilot.finish("x")
        pilot.lift()
        look(page, "success")
        first = list(env.actions)
        pilot.finish("Enter")
        assert [file.name for file in folder.iterdir()] == ["00000.hdf5"]

        page.keyboard.press("d")
        eventually(lambda: env.actions)
        page.wait_for_selector(AT_REST)
        page.reload()
        says(page, "#kept li", f"00000.hdf5{len(first)} steps")
        says(page, "#status", f"{len(env.actions)} step")
        says(page, "#stages li", "move red object")
        monkeypatch.setattr(Insight, "poll", lambda _: None)
        Pilot(page, env).lift()
        look(page, "teach")
        pilot.finish("Enter")
        page.click("#enlarge")
        look(page, "found")
        page.close()

    episodes = list(read_episodes(folder))
    assert [each.terminated for each in episodes] == [True, True]
    assert np.array_equal(episodes[0].actions, first)
    assert split_action(episodes[1].actions).move[0].tolist() == [0, 1, 0], "the reload lost a step"
    for each in episodes:
        cube = each.truth["objects"][:, 0, 2]
        assert cube[-1] > cube[0] + 0.015

    words = [*LIFT, f"demos={folder}", "steps=40", "evaluation={episodes: 1, videos: 0}"]
    run, finish = RunFolder(tmp_path / "run"), pipeline._Stages.finish

    def watched(*arguments):
        with serving(
            "watch.html", lambda s: nullcontext(Watcher(s, run)), exclusive=False
        ) as server:
            page = visit(server.url)
            says(page, "#empty", "No pictures yet")
            look(page, "watch-waiting")
            page.evaluate("""() => { window.seen = new Set();
              setInterval(() => seen.add(document.querySelector("aside").innerText), 100) }""")
            finish(*arguments)
            live = r"(TRAINING|EVALUATION), STEP \d+\s+(Navigating|Interacting).*\s+move red object"
            assert any(re.match(live, text) for text in page.evaluate("[...seen]"))
            says(page, "#scores", "objects1.00")
            says(page, "#pause", "Play")
            says(page, "#status", "Success")
            page.fill("#seek", "1")
            says(page, "#status", "Navigating · step 2")
            look(page, "watch")
            assert page.locator("#views canvas").count() == 2

    monkeypatch.setattr(pipeline._Stages, "finish", watched)
    planrl.train(planrl.load_recipe(overrides=words), run.path, cores=1)
    assert run.read_summary()["demonstrations"] == 2 and not run.live.exists()


def test_sketch_and_drag_on_the_picture(visit, look, tmp_path, no_insight):
    with teaching(planrl.load_recipe(overrides=LIFT), tmp_path) as (server, env):
        page = visit(server.url)
        pilot = Pilot(page, env)
        hand = env.observation["proprio"][:3].astype(float)
        target = hand + np.array([0.03, 0.06, 0])
        page.mouse.move(*spot(page, "#views canvas", env, hand))
        page.mouse.down()
        page.mouse.move(*spot(page, "#views canvas", env, target))
        eventually(lambda: np.linalg.norm(env.observation["proprio"][:3] - target) < 0.006)
        page.mouse.up()
        pilot.finish("x")

        page.click("#sketch")
        cube = env.info["truth"]["objects"][0, :3].astype(float)
        above, aside = (cube + each for each in ((0, 0, 0.1), (0, 0.15, 0)))
        page.mouse.move(*spot(page, "#easel canvas", env, aside))
        page.mouse.down()
        page.mouse.move(700, 400)
        page.mouse.up()
        says(page, "#banner", "is off the picture of 224 by 224 pixels")
        assert page.is_disabled("#try")
        look(page, "sketch-off")
        page.click("#remove")
        page.click("#try")
        says(page, "#status", "No success")
        look(page, "sketch-missed")
        page.click("#again")
        page.click("#clear")

        for place in (above, cube + np.array([0, 0, 0.02]), above + np.array([0, 0, 0.03])):
            page.mouse.click(*spot(page, "#easel canvas", env, place))
            if place[2] < above[2]:
                page.click("text=Grasp")
        page.wait_for_selector("#try:enabled")
        look(page, "sketch")
        page.keyboard.press("t")
        says(page, "#status", "Success")
        pilot.finish("Enter")
    (sketch,) = read_sketches(tmp_path / "00000.sketch.yaml", "robosuite-lift")
    assert [point.mark for point in sketch.way] == [None, "grasp", None] and sketch.layout == 1


def test_keys_and_a_gamepad_move_and_turn_the_hand_and_waiting_adds_nothing(
    visit, blocks, tmp_path
):
    with teaching(blocks, tmp_path) as (server, env):
        page = visit(server.url)
        Pilot(page, env)
        for key in "rqf":
            steps = len(env.actions)
            page.keyboard.press(key)
            eventually(lambda steps=steps: len(env.actions) > steps + 1)
            page.wait_for_selector(AT_REST)
            page.wait_for_timeout(300)
        idle = [not np.concatenate(split_action(each)[:2]).any() for each in env.actions]
        assert sum(idle) == 3, "one step shows that the hand has stopped"
        assert yaw(env.unwrapped.hand) > 0.19

        height = env.unwrapped.hand.position[2]
        page.evaluate("""() => {
          const buttons = Array.from({ length: 17 }, (_, index) => ({ pressed: index === 0 }));
          const pad = { mapping: "standard", axes: [0.1, 0, 0, -1], buttons };
          navigator.getGamepads = () => [null, pad];
        }""")
        eventually(lambda: env.unwrapped.closed and env.unwrapped.hand.position[2] > height + 0.03)
        assert np.allclose(env.unwrapped.hand.position[:2], (0.5, -0.1)), "a resting stick drifted"


def test_an_environment_with_no_hand_is_refused(blocks, tmp_path, monkeypatch):
    monkeypatch.setattr(BlockEnv, "observation_space", gym.spaces.Dict())
    with pytest.raises(InputError, match="gives its hand's position"):
        Desk(None, blocks, BlockEnv(), tmp_path / "new", "")
    assert not (tmp_path / "new").exists()


def test_accidents_are_named_and_lose_nothing(visit, look, blocks, tmp_path, monkeypatch):
    with teaching(blocks, tmp_path, marks_success=True) as (server, env):
        page = visit(server.url)
        pilot = Pilot(page, env)

        def mark_one():
            page.wait_for_selector("#mark:disabled")
            page.keyboard.press("r")
            page.wait_for_selector("#mark:enabled")
            page.keyboard.press("m")
            says(page, "#status", "Success")

        mark_one()
        pilot.finish("Enter")
        mark_one()

        def no_room(_):
            raise OSError(errno.ENOSPC, "")

        with monkeypatch.context() as full:
            full.setattr(os, "fsync", no_room)
            page.keyboard.press("Enter")
            says(page, "#banner", "00001.hdf5: No space left on device")
            look(page, "disk-full")
        assert [file.name for file in tmp_path.iterdir()] == ["00000.hdf5"]

        page.context.set_offline(True)
        page.evaluate("link.close()")
        says(page, "#banner", "The connection is lost")
        look(page, "offline")
        page.context.set_offline(False)
        pilot.finish("Enter")

        second = visit(server.url)
        says(second, "#banner", "Another tab is in control")
        look(second, "second-tab")
        second.evaluate("link.send(JSON.stringify({ do: 'undo', episode: 3 }))")
        page.close()
        second.click("#undo")
        says(second, "#banner", "Took back 00001.hdf5")
    (kept,), (undone,) = (read_episodes(each) for each in (tmp_path, tmp_path / ".undone"))
    assert kept.terminated and kept.rewards.sum() == kept.rewards[-1] == 1 and undone.terminated

    name = "<img src=x onerror=alert(1)>.hdf5"
    shutil.copy(tmp_path / "00000.hdf5", tmp_path / name)
    with teaching(blocks, tmp_path) as (server, env):
        page = visit(server.url)
        says(page, "#kept li", name)
        assert page.locator("#kept img").count() == 0 and page.is_hidden("#mark")
        assert not np.allclose(env.info["truth"]["objects"], kept.truth["objects"][0])
    with pytest.raises(InputError, match="is of the task 'blocks': give another folder"):
        Kept(tmp_path, {"task": "push"}, {})
    with pytest.raises(InputError, match="differs from this recipe in image"):
        Kept(tmp_path, {"task": "blocks"}, {"image": (96, 96, 3)})

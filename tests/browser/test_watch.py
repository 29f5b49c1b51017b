import json
from contextlib import ExitStack, nullcontext
from itertools import count

import pytest
from block_env import BlockEnv
from pilot import serving

import planrl
from planrl import cli, registry
from planrl.browser.replays import Replays
from planrl.browser.watching import Watcher
from planrl.runs.tensor_files import load_tensors
from planrl.training import witnessing

WORDS = [
    "env=blocks",
    "task=blocks",
    "profile=state",
    "demos=3",
    "steps=260",
    "agent.update_every=8",
]
WORDS += ["evaluation={episodes: 2, videos: 0}"]
LIMIT = 60


class Hurried(BlockEnv):
    """It leaves too little time, so every episode but the demonstrations fails."""

    def reset(self, **arguments):
        self.demonstrating = False
        return super().reset(**arguments)

    def expert_action(self):
        self.demonstrating = True
        return super().expert_action()

    def step(self, action):
        *outcome, truncated, info = super().step(action)
        return *outcome, truncated or (self.steps >= LIMIT and not self.demonstrating), info


@pytest.fixture(scope="module")
def unwatched(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry._COMPONENTS["env"], "blocks", Hurried)
        yield planrl.train(
            planrl.load_recipe(overrides=WORDS), tmp_path_factory.mktemp("a"), cores=1
        )


def test_a_run_that_is_watched_at_every_step_ends_with_the_same_weights(
    unwatched, tmp_path, monkeypatch
):
    answers, requests = [], count()
    monkeypatch.setattr(witnessing, "requested_at", lambda _: next(requests))
    monkeypatch.setattr(witnessing, "answer", lambda _, seen: answers.append(seen))
    monkeypatch.setattr(witnessing, "TIME_SHARE", float("inf"))
    monkeypatch.setattr(witnessing, "_LEAST_SECONDS", 0)
    watched = planrl.train(planrl.load_recipe(overrides=WORDS), tmp_path, cores=1)
    assert len(answers) == 260 + 2 * LIMIT and watched.read_summary()["updates"] > 0
    assert {each["mode"] for each in answers if "path" in each} == {"navigate"}
    ours, theirs = (load_tensors(each.checkpoint)[0] for each in (watched, unwatched))
    assert all(ours[name].equal(theirs[name]) for name in theirs)
    assert watched.metrics.read_text() == unwatched.metrics.read_text()


def test_each_failure_is_played_again_and_one_that_differs_says_so(unwatched):
    with ExitStack() as stack:
        replays = Replays(unwatched, stack)
        failures = replays.failures()
        assert [each.steps for each in failures] == [260, 260, 240, 180, 120, 60]
        for failure in failures[1:3]:
            frames = []
            assert replays.play(failure, frames.append) is None and len(frames) == LIMIT
        stored = json.loads(failures[-1].path.read_text())
        stored["episodes"][0]["seed"] += 1
        failures[-1].path.write_text(json.dumps(stored))
        assert "ended differently" in replays.play(failures[-1], frames.append)


def test_a_failure_is_chosen_and_stepped_through_on_the_page(unwatched, visit, look):
    with serving(
        "watch.html", lambda s: nullcontext(Watcher(s, unwatched)), exclusive=False
    ) as server:
        page = visit(server.url)
        page.click("text=Training at step 120")
        page.locator("#showing", has_text="Training at step 120").wait_for()
        page.wait_for_selector(f'#seek[max="{LIMIT - 1}"]')
        page.fill("#seek", "40")
        page.locator("#status", has_text="step 41").wait_for()
        assert page.inner_text("#stages .now") == "release base"
        look(page, "watch-failure")


def test_a_folder_that_is_no_run_is_refused(tmp_path, capsys):
    assert cli.main(["watch", str(tmp_path)]) == 2
    assert "give the folder of a run" in capsys.readouterr().err

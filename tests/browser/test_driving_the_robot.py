"""The page on the emulated UR3e, through the maker's own client."""

import io
import sys

import numpy as np
import pytest
from hardware.rehearsal import Emulated, eventually, judge, needs_the_extra, own_address, python
from pilot import teaching

import planrl
from planrl import cli
from planrl.browser.controls import SILENCE

pytestmark = needs_the_extra


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("cell") / "cell.yaml"
    with python("-m", "planrl", "robot", "emulate", path, "--address", own_address()) as process:
        assert process.stdout.readline().startswith("emulating")
        emulated = Emulated(path, process)
        cell = emulated.variant(path.parent, {"leader": "null"})
        emulated.words = ["task=lift", f"env.cell={cell}"]
        yield emulated


def test_without_the_word_at_the_terminal_there_is_no_page(emulated, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
    assert cli.main(["teach", *emulated.words, "--out", str(tmp_path), "--port", "0"]) == 2
    said = capsys.readouterr()
    assert "was not armed" in said.err and said.out == ""
    assert not len(emulated.received())


def test_the_arm_stops_with_the_key_the_page_or_its_silence(
    emulated, visit, look, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "stdin", io.StringIO("arm\n\n"))
    with teaching(planrl.load_recipe(overrides=emulated.words), tmp_path) as (server, env):
        clock = visit(server.url)
        clock.goto("about:blank")

        def stops(page, key, ending):
            """Hold a key and end that. Return how many more moves it is given."""
            steps = len(env.actions)
            page.wait_for_selector("#views[data-step]")
            page.keyboard.down(key)
            eventually(lambda: len(env.actions) > steps)
            assert np.abs(env.actions[-1][:3]).max() == 0.25, "the key did not move it"
            ending()
            steps = len(env.actions)
            clock.wait_for_timeout(1000 * (SILENCE + 0.9))
            before = emulated.ask()["joints"]
            clock.wait_for_timeout(300)
            assert np.allclose(emulated.ask()["joints"], before, atol=1e-4), "it still moves"
            return sum(each[:3].any() for each in env.actions[steps:])

        page = visit(server.url)
        page.keyboard.down("Shift")  # Slowly, or the workspace's edge would be what stops it.
        assert stops(page, "a", lambda: page.keyboard.up("a")) <= 2
        look(page, "robot")
        assert stops(page, "d", page.close) <= 2
        page = visit(server.url)
        page.keyboard.down("Shift")
        assert stops(page, "f", lambda: page.evaluate("void (link.send = () => {})")) <= 3
        judge(emulated.received(), emulated.cell)

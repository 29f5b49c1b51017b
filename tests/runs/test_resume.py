"""A run that is stopped, in whatever way, loses nothing."""

import json
import os
import random
import resource
import shutil
import signal
from pathlib import Path

import pytest
import torch
from dot_env import DotEnv
from killing import train_until_killed
from toys import briefly, numbered_episode
from warm import FORK

import planrl
from planrl import registry
from planrl.agents import TD3
from planrl.data.replay import Replay
from planrl.errors import InputError, RunError
from planrl.runs import checkpoints
from planrl.runs.folder import RunFolder
from planrl.runs.tensor_files import load_tensors
from planrl.training import agent_stage
from planrl.training.interrupts import DeferredInterrupts
from planrl.training.pipeline import resume

# Refitting adds a torch optimizer to the agent's own two.
WORDS = (
    *("env=dot", "frames=expert", "steps=600", "navigator.max_steps=3", "evaluation.every=250"),
    *("evaluation.interim_episodes=1", "agent.update_every=7", "agent.refit_proposal=true"),
)


@pytest.fixture(scope="module", autouse=True)
def a_checkpoint_after_every_episode():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry._COMPONENTS["env"], "dot", DotEnv)
        patch.setattr(checkpoints.Checkpointer, "due", True)
        yield


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory, a_checkpoint_after_every_episode):
    return planrl.train(briefly(overrides=WORDS), tmp_path_factory.mktemp("alone") / "déjà vu")


def assert_same(run, other):
    weights = (load_tensors(each.checkpoint)[0] for each in (run, other))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert run.metrics.read_text() == other.metrics.read_text()
    assert run.read_summary() | {"seconds": 0} == other.read_summary() | {"seconds": 0}


def steps_saved(run):
    return checkpoints.read_checkpoint(run).metrics["env_steps"]


def at_step(monkeypatch, when, do):
    """Call `do` once, at the first step of training from `when` on."""
    count, done = agent_stage.AgentStage._count, []

    def counting(stage, step):
        count(stage, step)
        if step.env_steps >= when and not done:
            done.append(True)
            do(stage)

    monkeypatch.setattr(agent_stage.AgentStage, "_count", counting)


def test_a_run_killed_at_twenty_moments_ends_as_one_left_alone(left_alone, tmp_path):
    run, rng = RunFolder(tmp_path / "run"), random.Random(0)
    recipe = tmp_path / "recipe.yaml"
    shutil.copy(left_alone.recipe, recipe)
    plan = ["frames", "frames", "lesson", "write", "lesson", "lesson", "write"]
    plan += [rng.choice(["step", "step", "write"]) for _ in range(10)] + ["end"] * 3
    for place in plan:
        words = recipe, run.path, tmp_path / "cache", place, rng.random()
        process = FORK.Process(target=train_until_killed, args=words)
        process.start()
        process.join(300)
        assert process.exitcode == -signal.SIGKILL, place
    assert 0 < steps_saved(run) < 600
    assert_same(resume(run.path), left_alone)
    assert not list(run.path.rglob(".partial*"))


def test_whoever_may_read_a_runs_summary_may_read_its_weights(left_alone):
    assert left_alone.checkpoint.stat().st_mode == left_alone.summary.stat().st_mode


def test_a_finished_run_is_left_as_it_is(left_alone):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in left_alone.path.rglob("[!.]*.*")}

    before = stamps()
    resume(left_alone.path)
    resume(left_alone.path, steps=600)
    with pytest.raises(InputError, match="already has 600"):
        resume(left_alone.path, steps=400)
    assert stamps() == before


@pytest.fixture(scope="module")
def short(tmp_path_factory, left_alone):
    recipe = briefly(overrides=[*WORDS, "steps=540"])
    return planrl.train(recipe, tmp_path_factory.mktemp("short") / "run")


@pytest.fixture
def unfinished(short, tmp_path):
    """The run that is `left_alone`, stopped after 540 of its steps."""
    run = RunFolder(shutil.copytree(short.path, tmp_path / "run"))
    run.summary.unlink()
    run.checkpoint.unlink()
    run.recipe.write_text(run.recipe.read_text().replace("steps: 540", "steps: 600"))
    return run


def test_an_extended_run_equals_a_longer_one_and_keeps_its_old_results(short, left_alone, tmp_path):
    run = resume(shutil.copytree(short.path, tmp_path / "run"), steps=600)
    assert_same(run, left_alone)
    assert json.loads((run.path / "summary-540.json").read_text()) == short.read_summary()
    old = run.checkpoint.with_name("final-540.safetensors")
    assert old.read_bytes() == short.checkpoint.read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(number, unfinished, monkeypatch):
    monkeypatch.setattr(checkpoints.Checkpointer, "due", False)
    at_step(monkeypatch, 560, lambda _: os.kill(os.getpid(), number))
    usual = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            resume(unfinished.path)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, usual)
    assert 560 <= steps_saved(unfinished) < 560 + 14


def test_a_repeated_sigterm_still_waits_and_a_ctrl_c_after_it_does_not():
    received = []
    usual = signal.signal(signal.SIGTERM, lambda *words: received.append(words))
    try:
        with DeferredInterrupts() as interrupts:
            for _ in range(2):
                signal.raise_signal(signal.SIGTERM)
            assert (interrupts.pending, received) == (True, [])
            with pytest.raises(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, usual)


def test_two_processes_cannot_share_a_folder(unfinished, monkeypatch):
    monkeypatch.setattr("planrl.runs.folder._LOCK_PATIENCE", 0)
    saved = unfinished.latest.read_bytes()
    with RunFolder(unfinished.path).held(), pytest.raises(InputError, match="another process"):
        resume(unfinished.path)
    with pytest.raises(InputError, match=r"never overwrites.*--resume"):
        planrl.train(briefly(overrides=WORDS), unfinished.path)
    assert unfinished.latest.read_bytes() == saved


def test_a_disk_that_takes_no_more_stops_the_run_and_spares_its_checkpoint(unfinished, left_alone):
    before, limits = steps_saved(unfinished), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(RunError, match=r"cannot write .*latest.safetensors: .*File too large"):
            resume(unfinished.path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert steps_saved(unfinished) == before
    assert_same(resume(unfinished.path), left_alone)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-9] + b"\1" * 9, lambda b: b""])
def test_a_damaged_checkpoint_is_named_and_the_one_before_it_serves(damage, unfinished):
    shutil.copy(unfinished.latest, unfinished.previous)
    before = steps_saved(unfinished)
    unfinished.latest.write_bytes(damage(unfinished.latest.read_bytes()))
    with pytest.raises(InputError, match=r"latest.safetensors is damaged.*checkpoint before it"):
        resume(unfinished.path)
    unfinished.latest.unlink()
    assert steps_saved(unfinished) == before


def test_a_damaged_cache_entry_is_named(left_alone, tmp_path, monkeypatch):
    cache = shutil.copytree(os.environ["PLANRL_CACHE"], tmp_path / "cache")
    monkeypatch.setenv("PLANRL_CACHE", str(cache))
    entries = list(Path(cache).glob("coffee-push-navnet-*.safetensors"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match=r"coffee-push-navnet-.* is damaged.*delete it and resume"):
        planrl.train(briefly(overrides=[*WORDS, "steps=0"]), tmp_path / "run")
    for entry in entries:
        entry.unlink()
    weights, expected = (
        load_tensors(run.checkpoint)[0] for run in (resume(tmp_path / "run"), left_alone)
    )
    assert torch.equal(weights["navnet.head.0.weight"], expected["navnet.head.0.weight"])


def test_a_nan_loss_stops_the_run_and_spares_its_checkpoint(unfinished, monkeypatch):
    before, loss = steps_saved(unfinished), TD3.critic_loss
    monkeypatch.setattr(TD3, "critic_loss", lambda *words: loss(*words) * torch.nan)
    with pytest.raises(RunError, match=r"critic_loss is nan at step \d+"):
        resume(unfinished.path)
    assert steps_saved(unfinished) == before
    assert all(row.isfinite().all() for row in load_tensors(unfinished.latest)[0].values())


def test_a_supervised_network_that_diverges_is_named_and_not_cached(left_alone, tmp_path):
    entries = set(Path(os.environ["PLANRL_CACHE"]).glob("*.safetensors"))
    with pytest.raises(RunError, match="the loss of BC became NaN"):
        planrl.train(briefly(overrides=[*WORDS, "bc.feature_noise=1e300"]), tmp_path / "run")
    assert set(Path(os.environ["PLANRL_CACHE"]).glob("*.safetensors")) == entries


@pytest.mark.parametrize("lengths", [[], [5, 9], [499, 499], [700, 600], [999] * 2, [450] * 7])
def test_a_restored_replay_goes_on_as_the_original(lengths):
    original, restored = Replay(capacity=1000), Replay(capacity=1000)
    for index, length in enumerate(lengths):
        original.add(numbered_episode(length, success=index % 2 == 0, first=1000 * index))
    restored.load_state_dict({key: row.clone() for key, row in original.state_dict().items()})
    batches = []
    for replay in (original, restored):
        replay.add(numbered_episode(300, success=False, first=-1000))
        torch.manual_seed(0)
        batches.append((replay.episodes, *replay.sample(500)))
    torch.testing.assert_close(*batches, rtol=0, atol=0)

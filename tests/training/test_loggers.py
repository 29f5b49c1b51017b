"""Each log is read back with its own client library."""

import json
import os
import shutil
from unittest import mock

import pytest

from planrl.training import agent_stage
from planrl.training.loggers import WeightsAndBiases
from planrl.training.pipeline import resume


@pytest.fixture(autouse=True)
def a_row_every_fifty_steps(monkeypatch):
    monkeypatch.setattr(agent_stage, "ROW_EVERY", 50)


def test_tensorboard_gets_the_rows_of_the_csv(tiny_run):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = tiny_run("planrl", "logger=tensorboard", "steps=60")
    log = events.EventAccumulator(str(run.path / "tensorboard")).Reload()
    rows = run.read_metrics()
    assert [event.step for event in log.Scalars("critic_loss")] == [
        row["env_steps"] for row in rows
    ]
    values = [event.value for event in log.Scalars("critic_loss")]
    assert values == pytest.approx([row["critic_loss"] for row in rows])
    assert len(rows) == 2


@pytest.fixture
def wandb(tmp_path_factory):
    """The library, kept off the network and out of the user's folders."""
    wandb = pytest.importorskip("wandb")
    with mock.patch.dict(os.environ, WANDB_ERROR_REPORTING="false", WANDB_MODE="offline"):
        for kind in ("CACHE", "CONFIG", "DATA"):
            os.environ[f"WANDB_{kind}_DIR"] = str(tmp_path_factory.mktemp("wandb"))
        yield wandb
        wandb.teardown()


def test_weights_and_biases_gets_the_recipe_and_the_rows_in_one_run_when_resumed(tiny_run, wandb):
    run = tiny_run("planrl", "logger=wandb", "logger.offline=true", "logger.project=arms")
    (first_row,) = run.read_metrics()
    resume(run.path, steps=60)
    wandb.teardown()

    first, second = sorted(run.path.glob("wandb/offline-run-*/*.wandb"))
    assert first.name == second.name  # It is `run-ID.wandb`.
    for file, row in ((first, first_row), (second, run.read_metrics()[-1])):
        for expected in ("arms", "ait-star", "critic_loss", json.dumps(row["critic_loss"])):
            assert expected.encode() in file.read_bytes()


def test_another_run_of_the_same_name_is_another_run_to_weights_and_biases(tmp_path, wandb):
    ids = set()
    for _ in range(2):
        (folder := tmp_path / "run").mkdir()
        with WeightsAndBiases(offline=True).open(folder, {}):
            ids.add(wandb.run.id)
        shutil.rmtree(folder)
    assert len(ids) == 2

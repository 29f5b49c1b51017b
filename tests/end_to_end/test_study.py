import importlib
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from foreign_env import words as foreign
from toys import tiny_words

import planrl
from planrl.experiments.reports.runs import Run
from planrl.experiments.sweeps.folders import assign_folders
from planrl.experiments.sweeps.grid import load_grid

STUDY = Path(__file__).parents[2] / "benchmarks" / "study"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    return importlib.import_module


@pytest.mark.parametrize(("part", "recipes", "seeds"), [("main", 5, 7), ("pixels", 2, 2)])
def test_every_recipe_meets_every_task_and_seed(part, recipes, seeds):
    runs = load_grid(STUDY / f"{part}.yaml").runs.values()
    assert list(Counter(recipe.name for recipe in runs).values()) == [3 * seeds] * recipes


def test_the_plain_learner_differs_from_the_papers_in_size_and_pace_alone():
    plain = planrl.load_recipe(STUDY / "ablations" / "plain-ibrl.yaml").nodes
    paper = planrl.load_recipe(overrides=["profile=paper"]).nodes
    differing = {
        key
        for node in ("agent", "replay")
        for key, value in plain[node].items()
        if value != paper[node][key]
    }
    assert differing == {
        *("hidden", "projection", "capacity", "batch_size", "update_every", "mixed_precision"),
        *("actor_learning_rate", "critic_learning_rate"),
    }


@pytest.mark.parametrize("part", ["main", "pixels", "ablations"])
def test_the_published_runs_are_those_of_the_sweep_files(script, part, tmp_path):
    """After a change of a default, the published runs would no longer count."""
    published = script("archive").unpack(script("page").RESULTS / part, tmp_path)
    planned = assign_folders(load_grid(STUDY / f"{part}.yaml").runs, tmp_path)
    assert {path.name for path in published} == set(planned)


def test_the_table_of_runs_gives_back_their_files_and_loses_no_run(script, tmp_path):
    archive = script("archive")
    texts = {name: f'"{name}" é\r\n1,2\n'.encode() for name in archive.FILES}
    for run in ("first", "second"):
        (folder := tmp_path / "folders" / run).mkdir(parents=True)
        for name, text in texts.items():
            (folder / name).write_bytes(text)
        archive.pack(tmp_path)
        shutil.rmtree(folder)
    (tmp_path / "folders" / "first").mkdir()
    (tmp_path / "folders" / "first" / "metrics.csv").write_bytes(b"newer")
    first, second = archive.unpack(tmp_path)
    assert {file.name: file.read_bytes() for file in second.iterdir()} == texts
    assert (first / "metrics.csv").read_bytes() == b"newer"


def test_the_page_shows_what_the_published_runs_give(script):
    page = script("page")
    text = page.PAGE.read_text("utf-8")
    assert page.fill(text.replace("| --- ", "| stale ")) == text


@pytest.mark.parametrize(
    ("seeds", "text", "verdict"),
    [
        ([0.9, 0.9, 0.9], "0.90 (0.90 to 0.90)", "holds"),
        ([0.8, 0.8, 0.8], "0.80 (0.80 to 0.80)", "holds"),
        ([0.6, 0.6, 0.9], "0.70 (0.60 to 0.90)", "open"),
        ([0.4, 0.4, 0.7], "0.50 (0.40 to 0.70)", "fails"),
        ([0.9, 1.0], "0.95 (0.90 to 1.00)", "seems to hold"),
        ([0.1, 0.2], "0.15 (0.10 to 0.20)", "seems to fail"),
        ([1.0], "1.00", "open"),
    ],
)
def test_a_claim_is_judged_by_its_interval(script, seeds, text, verdict):
    measure = script("claims").Measure({("a", seed): score for seed, score in enumerate(seeds)})
    assert (measure.text(), measure.verdict(0.8)) == (text, verdict)


def test_leads_are_taken_seed_by_seed(script):
    scores = {"planrl": [(0.9, 0.7), (1.0, 0.9), (0.0, 0.0)], "bc": [(None, 0.2), (None, 0.4)]}
    runs = [
        Run(name, {"task": "a", "seed": seed, "success": {"train": t, "objects": o}}, [])
        for name, seeds in scores.items()
        for seed, (t, o) in enumerate(seeds)
    ]
    _, row = script("page").Tables({"main": runs, "pixels": []}).leads()
    assert row == ["`fast`", "`bc`", "–", "+0.50 (+0.50 to +0.50) **seems to hold**", "–"]


def test_the_shape_of_bcs_share_leaves_out_the_warm_up(script):
    updates_and_shares = [(0, 1), (200, 0.6), (700, 0.1), (1200, 0.3), (1700, 0.8), (2200, 0.5)]
    rows = [
        {"interaction_steps": 500 * k, "updates": updates, "bc_share": share}
        for k, (updates, share) in enumerate(updates_and_shares, start=1)
    ]
    assert script("claims").bc_shares(Run("plain", {}, rows)) == pytest.approx((0.2, 0.8, 0.5))


def test_a_repeated_run_is_compared_number_by_number(script, tiny_run, monkeypatch, capsys):
    run = tiny_run("ibrl", *foreign())
    monkeypatch.setenv("PLANRL_CACHE", "")  # The script sets this, and here it is put back.
    monkeypatch.setattr("sys.argv", ["repeat.py", str(run.path), "--cores", "1"])
    assert script("repeat").main() == 0
    assert capsys.readouterr().out == "run: the same\n"

    summary = json.loads(run.summary.read_text())
    run.summary.write_text(json.dumps(summary | {"updates": 1, "processor": "another"}))
    run.metrics.write_text(run.metrics.read_text().replace("\n40,", "\n41,"))
    assert script("repeat").main() == 1
    _, metrics, updates, processor = capsys.readouterr().out.splitlines()
    assert metrics == "  the metrics differ from row 1"
    assert updates == f"  updates was 1, and is {summary['updates']}"
    assert processor.startswith("  processor was another")


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx512_f"), reason="needs AVX-512")
def test_a_run_made_with_avx2_repeats_on_a_wider_processor(script, foreign_package, tmp_path):
    convolving = *foreign(image="top"), "encoder=small", "steps=20"
    train = "-m", "planrl", "train", "ibrl", *tiny_words("ibrl", convolving)
    narrow = os.environ | script("repeat").AVX2_ONLY
    subprocess.run([sys.executable, *train, "--out", tmp_path / "run"], env=narrow, check=True)
    command = [sys.executable, STUDY / "repeat.py", tmp_path / "run", "--cores", "1"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "run: the same\n"

import runpy
from collections import Counter
from pathlib import Path

import pytest

import planrl
from planrl.training.reports.runs import Run
from planrl.training.sweeps.grid import load_grid

STUDY = Path(__file__).parents[1] / "benchmarks" / "study"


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


def test_claims_are_judged_by_their_intervals():
    script = runpy.run_path(str(STUDY / "claims.py"))
    networks = {
        "modenet": dict.fromkeys(("accuracy", "precision", "recall", "f1"), 0.87),
        "navnet": {"within_2cm": 0.95},
    }
    scores = {"planrl": [(0.9, 0.7), (1.0, 0.9)], "bc": [(None, 0.2), (None, 0.4)]}
    runs = [
        Run(name, {"task": "a", "seed": seed, "success": {"train": t, "objects": o}} | networks, [])
        for name, seeds in scores.items()
        for seed, (t, o) in enumerate(seeds)
    ]
    table = {claim[0]: script["judge"](*claim)[2:] for claim in script["claims"](runs) if claim[2]}
    assert table["Success, `train`"] == ["0.95 (0.90 to 1.00)", "2", "holds"]
    assert table["Success, `objects`"] == ["0.80 (0.70 to 0.90)", "2", "open"]
    assert table["Lead over `bc`, `objects`"] == ["0.50 (0.50 to 0.50)", "2", "holds"]
    assert table["`modenet`, `accuracy`"][-1] == "fails"
    assert "Lead over `bc`, `train`" not in table

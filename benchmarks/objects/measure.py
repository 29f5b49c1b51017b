"""Train and score `profile=objects` and `colour`, one row of `results/objects.csv` for each score.

Usage: python benchmarks/objects/measure.py PART... [--seeds N...] [--episodes N] [--only TASK...]

Rows that are already there with as many episodes are skipped, and a stopped run is resumed. Several
of these may run side by side, on different parts or seeds. A task of `fifty` that scores under 0.8
after 3,000 steps is trained for 10,000 as well.
"""

import argparse
import csv
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

import planrl
from planrl.envs.metaworld.tasks import TASKS
from planrl.files import write_table
from planrl.runs.folder import RunFolder
from planrl.runs.provenance import stored_recipe
from planrl.runs.versions import processor

TABLE = Path(__file__).parents[1] / "results" / "objects.csv"
RUNS = Path("runs/published/objects")
GYM_HIL = Path(__file__).parents[2] / "examples" / "gym-hil"
PAPER = ("assembly", "box-close", "coffee-push")
ROBOSUITE = {"lift": 5000, "can": 5000, "stack": 5000, "door": 5000, "square": 20_000}
ROBOSUITE |= {"nut-assembly": 30_000, "tool-hang": 30_000}
VARIATIONS = ("disturbed", "restyled", "cluttered")
METHODS = {
    "planrl": [],
    "replay": ["agent=null", "replay=null"],
    "constant": ["modenet=constant"],
    "straight-line": ["planner={name: straight-line, check: false}"],
}
"""The changes to a trained run that each method is scored with."""


class Job(NamedTuple):
    task: str
    steps: int
    """With none, the run is of the `replay` recipe."""
    setting: str = "objects"
    method: str = "planrl"


def jobs(part: str) -> Iterator[Job]:
    tried = [*((task, 3000) for task in PAPER), ("robosuite-can", ROBOSUITE["can"])]
    fifty = [task for task in TASKS if not TASKS[task].obstacles]
    others = [(setting, method) for method in list(METHODS)[1:] for setting in VARIATIONS]
    yield from {
        "paper": [Job(task, 3000) for task in PAPER],
        "robosuite": [Job(f"robosuite-{task}", steps) for task, steps in ROBOSUITE.items()],
        "robosuite-replay": [Job(f"robosuite-{task}", 0, method="replay") for task in ROBOSUITE],
        "fifty": [Job(task, 3000) for task in fifty],
        "fifty-replay": [Job(task, 0, method="replay") for task in fifty],
        "variations": [Job(*run, setting) for run in tried for setting in VARIATIONS],
        "colour": [Job(task, 10_000, method="colour") for task in ("robosuite-lift", "gym-hil")],
        "baselines": [Job(*run, *other) for run in tried for other in others],
    }[part]


def trained(job: Job, seed: int) -> RunFolder:
    folder = RunFolder(RUNS / f"{job.task}-{job.steps}-seed{seed}")
    shorter = RunFolder(RUNS / f"{job.task}-3000-seed{seed}")
    if job.steps > 3000 and shorter.summary.exists() and not folder.recipe.exists():
        shutil.copytree(shorter.path, folder.path)
    if folder.recipe.exists():
        return planrl.resume(folder.path, steps=job.steps or None, cores=1)
    words = [f"seed={seed}", f"steps={job.steps}", "evaluation={episodes: 1, every: 0, videos: 0}"]
    if job.task == "gym-hil":
        if not (demos := RUNS.absolute() / "gym-hil.hdf5").exists():
            subprocess.run(
                [sys.executable, GYM_HIL / "record.py", demos, "10", "colour"], check=True
            )
        recipe = planrl.load_recipe(GYM_HIL / "pick-cube-colour.yaml", [*words, f"demos={demos}"])
    else:
        profile = "colour" if job.method == "colour" else "objects"
        words += [f"task={job.task}", f"profile={profile}", "env.variations=false"]
        recipe = planrl.load_recipe("planrl" if job.steps else "replay", words)
    return planrl.train(recipe, folder.path, cores=1)


def measure(job: Job, seed: int, episodes: int) -> dict[str, object]:
    row: dict[str, object] = job._asdict() | {"seed": seed, "episodes": episodes}
    try:
        run = trained(job, seed)
    except planrl.InputError as error:  # The demonstrations were not understood.
        return row | {"success": 0, "stages": f"refused: {str(error).partition('; see')[0]}"}
    words = METHODS.get(job.method, []) + ["env.variations=true"] * (job.setting in VARIATIONS)
    summary = run.read_summary()
    result = planrl.evaluate_run(run.path, episodes, overrides=words, settings=[job.setting])
    return row | {
        "success": result["success"][job.setting],
        "touched_obstacle": result["navigation"]["touched_obstacle"],
        "no_path": result["navigation"]["no_path"],
        "demonstration_steps": summary["demonstration_steps"],
        "stages": "; ".join(summary["stages"]),
        "processor": processor("cpu"),
        "look_every": stored_recipe(run).nodes["perception"].get("look_every"),
    }


def fill_in(table: Path, job: Job, seed: int, episodes: int, score: Callable[..., dict]) -> float:
    """Put the row that `score(job, seed, episodes)` gives into a table, unless that has it.

    Returns:
        Its success.
    """
    key = _key(job._asdict() | {"seed": seed})
    if int(read_rows(table).get(key, {}).get("episodes", 0)) < episodes:
        RUNS.mkdir(parents=True, exist_ok=True)
        print(row := score(job, seed, episodes), flush=True)
        with FileLock(RUNS / ".table.lock"):
            rows = read_rows(table) | {key: row}
            write_table(table, [rows[each] for each in sorted(rows)])
    return float(read_rows(table)[key]["success"])


def read_rows(table: Path) -> dict[tuple[str, ...], dict]:
    rows = csv.DictReader(table.read_text().splitlines()) if table.exists() else []
    return {_key(row): row for row in rows}


def _key(row: dict) -> tuple[str, ...]:
    return tuple(str(row[name]) for name in (*Job._fields, "seed"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[3])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="tasks, or settings")
    arguments = parser.parse_args()
    wanted = [(part, job) for part in arguments.parts for job in jobs(part)]
    for seed, (part, job) in product(arguments.seeds, wanted):
        if not arguments.only or {job.task, job.setting} & {*arguments.only}:
            success = fill_in(TABLE, job, seed, arguments.episodes, measure)
            if part == "fifty" and success < 0.8:
                fill_in(TABLE, job._replace(steps=10_000), seed, arguments.episodes, measure)


if __name__ == "__main__":
    main()

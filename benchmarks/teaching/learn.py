"""Train `profile=objects` on sketches, or on what stands beside them: `results/teaching.csv`.

Usage: python benchmarks/teaching/learn.py SOURCE... [--recipe replay] [--only TASK...]

The sources are `sketches`, three projected by `projecting.py`; `scripted`, the three demonstrations
of the same layouts; and `keys`, the ten of Stack that `record_stack.py` has left.

Rows that are already there with as many episodes are skipped, and a stopped run is resumed. Several
of these may run side by side, on different sources or tasks.
"""

import argparse
import csv
from contextlib import closing
from itertools import islice, product
from pathlib import Path

from filelock import FileLock
from projecting import sketch_expert

import planrl
from planrl.files import write_table
from planrl.runs.folder import RunFolder
from planrl.runs.versions import processor
from planrl.sketches.files import write_sketches
from planrl.training.builder import build_env
from planrl.training.seeds import Stream, episode_seeds

TABLE = Path(__file__).parents[1] / "results" / "teaching.csv"
RUNS = Path("runs/published/teaching")
TEN = ("assembly", "box-close", "coffee-push", "button-press", "door-open", "drawer-open")
TEN += ("hammer", "pick-place", "push", "window-close")
SOURCES = {
    "sketches": (TEN, 10_000),
    "scripted": (TEN, 10_000),
    "keys": (["robosuite-stack"], 5000),
}
KEY = ("source", "recipe", "task", "seed")


def sketch_file(words: list[str]) -> Path:
    recipe = planrl.load_recipe(overrides=words)
    path = RUNS / f"{recipe.task}-seed{recipe.seed}.sketch.yaml"
    if not path.exists():
        with closing(build_env(recipe)) as env:
            layouts = episode_seeds(recipe.seed, Stream.DEMONSTRATIONS)
            sketches = filter(None, (sketch_expert(env, layout) for layout in layouts))
            write_sketches(path, recipe.task, list(islice(sketches, 3)))
    return path


def trained(source: str, recipe: str, task: str, seed: int) -> RunFolder:
    folder = RunFolder(RUNS / f"{source}-{recipe}-{task}-seed{seed}")
    if folder.recipe.exists():
        return planrl.resume(folder.path, cores=1)
    words = [f"task={task}", "profile=objects", f"seed={seed}", f"steps={SOURCES[source][1]}"]
    words += ["evaluation={episodes: 1, every: 0, videos: 0}", "env.variations=false"]
    if source != "scripted":
        words += [f"demos={sketch_file(words) if source == 'sketches' else RUNS / 'stack'}"]
    return planrl.train(planrl.load_recipe(recipe, words), folder.path, cores=1)


def measure(job: tuple[str, str, str, int], episodes: int) -> dict[str, object]:
    row: dict[str, object] = dict(zip(KEY, job, strict=True)) | {"episodes": episodes}
    try:
        run = trained(*job)
    except planrl.InputError as error:
        if "; see" not in str(error):  # Otherwise the demonstrations were not understood.
            raise
        return row | {"success": 0, "stages": f"refused: {str(error).partition('; see')[0]}"}
    summary = run.read_summary()
    result = planrl.evaluate_run(run.path, episodes, settings=["objects"])
    row |= {"success": result["success"]["objects"]}
    row |= {key: summary[key] for key in ("env_steps", "demonstrations", "demonstration_steps")}
    row |= {f"sketch_{key}": value for key, value in summary.get("sketches", {}).items()}
    return row | {"stages": "; ".join(summary["stages"]), "processor": processor("cpu")}


def read_rows() -> dict[tuple[str, ...], dict]:
    rows = csv.DictReader(TABLE.read_text().splitlines()) if TABLE.exists() else []
    return {tuple(row[name] for name in KEY): row for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", choices=SOURCES)
    parser.add_argument("--recipe", choices=("planrl", "replay"), default="planrl")
    parser.add_argument("--seeds", nargs="+", type=int, default=[3])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="tasks")
    arguments = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    for seed, source in product(arguments.seeds, arguments.sources):
        for task in SOURCES[source][0]:
            key = tuple(map(str, job := (source, arguments.recipe, task, seed)))
            done = int(read_rows().get(key, {}).get("episodes", 0)) >= arguments.episodes
            if done or task not in (arguments.only or [task]):
                continue
            print(row := measure(job, arguments.episodes), flush=True)
            with FileLock(RUNS / ".table.lock"):
                write_table(TABLE, [each for _, each in sorted((read_rows() | {key: row}).items())])


if __name__ == "__main__":
    main()

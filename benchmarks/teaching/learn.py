"""Train `profile=objects` on what was taught in the browser: `results/teaching.csv`.

Usage: python benchmarks/teaching/learn.py SOURCE... [--only TASK...]

The sources are `sketches`, three projected by `projecting.py`; and `keys`, the ten demonstrations
of Stack that `record_stack.py` has left. A task whose sketches score under 0.9 after 3,000 steps
is trained for 10,000 as well. Rows are skipped and runs resumed as in `objects/measure.py`.
"""

import argparse
import sys
from contextlib import closing
from itertools import islice, product
from pathlib import Path

from projecting import sketch_expert

import planrl
from planrl.runs.folder import RunFolder
from planrl.runs.versions import processor
from planrl.sketches.files import write_sketches
from planrl.training.builder import build_env
from planrl.training.seeds import Stream, episode_seeds

sys.path.append(str(Path(__file__).parents[1] / "objects"))
from measure import Job, fill_in

TABLE = Path(__file__).parents[1] / "results" / "teaching.csv"
RUNS = Path("runs/published/teaching")
TEN = ("assembly", "box-close", "coffee-push", "button-press", "door-open", "drawer-open")
TEN += ("hammer", "pick-place", "push", "window-close")
JOBS = [Job(task, 3000, method="sketches") for task in TEN]
JOBS += [Job("robosuite-stack", 5000, method="keys")]


def sketch_file(words: list[str]) -> Path:
    recipe = planrl.load_recipe(overrides=words)
    path = RUNS / f"{recipe.task}-seed{recipe.seed}.sketch.yaml"
    if not path.exists():
        with closing(build_env(recipe)) as env:
            layouts = episode_seeds(recipe.seed, Stream.DEMONSTRATIONS)
            sketches = filter(None, (sketch_expert(env, layout) for layout in layouts))
            write_sketches(path, recipe.task, list(islice(sketches, 3)))
    return path


def trained(job: Job, seed: int) -> RunFolder:
    folder = RunFolder(RUNS / f"{job.method}-{job.task}-{job.steps}-seed{seed}")
    if folder.recipe.exists():
        return planrl.resume(folder.path, cores=1)
    words = [f"task={job.task}", "profile=objects", f"seed={seed}", f"steps={job.steps}"]
    words += ["evaluation={episodes: 1, every: 0, videos: 0}", "env.variations=false"]
    words += [f"demos={sketch_file(words) if job.method == 'sketches' else RUNS / 'stack'}"]
    return planrl.train(planrl.load_recipe(overrides=words), folder.path, cores=1)


def measure(job: Job, seed: int, episodes: int) -> dict[str, object]:
    row: dict[str, object] = job._asdict() | {"seed": seed, "episodes": episodes}
    try:
        run = trained(job, seed)
    except planrl.InputError as error:  # The sketches failed, or were not understood.
        return row | {"success": 0, "stages": f"refused: {str(error).partition('; see')[0]}"}
    summary = run.read_summary()
    result = planrl.evaluate_run(run.path, episodes, settings=["objects"])
    row |= {"success": result["success"]["objects"]}
    row |= {key: summary[key] for key in ("env_steps", "demonstrations", "demonstration_steps")}
    row |= {f"sketch_{key}": value for key, value in summary.get("sketches", {}).items()}
    return row | {"stages": "; ".join(summary["stages"]), "processor": processor("cpu")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", choices=("sketches", "keys"))
    parser.add_argument("--seeds", nargs="+", type=int, default=[3])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="tasks")
    arguments = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    for seed, job in product(arguments.seeds, JOBS):
        if job.method in arguments.sources and job.task in (arguments.only or [job.task]):
            success = fill_in(TABLE, job, seed, arguments.episodes, measure)
            if job.method == "sketches" and success < 0.9:
                fill_in(TABLE, job._replace(steps=10_000), seed, arguments.episodes, measure)


if __name__ == "__main__":
    main()

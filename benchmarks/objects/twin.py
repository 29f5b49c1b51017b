"""Train and score `profile=objects` on the UR3e's twin, one row of `results/twin-objects.csv` each.

Usage: python benchmarks/objects/twin.py [--seeds N...] [--episodes N] [--steps N] [--only TASK...]

`--steps 0` scores the `replay` recipe. Rows that are already there with as many episodes are
skipped, and a stopped run is resumed.
"""

import argparse
from pathlib import Path

import numpy as np
from measure import RUNS, Job, fill_in

import planrl
from planrl.envs.ur3e.tasks import TASKS
from planrl.hardware.twin import Twin
from planrl.rendering.camera import PinholeCamera
from planrl.runs.folder import RunFolder
from planrl.runs.loading import load_system
from planrl.runs.versions import processor

TABLE = Path(__file__).parents[1] / "results" / "twin-objects.csv"


def trained(job: Job, seed: int) -> RunFolder:
    folder = RunFolder(RUNS / f"twin-{job.task}-{job.steps}-seed{seed}")
    if folder.recipe.exists():
        return planrl.resume(folder.path, cores=1)
    words = [f"task={job.task}", "profile=objects", f"seed={seed}", f"steps={job.steps}"]
    words += ["evaluation={episodes: 1, every: 0, videos: 0}"]
    return planrl.train(planrl.load_recipe(job.method, words), folder.path, cores=1)


def calibration_error(run: RunFolder) -> float:
    """Return how far the run's calibration misplaces a corner of the workspace at worst, in mm."""
    system = load_system(run.path)
    with system.make_env() as env:
        twin: Twin = env.unwrapped.rig
        true = PinholeCamera(twin.model, "environment", 1).pose(twin.data)
        corners = np.stack(
            np.meshgrid(*zip(twin.envelope.low, twin.envelope.high, strict=True)), -1
        )
    seen = (system.parts["perception"].mounts["environment"] @ true.inverse()).apply(corners)
    return round(1000 * float(np.linalg.norm(seen - corners, axis=-1).max()), 1)


def measure(job: Job, seed: int, episodes: int) -> dict[str, object]:
    run = trained(job, seed)
    summary = run.read_summary()
    result = planrl.evaluate_run(run.path, episodes, settings=[job.setting])
    return job._asdict() | {
        "seed": seed,
        "episodes": episodes,
        "success": result["success"][job.setting],
        "no_path": result["navigation"]["no_path"],
        "calibration_error_mm": calibration_error(run),
        "demonstration_steps": summary["demonstration_steps"],
        "stages": "; ".join(summary["stages"]),
        "processor": processor("cpu"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[3, 4, 5])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--only", nargs="+", choices=list(TASKS), default=list(TASKS))
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for task in arguments.only:
            job = Job(task, arguments.steps, method="planrl" if arguments.steps else "replay")
            fill_in(TABLE, job, seed, arguments.episodes, measure)


if __name__ == "__main__":
    main()

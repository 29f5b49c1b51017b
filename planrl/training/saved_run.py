"""Using a finished run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from planrl.recipe import load_recipe
from planrl.run_folder import RunFolder
from planrl.training.evaluation import evaluate
from planrl.training.system import System
from planrl.training.tensor_files import load_tensors


def load_system(folder: str | Path, overrides: Iterable[str] = ()) -> System:
    """Return a run's components with their final weights, on the CPU.

    Args:
        overrides: Changes to the run's recipe that leave each network as it is or take it out,
            such as `"planner=straight-line"` or `"modenet=constant"`.
    """
    run = RunFolder(folder)
    run.check_finished()
    weights, _ = load_tensors(run.checkpoint)
    system = System(load_recipe(run.recipe, ["device=cpu", *overrides]))
    nodes = system.networks()
    kept = {name: tensor for name, tensor in weights.items() if name.partition(".")[0] in nodes}
    system.load_weights(kept, run.checkpoint)
    return system


def evaluate_run(
    folder: str | Path,
    episodes: int | None = None,
    seed: int | None = None,
    overrides: Iterable[str] = (),
) -> dict[str, Any]:
    """Score a run again. By default this repeats its final evaluation, episode for episode."""
    system = load_system(folder, overrides)
    recipe = system.recipe
    episodes = recipe.evaluation.episodes if episodes is None else episodes
    return evaluate(system, episodes, recipe.seed if seed is None else seed)

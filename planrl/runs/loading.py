"""Using a finished run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from planrl.config import plain_yaml
from planrl.interface import Interface
from planrl.runs import provenance
from planrl.runs.folder import RunFolder
from planrl.runs.tensor_files import load_tensors
from planrl.training.system import System

_FOR_TRAINING = ("env", "frames", "held_out", "replay", "logger")


def load_system(folder: str | Path, overrides: Iterable[str] = ()) -> System:
    """Return a run's components with their final weights, on the CPU.

    Args:
        overrides: Changes to the run's recipe that leave each network as it is or take it out,
            such as `"planner=straight-line"` or `"modenet=constant"`.
    """
    return _load(RunFolder(folder), list(overrides), moves=False)


def load_components(folder: str | Path, overrides: Iterable[str] = ()) -> System:
    """`load_system` for acting alone: no simulator is imported, and no environment is built.

    A run from 0.1.0 has not stored what that takes, and builds its environment once.
    """
    run, words = RunFolder(folder), list(overrides)
    other_env = any(
        key.partition(".")[0] in ("env", "task") for key in provenance.stated_keys(words)
    )
    stored = run.embodiment.exists() and not other_env
    return _load(run, words, Interface.read(run.embodiment) if stored else None, moves=False)


def evaluate_run(
    folder: str | Path,
    episodes: int | None = None,
    seed: int | None = None,
    overrides: Iterable[str] = (),
    settings: Sequence[str] = (),
) -> dict[str, Any]:
    """Score a run again. By default this repeats its final evaluation, episode for episode.

    Args:
        settings: The scores to take, such as `"cluttered"`; by default all.

    Returns:
        `success` by setting, `episodes` in each, and the `navigation` events; and how those were
        got: the `task`, the task that the run was `trained_on`, the `seed`, the `overrides`, the
        `privileged` nodes and the `machine`.
    """
    from planrl.training.evaluation import evaluate  # Loading a policy does without it.

    run, words = RunFolder(folder), list(overrides)
    system = _load(run, words, moves=True)
    provenance.check_machine(run, system.machine, provenance.stated_keys(words))
    recipe = system.recipe
    episodes = recipe.evaluation.episodes if episodes is None else episodes
    seed = recipe.seed if seed is None else seed
    return evaluate(system, episodes, seed, only=settings) | {
        "task": recipe.task,
        "trained_on": plain_yaml.read_mapping(run.recipe)["task"],
        "seed": seed,
        "overrides": words,
        "privileged": system.privileged,
        "machine": system.machine,
    }


def _load(
    run: RunFolder, words: list[str], interface: Interface | None = None, *, moves: bool
) -> System:
    run.check_finished()
    weights, _ = load_tensors(run.checkpoint)
    recipe = provenance.stored_recipe(
        run, ["device=cpu", *words], _FOR_TRAINING if interface else ()
    )
    stated = provenance.stated_keys(words)
    system = System(provenance.with_own_files(run, recipe, stated, moves=moves), interface)
    nodes = {*system.networks(), *system.fitted()}
    kept = {name: tensor for name, tensor in weights.items() if name.partition(".")[0] in nodes}
    system.load_weights(kept, run.checkpoint)
    return system

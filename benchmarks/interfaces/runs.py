"""Demonstrations, and all that is done with a finished run."""

import itertools
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import safetensors.numpy

import planrl
from planrl.files import write_table
from planrl.runs.folder import RunFolder

from .cases import Case, command, process

TASK = "task=coffee-push"
TINY = (
    *(TASK, "steps=0", "demos=1", "evaluation.episodes=1", "evaluation.videos=0"),
    *("frames.count=16", "held_out=null"),
    *("perception.crop_updates=2", "perception.updates=2", "perception.placing_updates=2"),
    *("modenet.updates=2", "navnet.updates=2", "bc.updates=2"),
)
"""The default networks, trained too briefly to learn anything."""
WIDTHS = 128, 536
"""Of the agent's and BC's layers: the default, and one that gives a run ten times the weights."""
LOADING = 3.0
"""The seconds in which a robot's policy should load."""
_NUMBERS = itertools.count()


def demonstrations(work: Path) -> Iterator[Case]:
    recipe, new = planrl.load_recipe(overrides=[TASK]), partial(_new, work)
    files: dict[int, Path] = {}

    def generate(count: int) -> list[object]:
        files[count] = new(".hdf5")
        return ["demos", "generate", TASK, "--episodes", count, "--out", files[count]]

    def generating(count: int) -> Callable[[], object]:
        return lambda: planrl.generate_demonstrations(recipe, new(".hdf5"), count)

    def writing(format: str, count: int) -> Callable[[], object]:
        dataset = planrl.open_dataset(files[count])
        episodes = list(dataset)
        return lambda: planrl.write_dataset(new(), episodes, dataset.about, format)

    episodes = (3, 30), "episodes"
    yield command("`planrl demos generate`", generate, *episodes)
    yield Case("`generate_demonstrations`", generating, *episodes)
    yield command("`planrl demos inspect`", lambda n: ["demos", "inspect", files[n]], *episodes)
    for words in ("import", "export --format robomimic"):
        yield command(
            f"`planrl demos {words}`",
            lambda n, words=words: ["demos", *words.split(), files[n], "--out", new(".hdf5")],
            *episodes,
        )
    yield Case("`open_dataset`, read through", lambda n: lambda: _read(files[n]), *episodes)
    yield Case("`write_dataset`, as LeRobot's", partial(writing, "lerobot"), *episodes)


def policies(work: Path) -> Iterator[Case]:
    runs = {_weights(run): run for run in (_trained(work, width) for width in WIDTHS)}
    weights, exports = (tuple(runs), "weights"), {}

    def export(size: int) -> list[object]:
        exports[size] = _new(work)
        return ["export", runs[size], "--out", exports[size]]

    yield command("`planrl export`", export, *weights)
    yield Case("`export_run`", lambda n: lambda: planrl.export_run(runs[n], _new(work)), *weights)
    with planrl.load_system(_trained(work, WIDTHS[0])).make_env() as env:
        frame, _ = env.reset(seed=0)
    for name, folders in {"load_export": exports, "load_policy": runs}.items():
        load = partial(getattr(planrl, name), navigate=False)
        program = f"import sys, planrl; planrl.{name}(sys.argv[1], navigate=False)"

        def fresh(size, program=program, folders=folders):
            return ["-c", program, folders[size]]

        def again(size, load=load, folders=folders):
            return partial(load, folders[size])

        def step(size, load=load, folders=folders):
            return partial(load(folders[size]), frame)

        yield process(f"`{name}`, in a new process", fresh, *weights, LOADING)
        yield Case(f"`{name}`", again, *weights)
        yield Case(f"One step of `{name}`'s policy", step, *weights)


def scores(work: Path) -> Iterator[Case]:
    run, episodes = _trained(work, WIDTHS[0]), ((1, 10), "episodes")
    words = "eval", run, "--setting", "objects", "--episodes"
    evaluate = partial(planrl.evaluate_run, run, settings=["objects"])
    yield command("`planrl eval`", lambda n: [*words, n], *episodes)
    yield Case("`evaluate_run`", lambda n: partial(evaluate, n), *episodes)

    sweeps = {count: _sweep(RunFolder(run), _new(work), count) for count in (9, 90)}
    counts = tuple(sweeps), "runs"
    yield command("`planrl report`", lambda n: ["report", sweeps[n]], *counts)
    yield Case("`report`", lambda n: partial(planrl.report, [sweeps[n]], _new(work)), *counts)


@cache
def _trained(work: Path, width: int) -> Path:
    recipe = planrl.load_recipe(overrides=[*TINY, f"agent.hidden={width}", f"bc.hidden={width}"])
    return planrl.train(recipe, _new(work)).path


def _weights(run: Path) -> int:
    arrays = safetensors.numpy.load_file(RunFolder(run).checkpoint)
    return sum(array.size for array in arrays.values())


def _read(path: Path) -> int:
    return sum(map(len, planrl.open_dataset(path)))


def _new(work: Path, suffix: str = "") -> Path:
    return work / f"{next(_NUMBERS)}{suffix}"


def _sweep(model: RunFolder, out: Path, count: int) -> Path:
    """Write runs of 15,000 steps with random scores: methods on three tasks, with three seeds."""
    rng, tasks = np.random.default_rng(0), ("assembly", "box-close", "coffee-push")
    for critics, task, seed in itertools.product(range(2, 2 + count // 9), tasks, range(3)):
        run = RunFolder(out / f"{critics}-{task}-{seed}")
        run.path.mkdir(parents=True)
        words = f"task={task}", f"seed={seed}", f"agent.critics={critics}"
        run.recipe.write_text(planrl.load_recipe(overrides=words).to_yaml())
        rows, successes = [], 0
        for steps in range(500, 15_001, 500):
            successes += rng.integers(11)
            row = {"env_steps": steps, "episodes": steps // 50, "successes": successes}
            row |= {"train": rng.random(), "bc_share": rng.random()}
            if steps % 5000 == 0:
                row |= {key: rng.integers(101) / 100 for key in ("objects", "objects_gripper")}
                row["evaluation_episodes"] = 100
            rows.append(row)
        write_table(run.metrics, rows)
        summary = model.read_summary()
        summary |= {"task": task, "seed": seed, "env_steps": 15_000, "evaluation_episodes": 100}
        summary["success"] = {key: rows[-1][key] for key in summary["success"]}
        run.summary.write_text(json.dumps(summary))
    return out

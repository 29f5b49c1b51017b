"""Starting up, and checking recipes and cell files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml

import planrl
from planrl.hardware.cell import read_cell

from .cases import Case, command, process

EXAMPLES = Path(__file__).parents[2] / "examples"
FETCH = EXAMPLES / "fetch" / "fetch.yaml"
ANSWER = 2.0
"""The seconds in which a recipe should be shown or refused."""


def start_up(work: Path) -> Iterator[Case]:
    yield process("Python alone, for comparison", lambda _: ["-c", "pass"])
    yield process("`import torch`, for comparison", lambda _: ["-c", "import torch"])
    yield process("`import planrl`", lambda _: ["-c", "import planrl"])
    yield process("`import planrl.planners`", lambda _: ["-c", "import planrl.planners"])
    yield process("`from planrl import train`", lambda _: ["-c", "from planrl import train"])
    yield command("`planrl --help`", lambda _: ["--help"])
    yield command("`planrl list agent`", lambda _: ["list", "agent"])


def recipes(work: Path) -> Iterator[Case]:
    def with_scenery(count: int) -> Path:
        recipe = yaml.safe_load(FETCH.read_text())
        recipe["env"]["scenery"] = _posts(count)
        (path := work / f"recipe-{count}.yaml").write_text(yaml.safe_dump(recipe))
        return path

    def with_obstacles(count: int) -> Path:
        cell = yaml.safe_load((EXAMPLES / "cell.yaml").read_text())
        cell["obstacles"] = [{"low": low, "high": high} for low, high in _posts(count)]
        (path := work / f"cell-{count}.yaml").write_text(yaml.safe_dump(cell))
        return path

    for words in ("show", "show profile=paper", "show task=lift", "show task=robosuite-can"):
        yield command(f"`planrl {words}`", lambda _, words=words: words.split(), target=ANSWER)
    boxes = (10, 100), "boxes"
    yield command("`planrl show FILE`", lambda n: ["show", with_scenery(n)], *boxes, ANSWER)
    yield Case("`load_recipe`", lambda n: partial(planrl.load_recipe, with_scenery(n)), *boxes)
    yield Case("Checking a cell file", lambda n: partial(read_cell, with_obstacles(n)), *boxes)
    mistakes = {
        "an unknown key": "agent.critic=5",
        "a bad value": "replay.n_step=0",
        "a missing file": "demos=gone.hdf5",
        "a camera that the environment lacks": "perception.cameras=[wrist]",
    }
    for mistake, word in mistakes.items():
        words = ["train", word, "--out", work / "refused"]
        name = f"`planrl train` refuses {mistake}"
        yield command(name, lambda _, words=words: words, target=ANSWER, status=2)


def _posts(count: int) -> list[list[list[float]]]:
    """Return the corners of posts in a row behind the table."""
    return [
        [[-0.72, y, 0.0], [-0.7, y + 0.02, 0.4]] for y in np.linspace(-0.5, 0.5, count).tolist()
    ]

"""`planrl demos`."""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planrl.commands.parsing import add_command, add_group, add_recipe, read_recipe, whole
from planrl.datasets.adapting.mismatch import CHECKS
from planrl.datasets.writing import WRITERS, write_dataset
from planrl.errors import InputError
from planrl.files import check_free, creating, user_path

if TYPE_CHECKING:
    from planrl.config.recipe import Recipe
    from planrl.datasets.dataset import Dataset


def add_commands(commands: Any) -> None:
    group = add_group(commands, "demos", "generate, inspect, import and export demonstrations")
    command, count = partial(add_command, group), whole(1, 1_000_000)
    generate = command("generate", _generate, "record a simulator's scripted expert")
    inspect = command("inspect", _inspect, "summarise a dataset, and draw a contact sheet")
    into = command("import", _import, "convert a dataset to planrl's format")
    export = command("export", _export, "convert a dataset to another format")
    for reader in (inspect, into, export):
        reader.add_argument(
            "source", metavar="PATH", help="planrl's, robomimic's, IBRL's, LeRobot's or Minari's"
        )
        reader.add_argument("--split", metavar="NAME", help="only this mask of a robomimic file")
        reader.add_argument("--episodes", type=count, metavar="N", help="only the first N")
        reader.add_argument(
            "--rename",
            action="append",
            default=[],
            type=_pair,
            metavar="OLD=NEW",
            help="read a feature as the observation NEW, or as the action, reward or success",
        )
    for converter in (into, export):
        converter.add_argument(
            "--fps", type=float, metavar="N", help="the control rate, in steps a second"
        )
    for writer in (generate, into, export):
        writer.add_argument(
            "--out", metavar="PATH", type=user_path, required=True, help="a new path"
        )
    add_recipe(generate, "such as task=box-close seed=1")
    generate.add_argument("--episodes", type=count, metavar="N", help="default: the recipe's demos")
    for adapting in (inspect, into):
        add_recipe(adapting, "such as task=box-close: adapt the episodes to that environment")
    inspect.add_argument("--sheet", metavar="FILE.png", type=user_path, help="a new contact sheet")
    inspect.add_argument("--json", action="store_true", help="print JSON")
    into.add_argument(
        "--all-successful", action="store_true", help="count every episode as a success at its end"
    )
    into.add_argument(
        "--accept", action="append", default=[], choices=CHECKS, help="skip this check for good"
    )
    export.add_argument("--format", required=True, choices=WRITERS)


def _pair(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not old or not new:
        raise argparse.ArgumentTypeError(f"{text!r} should have the form OLD=NEW")
    return old, new


def _open(arguments: argparse.Namespace, **edits: Any) -> "Dataset":
    from planrl.datasets.editing import edit_dataset
    from planrl.datasets.opening import open_dataset

    if len(rename := dict(arguments.rename)) < len(arguments.rename):
        raise InputError("--rename names the same feature twice")
    dataset = open_dataset(arguments.source, arguments.split, rename=rename)
    return edit_dataset(dataset, episodes=arguments.episodes, **edits)


def _adapted(dataset: "Dataset", words: list[str]) -> "Dataset":
    """Return the dataset as a run of the recipe in `words` would see it, if they name one."""
    if not words:
        return dataset
    from planrl.datasets.adapting.converter import REPLAYED
    from planrl.datasets.adapting.demonstrations import adapt_episodes
    from planrl.datasets.dimensions import KEYS
    from planrl.datasets.recording import about_of
    from planrl.training.builder import build_env

    recipe = read_recipe(words)
    outdated = ("robomimic", "tasks", *KEYS)  # They describe the episodes as they were.
    about = {key: value for key, value in dataset.about.items() if key not in outdated}

    def read(notes: set[str]) -> Any:
        with build_env(recipe) as env:
            own = about_of(recipe.task, env)
            for episode in adapt_episodes(dataset, env):
                keeps_rate = dataset.about.get("fps") is not None and REPLAYED not in notes
                # In time for a writer, which reads `about` after the first episode.
                about.update(own, fps=dataset.about["fps"] if keeps_rate else own["fps"])
                yield episode

    return replace(dataset, read=read, about=about, derived=True)


def _write(dataset: "Dataset", out: Path, format: str) -> None:
    count = write_dataset(out, dataset, dataset.about, format)
    for note in sorted(dataset.notes):
        print(f"{dataset.path}: {note}", file=sys.stderr)
    print(f"{count} episode{'s' * (count != 1)} in {out}")


def generate_demonstrations(recipe: "Recipe", out: str | Path, episodes: int | None = None) -> int:
    """Write whole, successful episodes of the recipe's scripted expert, and return how many.

    With `navigate_demos`, a navigator and a simulator that knows the waypoint, the planner takes
    the hand there first, which the expert needs to get past an obstacle.

    Args:
        episodes: How many; by default the recipe's `demos`.
    """
    from planrl.abilities import Scripted
    from planrl.datasets.recording import about_of, expert_episodes
    from planrl.envs import PlanThenInteract
    from planrl.interface import Interface
    from planrl.training.builder import Builder, build_env
    from planrl.training.progress import progress_bar
    from planrl.training.seeds import Stream, episode_seeds

    count = recipe.demos if episodes is None else episodes
    if not isinstance(count, int) or count < 1:
        raise InputError(f"bad value {count!r} for demos: give a number of episodes from 1")
    check_free(user_path(out))
    seeds = episode_seeds(recipe.seed, Stream.DEMONSTRATIONS)
    with closing(build_env(recipe)) as env:
        interface = Interface.of(env)
        if interface.embodiment.real or not isinstance(env.unwrapped, Scripted):
            raise InputError("only a simulator with a scripted expert can generate demonstrations")

        def navigated(inner: Any) -> Any:
            wanted = recipe.navigate_demos and recipe.nodes["navigator"]
            if not wanted or "waypoint" not in env.reset(seed=0)[1].get("truth", ()):
                return inner
            from planrl.modes import DistanceRule  # These import torch.
            from planrl.waypoints import TrueWaypoint

            oracles = {"classifier": DistanceRule(), "predictor": TrueWaypoint()}
            return PlanThenInteract(inner, Builder(recipe, interface).build("navigator", **oracles))

        with progress_bar("demonstrations", count, "episode", leave=False) as bar:
            bar.iterable = expert_episodes(env, count, seeds, navigated)
            return write_dataset(out, bar, about_of(recipe.task, env))


def _generate(arguments: argparse.Namespace) -> None:
    check_free(arguments.out)
    count = generate_demonstrations(read_recipe(arguments.words), arguments.out, arguments.episodes)
    print(f"{count} episode{'s' * (count != 1)} in {arguments.out}")


def _import(arguments: argparse.Namespace) -> None:
    check_free(arguments.out)
    edits = {"fps": arguments.fps, "accept": arguments.accept}
    dataset = _open(arguments, **edits, all_successful=arguments.all_successful)
    _write(_adapted(dataset, arguments.words), arguments.out, "planrl")


def _export(arguments: argparse.Namespace) -> None:
    check_free(arguments.out)
    _write(_open(arguments, fps=arguments.fps), arguments.out, arguments.format)


def _inspect(arguments: argparse.Namespace) -> None:
    if arguments.sheet is not None:
        if arguments.sheet.suffix.lower() != ".png":
            raise InputError(f"bad value '{arguments.sheet}' for --sheet: it should end in .png")
        check_free(arguments.sheet)
    from planrl.datasets.summary import summarize

    summary, sheet = summarize(_adapted(_open(arguments), arguments.words))
    if arguments.sheet is not None:
        if sheet is None:
            raise InputError(f"{arguments.source} has no camera to draw a contact sheet from")
        with creating(arguments.sheet) as partial:
            sheet.save(partial, "PNG")
    print(json.dumps(summary) if arguments.json else _as_text(summary))


def _as_text(summary: dict[str, Any]) -> str:
    spans = zip(summary["actions"]["low"], summary["actions"]["high"], strict=True)
    lines = [
        ("format", summary["format"]),
        ("task", summary["task"] or "not stated"),
        ("rate", f"{summary['fps']:g} Hz" if summary["fps"] else "not stated"),
        ("episodes", f"{summary['episodes']}, of which {summary['successful']} successful"),
        ("steps", "{total}, from {shortest} to {longest} an episode".format(**summary["steps"])),
        ("actions", ", ".join(f"{low:.3g} to {high:.3g}" for low, high in spans)),
        *([("named", ", ".join(summary["action_names"]))] if summary["action_names"] else []),
        *(
            ("observation", f"{key} {column['shape']} {column['dtype']}")
            for key, column in summary["observations"].items()
        ),
        *([("true poses", ", ".join(summary["objects"]))] if summary["objects"] else []),
        *(("note", note) for note in summary["notes"]),
    ]
    # The names come from the file, and a terminal would obey control characters in them.
    texts = (f"{name:<12} {value}" for name, value in lines)
    return "\n".join("".join(filter(str.isprintable, text)) for text in texts)

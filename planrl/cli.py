"""The `planrl` command. Results go to stdout; progress and errors go to stderr.

Each command imports what it needs when it runs, so that help and mistakes are answered at once.
"""

import argparse
import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from planrl import layers, registry
from planrl.commands import demos, export, robot
from planrl.commands.subcommands import add_command
from planrl.errors import InputError, InputErrors, RunError, unknown
from planrl.hardware.faults import Fault
from planrl.run_folder import RunFolder

if TYPE_CHECKING:
    from planrl.recipe import Recipe


def main(words: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 if it could not finish, 2 for bad input, 3 if the
    robot was stopped."""
    try:
        arguments = _parse(words)
        return arguments.run(arguments) or 0
    except InputErrors as error:
        print(*(f"planrl: {line}" for line in str(error).splitlines()), sep="\n", file=sys.stderr)
        return 2
    except InputError as error:
        print("planrl:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except RunError as error:
        print("planrl:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except Fault as fault:
        print(f"planrl: the robot was stopped: {fault}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("planrl: interrupted", file=sys.stderr)
        return 130


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, rest = parser.parse_known_args(words)
    # argparse stops collecting key=value words at the first option.
    if stray := [word for word in rest if "words" not in arguments or word.startswith("-")]:
        parser.error(f"unknown argument {stray[0]!r}")
    if rest:
        arguments.words += rest
    return arguments


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> _Parser:
    parser = _Parser(
        prog="planrl",
        description="Teach a robot arm from a camera, a few demonstrations and a 0/1 reward.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    command = partial(add_command, commands)
    train = command("train", _train, "train a recipe, and write a run folder")
    evaluate = command("eval", _eval, "score a finished run again")
    sweep = command("sweep", _sweep, "train every combination of recipes, tasks, seeds and keys")
    report = command("report", _report, "compare finished runs in figures and tables")
    listing = command("list", _list, "name the recipes and components, or describe one component")
    show = command("show", _show, "print a recipe, checked and with every value spelt out")
    for takes_recipe in (train, show):
        takes_recipe.add_argument(
            "words",
            nargs="*",
            metavar="[RECIPE] key=value",
            help=f"a YAML file or one of {', '.join(layers.shipped())} (default: planrl), then "
            "overrides such as task=box-close seed=1 agent.critics=5",
        )
    where = train.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="DIR", help="a new folder (default: under runs/)")
    where.add_argument("--resume", metavar="DIR", help="finish this run, or extend it to steps=N")
    evaluate.add_argument("folder", metavar="DIR", help="the run's folder")
    evaluate.add_argument(
        "words", nargs="*", metavar="key=value", help="changes such as planner=straight-line"
    )
    evaluate.add_argument(
        "--episodes",
        type=_whole(1, 100_000),
        metavar="N",
        help="in each setting (default: the run's)",
    )
    evaluate.add_argument(
        "--seed",
        type=_whole(0, 2**32 - 1),
        metavar="S",
        help="for the layouts (default: the run's)",
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    sweep.add_argument(
        "words",
        nargs="*",
        metavar="[FILE] key=value,value",
        help="a sweep file, then values to combine, such as recipe=planrl,ibrl seed=0,1,2",
    )
    sweep.add_argument("--out", metavar="DIR", default="runs/sweep", help="default: runs/sweep")
    sweep.add_argument(
        "--jobs", type=_whole(1, 10_000), metavar="N", help="runs at a time (default: one a core)"
    )
    sweep.add_argument("--slurm", action="store_true", help="run on Slurm, not on this machine")
    report.add_argument("folders", nargs="+", metavar="DIR", help="folders of runs or sweeps")
    report.add_argument("--out", metavar="DIR", help="default: report/ in the first folder")
    listing.add_argument("name", nargs="?", metavar="NAME", help="a component, or a kind of them")
    listing.add_argument(
        "--check", action="store_true", help="import every plugin, and fail if any is broken"
    )
    for name, module in (("demos", demos), ("export", export), ("robot", robot)):
        module.add_arguments(commands.add_parser(name, help=module.HELP, description=module.HELP))
    return parser


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return parse


def _recipe(words: list[str]) -> "Recipe":
    from planrl.recipe import recipe_from_words

    return recipe_from_words(words)


def _print_success(success: Mapping[str, float | None]) -> None:
    for name, share in success.items():
        if share is not None:
            print(f"{name:<16} {share:.2f}")


def _train(arguments: argparse.Namespace) -> None:
    run = _start(arguments) if arguments.resume is None else _resume(arguments)
    _print_success(run.read_summary()["success"])
    print(f"{'run folder':<16} {run.path}")


def _start(arguments: argparse.Namespace) -> RunFolder:
    if arguments.out is not None:
        RunFolder(arguments.out).check_free()
    recipe = _recipe(arguments.words)
    from planrl.training.pipeline import train

    return train(recipe, arguments.out)


def _resume(arguments: argparse.Namespace) -> RunFolder:
    steps = None
    for word in arguments.words:
        if not re.fullmatch(r"steps=\d{1,18}", word):
            raise InputError(f"a resumed run keeps its recipe, and takes steps=N but not {word!r}")
        steps = int(word.removeprefix("steps="))
    RunFolder(arguments.resume).check_started()
    from planrl.training.pipeline import resume

    return resume(arguments.resume, steps)


def _eval(arguments: argparse.Namespace) -> None:
    RunFolder(arguments.folder).check_finished()
    from planrl.training.saved_run import evaluate_run

    result = evaluate_run(arguments.folder, arguments.episodes, arguments.seed, arguments.words)
    if arguments.json:
        print(json.dumps(result))
    else:
        _print_success(result["success"])


def _sweep(arguments: argparse.Namespace) -> int:
    from planrl.training.sweeps.sweep import sweep

    file, words = layers.split_words(arguments.words)
    result = sweep(file, words, out=arguments.out, jobs=arguments.jobs, slurm=arguments.slurm)
    print(f"{len(result.finished)} finished ({result.skipped} of them earlier) in {arguments.out}")
    for name, cause in result.failed.items():
        print(f"planrl: {name} failed: {cause}", file=sys.stderr)
    return 1 if result.failed else 0


def _report(arguments: argparse.Namespace) -> None:
    from planrl.training.reports.report import report

    out = arguments.out or Path(arguments.folders[0], "report")
    print(report(arguments.folders, out), end="")
    print(f"figures and tables are in {out}", file=sys.stderr)


def _show(arguments: argparse.Namespace) -> None:
    print(_recipe(arguments.words).to_yaml(), end="")


def _list(arguments: argparse.Namespace) -> int:
    broken = registry.broken_plugins(load=arguments.check)
    if arguments.name is None:
        for group in ("", "task", "profile"):
            print(f"{group or 'recipe':<11} {', '.join(layers.shipped(group))}")
        for kind in registry.kinds():
            origins = {name: f" ({package})" for name, package in registry.packages(kind).items()}
            names = (name + origins.get(name, "") for name in registry.names(kind))
            print(f"{kind:<11} {', '.join(names)}")
    else:
        broken += _describe_all(arguments.name)
    for line in dict.fromkeys(broken):
        print(f"planrl: {line}", file=sys.stderr)
    return int(arguments.check and bool(broken))


def _describe_all(word: str) -> list[str]:
    """Describe the components of a name or a kind, and return a line for each that is broken."""
    everything = [(kind, name) for kind in registry.kinds() for name in registry.names(kind)]
    matches = [pair for pair in everything if word in pair]
    if not matches:
        raise unknown("component", word, {word for pair in everything for word in pair})
    texts, broken = [], []
    for kind, name in matches:
        try:
            texts.append(_describe(kind, name))
        except InputError as error:
            broken.append(str(error))
    if not texts:
        raise InputError(broken[0])
    print(*texts, sep="\n\n")
    return broken


def _describe(kind: str, name: str) -> str:
    from planrl.recipe import settable

    component = registry.lookup(kind, name)
    lines = [f"{kind}.name={name}"]
    for key, parameter in settable(component).items():
        default = "?" if parameter.default is parameter.empty else json.dumps(parameter.default)
        lines.append(f"{kind}.{key}={default}")
    return "\n".join([*lines, "", inspect.getdoc(component) or ""])

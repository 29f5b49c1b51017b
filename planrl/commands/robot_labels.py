"""`planrl robot survey` and `planrl robot labels`."""

import argparse
from typing import Any

from planrl.commands.subcommands import add_command
from planrl.errors import InputError


def add_commands(commands: Any) -> None:
    summary = "let the robot gather its own labelled frames"
    survey = add_command(commands, "survey", _survey, summary)
    survey.add_argument("cell", metavar="CELL", help="the cell file")
    survey.add_argument("--task", required=True, help="lift or pick-and-place")
    survey.add_argument("--out", metavar="DIR", required=True, help="a new folder")
    survey.add_argument("--steps", type=int, default=1000, metavar="N", help="default: 1000")

    summary = "draw the labels that a run would learn from, and write them as a table to correct"
    labels = add_command(commands, "labels", _labels, summary)
    labels.add_argument("words", nargs="*", metavar="[RECIPE] key=value", help="as for train")
    labels.add_argument("--out", metavar="DIR", required=True, help="a new folder")


def _survey(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.steps <= 100_000:
        raise InputError(f"bad value {arguments.steps} for --steps: give 1 to 100000")
    from planrl.training.labelling import record_survey

    steps = record_survey(arguments.task, arguments.cell, arguments.out, arguments.steps)
    print(f"{steps} steps in {arguments.out}")


def _labels(arguments: argparse.Namespace) -> None:
    from planrl.recipe import recipe_from_words

    recipe = recipe_from_words(arguments.words)
    from planrl.training.labelling import show_labels

    print(*show_labels(recipe, arguments.out), sep="\n")

"""`planrl robot survey` and `planrl robot labels`."""

import argparse

from planrl.commands.parsing import read_recipe


def survey(arguments: argparse.Namespace) -> None:
    from planrl.training.labelling import record_survey

    steps = record_survey(arguments.task, arguments.cell, arguments.out, arguments.steps)
    print(f"{steps} steps in {arguments.out}")


def labels(arguments: argparse.Namespace) -> None:
    recipe = read_recipe(arguments.words)
    from planrl.training.labelling import show_labels

    print(*show_labels(recipe, arguments.out), sep="\n")

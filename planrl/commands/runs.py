"""`planrl train` and `planrl eval`."""

import argparse
import json
import re
from collections.abc import Mapping
from typing import Any

import planrl
from planrl.commands.parsing import add_command, add_recipe, read_recipe, whole
from planrl.config import merging
from planrl.errors import InputError
from planrl.runs.folder import RunFolder


def add_commands(commands: Any) -> None:
    train = add_command(commands, "train", _train, "train a recipe, and write a run folder")
    add_recipe(
        train,
        f"a YAML file or one of {', '.join(merging.shipped())} (default: planrl), then overrides "
        "such as task=box-close seed=1 agent.critics=5",
    )
    where = train.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="DIR", help="a new folder (default: under runs/)")
    where.add_argument("--resume", metavar="DIR", help="finish this run, or extend it to steps=N")

    evaluate = add_command(commands, "eval", _eval, "score a finished run again")
    evaluate.add_argument("folder", metavar="DIR", help="the run's folder")
    evaluate.add_argument(
        "words", nargs="*", metavar="key=value", help="changes such as planner=straight-line"
    )
    evaluate.add_argument(
        "--episodes",
        type=whole(1, 100_000),
        metavar="N",
        help="in each setting (default: the run's)",
    )
    evaluate.add_argument(
        "--seed",
        type=whole(0, 2**32 - 1),
        metavar="S",
        help="for the layouts (default: the run's)",
    )
    evaluate.add_argument(
        "--setting",
        action="append",
        default=[],
        metavar="NAME",
        help="take only this score, such as cluttered; may be repeated",
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON")


def _train(arguments: argparse.Namespace) -> None:
    run = _start(arguments) if arguments.resume is None else _resume(arguments)
    _print_scores(run.read_summary())
    print(f"{'run folder':<16} {run.path}")


def _start(arguments: argparse.Namespace) -> RunFolder:
    if arguments.out is not None:
        RunFolder(arguments.out).check_free()
    from planrl.config.inputs import check_present

    recipe = read_recipe(arguments.words)
    check_present(recipe)  # So far nothing has waited for torch.
    return planrl.train(recipe, arguments.out)


def _resume(arguments: argparse.Namespace) -> RunFolder:
    steps, paths = None, []
    for word in arguments.words:
        if re.fullmatch(r"steps=\d{1,18}", word):
            steps = int(word.removeprefix("steps="))
        elif word.startswith("steps="):
            raise InputError(f"{word!r} should give a whole number of steps")
        else:
            paths.append(word)
    RunFolder(arguments.resume).check_started()
    return planrl.resume(arguments.resume, steps, overrides=paths)


def _eval(arguments: argparse.Namespace) -> None:
    RunFolder(arguments.folder).check_finished()
    result = planrl.evaluate_run(
        arguments.folder, arguments.episodes, arguments.seed, arguments.words, arguments.setting
    )
    if arguments.json:
        print(json.dumps(result))
    else:
        _print_scores(result)


def _print_scores(result: Mapping[str, Any]) -> None:
    """Print the scores, and under them whatever a reader might wrongly take for granted."""
    for name, share in result["success"].items():
        if share is not None:
            print(f"{name:<16} {share:.2f}")
    task, machine = result["task"], result.get("machine", "simulator")
    trained_on = result.get("trained_on", task)
    remarks = {
        "task": f"{task}, though trained on {trained_on}" if task != trained_on else "",
        "changed": " ".join(result.get("overrides", ())),
        "privileged": " ".join(result["privileged"]),
        "machine": "" if machine == "simulator" else machine,
    }
    for name, remark in remarks.items():
        if remark:
            print(f"{name:<16} {remark}")

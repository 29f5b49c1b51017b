"""`planrl robot`."""

import argparse
import pkgutil
import textwrap
from collections.abc import Callable
from typing import Any

from planrl.commands.parsing import add_command, add_group, add_recipe, whole
from planrl.hardware.emulators.troubles import CLEAR, TROUBLES


def add_commands(commands: Any) -> None:
    summary = "check, calibrate, teleoperate, survey or emulate a UR3e cell"
    group = add_group(commands, "robot", summary)

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = add_command(group, name, _lazily(module, name), summary)
        added.add_argument("cell", metavar="CELL", help="the cell file")
        return added

    check = command("check", "robot_check", "try every device, without moving the arm")
    check.add_argument("--pictures", metavar="DIR", help="save what each camera sees here")
    check.add_argument("--depth", action="store_true", help="try the cameras' depth too")

    command("calibrate", "robot_leader", "find the offsets of the leader's servos")

    record = command("record", "robot_leader", "record demonstrations with the leader")
    record.add_argument("--task", required=True, help="lift or pick-and-place")
    record.add_argument("--out", required=True, metavar="DIR", help="a folder to add them to")
    record.add_argument(
        "--episodes",
        type=whole(1, 100_000),
        default=10,
        metavar="N",
        help="successes to add (default: 10)",
    )
    record.add_argument(
        "--size",
        type=whole(32, 480),
        metavar="PIXELS",
        help="as env.size (default: the recipe's)",
    )
    record.add_argument(
        "words",
        nargs="*",
        metavar="KEY=VALUE",
        help="as for train, such as profile=objects: they decide what is recorded",
    )

    survey = command("survey", "robot_labels", "let the robot gather its own labelled frames")
    survey.add_argument("--task", required=True, help="lift or pick-and-place")
    survey.add_argument("--out", metavar="DIR", required=True, help="a new folder")
    survey.add_argument(
        "--steps", type=whole(1, 100_000), default=1000, metavar="N", help="default: 1000"
    )

    summary = "draw the labels that a run would learn from, and write them as a table to correct"
    labels = add_command(group, "labels", _lazily("robot_labels", "labels"), summary)
    add_recipe(labels, "as for train")
    labels.add_argument("--out", metavar="DIR", required=True, help="a new folder")

    emulate = command("emulate", "robot_emulate", "serve stand-ins for a cell's devices")
    emulate.add_argument("--task", default="lift", help="whose objects to set out (default: lift)")
    emulate.add_argument(
        "--address", help="for a CELL that is yet to be written (default: 127.0.0.2)"
    )
    emulate.formatter_class = argparse.RawDescriptionHelpFormatter
    troubles = "\n".join(f"{name:<20}{effect}" for name, effect in TROUBLES.items())
    emulate.epilog = (
        f"CELL is written if it does not exist. While the emulators run, type one of\nthese to "
        f"make it happen, and {CLEAR} to end them all:\n\n{textwrap.indent(troubles, '  ')}"
    )


def _lazily(module: str, name: str) -> Callable[[argparse.Namespace], int | None]:
    """These modules load the drivers or the twin, which no other command should wait for."""
    return lambda arguments: pkgutil.resolve_name(f"planrl.commands.{module}:{name}")(arguments)

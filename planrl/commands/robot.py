"""`planrl robot`."""

import argparse
import pkgutil
import textwrap

from planrl.commands import robot_labels
from planrl.hardware.emulators.troubles import CLEAR, TROUBLES

HELP = "check, calibrate, teleoperate, survey or emulate a UR3e cell"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, home: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("cell", metavar="CELL", help="the cell file")
        function = f"planrl.commands.{home}:{name}"
        added.set_defaults(run=lambda arguments: pkgutil.resolve_name(function)(arguments))
        return added

    check = command("check", "robot_check", "try every device, without moving the arm")
    check.add_argument("--pictures", metavar="DIR", help="save what each camera sees here")

    command("calibrate", "robot_leader", "find the offsets of the leader's servos")

    record = command("record", "robot_leader", "record demonstrations with the leader")
    record.add_argument("--task", required=True, help="lift or pick-and-place")
    record.add_argument("--out", required=True, metavar="DIR", help="a folder to add them to")
    record.add_argument(
        "--episodes", type=int, default=10, metavar="N", help="successes to add (default: 10)"
    )
    record.add_argument(
        "--size", type=int, default=96, metavar="PIXELS", help="as env.size (default: 96)"
    )

    robot_labels.add_commands(commands)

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

"""`planrl export`."""

import argparse
from typing import Any

import planrl
from planrl.commands.parsing import add_command
from planrl.runs.folder import RunFolder


def add_commands(commands: Any) -> None:
    summary = "write a trained run as ONNX, with a description of its inputs and outputs"
    parser = add_command(commands, "export", _export, summary)
    parser.add_argument("folder", metavar="DIR", help="the run's folder")
    parser.add_argument("--out", metavar="DIR", help="a new folder (default: export/ in the run's)")
    parser.add_argument(
        "--no-navigation", action="store_true", help="leave out ModeNet's and NavNet's outputs"
    )


def _export(arguments: argparse.Namespace) -> None:
    RunFolder(arguments.folder).check_finished()
    out = planrl.export_run(arguments.folder, arguments.out, navigation=not arguments.no_navigation)
    print(*sorted(out.iterdir()), sep="\n")

"""The `planrl` command. Results go to stdout; progress and errors go to stderr."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from planrl.commands import demos, export, listing, pages, robot, runs, sweeps
from planrl.errors import InputError, InputErrors, RunError
from planrl.hardware.faults import Fault


def main(words: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 if it could not finish, 2 for bad input, 3 if the
    robot was stopped."""
    try:
        arguments = _parse(words)
        status = arguments.run(arguments) or 0
        print(end="", flush=True)  # So that a closed pipe shows here, and not as Python exits.
        return status
    except InputErrors as error:
        print(*(f"planrl: {line}" for line in str(error).splitlines()), sep="\n", file=sys.stderr)
        return 2
    except (InputError, RunError) as error:
        print("planrl:", *str(error).splitlines(), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except Fault as fault:
        print(f"planrl: the robot was stopped: {fault}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("planrl: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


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
    for module in (runs, pages, sweeps, listing, demos, export, robot):
        module.add_commands(commands)
    return parser

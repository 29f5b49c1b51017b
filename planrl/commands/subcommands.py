"""Adding a command to a parser."""

import argparse
from collections.abc import Callable
from typing import Any


def add_command(
    commands: Any, name: str, run: Callable[..., int | None], summary: str
) -> argparse.ArgumentParser:
    """Add `name` to what `add_subparsers` returned. `run` is called with the parsed arguments."""
    added = commands.add_parser(name, help=summary, description=summary)
    added.set_defaults(run=run)
    return added

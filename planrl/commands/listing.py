"""`planrl list` and `planrl show`."""

import argparse
import inspect
import json
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

from planrl import registry
from planrl.commands.parsing import add_command, add_recipe, read_recipe
from planrl.config import merging
from planrl.errors import InputError, unknown

WIDTH = 80


def add_commands(commands: Any) -> None:
    summary = "name the recipes and components, or describe one component"
    listing = add_command(commands, "list", _list, summary)
    listing.add_argument("name", nargs="?", metavar="NAME", help="a component, or a kind of them")
    listing.add_argument(
        "--check", action="store_true", help="import every plugin, and fail if any is broken"
    )

    summary = "print a recipe, checked and with every value spelt out"
    add_recipe(add_command(commands, "show", _show, summary), "as for train")


def _show(arguments: argparse.Namespace) -> None:
    print(read_recipe(arguments.words).to_yaml(), end="")


def _list(arguments: argparse.Namespace) -> int:
    broken = registry.broken_plugins(load=arguments.check)
    if arguments.name is None:
        for group in ("", "task", "profile"):
            _print_names(group or "recipe", merging.shipped(group))
        for kind in registry.kinds():
            origins = {name: f" ({package})" for name, package in registry.packages(kind).items()}
            names = (name + origins.get(name, "") for name in registry.names(kind))
            _print_names(kind, names)
    else:
        broken += _describe_all(arguments.name)
    for line in dict.fromkeys(broken):
        print(f"planrl: {line}", file=sys.stderr)
    return int(arguments.check and bool(broken))


def _print_names(heading: str, names: Iterable[str]) -> None:
    first, rest = f"{heading:<11} ", " " * 12
    wrapper = textwrap.TextWrapper(WIDTH, first, rest, break_on_hyphens=False)
    print(wrapper.fill(", ".join(names)))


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
    from planrl.config.recipe import outline, settable

    component = outline(kind, name)
    lines = [f"{kind}.name={name}"]
    for key, parameter in settable(component).items():
        default = "?" if parameter.default is parameter.empty else json.dumps(parameter.default)
        lines.append(f"{kind}.{key}={default}")
    return "\n".join([*lines, "", inspect.getdoc(component) or ""])

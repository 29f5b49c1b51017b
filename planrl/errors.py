"""The errors that the command line reports as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave, or has to install, is wrong. The message says what, in one line."""


class InputErrors(InputError):
    """Several things are wrong. The message has a line for each."""


class RunError(RuntimeError):
    """A run cannot go on, as on a full disk. What it had saved is intact."""


def check_format(source: object, found: object, known: int) -> None:
    """Refuse a stored thing whose format's version is not the one that this release reads."""
    if str(found) != str(known):
        found = " ".join(str(found).split())
        raise InputError(f"{source} has format {found}; this planrl reads format {known}")


def unknown(what: str, value: object, choices: Iterable[str]) -> InputError:
    """Return the error for a `value` that is not among `choices`, with the nearest one."""
    choices = sorted(choices)
    nearest = get_close_matches(str(value).lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return InputError(f"unknown {what} {value!r}: {hint}(choices: {', '.join(choices) or 'none'})")

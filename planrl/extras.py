"""Optional dependencies."""

import importlib.util

from planrl.errors import InputError


def require(module: str, extra: str) -> None:
    """Refuse with the install command if `module`, which `extra` brings, is not installed."""
    if importlib.util.find_spec(module) is None:
        # Without -e, pip installs a copy, and imports in the checkout miss the compiled parts.
        raise InputError(
            f"{module} is not installed: run `pip install -e '.[{extra}]'` in planrl's checkout"
        )

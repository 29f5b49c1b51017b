"""From an id to an environment, without letting the id choose what is imported."""

import contextlib
import importlib
import importlib.util
import io
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import gymnasium as gym

from planrl.errors import InputError

PACKAGES = {"Fetch": "gymnasium_robotics", "Panda": "panda_gym"}
"""The packages that register their ids on import, by how those ids start."""


def make(id: str, arguments: Mapping[str, Any], max_steps: int | None) -> gym.Env:
    """Return the registered environment `id`, with a time limit of `max_steps` or its own."""
    if ":" in id:
        raise InputError(
            f"bad value {id!r} for id: a recipe cannot import a module, so register the "
            "environment in your script or in a plugin, and give the part after the colon"
        )
    if id not in gym.registry:
        _import_its_package(id)
    if id not in gym.registry:
        nearest = get_close_matches(id, gym.registry, n=1)
        hint = f"did you mean {nearest[0]!r}? If not, " if nearest else ""
        raise InputError(f"unknown id {id!r}: {hint}register it in your script or in a plugin")
    try:
        return gym.make(id, max_episode_steps=max_steps, disable_env_checker=True, **arguments)
    except Exception as error:
        raise InputError(f"making {id} {raises(error)}") from error


def raises(error: Exception) -> str:
    """Describe an error from someone else's code in one line."""
    return f"raises {type(error).__name__}: {' '.join(str(error).split())}"


def _import_its_package(id: str) -> None:
    for start, module in PACKAGES.items():
        if not id.startswith(start):
            continue
        if importlib.util.find_spec(module) is None:
            raise InputError(f"{id} needs a package: run `pip install {module.replace('_', '-')}`")
        with contextlib.redirect_stderr(io.StringIO()):  # Notices about its other environments.
            importlib.import_module(module)

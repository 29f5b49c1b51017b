"""The cache of trained perception networks and demonstrations, shared between runs."""

import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from torch import Tensor, nn

from planrl import registry
from planrl.errors import InputError
from planrl.layers import NODES
from planrl.recipe import Recipe
from planrl.training.machine import package_versions, processor
from planrl.training.tensor_files import DamagedFile, load_tensors, save_tensors

Entry = tuple[Mapping[str, Tensor], Any]


def cache_folder() -> Path:
    """Return the cache's folder, `PLANRL_CACHE` or the user's, having made sure that it exists."""
    folder = Path(os.environ.get("PLANRL_CACHE") or platformdirs.user_cache_dir("planrl"))
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {folder} as the cache: {error.strerror}") from None
    return folder.expanduser()


def cached(
    name: str, recipe: Recipe, nodes: Iterable[str], make: Callable[[], Entry], **more: Any
) -> Entry:
    """Return the entry that `make` gives, from the cache if an equal run has made it before.

    The key covers the task, seed, device, threads and processor, the given nodes and the source
    of their components, planrl's own source, the packages' versions, and `more`. Nothing is cached
    if any of that names a file, which may change, or if a component sets `cacheable = False`.
    """
    used = {key: node for key in nodes if (node := recipe.nodes[key]) is not None}
    classes = [registry.lookup(NODES[key], node["name"]) for key, node in used.items()]
    if _names_a_file([used, more]) or not all(getattr(each, "cacheable", True) for each in classes):
        return make()
    sources = [_source(component) for component in classes]
    settings = recipe.task, recipe.seed, recipe.device, recipe.threads, processor()
    everything = [settings, used, sources, _own_source(), package_versions(), more]
    key = hashlib.sha256(json.dumps(everything, sort_keys=True).encode()).hexdigest()[:24]
    path = cache_folder() / f"{recipe.task}-{name}-{key}.safetensors"
    with FileLock(path.with_suffix(".lock")):  # A parallel run waits, and does not make it again.
        if not path.exists():
            save_tensors(path, *make())
    try:
        return load_tensors(path)
    except DamagedFile as error:
        raise InputError(f"{error}: it is only a cache entry, so delete it and resume") from None


def fingerprint(part: object) -> list[float]:
    """Tell apart networks that one node can describe, as when their weights are downloaded."""
    state = part.state_dict() if isinstance(part, nn.Module) else {}
    return [value.double().sum().item() for value in state.values()]


def _names_a_file(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = [item for key, item in value.items() if key != "name"]
    if isinstance(value, list):
        return any(map(_names_a_file, value))
    return isinstance(value, str) and os.path.exists(os.path.expanduser(value))


def _source(component: type) -> str:
    try:
        return inspect.getsource(inspect.getmodule(component) or component)
    except (OSError, TypeError):  # Defined in a notebook or a shell: it may change at any time.
        return os.urandom(16).hex()


@cache
def _own_source() -> str:
    """Return a digest of planrl, leaving out the agents: no entry depends on them."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".so", ".cpp", ".hpp") and path.parent.name != "agents":
            digest.update(path.read_bytes())
    return digest.hexdigest()

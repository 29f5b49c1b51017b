"""The files that a recipe reads, known by their content."""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from planrl.config.file_arguments import file_mark, map_texts
from planrl.config.merging import NODES
from planrl.config.recipe import Recipe, outline
from planrl.config.signatures import parameters
from planrl.errors import InputError
from planrl.files import user_path


class Input(NamedTuple):
    """A file or folder that a recipe names.

    Attributes:
        key: The recipe's, such as `demos` or `env.cell`.
        copy: Makes the copy that a run keeps, if it keeps one.
    """

    key: str
    path: str
    copy: Callable[[Path], bytes] | None = None


def find_inputs(recipe: Recipe) -> list[Input]:
    """Return what a recipe reads, in its order. Whether the files exist is not looked at."""
    owners: dict[str, tuple[type, Mapping[str, Any]]] = {"": (Recipe, vars(recipe))}
    for key, node in recipe.nodes.items():
        if node is not None and key != "logger":  # A logger's paths are for writing.
            owners[f"{key}."] = outline(NODES[key], node["name"]), node
    found = []
    for prefix, (owner, values) in owners.items():
        for name, parameter in parameters(owner).items():
            if mark := file_mark(parameter):
                texts: list[str | Path] = []
                map_texts(texts.append, values.get(name))
                paths = filter(mark.matches, map(str, texts))
                found += [Input(prefix + name, path, mark.copy) for path in paths if path]
    return found


def with_paths(recipe: Recipe, change: Callable[[Input], str]) -> Recipe:
    """Return the recipe with `change(input)` as the path of each of its inputs."""
    new = {(each.key, each.path): change(each) for each in find_inputs(recipe)}

    def changed(key: str, value: Any) -> Any:
        if not any(key == owner for owner, _ in new):
            return value
        return map_texts(lambda path: type(path)(new.get((key, str(path)), path)), value)

    nodes = {
        key: node and {name: changed(f"{key}.{name}", value) for name, value in node.items()}
        for key, node in recipe.nodes.items()
    }
    return dataclasses.replace(recipe, demos=changed("demos", recipe.demos), nodes=nodes)


def anchored(recipe: Recipe) -> Recipe:
    """Return the recipe with paths that mean the same from any working directory."""
    return with_paths(recipe, lambda each: str(user_path(each.path).absolute()))


def check_present(recipe: Recipe) -> None:
    """Refuse a recipe that names a file which is not there, without reading any."""
    for source in find_inputs(recipe):
        try:
            user_path(source.path).stat()
        except OSError as error:
            raise _unreadable(source, error) from None


def digest(source: Input) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a folder's visible files."""
    root = user_path(source.path)
    try:
        if not root.is_dir():
            return _file_digest(root)
        lines = (
            f"{_file_digest(file)} {file.relative_to(root).as_posix()}" for file in _walk(root)
        )
        return hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()
    except OSError as error:
        raise _unreadable(source, error) from None


def _unreadable(source: Input, error: OSError) -> InputError:
    return InputError(f"{source.key}: cannot read {error.filename}: {error.strerror}")


def _file_digest(path: Path) -> str:
    if path.exists() and not path.is_file():  # Reading a device or a pipe might never end.
        raise OSError(0, "it is not a file or a folder", str(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, children, names in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        children[:] = [
            child
            for child in sorted(children)
            if child[0] != "." and os.path.realpath(Path(folder, child)) not in seen
        ]
        yield from filter(Path.is_file, (Path(folder, name) for name in names if name[0] != "."))

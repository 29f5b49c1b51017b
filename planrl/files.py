"""Writing files that no crash can leave half done."""

import csv
import errno
import io
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from planrl.errors import InputError, RunError

PARTIAL = ".partial-"
"""What the name of a file or folder that is still being written starts with."""
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Taken(InputError):
    """Something is already where a new file was to go."""


def user_path(name: str | Path) -> Path:
    """Expand `~`. `Path.expanduser` would raise for a name such as `~runs`."""
    return Path(os.path.expanduser(name))


def make_folder(name: str | Path) -> Path:
    """Return a folder that exists and can be written in."""
    folder = user_path(name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write in {folder}")
    return folder


def check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise Taken(f"{path} already exists, and planrl never overwrites anything")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once it is whole and on the disk."""
    with _beside(path, otherwise=RunError) as partial:
        yield partial
        _flush(partial)
        partial.replace(path)


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Give a path for a file or a folder, which then appears at a free `path` once it is whole."""
    check_free(path)
    with _beside(path, otherwise=InputError) as partial:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        _flush(partial)
        try:
            os.link(partial, path)  # Unlike a rename, this fails if another writer got there first.
        except OSError:  # That, or a folder, or a file system without links.
            check_free(path)
            partial.rename(path)


def remove_leftovers(folder: Path) -> None:
    """Delete what killed writers left half done, in `folder` and below it."""
    for leftover in list(folder.rglob(f"{PARTIAL}*")):
        _remove(leftover)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value

    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue().encode())


@contextmanager
def _beside(path: Path, otherwise: type[Exception]) -> Iterator[Path]:
    """Lend a hidden name. A full disk raises `RunError`, and any other failure `otherwise`."""
    partial = path.with_name(f"{PARTIAL}{os.urandom(4).hex()}{path.suffix}")
    try:
        yield partial
    except OSError as error:
        kind = RunError if error.errno in _NO_ROOM else otherwise
        cause = os.strerror(error.errno) if error.errno else error
        raise kind(f"cannot write {path}: {cause}") from error
    finally:
        _remove(partial)


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def _remove(path: Path) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()

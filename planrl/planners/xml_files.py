"""Reads XML in bounded memory."""

from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

FilePath = str | PathLike[str]

MAX_FILE_BYTES = 16 * 2**20
MAX_ELEMENTS = 200_000
MAX_DEPTH = 64


def read_xml(path: FilePath) -> Element:
    """The top element, without any text, and with prefixes left in the names as they are written.

    Raises ValueError, naming the file, if it is broken or past a limit.
    """
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    parser, tree = expat.ParserCreate(), _Tree()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.StartDoctypeDeclHandler = _check_doctype
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"{path}: not valid XML: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return tree.builder.close()


class _Tree:
    def __init__(self) -> None:
        self.builder, self._count, self._depth = TreeBuilder(), 0, 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._count += 1
        self._depth += 1
        if self._count > MAX_ELEMENTS:
            raise ValueError(f"has more than {MAX_ELEMENTS:,} elements")
        if self._depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep")
        self.builder.start(tag, attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self.builder.end(tag)


def _check_doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
    """Entities and default attributes let a small file stand for gigabytes."""
    if declares or system:
        raise ValueError("its <!DOCTYPE> declares entities or defaults; write their values out")

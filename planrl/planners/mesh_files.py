"""Finds and reads the meshes that a URDF names."""

import re
from collections.abc import Iterator
from pathlib import Path

from planrl.planners.scans import Mesh
from planrl.planners.transforms import transform_points
from planrl.planners.urdf import MeshFile, Robot

_PACKAGE = "package://"


class MeshFiles:
    """The meshes of one URDF. `package://` names are resolved without ROS."""

    def __init__(self, urdf: Path, robot: Robot) -> None:
        self._urdf = urdf
        parts = [
            part for link in robot.links.values() for part in link if isinstance(part, MeshFile)
        ]
        self._packages = {_split(part.filename)[0] for part in parts} - {None}

    def load(self, mesh: MeshFile) -> Mesh:
        """Return it in the link's frame."""
        file = next((path for path in self._places(mesh.filename) if path.is_file()), None)
        if file is None and mesh.visual:
            raise FileNotFoundError(
                f"{self._urdf}: cannot find {mesh.filename}, the visual mesh of a link with no "
                "<collision>; visuals=False leaves such links out"
            )
        if file is None:
            raise FileNotFoundError(f"{self._urdf}: cannot find the collision mesh {mesh.filename}")
        loaded = Mesh.load(file, mesh.scale)
        return Mesh(transform_points(mesh.pose, loaded.vertices), loaded.faces)

    def _places(self, filename: str) -> Iterator[Path]:
        package, rest = _split(filename)
        folders = self._urdf.resolve().parents
        if package is None:
            yield folders[0] / rest
            return
        for folder in folders:
            yield folder / package / rest
            if _package_name(folder) == package:
                yield folder / rest
        # A copied package may have lost its name. With two, there is no telling which one it was.
        if len(self._packages) == 1:
            yield from (folder / rest for folder in folders if _package_name(folder) is None)


def _split(filename: str) -> tuple[str | None, str]:
    """Return the package, if one is named, and the path."""
    if not filename.startswith(_PACKAGE):
        return None, filename.removeprefix("file://")
    package, _, rest = filename.removeprefix(_PACKAGE).partition("/")
    return package, rest


def _package_name(folder: Path) -> str | None:
    manifest = folder / "package.xml"
    text = manifest.read_text("utf-8", "replace") if manifest.is_file() else ""
    return found[1] if (found := re.search(r"<name>\s*(\S+?)\s*</name>", text)) else None

"""Meshes and point clouds, in three dimensions. Lengths are in metres."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.validation import Floats, as_floats, as_number, as_states
from planrl.planners.xml_files import FilePath

MAX_MESH_BYTES = 64 * 2**20
MAX_TRIANGLES = 2_000_000
MAX_POINTS = 50_000_000
_MANY_VERTICES = 10_000


class Mesh:
    """The solid that triangles enclose, which may be concave.

    Args:
        vertices: `[V, 3]`.
        faces: `[T, 3]` indices into them. Without these, the mesh is their convex hull.
    """

    def __init__(self, vertices: ArrayLike, faces: ArrayLike | None = None) -> None:
        self.vertices = as_states("Mesh vertices", vertices, 3).copy()
        self.faces = None if faces is None else np.array(faces)
        if not len(self.vertices):
            raise ValueError("a Mesh needs a vertex")
        if self.faces is None:
            return
        shape, count = self.faces.shape, len(self.vertices)
        if self.faces.dtype.kind not in "iu" or shape[1:] != (3,) or not shape[0]:
            raise ValueError(
                f"Mesh faces must be [T, 3] integers, got {list(shape)} {self.faces.dtype}"
            )
        if shape[0] > MAX_TRIANGLES:
            raise ValueError(f"a Mesh has {shape[0]:,} triangles; the limit is {MAX_TRIANGLES:,}")
        if self.faces.min() < 0 or self.faces.max() >= count:
            raise ValueError(f"Mesh faces must index its {count} vertices")

    @classmethod
    def load(cls, path: FilePath, scale: ArrayLike = 1.0) -> Self:
        """Read a file that trimesh knows, and multiply it by a number or by `scale` `[3]`."""
        file = Path(path)
        corners = _read_triangles(file).reshape(-1, 3) * as_floats("scale", scale)
        vertices = as_floats(f"{file}: each vertex", corners)
        return cls(vertices, np.arange(len(vertices)).reshape(-1, 3))

    @cached_property
    def hull(self) -> tuple[Floats, np.ndarray]:
        """The corners `[H, 3]` of its convex hull, and their triangles `[F, 3]`."""
        from scipy.spatial import ConvexHull, QhullError

        # A file of loose triangles holds each vertex six times, which would slow Qhull as much.
        _, first = np.unique(self.vertices @ np.sqrt([2, 3, 5]), return_index=True)
        vertices = self.vertices[first]
        # Merging the corners of a flat side takes Qhull their number squared. Where triangles
        # decide and the hull only bounds them, it may instead joggle the corners, by a nanometre.
        joggled = self.faces is not None and len(vertices) > _MANY_VERTICES
        try:
            found = ConvexHull(vertices, qhull_options="QJ" if joggled else None)
        except QhullError:  # It is flat, so it is given some thickness to go by.
            found = ConvexHull(np.repeat(vertices, 4, axis=0), qhull_options="QJ")
        used, triangles = np.unique(found.simplices, return_inverse=True)
        return found.points[used], triangles

    @cached_property
    def core(self) -> _native.Solid:
        triangles = np.empty((0, 3, 3)) if self.faces is None else self.vertices[self.faces]
        return _native.Solid(self.hull[0], triangles)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.vertices, self.faces)


class PointCloud:
    """Points on the surfaces of obstacles, as a depth camera gives them.

    Args:
        points: `[N, 3]`. Those that are not finite, such as a depth image's holes, are left out.
        radius: Each point stands for a ball of this size. A link can slip between balls that do
            not meet, if it is thinner than their gap.
    """

    def __init__(self, points: ArrayLike, radius: float = 0.0025) -> None:
        array = np.asarray(points)
        if array.dtype.kind not in "fiu" or array.shape[1:] != (3,):
            raise ValueError(
                f"points must be [N, 3] numbers, got {list(array.shape)} {array.dtype}"
            )
        if len(array) > MAX_POINTS:
            raise ValueError(f"there are {len(array):,} points; the limit is {MAX_POINTS:,}")
        self.radius = as_number("radius", radius)
        self.core = _native.Cloud(np.ascontiguousarray(array, np.result_type(array, "f")), radius)

    @property
    def points(self) -> np.ndarray:
        """`[N, 3]` float32, in an order of their own."""
        return self.core.points()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.points, self.radius)


def _read_triangles(file: Path) -> Floats:
    if file.stat().st_size > MAX_MESH_BYTES:
        raise ValueError(f"{file}: larger than the limit of {MAX_MESH_BYTES // 2**20} MiB")
    try:
        import trimesh
    except ImportError:
        raise ImportError(
            f"{file} is a mesh, which needs trimesh: pip install -e '.[meshes]' in the clone"
        ) from None
    try:
        scene = trimesh.load_scene(file, process=False)
        triangles = np.asarray(scene.triangles if scene.geometry else [])
        # Of the formats that ROS reads, COLLADA alone states its unit.
        if file.suffix.lower() == ".dae" and scene.units:
            triangles = triangles * trimesh.units.unit_conversion(scene.units, "meters")
    except Exception as error:  # Each of trimesh's formats fails in its own way.
        raise ValueError(f"{file}: cannot read this mesh: {error}") from error
    if not triangles.size:
        raise ValueError(f"{file}: cannot read this mesh: it has no triangles")
    return triangles

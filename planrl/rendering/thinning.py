"""Fewer triangles, for frames too small to show them."""

import mujoco
import numpy as np


def thin_shapes(model: mujoco.MjModel, bodies: np.ndarray | None = None) -> None:
    """Simplify a model's meshes and round shapes in place. It is then fit only for drawing.

    Args:
        bodies: `[nbody]` bool, those whose meshes are simplified; by default all.
    """
    model.vis.quality.numslices, model.vis.quality.numstacks = 10, 4
    model.vis.quality.numquads = 1
    meshes = np.arange(model.nmesh)
    if bodies is not None:
        chosen = bodies[model.geom_bodyid] & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
        meshes = np.unique(model.geom_dataid[chosen])
    for mesh in meshes.tolist():
        _thin_mesh(model, mesh)


def _thin_mesh(model: mujoco.MjModel, mesh: int) -> None:
    """Merge a mesh's vertices on a grid of at most 2 cm, and drop the faces that collapse."""
    start, count = model.mesh_faceadr[mesh], model.mesh_facenum[mesh]
    if count < 300:
        return
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    cell = min(0.02, np.ptp(vertices, axis=0).max() / 12)
    cells = np.floor(vertices / cell).astype(int)
    cells -= cells.min(axis=0)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)  # Rows sort far slower.
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    faces = slice(start, start + count)
    model.mesh_face[faces] = first[group][model.mesh_face[faces]]
    keep = (model.mesh_face[faces] != np.roll(model.mesh_face[faces], 1, axis=1)).all(axis=1)
    for table in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
        table[start : start + keep.sum()] = table[faces][keep]
    model.mesh_facenum[mesh] = keep.sum()

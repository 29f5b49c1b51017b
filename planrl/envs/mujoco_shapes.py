"""A MuJoCo model's geometry, as boxes."""

import mujoco
import numpy as np

from planrl.poses import Pose
from planrl.solids import CORNERS, Solid

_SLACK = 1.15
"""Neighbours share a box if it has at most this much of their own boxes' volume."""


def bounding_solid(
    model: mujoco.MjModel, data: mujoco.MjData, bodies: np.ndarray, frame: Pose
) -> Solid:
    """Return boxes that hold the collision geoms of some bodies, as they lie now.

    A primitive's box has its axes. A mesh's has those of its body or its own, whichever fit
    better. Planes are left out.

    Args:
        bodies: `[nbody]` bool.
        frame: The solid's frame, in the world.
    """
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    bounded = model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
    boxes: list[tuple[np.ndarray, np.ndarray, float]] = []  # Axes, points and volume.
    for geom in np.flatnonzero(bodies[model.geom_bodyid] & collides & bounded):
        axes, points = _hull(model, data, int(geom))
        volume = _volume(points, axes)
        if boxes:
            last_axes, last_points, last_volume = boxes[-1]
            both = np.concatenate([last_points, points])
            if _volume(both, last_axes) <= _SLACK * (last_volume + volume):
                boxes[-1] = last_axes, both, last_volume + volume
                continue
        boxes.append((axes, points, volume))
    rotations = np.array([axes for axes, _, _ in boxes])
    low = np.array([(points @ axes).min(axis=0) for axes, points, _ in boxes])
    high = np.array([(points @ axes).max(axis=0) for axes, points, _ in boxes])
    centres = np.einsum("nij,nj->ni", rotations, (low + high) / 2)
    return Solid(frame.inverse() @ Pose(centres, rotations), (high - low) / 2)


def subtree(model: mujoco.MjModel, body: str | int) -> np.ndarray:
    """Return `[nbody]` bool: a body, and all that it carries."""
    inside = np.arange(model.nbody) == model.body(body).id
    for child in range(1, model.nbody):  # Parents come first.
        inside[child] |= inside[model.body_parentid[child]]
    return inside


def link_boxes(model: mujoco.MjModel, robot: np.ndarray) -> tuple[np.ndarray, Solid]:
    """Return a robot's moving bodies `[B]`, and a box around the geoms of each, in its own frame.

    Args:
        robot: `[nbody]` bool.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    bodies = np.flatnonzero(robot & (model.body_weldid != 0) & (model.body_geomnum > 0))
    bounds = []
    for body in bodies:
        geoms = np.flatnonzero(model.geom_bodyid == body)
        points = np.concatenate([_hull(model, data, int(geom))[1] for geom in geoms])
        own = (points - data.xpos[body]) @ data.xmat[body].reshape(3, 3)
        bounds.append((own.min(axis=0), own.max(axis=0)))
    return bodies, Solid.from_corners(bounds)


def _hull(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> tuple[np.ndarray, np.ndarray]:
    """Return axes `[3, 3]` for a geom's box, and points `[N, 3]` around it, in the world."""
    pose = Pose(data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3))
    if model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_MESH:
        centre, half_size = model.geom_aabb[geom].reshape(2, 3)
        return pose.rotation, pose.apply(centre + CORNERS * half_size)
    mesh = model.geom_dataid[geom]
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    points = pose.apply(vertices)
    choices = data.xmat[model.geom_bodyid[geom]].reshape(3, 3), pose.rotation
    return min(choices, key=lambda axes: _volume(points, axes)), points


def _volume(points: np.ndarray, axes: np.ndarray) -> float:
    return float(np.ptp(points @ axes, axis=0).prod())

"""Reads a robot, or the obstacles around it, from a MuJoCo model. Lengths are in metres."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from planrl.planners.scans import Mesh
from planrl.planners.shapes import Box, Capsule, Cylinder, Shape, Sphere
from planrl.planners.transforms import rotation_about, transform_points, translation_along
from planrl.planners.urdf import Joint, Robot
from planrl.planners.validation import Flags, Floats, check_names

if TYPE_CHECKING:
    from mujoco import MjData, MjModel

UNLIMITED_SLIDE = 100.0
"""How far a slide joint with no limits is taken to go."""
PLANE_SIZE = 40.0
"""A plane becomes a box of this size."""


def mujoco_shapes(
    model: MjModel, data: MjData | None = None, *, exclude: Iterable[str] = ()
) -> list[Shape | Mesh]:
    """Return every geom that can collide as an obstacle, in the world frame.

    Args:
        data: Where the bodies are; by default where the model puts them.
        exclude: Bodies to leave out, with all that they carry: usually the robot.
    """
    posed = snapshot(model, data)
    return [
        geom_shape(model, geom, _matrix(posed.geom_xpos[geom], posed.geom_xmat[geom]))
        for geom in obstacle_geoms(model, exclude)
    ]


def read_mujoco(
    model: MjModel, data: MjData | None, joints: Sequence[str]
) -> tuple[Robot, dict[str, list[Shape | Mesh]], list[tuple[str, str]]]:
    """Return the joints' robot, its links' shapes, and the pairs that the model never collides."""
    import mujoco

    planned, posed = planned_joints(model, joints), snapshot(model, data)
    posed.qpos[model.jnt_qposadr[planned]] = model.qpos0[model.jnt_qposadr[planned]]
    mujoco.mj_kinematics(model, posed)
    bodies = np.flatnonzero(carried_by(model, model.body_rootid[model.jnt_bodyid[planned]]))
    names = link_names(model)
    poses = dict(zip(names, map(_matrix, posed.xpos, posed.xmat), strict=True))
    tree: list[Joint] = []

    def fix(parent: str, child: str) -> None:
        origin = np.linalg.inv(poses[parent]) @ poses[child]
        tree.append(Joint(f"to {child}", "fixed", parent, child, origin, np.eye(3)[0], (0, 0)))

    for body in bodies:
        parent = names[model.body_parentid[body]]
        # A body may have several joints, each away from its origin, so each gets a link.
        for joint in sorted(each for each in planned if model.jnt_bodyid[each] == body):
            name, axis = model.joint(joint).name, posed.xaxis[joint].copy()
            poses[link := f"after {name}"] = _matrix(posed.xanchor[joint], np.eye(3))
            hinge = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE.value
            kind = (
                ("revolute" if model.jnt_limited[joint] else "continuous") if hinge else "prismatic"
            )
            back = (rotation_about if hinge else translation_along)(
                axis, -model.qpos0[model.jnt_qposadr[joint]]
            )
            origin = np.linalg.inv(poses[parent]) @ poses[link] @ back
            low, high = joint_ranges(model, [joint])[0]
            tree.append(Joint(name, kind, parent, link, origin, axis, (low, high)))
            parent = link
        fix(parent, names[body])
    for site in np.flatnonzero(np.isin(model.site_bodyid, bodies)):
        if (name := model.site(site).name) and name not in poses:
            poses[name] = _matrix(posed.site_xpos[site], posed.site_xmat[site])
            fix(names[model.site_bodyid[site]], name)

    solid = solid_geoms(model)
    geoms = {body: np.flatnonzero(solid & (model.geom_bodyid == body)) for body in bodies}
    shapes: dict[str, list[Shape | Mesh]] = {names[body]: [] for body in bodies}
    for body in bodies:
        back = np.linalg.inv(poses[names[body]])
        for geom in geoms[body].tolist():
            pose = back @ _matrix(posed.geom_xpos[geom], posed.geom_xmat[geom])
            shapes[names[body]].append(geom_shape(model, geom, pose))
    if not any(shapes.values()):
        raise ValueError("no body of the joints' robot has a geom that collides")
    filtered = [
        (names[a], names[b])
        for a, b in combinations(bodies, 2)
        if not may_collide(model, geoms[a], geoms[b])
    ]
    return Robot(names[0], {}, tree), shapes, filtered


def geom_shape(model: MjModel, geom: int, pose: Floats) -> Shape | Mesh:
    """Return a geom's shape, with its own frame at `pose` `[4, 4]`."""
    import mujoco

    size, center, axes = model.geom_size[geom], pose[:3, 3], pose[:3, :3]
    match mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_"):
        case "PLANE":
            return Box.centered(center - axes[:, 2] * PLANE_SIZE / 2, [PLANE_SIZE] * 3, axes)
        case "SPHERE":
            return Sphere(center, size[0])
        case "CAPSULE" | "CYLINDER" as kind:
            half = axes[:, 2] * size[1]
            return (Capsule if kind == "CAPSULE" else Cylinder)(
                center - half, center + half, size[0]
            )
        case "BOX":
            return Box.centered(center, 2 * size, axes)
        case "ELLIPSOID":
            return Mesh(transform_points(pose, _around_a_ball() * size))
        case "MESH":
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return Mesh(transform_points(pose, vertices))
        case "HFIELD":
            vertices, faces = _terrain(model, model.geom_dataid[geom])
            return Mesh(transform_points(pose, vertices), faces)
        case kind:
            name = model.geom(geom).name or int(geom)
            raise ValueError(f"geom {name!r} is an {kind} and cannot be checked")


def link_names(model: MjModel) -> list[str]:
    return [model.body(body).name or f"body {body}" for body in range(model.nbody)]


def planned_joints(model: MjModel, joints: Sequence[str]) -> list[int]:
    """Return the ids of hinge or slide joints."""
    import mujoco

    scalar = mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_SLIDE.value
    ids = {model.joint(i).name: int(i) for i in np.flatnonzero(np.isin(model.jnt_type, scalar))}
    check_names("hinge or slide joint", joints, ids, distinct=True)
    if not joints:
        raise ValueError("joints must name at least one joint")
    return [ids[name] for name in joints]


def joint_ranges(model: MjModel, joints: Sequence[int]) -> Floats:
    """Return `[J, 2]`: the joints' limits, or a full turn or a long slide where they have none."""
    import mujoco

    hinge = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_HINGE.value
    endless = np.outer(np.where(hinge, math.pi, UNLIMITED_SLIDE), (-1, 1))
    return np.where(model.jnt_limited[joints, None], model.jnt_range[joints], endless)


def solid_geoms(model: MjModel) -> Flags:
    """`[ngeom]`, True for those that can collide."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return solid


def obstacle_geoms(model: MjModel, exclude: Iterable[str]) -> list[int]:
    exclude = list(exclude)
    check_names("body", exclude, names := link_names(model))
    excluded = carried_by(model, map(names.index, exclude))
    return np.flatnonzero(solid_geoms(model) & ~excluded[model.geom_bodyid]).tolist()


def snapshot(model: MjModel, data: MjData | None) -> MjData:
    import mujoco

    if model.nflex:
        raise ValueError("the model has flexes, which cannot be checked")
    snapshot = mujoco.MjData(model)
    if data is not None:
        if (len(data.qpos), len(data.mocap_pos)) != (model.nq, model.nmocap):
            raise ValueError("data belongs to another model")
        snapshot.qpos[:] = data.qpos
        snapshot.mocap_pos[:] = data.mocap_pos
        snapshot.mocap_quat[:] = data.mocap_quat
    mujoco.mj_kinematics(model, snapshot)
    return snapshot


def carried_by(model: MjModel, bodies: Iterable[int]) -> Flags:
    """`[nbody]`, True for the given bodies and their descendants."""
    carried = np.isin(np.arange(model.nbody), list(bodies))
    for body in range(1, model.nbody):
        carried[body] |= carried[model.body_parentid[body]]
    return carried


def may_collide(model: MjModel, first: Iterable[int], second: Iterable[int]) -> bool:
    """Whether MuJoCo's filters let any geom of one body meet any of another."""
    named = set(map(frozenset, zip(model.pair_geom1, model.pair_geom2, strict=True)))
    kinds, affinities = model.geom_contype, model.geom_conaffinity
    for a, b in product(first, second):
        low, high = sorted(model.geom_bodyid[[a, b]].tolist())
        matched = kinds[a] & affinities[b] or kinds[b] & affinities[a]
        if frozenset((a, b)) in named or (
            matched and (low << 16) + high not in model.exclude_signature
        ):
            return True
    return False


def _terrain(model: MjModel, field: int) -> tuple[Floats, np.ndarray]:
    """Return the vertices and triangles around a height field and its base."""
    rows, columns = model.hfield_nrow[field], model.hfield_ncol[field]
    half_x, half_y, top, depth = model.hfield_size[field]
    heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns].reshape(rows, columns)
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    # One more ring of the grid goes down to the base, and another closes it in its middle.
    grid = np.pad(np.dstack([x, y, heights * top]), ((1, 1), (1, 1), (0, 0)), "edge")
    grid[[0, -1], :, 2] = grid[:, [0, -1], 2] = -depth
    middle = np.array([0, 0, -depth])
    grid = np.pad(grid - middle, ((1, 1), (1, 1), (0, 0))) + middle
    at = np.arange(grid.size // 3).reshape(grid.shape[:2])
    a, b, c, d = at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]
    return grid.reshape(-1, 3), np.dstack([a, b, c, a, c, d]).reshape(-1, 3)


def _around_a_ball(count: int = 500) -> Floats:
    """Points `[count, 3]` on a spiral, whose hull holds the unit ball with 1% to spare."""
    heights, angles = np.linspace(-1, 1, count), np.arange(count) * math.pi * (3 - math.sqrt(5))
    rims = np.sqrt(1 - heights**2)
    return 1.01 * np.column_stack([rims * np.cos(angles), rims * np.sin(angles), heights])


def _matrix(position: Floats, rotation: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), position
    return pose

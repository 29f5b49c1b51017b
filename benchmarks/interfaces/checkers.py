"""Loading an arm, and each collision checker. Lengths are in metres."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import mujoco
import numpy as np
import trimesh

from planrl import planners
from planrl.planners import ArmChecker, Box, Mesh, PointCloud, SphereArm

from .cases import Case, process

JOINTS = [f"joint{index}" for index in range(6)]
AXES = "0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"
LINK, RADIUS = 0.16, 0.03
HALF = 0.015
"""Of an obstacle's side. They are small, so that most states are still free among a hundred."""
STATES = 100
MASS = """<inertial><mass value="1"/>
<inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial>"""


def arms(work: Path) -> Iterator[Case]:
    triangles = (6000, 60_000), "triangles"
    program = "import sys, planrl.planners as p; p.SphereArm.from_urdf(sys.argv[1]).core"
    name = "`SphereArm.from_urdf`"

    def loading(urdf: Path) -> Callable[[], object]:
        return lambda: SphereArm.from_urdf(urdf).core

    def reading(pieces: int) -> Callable[[], object]:
        model = _model(0, pieces // len(JOINTS))
        return lambda: SphereArm.from_mujoco(model, joints=JOINTS).core

    yield process(
        f"{name}, in a new process", lambda n: ["-c", program, _urdf(work, n)], *triangles
    )
    yield Case(name, lambda n: loading(_urdf(work, n)), *triangles)
    yield Case("`SphereArm.from_mujoco`", reading, (12, 120), "geoms")


def checkers(work: Path) -> Iterator[Case]:
    arm = SphereArm.from_urdf(_urdf(work, 6000))

    def outside(centres: np.ndarray, states: np.ndarray) -> np.ndarray:
        return (np.abs(states[:, None] - centres).max(axis=2) > HALF).all(axis=1)

    # Each makes a scene of so many obstacles, and returns what builds a checker for it.
    scenes = {
        "PrimitiveChecker": lambda n: partial(planners.PrimitiveChecker, _boxes(n)),
        "FunctionChecker": lambda n: partial(
            planners.FunctionChecker, partial(outside, _centres(n)), 0.01
        ),
        "ArmChecker": lambda n: partial(ArmChecker, arm, _boxes(n)),
        "MujocoPointChecker": lambda n: partial(
            planners.MujocoPointChecker, _model(n), radius=0.02, exclude=["link0"]
        ),
        "MujocoJointChecker": lambda n: partial(
            planners.MujocoJointChecker, _model(n), joints=JOINTS
        ),
    }
    if importlib.util.find_spec("pybullet"):
        scenes["PyBulletPointChecker"] = lambda n: _in_pybullet(n, None)
        scenes["PyBulletJointChecker"] = lambda n: _in_pybullet(n, _urdf(work, 6000))
    for name, scene in scenes.items():

        def building(count, scene=scene):
            build = scene(count)
            return lambda: _ask(build(), STATES)

        def asking(count, scene=scene):
            return partial(_ask, scene(10)(), count)

        yield Case(f"`{name}`: build and ask", building, (10, 100), "obstacles")
        yield Case(f"`{name}`: ask", asking, (STATES, 10 * STATES), "states")

    def among_points(count: int) -> Callable[[], object]:
        rng = np.random.default_rng(1)
        points = rng.choice(_centres(10), count) + rng.uniform(-HALF, HALF, (count, 3))
        return lambda: _ask(ArmChecker(arm, [PointCloud(points)]), STATES)

    def beside_mesh(count: int) -> Callable[[], object]:
        ring = _ring(0.5, 0.05, count)
        return lambda: _ask(ArmChecker(arm, [Mesh(ring.vertices, ring.faces)]), STATES)

    name = "`ArmChecker` with a `{}`: build and ask"
    yield Case(name.format("PointCloud"), among_points, (20_000, 200_000), "points")
    yield Case(name.format("Mesh"), beside_mesh, (10_000, 100_000), "triangles")


def _ask(checker, count: int) -> None:
    """Check random states, and a short segment from every tenth."""
    dim = checker.dim or 3
    states = np.random.default_rng(2).uniform(-1, 1, (count, dim))
    checker(states)
    checker.segments_free(states[::10], states[::10] + 0.1)


def _centres(count: int) -> np.ndarray:
    """Return places that the arm can reach, away from its base."""
    rng = np.random.default_rng(0)
    places = rng.uniform((0.25, -0.7, 0.1), (0.7, 0.7, 0.9), (count, 3))
    places[::2, 0] *= -1
    return places


def _boxes(count: int) -> list[Box]:
    return [Box(centre - HALF, centre + HALF) for centre in _centres(count)]


def _ring(radius: float, thickness: float, triangles: int) -> trimesh.Trimesh:
    return trimesh.creation.torus(radius, thickness, triangles // 40, 20)


@cache
def _urdf(work: Path, triangles: int) -> Path:
    """Write an arm whose links are tubes, each a mesh of its own."""
    text = f'<robot name="arm"><link name="base">{MASS}</link>'
    for index, axis in enumerate(AXES):
        tube = _ring(RADIUS, RADIUS / 3, triangles // len(AXES))
        tube.apply_scale((1, 1, (1.2 - 0.01 * index) * LINK / RADIUS))
        tube.export(mesh := work / f"link{index}-{triangles}.stl")
        parent, height = (f"link{index - 1}", LINK) if index else ("base", 0)
        text += f"""
<link name="link{index}">
  {MASS}
  <collision>
    <origin xyz="0 0 {LINK / 2}"/><geometry><mesh filename="{mesh.name}"/></geometry>
  </collision>
</link>
<joint name="{JOINTS[index]}" type="revolute">
  <parent link="{parent}"/><child link="link{index}"/><origin xyz="0 0 {height}"/>
  <axis xyz="{axis}"/><limit lower="-2.5" upper="2.5" effort="1" velocity="1"/>
</joint>"""
    (path := work / f"arm-{triangles}.urdf").write_text(f"{text}</robot>")
    return path


def _model(obstacles: int, pieces: int = 1) -> mujoco.MjModel:
    """Return the same joints in MuJoCo, with each link as a stack of so many boxes."""
    spec, box = mujoco.MjSpec(), mujoco.mjtGeom.mjGEOM_BOX
    for centre in _centres(obstacles):
        spec.worldbody.add_geom(type=box, pos=centre, size=[HALF] * 3)
    body, height = spec.worldbody, 0.8 * LINK / pieces
    for index, axis in enumerate(AXES):
        body = body.add_body(name=f"link{index}", pos=(0, 0, LINK * bool(index)))
        body.add_joint(name=JOINTS[index], axis=np.array(axis.split(), float), range=(-143, 143))
        for piece in range(pieces):
            middle = 0.1 * LINK + (piece + 0.5) * height
            body.add_geom(type=box, pos=(0, 0, middle), size=(RADIUS, RADIUS, height / 2))
    return spec.compile()


def _in_pybullet(obstacles: int, urdf: Path | None) -> Callable[[], object]:
    import pybullet

    client = pybullet.connect(pybullet.DIRECT)
    here = {"physicsClientId": client}
    box = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[HALF] * 3, **here)
    bodies = [pybullet.createMultiBody(0, box, -1, each, **here) for each in _centres(obstacles)]
    if urdf is None:
        return partial(planners.PyBulletPointChecker, bodies, radius=0.02, client=client)
    robot = pybullet.loadURDF(str(urdf), useFixedBase=True, **here)
    return partial(planners.PyBulletJointChecker, robot, bodies, client=client)

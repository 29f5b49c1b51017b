"""Arms with meshes, beside FCL's exact test and PyBullet's speed: `public_arms.py FOLDER`.

FOLDER is a clone of Gepetto's example-robot-data. Needs python-fcl, PyBullet and airo-models.
"""

import argparse
import tempfile
import time
from itertools import chain, combinations
from pathlib import Path
from xml.etree import ElementTree

import airo_models
import fcl
import numpy as np
import pybullet
import pybullet_data
import trimesh
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from planrl.planners import ArmChecker, Box, Capsule, Mesh, PyBulletJointChecker, Sphere, SphereArm
from planrl.planners.mesh_files import MeshFiles
from planrl.planners.transforms import frame_around
from planrl.planners.urdf import MeshFile, read_urdf

from .tables import publish, table
from .thin_things import MASS

STATES, CLEAR = 1000, 0.002
EXAMPLES = (
    *("panda", "ur3_robot", "ur5_robot", "ur10_robot", "ur5_gripper", "kinova", "xarm7", "z1"),
    *("so100", "so101", "talos_left_arm", "baxter", "tiago_no_hand", "TwoDofs", "finger_edu"),
    *("hextilt_flying_arm_5", "borinot_flying_arm_2"),
)
BULLETS = "kuka_iiwa/model", "franka_panda/panda", "xarm/xarm6_robot"
AIROS = ("ur5e",)


def files(examples: Path) -> dict[str, Path]:
    found = {name: next(examples.rglob(f"{name}.urdf")) for name in EXAMPLES}
    found |= {f"PyBullet's {n}": Path(pybullet_data.getDataPath(), f"{n}.urdf") for n in BULLETS}
    return found | {f"airo-models' {n}": Path(airo_models.get_urdf_path(n)) for n in AIROS}


def link_shapes(urdf: Path) -> dict[str, list]:
    robot = read_urdf(urdf)
    load = MeshFiles(urdf, robot).load
    return {
        link: [load(part) if isinstance(part, MeshFile) else part for part in parts]
        for link, parts in robot.links.items()
    }


class Body:
    """A shape in FCL, with its own pose `[4, 4]` and the radius that holds it."""

    def __init__(self, shape) -> None:
        self.pose = np.eye(4)
        if isinstance(shape, Mesh):
            self.pose[:3, 3] = middle = (shape.vertices.min(0) + shape.vertices.max(0)) / 2
            self.radius = np.linalg.norm(shape.vertices - middle, axis=1).max()
            geometry = fcl.BVHModel()
            geometry.beginModel(len(shape.vertices), len(shape.faces))
            geometry.addSubModel(shape.vertices - middle, shape.faces)
            geometry.endModel()
        elif isinstance(shape, Box):
            self.pose[:3] = np.column_stack([shape.rotation, (shape.low + shape.high) / 2])
            geometry = fcl.Box(*shape.high - shape.low)
            self.radius = np.linalg.norm(shape.high - shape.low) / 2
        elif isinstance(shape, Sphere):
            geometry, self.pose[:3, 3], self.radius = (
                fcl.Sphere(shape.radius),
                shape.center,
                shape.radius,
            )
        else:
            length = np.linalg.norm(shape.b - shape.a)
            self.pose = frame_around((shape.b - shape.a) / length)
            self.pose[:3, 3], self.radius = (shape.a + shape.b) / 2, length / 2 + shape.radius
            geometry = (fcl.Capsule if isinstance(shape, Capsule) else fcl.Cylinder)(
                shape.radius, length
            )
        self.object = fcl.CollisionObject(geometry)


class Judge:
    """FCL on the links' own triangles. It leaves out the two sides of a joint, and finds for itself
    the links that always touch."""

    def __init__(self, arm: SphereArm, shapes: dict[str, list], obstacles: list) -> None:
        self._arm = arm
        self._links = [link for link in shapes for _ in shapes[link]] + [None] * len(obstacles)
        self._bodies = [Body(each) for each in (*chain(*shapes.values()), *obstacles)]
        frames = [link and arm.kinematics.mounts[link][0] for link in self._links]
        joined = {frozenset((j.parent, i)) for i, j in enumerate(arm.folded.joints, 1)}
        self._pairs = [
            (a, b)
            for (a, first), (b, second) in combinations(enumerate(frames), 2)
            if (first and second is None)
            or (second is not None and first != second and frozenset((first, second)) not in joined)
        ]
        names = {(self._links[a], self._links[b]) for a, b in self._pairs if self._links[b]}
        for state in np.random.default_rng(1).uniform(*arm.bounds, (STATES, len(arm.joint_names))):
            names &= {
                (self._links[a], self._links[b])
                for a, b in self._near(state, names)
                if self._touch(a, b) or self._flush(a, b)
            }
        self.always = len(names)
        self._pairs = [
            (a, b) for a, b in self._pairs if (self._links[a], self._links[b]) not in names
        ]

    def collides(self, state: np.ndarray) -> bool:
        return any(self._touch(*pair) for pair in self._near(state))

    def clear(self, state: np.ndarray) -> bool:
        objects = [body.object for body in self._bodies]
        return all(fcl.distance(objects[a], objects[b]) >= CLEAR for a, b in self._near(state))

    def _touch(self, a: int, b: int) -> bool:
        return fcl.collide(self._bodies[a].object, self._bodies[b].object) > 0

    def _flush(self, a: int, b: int) -> bool:
        """Whether faces with no gap collide is a matter of rounding, as on Baxter's fingers."""
        return fcl.distance(self._bodies[a].object, self._bodies[b].object) < 1e-9

    def _near(self, state: np.ndarray, only: set | None = None) -> list[tuple[int, int]]:
        pairs = self._pairs
        if only is not None and not (
            pairs := [p for p in pairs if (self._links[p[0]], self._links[p[1]]) in only]
            if only
            else []
        ):
            return []
        frames, centres = self._arm.link_poses([state]), []
        for link, body in zip(self._links, self._bodies, strict=True):
            pose = frames[link][0] @ body.pose if link else body.pose
            body.object.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))
            centres.append(pose[:3, 3])
        (a, b), radii = np.transpose(pairs), np.array([body.radius for body in self._bodies])
        gaps = (
            np.linalg.norm(np.array(centres)[a] - np.array(centres)[b], axis=1)
            - radii[a]
            - radii[b]
        )
        return [pairs[index] for index in np.flatnonzero(gaps < CLEAR)]


def obstacles_around(arm: SphereArm, states: np.ndarray, rng: np.random.Generator) -> list[Box]:
    """Three boxes where the hand goes, each a sixth of the arm's reach across."""
    centres = arm.sphere_centers(states[:100])
    tips = centres[:, centres.var(axis=0).sum(axis=1).argmax()]
    size = np.ptp(tips, axis=0).max() / 12
    turns = Rotation.random(len(tips), rng=rng).as_matrix()
    boxes = map(Box.centered, tips, size * rng.uniform(0.5, 1.5, tips.shape), turns)
    # One at the shoulder would leave no free state to judge.
    most = ArmChecker(arm)(states).mean()
    return [box for box in boxes if ArmChecker(arm, [box])(states).mean() > 0.8 * most][:3]


def bullet_seconds(urdf: Path, arm: SphereArm, boxes: list[Box], states: np.ndarray) -> list[float]:
    """A state's time in PyBullet's quickest way, and by `PyBulletJointChecker`."""
    robot, tree = read_urdf(urdf), ElementTree.Element("robot", name="arm")
    shapes = link_shapes(urdf)
    with tempfile.TemporaryDirectory() as scratch:
        # PyBullet finds neither every package nor every format, so it gets a plain copy.
        for index, (name, parts) in enumerate(shapes.items()):
            link = ElementTree.SubElement(tree, "link", name=name)
            link.append(ElementTree.fromstring(MASS))
            for count, part in enumerate(parts):
                _as_trimesh(part).export(file := Path(scratch, f"{index}-{count}.stl"))
                link.append(ElementTree.fromstring(_COLLISION.format(file)))
        tree.extend(
            ElementTree.fromstring(
                _JOINT.format(
                    j=joint,
                    xyz=_words(joint.origin[:3, 3]),
                    rpy=_words(
                        Rotation.from_matrix(joint.origin[:3, :3]).as_euler(
                            "xyz", suppress_warnings=True
                        )
                    ),
                    axis=_words(joint.axis),
                )
            )
            for joint in robot.joints
        )
        ElementTree.ElementTree(tree).write(plain := Path(scratch, "arm.urdf"))
        pybullet.resetSimulation()
        body = pybullet.loadURDF(
            str(plain), useFixedBase=True, flags=pybullet.URDF_USE_SELF_COLLISION
        )
    for box in boxes:
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=(box.high - box.low) / 2
        )
        pybullet.createMultiBody(
            0, shape, -1, (box.low + box.high) / 2, Rotation.from_matrix(box.rotation).as_quat()
        )
    ids = {
        pybullet.getJointInfo(body, i)[1].decode(): i for i in range(pybullet.getNumJoints(body))
    }
    joints, rows = [ids[name] for name in arm.joint_names], states[..., None].tolist()

    def check() -> None:
        for row in rows:
            pybullet.resetJointStatesMultiDof(body, joints, row)
            pybullet.performCollisionDetection()
            pybullet.getContactPoints(body)

    others = [pybullet.getBodyUniqueId(i) for i in range(pybullet.getNumBodies())]
    by_pairs = PyBulletJointChecker(body, others, joints=arm.joint_names)
    return [best_of_three(work) / len(states) for work in (check, lambda: by_pairs(states))]


_COLLISION = '<collision><geometry><mesh filename="{}"/></geometry></collision>'
_JOINT = """<joint name="{j.name}" type="{j.type}"><origin xyz="{xyz}" rpy="{rpy}"/>
<parent link="{j.parent}"/><child link="{j.child}"/><axis xyz="{axis}"/>
<limit lower="-9" upper="9" effort="1" velocity="1"/></joint>"""


def _words(values: np.ndarray) -> str:
    return " ".join(map(str, values))


def _as_trimesh(shape) -> trimesh.Trimesh:
    if isinstance(shape, Mesh):
        return trimesh.Trimesh(shape.vertices, shape.faces).convex_hull
    if isinstance(shape, Box):
        return trimesh.creation.box(shape.high - shape.low, Body(shape).pose)
    if isinstance(shape, Sphere):
        return trimesh.creation.icosphere(1, shape.radius).apply_translation(shape.center)
    return trimesh.creation.cylinder(shape.radius, segment=(shape.a, shape.b), sections=16)


def best_of_three(work) -> float:
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def measure(name: str, urdf: Path) -> list[object]:
    began = time.perf_counter()
    arm = SphereArm.from_urdf(urdf)
    ArmChecker(arm)
    loading, rng = time.perf_counter() - began, np.random.default_rng(2)
    states = rng.uniform(*arm.bounds, (STATES, len(arm.joint_names)))
    shapes, boxes = link_shapes(urdf), obstacles_around(arm, states, rng)
    checker, judge = ArmChecker(arm, boxes), Judge(arm, shapes, boxes)
    free, exact = checker(states), ~np.array([judge.collides(state) for state in states])
    refused = sum(judge.clear(state) for state in states[exact & ~free])
    ours = best_of_three(lambda: checker(states)) / STATES
    quickest, by_pairs = bullet_seconds(urdf, arm, boxes, states[:200])
    triangles = sum(
        len(part.faces) for parts in shapes.values() for part in parts if isinstance(part, Mesh)
    )
    row = [
        name,
        len(arm.joint_names),
        f"{triangles:,}",
        f"{loading:.2f}",
        judge.always,
        exact.sum(),
    ]
    return [
        *row,
        (free & ~exact).sum(),
        refused,
        f"{ours * 1e6:.1f}",
        *(f"{t * 1e6:.0f} ({t / ours:.0f}×)" for t in (quickest, by_pairs)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    arms = files(parser.parse_args().folder)
    pybullet.connect(pybullet.DIRECT)
    SphereArm.from_urdf(arms["panda"])  # So that no arm is charged for the imports.
    rows = [measure(*each) for each in tqdm(arms.items(), unit="arm")]
    header = ["Arm", "Joints", "Triangles", "Loading, s", "Pairs that always touch", "Free by FCL"]
    header += [
        "Wrongly accepted",
        "Refused though 2 mm clear",
        "Check, µs",
        "PyBullet's contacts, µs",
        "`PyBulletJointChecker`, µs",
    ]
    about = f"""Each arm is read with no SRDF and no settings, and gets {STATES:,} random states
among three boxes. FCL judges them on the same triangles, and leaves out the two sides of a joint
and the links that it finds at no distance in every one of 1,000 other states.
planrl checks them in one call. PyBullet tests only convex hulls: by its contacts, which take three
calls a state, and by the closest points of each pair."""
    publish("public_arms", "Public arms with meshes", about, table(header, rows))


if __name__ == "__main__":
    main()

"""Queries among panes and rods down to 1 mm thick, each solvable by the way that it is made."""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import trange

from planrl.planners import (
    AITStar,
    ArmChecker,
    Box,
    MujocoJointChecker,
    PyBulletJointChecker,
    SphereArm,
)

from .tables import publish, table

STEP, WITNESS_ROOM = 5e-5, 0.002
"""The judge's step, and what the known way keeps from the obstacles, in metres."""
MASS = """<inertial><mass value="1"/>
<inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial>"""


class Chain(NamedTuple):
    """Each link is a rod along its x, and the next joint is at its end. The last is held."""

    axes: str
    lengths: tuple[float, ...]
    slides: bool = False

    @property
    def limit(self) -> float:
        return 0.4 if self.slides else 2.5

    def radii(self, held: float) -> np.ndarray:
        return np.append(np.full(len(self.lengths) - 1, 0.015), held)

    def urdf(self, held: float) -> str:
        kind, text = "prismatic" if self.slides else "revolute", f'<link name="0">{MASS}</link>'
        for i, (axis, length, radius) in enumerate(
            zip(self.axes, self.lengths, self.radii(held), strict=True)
        ):
            rod = f"""<collision><origin xyz="{length / 2} 0 0" rpy="0 {np.pi / 2} 0"/>
                <geometry><capsule radius="{radius}" length="{length}"/></geometry></collision>"""
            text += f"""<link name="{i + 1}">{rod if length else ""}{MASS}</link>
                <joint name="j{i}" type="{kind}"><parent link="{i}"/><child link="{i + 1}"/>
                <origin xyz="{self.lengths[i - 1] if i else 0} 0 0"/>
                <axis xyz="{" ".join(str(int(axis == each)) for each in "xyz")}"/>
                <limit lower="{-self.limit}" upper="{self.limit}" effort="1" velocity="1"/>
                </joint>"""
        return f'<robot name="chain">{text}</robot>'

    def points(self, states: np.ndarray) -> np.ndarray:
        """Return both ends of each rod, `[2, N, links, 3]`, by kinematics of the judge's own."""
        at, turned, ends = np.zeros((len(states), 3)), np.eye(3), []
        for axis, length, values in zip(self.axes, self.lengths, states.T, strict=True):
            motion = np.outer(values, np.eye(3)["xyz".index(axis)])
            if self.slides:
                at = at + motion
            else:
                turned = turned @ Rotation.from_rotvec(motion).as_matrix()
            ends.append([at, at := at + length * turned[..., 0]])
        return np.moveaxis(ends, 0, 2)[:, :, np.array(self.lengths) > 0]


PLANAR = Chain("zzz", (0.35, 0.3, 0.2))
SPATIAL = Chain("zyyxyz", (0, 0.35, 0.15, 0.15, 0.08, 0.2))
SLIDES = Chain("xyz", (0, 0, 0.1), slides=True)
FAMILIES = [
    ("A planar arm", PLANAR, ArmChecker, 700),
    ("An arm of six joints", SPATIAL, ArmChecker, 700),
    ("Three slides", SLIDES, MujocoJointChecker, 560),
    ("Three slides", SLIDES, PyBulletJointChecker, 40),
]


def gaps(chain: Chain, held: float, boxes: list[Box], states: np.ndarray) -> np.ndarray:
    """Return the least gap `[N]`. A box's distance is convex along a rod, so bisection finds it."""
    ends, least = chain.points(states), np.inf
    radii = chain.radii(held)[np.array(chain.lengths) > 0]
    for box in boxes:
        (a, b), half = (ends - (box.low + box.high) / 2) @ box.rotation, (box.high - box.low) / 2
        at, way = (a + b) / 2, b - a
        for halving in range(2, 22):
            at -= np.sign(np.vecdot(at - at.clip(-half, half), way))[..., None] * way / 2**halving
        least = np.minimum(
            least, (np.linalg.norm(at - at.clip(-half, half), axis=-1) - radii).min(1)
        )
    return least


def keeps(room: float, chain: Chain, held: float, boxes: list[Box], path: np.ndarray) -> bool:
    """Whether every state of a path, STEP apart at the fastest point, has more than `room`.

    States that lie within a wider gap of one that was measured are passed over.
    """
    levers = np.ones(3) if chain.slides else np.cumsum(chain.lengths[::-1])[::-1]
    for start, end in pairwise(path):
        steps = int(np.abs(end - start) @ levers / STEP) + 1
        firsts = np.zeros(1, int)
        for span, stride in pairwise((steps + 1, 1024, 64, 8, 1)):
            at = (firsts[:, None] + np.arange(0, span, stride)).ravel()
            at = at[at <= steps]
            spare = gaps(chain, held, boxes, start + np.outer(at / steps, end - start)) - room
            if (spare <= 0).any():
                return False
            if not len(firsts := at[spare <= stride * STEP]):
                break
    return True


def query(chain: Chain, held: float, alone: ArmChecker, rng: np.random.Generator):
    """Return a start, a goal, and up to three obstacles that block the straight way."""
    while True:
        way = rng.uniform(-chain.limit, chain.limit, (3, len(chain.axes)))
        if not alone.segments_free(way[:-1], way[1:]).all():
            continue
        boxes = []
        for _ in range(4):
            a, b = chain.points(way[:1] + rng.uniform(0.2, 0.8) * (way[2:] - way[:1]))[:, 0, -1]
            thickness = rng.choice([0.001, 0.001, 0.002, 0.005])
            size = thickness, rng.choice([thickness, rng.uniform(0.05, 0.3)]), rng.uniform(0.1, 0.4)
            box = Box.centered(
                a + rng.uniform() * (b - a), size, Rotation.random(rng=rng).as_matrix()
            )
            boxes += [box] * keeps(WITNESS_ROOM, chain, held, [box], way)
        if boxes:
            return way[0], way[2], boxes[:3]


def build(kind: type, urdf: Path, arm: SphereArm, boxes: list[Box]):
    places = [
        ((b.low + b.high) / 2, (b.high - b.low) / 2, Rotation.from_matrix(b.rotation))
        for b in boxes
    ]
    if kind is MujocoJointChecker:
        spec = mujoco.MjSpec.from_file(str(urdf))
        for middle, half, turn in places:
            quat = turn.as_quat(scalar_first=True)
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX, pos=middle, size=half, quat=quat
            )
        return MujocoJointChecker(spec.compile(), joints=arm.joint_names)
    if kind is PyBulletJointChecker:
        import pybullet

        pybullet.resetSimulation() if pybullet.isConnected() else pybullet.connect(pybullet.DIRECT)
        shapes = [
            pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half)
            for _, half, _ in places
        ]
        bodies = [
            pybullet.createMultiBody(0, shape, -1, middle, turn.as_quat())
            for shape, (middle, _, turn) in zip(shapes, places, strict=True)
        ]
        return PyBulletJointChecker(pybullet.loadURDF(str(urdf), useFixedBase=True), bodies)
    return ArmChecker(arm, boxes)


def measure(
    name: str, chain: Chain, kind: type, count: int, scratch: Path, seed: int
) -> list[object]:
    rng, robots = np.random.default_rng(seed), {}
    for held in (0.0005, 0.001, 0.004):
        (urdf := scratch / f"{held}.urdf").write_text(chain.urdf(held))
        robots[held] = urdf, SphereArm.from_urdf(urdf)
    solved, colliding, sampled = 0, 0, 0
    for _ in trange(count, desc=name, unit="query"):
        urdf, arm = robots[held := rng.choice(list(robots))]
        start, goal, boxes = query(chain, held, ArmChecker(arm), rng)
        checker = build(kind, urdf, arm, boxes)
        result = AITStar().plan(start, goal, bounds=arm.bounds, checker=checker)
        solved += result.solved
        colliding += not keeps(0, chain, held, boxes, result.path)
        loose = AITStar(batches=1).plan(start, goal, checker=ArmChecker(arm, boxes, certify=False))
        sampled += not keeps(0, chain, held, boxes, loose.path)
    return [
        name,
        f"`{kind.__name__}`",
        count,
        solved,
        colliding,
        sampled,
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(*family, Path(scratch), 100 + i) for i, family in enumerate(FAMILIES)]
    publish(
        "thin_things",
        "Thin obstacles",
        "Each robot holds a rod 1 to 8 mm thick. Up to three panes or rods, 1 to 5 mm thick, "
        "block the straight\n"
        "way, and a known detour clears them by 2 mm. The planner has no settings. A NumPy judge "
        "with\n"
        "kinematics of its own tests each path against the obstacles at every 0.05 mm of the "
        "fastest point.\n"
        "The last column shows that it can fail: it is for an `ArmChecker` with `certify=False`.",
        table(
            [
                "Robot",
                "Checker",
                "Queries",
                "Solved",
                "Colliding",
                "Colliding if only sampled",
            ],
            rows,
        ),
    )


if __name__ == "__main__":
    main()

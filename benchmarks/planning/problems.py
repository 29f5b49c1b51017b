"""The benchmark's problems: three worlds of boxes, and MotionBenchMaker's UR5 scenes."""

import math
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from planrl.planners import ArmChecker, Box, Capsule, PrimitiveChecker, Shape, SphereArm
from planrl.planners.validation import Floats

# Straight to the gap's lower corners, and along its floor.
WALL_GAP_OPTIMUM = 2 * math.hypot(0.2, 0.08) + 0.2
RESOLUTIONS = {"ur5": 1 / 32, "fetch": 1 / 32, "baxter": 1 / 64}
"""Each robot's step between checked states, in published figures."""


@dataclass(frozen=True)
class Problem:
    scene: str
    number: int
    start: Floats
    goal: Floats
    bounds: Floats
    checker: PrimitiveChecker | ArmChecker

    @property
    def name(self) -> str:
        return f"{self.scene} {self.number}"

    @property
    def valid(self) -> bool:
        return bool(self.checker([self.start, self.goal]).all())


def boxes() -> Problem:
    shapes = [
        Box((-0.17, 0.4, 0.0), (-0.13, 0.8, 0.3)),
        Box((0.13, 0.6, 0.0), (0.17, 1.0, 0.3)),
        Box((-0.05, 0.6, 0.15), (0.05, 0.8, 0.5)),
    ]
    start, goal = np.array([(-0.3, 0.6, 0.1), (0.3, 0.8, 0.1)])
    bounds = np.array([(-0.5, 0.4, 0.05), (0.5, 1.0, 0.5)])
    return Problem("boxes-3d", 0, start, goal, bounds, PrimitiveChecker(shapes))


def wall_gap(dim: int) -> Problem:
    """A wall that can be passed through a narrow gap, or over its top by a longer way."""
    rest = [1.0] * (dim - 2)
    shapes = [
        Box([-0.1, bottom, *np.negative(rest)], [0.1, top, *rest])
        for bottom, top in [(-1.0, 0.08), (0.12, 0.3)]
    ]
    goal = 0.3 * np.eye(dim)[0]
    bounds = np.outer([-0.5, 0.5], np.ones(dim))
    return Problem(f"wall-gap-{dim}d", 0, -goal, goal, bounds, PrimitiveChecker(shapes))


def worlds() -> list[Problem]:
    return [boxes(), wall_gap(4), wall_gap(8)]


WORLDS = [world.scene for world in worlds()]


def motion_bench_maker(folder: Path, robot: str = "ur5", *, certify: bool = False) -> list[Problem]:
    """A robot's problems under `folder`, valid or not, by the conventions of published figures."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    documents = {}
    with tarfile.open(folder / robot / "problems.tar.bz2") as archive:
        for member in archive:
            name = re.search(rf"(\w+)_{robot}/(scene|request)(\d+)\.yaml$", member.name)
            if name and (file := archive.extractfile(member)):
                documents[name[1], int(name[3]), name[2]] = yaml.load(file, loader)

    problems, arm = [], None
    for scene, number in sorted({key[:2] for key in documents}):
        request = documents[scene, number, "request"]
        state = request["start_state"]["joint_state"]
        constraints = request["goal_constraints"][0]["joint_constraints"]
        ends = (
            dict(zip(state["name"], state["position"], strict=True)),
            {joint["joint_name"]: joint["position"] for joint in constraints},
        )
        arm = arm or _arm(folder / robot, list(ends[1]))
        bounds = tuple(np.clip(arm.bounds, -np.pi, np.pi))
        # MoveIt rounded some goals to just past their limits.
        start, goal = (np.clip([end[name] for name in arm.joint_names], *bounds) for end in ends)
        items = documents[scene, number, "scene"]["world"]["collision_objects"]
        shapes = [shape for item in items for shape in _shapes(item, scene)]
        checker = ArmChecker(arm, shapes, resolution=RESOLUTIONS[robot], certify=certify)
        problems.append(Problem(scene, number, start, goal, bounds, checker))
    return problems


def _arm(folder: Path, joints: list[str]) -> SphereArm:
    files = folder / f"{folder.name}_spherized.urdf", folder / f"{folder.name}.srdf"
    return SphereArm.from_urdf(*files, joints=joints, visuals=False)


def _shapes(item: dict[str, Any], scene: str) -> list[Shape]:
    base = item.get("pose", {"position": [0, 0, 0], "orientation": [0, 0, 0, 1]})
    base_rotation = Rotation.from_quat(base["orientation"])
    shapes: list[Shape] = []
    for primitive, pose in zip(item["primitives"], item["primitive_poses"], strict=True):
        center = base_rotation.apply(np.array(pose["position"], float)) + base["position"]
        rotation = (base_rotation * Rotation.from_quat(pose["orientation"])).as_matrix()
        if primitive["type"] == "box":
            shapes.append(Box.centered(center, primitive["dimensions"], rotation))
            continue
        height, radius = primitive["dimensions"]
        if scene == "box":
            shapes.append(Box.centered(center, (2 * radius, 2 * radius, height), rotation))
        else:
            half = rotation[:, 2] * height / 2
            shapes.append(Capsule(center - half, center + half, radius))
    return shapes

"""The UR3e as the planner's core takes it, with a wrist that keeps the gripper pointing down."""

from itertools import combinations

import numpy as np

from planrl.hardware.body import LINKS, can_meet, corners
from planrl.hardware.cell import Cell
from planrl.hardware.clearance import FINGERS
from planrl.hardware.kinematics import TOOL_LENGTH, link_poses
from planrl.planners import Box, Mesh, Shape, SphereArm
from planrl.planners.kinematics import Kinematics
from planrl.planners.transforms import translation_along
from planrl.planners.urdf import Joint, Robot

_Z = np.eye(3)[2]


def arm_model(cell: Cell, turns: bool = False) -> SphereArm:
    """Its links are `LINKS`, `fingers` and `hand`. A state is the first three joints, and if the
    gripper `turns`, its yaw."""
    names = list(LINKS)
    poses = [np.eye(4), *link_poses(np.zeros(6))]
    # As in `pointing_down`: for each joint, the leaders that it follows, by a factor and an offset.
    drives: list[list[tuple[str | None, float, float]]] = [
        [(None, 1, 0)],
        [(None, 1, 0)],
        [(None, 1, 0)],
        [("upper arm 0", -1, -np.pi / 2), ("forearm 0", -1, 0)],
        [("shoulder 0", 0, -np.pi / 2)],
        [("shoulder 0", 1, cell.turn)],
    ]
    joints = []

    def join(kind: str, parent: str, child: str, origin: np.ndarray, *drive: object) -> None:
        joints.append(Joint(child, kind, parent, child, origin, _Z, (-np.pi, np.pi), *drive))  # type: ignore[arg-type]

    for index, terms in enumerate(drives):
        parent, link = names[index : index + 2]
        for count, drive in enumerate(terms):
            join("revolute", parent, parent := f"{link} {count}", np.eye(4), *drive)
        if turns and link == names[-1]:  # The flange's z points down.
            joints.append(Joint("yaw", "revolute", parent, "yaw", np.eye(4), -_Z, (-np.pi, np.pi)))
            parent = "yaw"
        join("fixed", parent, link, np.linalg.inv(poses[index]) @ poses[index + 1])
    join("fixed", names[-1], "fingers", np.eye(4))
    join("fixed", names[-1], "hand", translation_along(_Z, TOOL_LENGTH))

    shapes: dict[str, list[Shape | Mesh]] = {name: [Mesh(corners(name))] for name in names}
    shapes[names[-1]] += [Box(box.low, box.high) for box in cell.attachments]
    shapes["fingers"] = [Box(*FINGERS)]
    places = {name: index for index, name in enumerate(names)} | {"fingers": len(names) - 1}
    apart = [(a, b) for a, b in combinations(places, 2) if not can_meet(places[a], places[b])]
    # The upper arm always passes 2 cm from the base.
    apart.append(("base", "upper arm"))
    return SphereArm.from_shapes(Kinematics(Robot("base", {}, joints), None, {}), shapes, apart)

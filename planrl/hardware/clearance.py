"""How near the arm comes to itself, and to what is fixed in its cell."""

from itertools import combinations, product
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from planrl.hardware.body import LINKS, add_arm, add_box, can_meet, corners
from planrl.hardware.kinematics import TOOL_LENGTH, A, D

if TYPE_CHECKING:
    from planrl.hardware.cell import Cell

FAR = 0.06
"""Wider gaps are reported as this, in metres."""
DIP = 0.003
"""The most by which a gap can narrow between two poses that `stays_clear` looks at, in metres."""
FINGERS = (-0.033, -0.02, 0.11), (0.033, 0.02, TOOL_LENGTH + 0.016)
"""In the flange's frame: the open fingers, and a small object between them."""
_SURROUNDINGS = 2.0
"""Obstacles are cut off this far from the base, since a huge box would cost precision."""
_NUDGES = np.outer([0, 1, -1, 3, -3, 10, -10], [2e-6, -3e-6, 5e-6, -7e-6, 1e-6, 4e-6])
"""In radians."""


class Clearance:
    """Measures gaps, in metres, for an arm whose gripper points down.

    Args:
        miss: How far the arm may be from where its nominal kinematics put it. Gaps are taken to be
            this much narrower.
        turns: Whether the wrist may turn, which swings the attachments past its own links.
    """

    def __init__(self, cell: "Cell", miss: float = 0.0, turns: bool = False) -> None:
        spec = mujoco.MjSpec()
        flange = add_arm(spec)[-1]
        # Each part's link, by its place in `LINKS`, and its extent from that link's origin.
        links = {name: index for index, name in enumerate(LINKS)}
        extents = {name: np.linalg.norm(corners(name), axis=1).max() for name in LINKS}
        boxes = [FINGERS, *((box.low, box.high) for box in cell.attachments)]
        for index, box in enumerate(boxes):
            name = add_box(flange, *box, name=f"attachment {index}" if index else "fingers").name
            links[name], extents[name] = 6, np.linalg.norm(np.abs(box).max(axis=0))

        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1)}
        scenery = [spec.worldbody.add_geom(name="table", pos=(0, 0, cell.table), **plane).name]
        for index, obstacle in enumerate(cell.obstacles):
            low, high = np.clip([obstacle.low, obstacle.high], -_SURROUNDINGS, _SURROUNDINGS)
            if (low < high).all():
                scenery.append(add_box(spec.worldbody, low, high, name=f"obstacle {index}").name)

        pairs = [(a, b) for a, b in combinations(links, 2) if can_meet(links[a], links[b])]
        if turns:
            pairs += product(("wrist 1", "wrist 2"), list(links)[len(LINKS) + 1 :])
        pairs += product(scenery, list(links)[1:])
        # They work at the table's height, and the workspace keeps them above it.
        pairs.remove(("table", "fingers"))
        geom = mujoco.mjtObj.mjOBJ_GEOM
        for a, b in pairs:
            ends = {"objtype": geom, "objname": a, "reftype": geom, "refname": b}
            spec.add_sensor(type=mujoco.mjtSensor.mjSENS_GEOMDIST, cutoff=FAR + miss, **ends)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

        self._with_scenery = np.array([a in scenery for a, _ in pairs])
        # The upper arm always passes 2 cm from the base, and the hand's miss does not arise there.
        self._misses = miss * np.array([pair != ("base", "upper arm") for pair in pairs])
        # For each joint and pair, the most that a radian can change the gap.
        self._levers = np.zeros((6, len(pairs)))
        for column, (a, b) in enumerate(pairs):
            for joint in range(links.get(a, 0), links[b]):
                self._levers[joint, column] = np.hypot(A, D)[joint : links[b]].sum() + extents[b]

    def __call__(self, joints: np.ndarray) -> np.ndarray:
        """Return the least gap `[N]` for joints `[N, 6]`. It is 0 or less where two things meet."""
        return np.array([self._gaps(each).min() for each in joints])

    def from_scenery(self, joints: np.ndarray) -> float:
        """Return the least gap to the table or an obstacle, for joints `[6]`."""
        return float(self._gaps(joints)[self._with_scenery].min())

    def stays_clear(self, path: np.ndarray, margin: float) -> bool:
        """Whether no gap falls below `margin`, or below the least at the start, at any of the
        joints `[K, 6]`; nor by more than `DIP` below that anywhere on the lines between them."""
        steps = np.diff(path, axis=0)
        pieces = max(1, int(np.ceil((np.abs(steps) @ self._levers).max() / (2 * DIP))))
        steps = np.concatenate([np.zeros((1, 6)), np.repeat(steps / pieces, pieces, axis=0)])
        poses, travel = path[0] + steps.cumsum(axis=0), np.abs(steps).cumsum(axis=0) @ self._levers
        index, gaps = 0, self._gaps(path[0])
        least = min(margin, gaps.min() - 1e-9)
        while gaps.min() >= least:
            # Poses that are too near this one to use up any pair's spare gap need no look.
            unsure = (travel[index + 1 :] > travel[index] + gaps - least).any(axis=1)
            if not unsure.any():
                return True
            index += 1 + int(unsure.argmax())
            gaps = self._gaps(poses[index])
        return False

    def _gaps(self, joints: np.ndarray) -> np.ndarray:
        if not np.isfinite(joints).all():  # A place out of reach.
            return np.full_like(self._misses, -np.inf)
        return measure_gaps(self._model, self._data, joints) - self._misses


def measure_gaps(model: mujoco.MjModel, data: mujoco.MjData, joints: np.ndarray) -> np.ndarray:
    """Return what the model's distance sensors read at `joints`, in metres.

    MuJoCo 3.9, the newest that robosuite runs on, now and then gives exactly 0 for convex shapes
    that are well apart. Such a pair is measured again, a hair away.
    """
    gaps = np.zeros(model.nsensordata)
    for nudge in _NUDGES:
        data.qpos[:] = joints + nudge
        mujoco.mj_kinematics(model, data)
        mujoco.mj_sensorPos(model, data)
        np.copyto(gaps, data.sensordata, where=gaps == 0)
        if gaps.all():
            break
    return gaps

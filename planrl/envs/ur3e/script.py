"""The twin's stand-in for a person at the leader arm."""

from collections.abc import Callable, Iterator

import numpy as np

from planrl.embodiment import CLOSED, OPEN
from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import Layout

AIM = 0.003
"""The standard deviation of where the person believes a thing to be, in metres."""
TREMOR = 0.15
"""The standard deviation of the noise on each action."""
AIM_TURN = 0.04
"""The same of its angle, in radians."""
HOVER = 0.06


def demonstrate(
    cell: Cell,
    joints: Callable[[], np.ndarray],
    layout: Layout,
    reach: float,
    turn: float | None = None,
) -> Iterator[np.ndarray]:
    """Yield actions that pick an object up and, if the layout has a goal, set it down there.

    Each demonstration has its own pace and its own errors of aim, and every action trembles.

    Args:
        joints: Returns the arm's, `[6]`.
        reach: How far an action of 1 moves the hand, in metres.
        turn: How far it turns the hand, in radians, if it may. Actions then have seven numbers.
    """
    rng = np.random.default_rng(layout.seed)
    grasp = np.array([*layout.object[:2], cell.grasp_height])
    place = None if layout.goal is None else np.array([*layout.goal, cell.place[2]])
    pace, yaw = rng.uniform(0.6, 1.0), 0.0
    if turn is not None:  # To the nearest pair of the cube's faces.
        yaw = (layout.object[2] + cell.turn + np.pi / 4) % (np.pi / 2) - np.pi / 4
        yaw += rng.normal(0, AIM_TURN)

    def hand() -> np.ndarray:
        return hand_position(joints())

    def askew() -> float:
        return 0.0 if turn is None else float(yaw - cell.yaw(joints()))

    def toward(target: np.ndarray, gripper: float) -> np.ndarray:
        move = 0.7 * (target - hand()) / reach
        move *= pace / max(pace, np.abs(move).max())
        tremor = TREMOR * (0.3 + 0.7 * np.abs(move).max()) * rng.normal(size=3)
        twist = [] if turn is None else [0, 0, np.clip(0.7 * askew() / turn, -pace, pace)]
        return np.hstack([move + tremor, twist, gripper]).clip(-1, 1).astype(np.float32)

    def go(target: np.ndarray, gripper: float, tolerance: float) -> Iterator[np.ndarray]:
        for _ in range(40):  # The workspace may end short of a badly aimed target.
            if np.linalg.norm(target - hand()) < tolerance and abs(askew()) < 10 * tolerance:
                return
            yield toward(target, gripper)

    def aim(target: np.ndarray) -> np.ndarray:
        return target + rng.normal(0, (AIM, AIM, AIM / 2))

    grasp, up = aim(grasp), np.array([0, 0, HOVER])
    yield from go(grasp + up, OPEN, 0.008)
    yield from go(grasp, OPEN, 0.005)
    yield from (toward(grasp, CLOSED) for _ in range(3))
    yield from go(grasp + 1.3 * up, CLOSED, 0.015)
    if place is not None:
        place = aim(place)
        yield from go(place + up / 2, CLOSED, 0.008)
        yield from go(place, CLOSED, 0.005)
    while True:
        yield toward(hand(), CLOSED if place is None else OPEN)

"""Where a UR3e with a Hand-E is, from the maker's nominal Denavit-Hartenberg table.

Lengths are in metres and angles in radians, in the robot's base frame. The *hand* is the point
between the finger pads.
"""

import numpy as np
from numpy.typing import ArrayLike

Vector = tuple[float, float, float]

A = np.array([0.0, -0.24355, -0.2132, 0.0, 0.0, 0.0])
D = np.array([0.15185, 0.0, 0.0, 0.13105, 0.08535, 0.0921])
ALPHA = np.array([1, 0, 0, 1, -1, 0]) * np.pi / 2
TOOL_LENGTH = 0.148
"""From the flange to the hand."""
FINGERTIP = 0.01
"""From the hand on to the fingertips."""
STROKE = 0.05
"""The gap between the open fingers."""
FINGER = (0.003, 0.01, 0.025)
"""A finger's half sizes, in the flange's frame."""


def link_poses(joints: ArrayLike) -> np.ndarray:
    """Return the poses `[..., 6, 4, 4]` of the frames after each of the joints `[..., 6]`."""
    cos, sin = np.cos(joints), np.sin(joints)
    zero = np.zeros_like(cos)
    rows = [
        [cos, -sin * np.cos(ALPHA), sin * np.sin(ALPHA), A * cos],
        [sin, cos * np.cos(ALPHA), -cos * np.sin(ALPHA), A * sin],
        [zero, zero + np.sin(ALPHA), zero + np.cos(ALPHA), zero + D],
        [zero, zero, zero, zero + 1],
    ]
    poses = np.moveaxis(np.array(rows), (0, 1), (-2, -1)).copy()
    for joint in range(1, 6):
        poses[..., joint, :, :] = poses[..., joint - 1, :, :] @ poses[..., joint, :, :]
    return poses


def hand_position(joints: ArrayLike) -> np.ndarray:
    """Return the hand's position `[..., 3]` for joints `[..., 6]`."""
    return link_poses(joints)[..., 5, :3, :] @ (0, 0, TOOL_LENGTH, 1)


def pointing_down(arm: ArrayLike, turn: float | np.ndarray) -> np.ndarray:
    """Complete the base, shoulder and elbow angles `[..., 3]` to joints `[..., 6]` that point the
    gripper down. With a `turn` of 0, the fingers close along y."""
    base, shoulder, elbow = np.moveaxis(np.asarray(arm, float), -1, 0)
    wrist = -np.pi / 2 - shoulder - elbow, np.full_like(base, -np.pi / 2), base + turn
    return np.stack([base, shoulder, elbow, *wrist], axis=-1)


def arm_angles(hand: ArrayLike, near_base: float = 0.0) -> np.ndarray:
    """Return the base, shoulder and elbow angles `[..., 3]`, elbow up, that put the downward
    gripper at `hand` `[..., 3]`; NaN where it is out of reach.

    Args:
        near_base: The base's angle is given within half a turn of this.
    """
    x, y, z = np.moveaxis(np.asarray(hand, float), -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        base = np.arctan2(-y, -x) - np.arcsin(D[3] / np.hypot(x, y))
        out = np.sqrt(x**2 + y**2 - D[3] ** 2) - D[4]
        up = z + TOOL_LENGTH + D[5] - D[0]
        elbow = np.arccos((out**2 + up**2 - A[1] ** 2 - A[2] ** 2) / (2 * A[1] * A[2]))
    shoulder = -np.arctan2(up, out) - np.arctan2(
        -A[2] * np.sin(elbow), -A[1] - A[2] * np.cos(elbow)
    )
    base = near_base + (base - near_base + np.pi) % (2 * np.pi) - np.pi
    return np.stack([base, shoulder, elbow], axis=-1)

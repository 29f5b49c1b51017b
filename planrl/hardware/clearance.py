"""How near the arm comes to what is fixed in its cell."""

from typing import TYPE_CHECKING

import numpy as np

from planrl.hardware import body
from planrl.hardware.kinematics import TOOL_LENGTH, link_poses

if TYPE_CHECKING:
    from planrl.hardware.cell import Cell

_FRAMES, _CENTRES, _RADII = body.spheres()
_POINTS = np.pad(_CENTRES, ((0, 0), (0, 1)), constant_values=1)
_FINGERTIPS = (_FRAMES == 5) & (_CENTRES[:, 2] >= TOOL_LENGTH)
"""These work at the table's height, and the workspace keeps them above it."""


def clearance(cell: "Cell", joints: np.ndarray) -> np.ndarray:
    """Return the least gap `[N]` to the table or an obstacle, in metres, for joints `[N, 6]`."""
    centres = np.einsum("nsij,sj->nsi", link_poses(joints)[:, _FRAMES, :3], _POINTS)
    gaps = np.where(_FINGERTIPS, np.inf, centres[..., 2] - cell.table)
    for box in cell.obstacles:
        gaps = np.minimum(gaps, np.linalg.norm(centres - centres.clip(box.low, box.high), axis=2))
    return (gaps - _RADII).min(axis=1)

"""Clearances for a path whose ends are nearer to things than the rest of it should come."""

from collections.abc import Sequence

import numpy as np

from planrl.planners import ArmChecker, Shape, SphereArm

SHARES = 0.7, 0.5, 0.35, 0.2, 0.1, 0.0
"""The lower clearances that are tried, as shares of the wanted one."""
_SPARE = 1e-4
"""In metres: a path cannot leave an end that has no room at all."""


def with_room(
    arm: SphereArm, shapes: Sequence[Shape], clearance: float, start: np.ndarray, goals: np.ndarray
) -> np.ndarray:
    """Return an `ArmChecker`'s exceptions, `[shapes, arm.parts]`.

    Each link keeps the clearance from each shape, or else about what it has at `start` `[D]` and at
    `goals` `[G, D]`. Where it touches the shape, the pair is left out.
    """
    ends, links = np.vstack([start, goals]), np.array([part.link for part in arm.parts])
    loose = SphereArm(arm.kinematics, arm.parts, np.zeros((len(links),) * 2, bool))
    room = np.full((len(shapes), len(links)), clearance)

    def keeps(shape: Shape, parts: np.ndarray, gap: float) -> bool:
        only = np.where(parts, gap + _SPARE, -1)[None]
        return bool(ArmChecker(loose, [shape], gap + _SPARE, exceptions=only)(ends).all())

    for row, shape in zip(room, shapes, strict=True):
        if keeps(shape, links == links, clearance):
            continue
        for link in np.unique(links):
            gaps = (share * clearance for share in (1, *SHARES))
            row[links == link] = next((gap for gap in gaps if keeps(shape, links == link, gap)), -1)
    return room

"""Clearances for a path whose ends are nearer to things than the rest of it should come."""

from collections.abc import Sequence

import numpy as np

from planrl.planners import ArmChecker, Shape, SphereArm

SHARES = 1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.0
"""The clearances that are tried, as shares of the wanted one."""
SPARE = 1e-4
"""In metres: a path cannot leave an end that has no room at all."""
_BACKING_GAP = 0.007
_BACKING_STEPS = np.geomspace(0.005, 0.08, 1000)
"""The distances in joint space, nearest first, at which a way out of a contact is sought."""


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
        only = np.where(parts, gap + SPARE, -1)[None]
        return bool(ArmChecker(loose, [shape], gap + SPARE, exceptions=only)(ends).all())

    for row, shape in zip(room, shapes, strict=True):
        if keeps(shape, links == links, clearance):
            continue
        for link in np.unique(links):
            gaps = (share * clearance for share in SHARES)
            row[links == link] = next((gap for gap in gaps if keeps(shape, links == link, gap)), -1)
    return room


def backed_off(
    arm: SphereArm, shapes: Sequence[Shape], start: np.ndarray, goals: np.ndarray
) -> np.ndarray:
    """Return a state near `start` `[D]` that is clear of all it touches, or else `start` itself.

    A pair that touches at the start would be left out for the whole path, which could then scrape
    along the shape or push through it. What touches at `goals` `[G, D]` too may go on touching.
    """
    room = with_room(arm, shapes, _BACKING_GAP, goals[0], goals)
    ways = np.random.default_rng(0).normal(size=(len(_BACKING_STEPS), len(start)))
    nearby = start + _BACKING_STEPS[:, None] * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    nearby = nearby.clip(*arm.bounds)
    free = ArmChecker(arm, shapes, _BACKING_GAP, exceptions=room)(nearby)
    return nearby[free.argmax()] if free.any() else start

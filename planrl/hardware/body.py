"""The shape of a UR3e with a Hand-E and a wrist camera, as capsules."""

import numpy as np

from planrl.hardware.kinematics import TOOL_LENGTH, A, D

Vector = tuple[float, float, float]

CAPSULES: tuple[tuple[int, Vector, Vector, float], ...] = (
    (0, (0, -0.04, 0), (0, 0.02, 0), 0.065),
    (1, (-A[1], 0, 0.03), (-A[1], 0, 0.13), 0.06),
    (1, (-A[1], 0, 0.12), (0, 0, 0.12), 0.048),
    (1, (0, 0, 0.07), (0, 0, 0.13), 0.052),
    (2, (-A[2], 0, 0.02), (-A[2], 0, 0.06), 0.05),
    (2, (-A[2], 0, 0.027), (0, 0, 0.027), 0.04),
    (2, (0, 0, 0.005), (0, 0, 0.08), 0.042),
    (3, (0, 0, -0.025), (0, 0, D[4] / 2), 0.042),
    (4, (0, 0, -0.025), (0, 0, 0.06), 0.042),
    (5, (0, 0, 0), (0, 0, 0.08), 0.042),
    (5, (-0.03, 0.085, 0.045), (0.03, 0.085, 0.045), 0.025),
    (5, (-0.02, 0, TOOL_LENGTH - 0.04), (0.02, 0, TOOL_LENGTH - 0.04), 0.025),
    (5, (-0.025, 0, TOOL_LENGTH), (0.025, 0, TOOL_LENGTH), 0.022),
)
"""The frame that carries each (0 follows the base's joint), its two ends and its radius, in metres.
The last three are the camera, the roots of the fingers, and their ends with what they hold."""


def spheres(spacing: float = 0.025) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return spheres that enclose the capsules: frames `[S]`, centres `[S, 3]` and radii `[S]`."""
    rows = []
    for frame, a, b, radius in CAPSULES:
        count = int(np.ceil(np.linalg.norm(np.subtract(b, a)) / spacing)) + 1
        grown = np.hypot(radius, spacing / 2)
        rows += [(frame, centre, grown) for centre in np.linspace(a, b, count)]
    frames, centres, radii = map(np.array, zip(*rows, strict=True))
    return frames, centres, radii

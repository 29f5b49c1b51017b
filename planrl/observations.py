"""What components are given each step.

An observation holds one or more camera frames, `[H, W, 3]` uint8, and `"proprio"`, `[4]` float32:
the hand's position in metres in the robot's base frame, and the gripper's opening from 0 (closed)
to 1 (open).
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

Observation: TypeAlias = Mapping[str, np.ndarray]

Truth: TypeAlias = Mapping[str, Any]
"""Simulator truth, `info["truth"]`. Only labellers, scripts and privileged oracles may read it.

- `points` `[P, 3]`: the positions worth tracking, in metres. The first is the object.
- `pixels/<camera>` `[P, 2]`: where they appear, as (right, down) from -1 to 1 across the frame.
- `waypoint` `[3]`: where the hand should be before it starts to interact, in metres.
- `path` `[K, 3]`, optional: where demonstrations take the hand from there, in metres.
- `touching`: whether a finger touches the object.
"""


def is_privileged(component: object) -> bool:
    """Whether a component is an oracle, which is called with the truth, not the observation."""
    return bool(getattr(component, "privileged", False))

"""What components are given each step.

An observation holds one or more camera frames, `[H, W, 3]` uint8, and `"proprio"`, `[4]` float32:
the hand's position in metres in the robot's base frame, and the gripper's opening from 0 (closed)
to 1 (open).

With calibrated cameras it also holds what `CameraSpec` lists, and boxes from the robot's own joints
and model, float32, as `Solid.as_rows` gives them. `"hand_shape"`, `[C, 15]`, is around the open
gripper and the wrist, in the hand's frame. With depth, `"body"`, `[B, 15]`, is around the links.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from planrl.embodiment import split_action
from planrl.errors import InputError
from planrl.poses import Pose, from_quaternion
from planrl.solids import Shapes, Solid

type Observation = Mapping[str, np.ndarray]

type Truth = Mapping[str, Any]
"""Simulator truth, `info["truth"]`. Only labellers, scripts and privileged oracles may read it.

- `points` `[P, 3]`: the positions worth tracking, in metres. The first is the object.
- `pixels/<camera>` `[P, 2]`: where they appear, as (right, down) from -1 to 1 across the frame.
- `waypoint` `[3]`: where the hand should be before it starts to interact, in metres.
- `path` `[K, 3]`, optional: where demonstrations take the hand from there, in metres.
- `touching`: whether a finger touches the object.
"""


def hand_position[Array](observation: Mapping[str, Array]) -> Array:
    """Return `[..., 3]` in metres, for one frame or many, of arrays or of tensors."""
    return observation["proprio"][..., :3]  # type: ignore[index]


def gripper_opening[Array](observation: Mapping[str, Array]) -> Array:
    """Return `[..., 1]`, from 0 (closed) to 1 (open)."""
    return observation["proprio"][..., 3:]  # type: ignore[index]


def is_holding[Array](observation: Mapping[str, Array]) -> Array:
    """Return `[...]` bool, where an environment says whether the fingers are on something."""
    return observation["holding"][..., 0] > 0.5  # type: ignore[index]


def is_camera(shape: Sequence[int] | None) -> bool:
    """Whether an entry of this shape is a camera's frame. It is for code that has only a space or
    a frame at hand: `Embodiment.cameras` names an environment's."""
    return shape is not None and tuple(shape[2:]) == (3,)


def is_picture(shape: Sequence[int]) -> bool:
    """Whether an entry of this shape is `[H, W, channels]`: a camera's frame, or its depth."""
    return len(shape) == 3


def checked(
    observation: Observation, forms: Mapping[str, tuple[Sequence[int], Any]]
) -> Observation:
    """Return the entries that `forms` gives a shape and a type for, or raise `InputError`.

    The networks are convolutional, and would take a frame of another size without a word.
    """
    entries = {}
    for key, (shape, dtype) in forms.items():
        value = np.asarray(observation.get(key, ()))
        if value.shape != tuple(shape) or not np.can_cast(value.dtype, dtype, "same_kind"):
            found = f"{list(value.shape)} {value.dtype}" if key in observation else "missing"
            raise InputError(f"{key} should be {list(shape)} {dtype}, and is {found}")
        entries[key] = np.array(value, dtype, order="C")
    return entries


def hand_pose(observation: Observation) -> Pose:
    """Return the hand's pose in the base frame, for one frame or many. A hand that cannot turn
    has the base's orientation."""
    position = hand_position(observation).astype(float)
    if "orientation" not in observation:
        return Pose.at(position)
    return Pose(position, from_quaternion(observation["orientation"].astype(float)))


def seen_shapes(observation: Observation) -> Shapes | None:
    """Return the scene's shapes, if perception has added what the cameras see of them."""
    if "obstacles" not in observation:
        return None

    def solid(boxes: np.ndarray) -> Solid:
        return Solid.from_corners(boxes[(boxes[:, 3:] > boxes[:, :3]).all(axis=1)])

    objects = [solid(boxes) for boxes in observation["object_boxes"] if boxes.any()]
    hand = Solid.from_rows(observation["hand_shape"])
    # The fingers close, so nothing may pass between them. They are the parts nearest to the hand.
    fingers = hand[hand.distances(np.zeros(3)).argsort()[:2]].corners().reshape(-1, 3)
    between = Solid.from_corners([fingers.min(axis=0), fingers.max(axis=0)])
    hand = Solid.join([hand, between]) if len(hand.poses) > 1 else hand
    return Shapes(hand, objects, solid(observation["obstacles"]))


class StageInfo(NamedTuple):
    """What an observation says of the stages.

    Attributes:
        attempt: A count that rises whenever a stage begins, anew or again.
        carried: The index of the object that the hand carries in this stage, if any.
        gripper: The command with which the demonstration's hand came to this step.
    """

    index: int  # type: ignore[assignment]
    attempt: int
    carried: int | None
    gripper: float


def stage_info(observation: Observation) -> StageInfo | None:
    if "attempt" not in observation:
        return None
    (index, moved, _, carries), (attempt, _, _) = observation["stage"], observation["attempt"]
    gripper = float(split_action(observation["shown_action"]).gripper)
    return StageInfo(int(index), int(attempt), int(moved) if carries else None, gripper)

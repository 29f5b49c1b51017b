"""Reading planrl's observation, and the objects' poses, out of another environment's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from planrl.embodiment import CameraSpec
from planrl.envs.gymnasium.entries import frame_size, length, numbers, parse
from planrl.envs.gymnasium.rotations import CHOICES, Z_ONTO, size_of, to_matrix
from planrl.errors import InputError
from planrl.poses import Pose, to_quaternion

_TAKEN = ("proprio", "orientation", "points", "state", "objects", "features", "stage", "target")


@dataclass(frozen=True, kw_only=True)
class ObservationMap:
    """Where each of planrl's entries is. The other attributes are `GymnasiumEnv`'s arguments.

    Attributes:
        spaces: The environment's, by dotted keys.
        cameras: The environment's key for each camera's name.
        objects: For each name, the entries that hold its position, and then any orientation.
        calibrated: The cameras for which `DrawCameras` adds a pose, and perhaps depth.
    """

    spaces: Mapping[str, Any]
    cameras: Mapping[str, str]
    hand: str | None
    orientation: str | None
    rotations: str | None
    fingers: str
    gripper: str | None
    gripper_range: tuple[float, float]
    object: str | None
    goal: str | None
    objects: Mapping[str, Sequence[str]]
    state: Sequence[str]
    origin: Sequence[float]
    calibrated: Sequence[CameraSpec] = ()

    @property
    def keys(self) -> list[str]:
        """The environment's keys that are read."""
        vectors = (parse(each)[0] for _, entries, _ in self._vectors() for each in entries)
        return list(dict.fromkeys([*self.cameras.values(), *self._sensed, *vectors]))

    @property
    def _sensed(self) -> list[str]:
        depths = [f"{each.name}_depth" for each in self.calibrated if each.depth]
        poses = [f"{each.name}_pose" for each in self.calibrated]
        return [*depths, *poses, "body"] if depths else poses

    @property
    def named(self) -> dict[str, Sequence[str]]:
        """The entries of every object by its name, with `object` and `goal` first."""
        points = {"object": self.object, "goal": self.goal}
        return {name: [entry] for name, entry in points.items() if entry} | dict(self.objects)

    def camera_specs(self) -> tuple[CameraSpec, ...]:
        sizes = {name: frame_size(self.spaces, key) for name, key in self.cameras.items()}
        known = {each.name: each for each in self.calibrated}
        return tuple(known.get(name, CameraSpec(name, *size)) for name, size in sizes.items())

    def space(self) -> gym.spaces.Dict:
        shapes = {
            "proprio": self.hand and (4,),
            "orientation": self.orientation and (4,),
            "points": self.object and (2, 3),
            "state": self.state and (sum(length(self.spaces, each) for each in self.state),),
        }
        spaces: dict[str, Any] = {key: vector_space(s) for key, s in shapes.items() if s}
        for camera in self.camera_specs():
            shape = camera.height, camera.width, 3
            spaces[camera.name] = gym.spaces.Box(0, 255, shape, np.uint8)
        return gym.spaces.Dict(spaces | {key: self.spaces[key] for key in self._sensed})

    def read(self, arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Return planrl's observation, as new arrays, from one flattened observation."""
        found, origin = {}, np.array(self.origin)
        if self.hand:
            closed, opened = self.gripper_range
            reading = numbers(arrays, self.gripper) if self.gripper else opened
            opening = np.clip((reading - closed) / (opened - closed), 0, 1)
            found["proprio"] = np.append(numbers(arrays, self.hand) - origin, opening)
        if self.orientation:
            found["orientation"] = to_quaternion(self.hand_axes(arrays) @ Z_ONTO[self.fingers])
        if self.object:
            points = numbers(arrays, self.object, self.goal or self.object)
            found["points"] = points.reshape(2, 3) - origin
        if self.state:
            found["state"] = numbers(arrays, *self.state)
        found = {key: value.astype(np.float32) for key, value in found.items()}
        for key in self._sensed:
            found[key] = np.array(arrays[key], np.float32)
            if not key.endswith("_depth"):
                found[key][..., :3] -= origin
        for name, key in self.cameras.items():
            frame = np.asarray(arrays[key])
            found[name] = np.array(
                frame if frame.shape[2] == 3 else frame.transpose(1, 2, 0), order="C"
            )
        return found

    def hand_axes(self, arrays: Mapping[str, Any]) -> np.ndarray:
        """Return the axes `[3, 3]` of the environment's own frame for the hand, as columns."""
        return self._rotation(
            numbers(arrays, self.orientation) if self.orientation else np.empty(0)
        )

    def poses(self, arrays: Mapping[str, Any]) -> np.ndarray:
        """Return the objects' poses, `[K, 7]` float32. One without an orientation is upright."""
        rows = (numbers(arrays, *entries) for entries in self.named.values())
        poses = [Pose(row[:3] - self.origin, self._rotation(row[3:])) for row in rows]
        return Pose.stack(poses).as_vector()

    def problems(self) -> Iterator[str]:
        """Yield a line for each entry that the environment's space does not have."""
        if not (self.cameras or self.hand or self.state):
            held = (f"{key} {list(space.shape or ())}" for key, space in self.spaces.items())
            yield f"nothing is observed: set image, hand or state, from {', '.join(held)}"
        for name, entry, needed, given in (
            ("orientation", self.orientation, "hand", self.hand),
            ("gripper", self.gripper, "hand", self.hand),
            ("object", self.object, "hand", self.hand),
            ("objects", self.objects, "hand", self.hand),
            ("goal", self.goal, "object", self.object),
        ):
            if entry and not given:
                yield f"{name} is of no use without {needed}: set that too"
        if self.gripper_range[0] == self.gripper_range[1]:
            yield "gripper_range should be two different readings: closed, and then open"
        for name, entry in (("object", self.object), ("goal", self.goal)):
            if entry and name in self.objects:
                yield f"{name} and objects.{name} are one object: give the second another name"
        for name, key in self.cameras.items():
            try:
                if name in _TAKEN or not re.fullmatch(r"\w[\w-]*", name):
                    raise InputError("choose another name for this camera, of letters and digits")
                frame_size(self.spaces, key)
            except InputError as error:
                yield f"{'image' if name == 'image' else f'cameras.{name}'}: {error}"
        for name, entries, sizes in self._vectors():
            try:
                self._check_size(entries, sizes)
            except InputError as error:
                yield f"{name}: {error}"

    def _vectors(self) -> Iterator[tuple[str, Sequence[str], Sequence[int] | None]]:
        """Yield each argument's name, its entries, and how many numbers they may have together."""
        turned = [size_of(self.rotations)] if self.rotations else []
        for name, entry, sizes in (
            ("hand", self.hand, [3]),
            ("orientation", self.orientation, turned),
            ("gripper", self.gripper, [1]),
            ("object", self.object, [3]),
            ("goal", self.goal, [3]),
        ):
            if entry:
                yield name, [entry], sizes
        for name, entries in self.objects.items():
            yield f"objects.{name}", entries, [3, *(3 + size for size in turned)]
        for entry in self.state:
            yield "state", [entry], None

    def _check_size(self, entries: Sequence[str], sizes: Sequence[int] | None) -> None:
        count = sum(length(self.spaces, entry) for entry in entries)
        if sizes is None or count in sizes:
            return
        advice = f"for an orientation, set rotations to {CHOICES}"
        if not sizes:
            raise InputError(advice)
        if count not in (6, 7) or self.rotations or entries not in self.objects.values():
            advice = f"choose some, as in {parse(entries[0])[0]}[0:{sizes[0]}]"
        wanted = " or ".join(map(str, sizes))
        raise InputError(f"{' with '.join(entries)} is {count} numbers, not {wanted}: {advice}")

    def _rotation(self, numbers: np.ndarray) -> np.ndarray:
        return to_matrix(numbers, self.rotations) if self.rotations and len(numbers) else np.eye(3)


def vector_space(shape: Any) -> gym.spaces.Box:
    return gym.spaces.Box(-np.inf, np.inf, shape, np.float32)

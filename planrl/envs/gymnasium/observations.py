"""Reading planrl's observation out of another environment's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
from pydantic import AfterValidator

from planrl.errors import InputError, unknown

WHOLE = "observation"
"""The key of an observation that is one array, and no dict."""

_ENTRY = re.compile(r"(?P<key>[^\[\]]+)(\[(?P<start>\d*)(?P<colon>:?)(?P<stop>\d*)(?<!\[)\])?")


def parse(entry: str) -> tuple[str, slice]:
    """Part `"observation[3:6]"` or `"observation[9]"` into the key and the slice."""
    if (match := _ENTRY.fullmatch(entry)) is None:
        raise InputError("it should be a key, key[index] or key[start:stop]")
    start, stop = (int(match[end]) if match[end] else None for end in ("start", "stop"))
    return match["key"], slice(start, stop if match["colon"] or start is None else start + 1)


def _checked(entry: str) -> str:
    parse(entry)
    return entry


Entry = Annotated[str, AfterValidator(_checked)]


def flatten(nested: Any, name: str = "") -> dict[str, Any]:
    """Return an observation's arrays, or a space's subspaces, by dotted keys."""
    if not isinstance(nested, Mapping):
        return {name or WHOLE: nested}
    parts = (flatten(part, f"{name}.{key}" if name else key) for key, part in nested.items())
    return {key: value for part in parts for key, value in part.items()}


class ObservationMap:
    """Where each of planrl's entries is. The arguments are those of `GymnasiumEnv`.

    Attributes:
        keys: The environment's keys that are read.
    """

    def __init__(
        self,
        space: gym.Space,
        *,
        image: str | None,
        hand: str | None,
        gripper: str | None,
        gripper_range: tuple[float, float],
        object: str | None,
        goal: str | None,
        state: Sequence[str],
        origin: Sequence[float],
    ) -> None:
        self._spaces = flatten(space)
        self.image, self._state = image, state
        self.hand, self.gripper, self.object, self._goal = hand, gripper, object, goal
        self._gripper_range, self._origin = gripper_range, np.array(origin)
        sized = [("hand", hand, 3), ("gripper", gripper, 1), ("object", object, 3)]
        sized += [("goal", goal, 3)]
        self._vectors: list[tuple[str, str, int | None]] = [
            *((name, entry, size) for name, entry, size in sized if entry),
            *(("state", entry, None) for entry in state),
        ]
        keys = [image, *(parse(entry)[0] for _, entry, _ in self._vectors)]
        self.keys = [key for key in dict.fromkeys(keys) if key]

    def problems(self) -> Iterator[str]:
        """Yield a line for each entry that the environment's space does not have."""
        if not (self.image or self.hand or self._state):
            held = (f"{key} {list(space.shape or ())}" for key, space in self._spaces.items())
            yield f"nothing is observed: set image, hand or state, from {', '.join(held)}"
        for name, entry, needed in (
            ("gripper", self.gripper, "hand"),
            ("object", self.object, "hand"),
            ("goal", self._goal, "object"),
        ):
            if entry and not getattr(self, needed):
                yield f"{name} is of no use without {needed}: set that too"
        if self._gripper_range[0] == self._gripper_range[1]:
            yield "gripper_range should be two different readings: closed, and then open"
        if self.image and (problem := self._frame_problem(self.image)):
            yield f"image: {problem}"
        for name, entry, size in self._vectors:
            if problem := self._vector_problem(entry, size):
                yield f"{name}: {problem}"

    def space(self) -> gym.spaces.Dict:
        zeros = {key: np.zeros(self._spaces[key].shape, np.uint8) for key in self.keys}
        return gym.spaces.Dict(
            {
                key: gym.spaces.Box(0, 255, value.shape, np.uint8)
                if key == "image"
                else gym.spaces.Box(-np.inf, np.inf, value.shape, np.float32)
                for key, value in self.read(zeros).items()
            }
        )

    def shape(self, key: str) -> tuple[int, ...]:
        """Return the shape of one of the environment's `keys`."""
        return self._spaces[key].shape

    def read(self, arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Return planrl's observation, as new arrays, from one flattened observation."""

        def numbers(entry: str) -> np.ndarray:
            key, part = parse(entry)
            return np.ravel(arrays[key])[part].astype(float)

        found = {}
        if self.hand:
            closed, opened = self._gripper_range
            opening = (numbers(self.gripper) - closed) / (opened - closed) if self.gripper else 1
            found["proprio"] = np.append(numbers(self.hand) - self._origin, np.clip(opening, 0, 1))
        if self.object:
            points = [numbers(self.object), numbers(self._goal or self.object)]
            found["points"] = np.stack(points) - self._origin
        if self._state:
            found["state"] = np.concatenate([numbers(entry) for entry in self._state])
        found = {key: value.astype(np.float32) for key, value in found.items()}
        if self.image:
            frame = np.asarray(arrays[self.image])
            frame = frame if frame.shape[2] == 3 else frame.transpose(1, 2, 0)
            found["image"] = np.array(frame, order="C")
        return found

    def _frame_problem(self, key: str) -> str | None:
        if key not in self._spaces:
            return str(unknown("key", key, self._spaces))
        space = self._spaces[key]
        shape = space.shape or ()
        if len(shape) != 3 or 3 not in shape[::2] or space.dtype != np.uint8:
            return f"{key} is {list(shape)} {space.dtype}, not [H, W, 3] or [3, H, W] uint8"
        return None

    def _vector_problem(self, entry: str, size: int | None) -> str | None:
        key, part = parse(entry)
        if key not in self._spaces:
            return str(unknown("key", key, self._spaces))
        if self._spaces[key].shape is None:
            return f"{key} is a {type(self._spaces[key]).__name__}, not an array of numbers"
        length = int(np.prod(self._spaces[key].shape))
        count = len(range(length)[part])
        if not count or (part.stop or 0) > length:
            return f"{entry} is not within the {length} numbers of {key}"
        if size not in (None, count):
            return f"{entry} is {count} numbers, not {size}: choose some, as in {key}[0:{size}]"
        return None

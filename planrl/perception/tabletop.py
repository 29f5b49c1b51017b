"""From the frames of calibrated cameras to things that rest on a table or are in the hand."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from planrl.abilities import Needs
from planrl.arguments import Fraction, NonNegativeInt, Positive, PositiveInt
from planrl.data.cameras import Camera
from planrl.data.labels import Frames
from planrl.errors import InputError
from planrl.networks.encoders import find_cameras
from planrl.networks.lesson import Batch, Lesson, device_of, in_chunks, tensors
from planrl.observations import Observation, hand_position, is_holding
from planrl.perception.heat_maps import HeatMaps, camera_lessons

_NUDGE = 0.01
_FORGETTING = np.array([0.3, 1.0])
"""The weight that earlier sightings keep at each new one: the object can move, the goal cannot."""


class TabletopNet(nn.Module):
    """Tracks the object and any goal: heat maps find them, and their rays meet the table.

    Cameras count by how finely they see a point. A point that none sees stays where it was last
    seen, and a held object is where the hand is. Lengths are in metres, in the robot's base frame.

    Args:
        cameras: The observation's keys for the frames. By default all of them.
        sure: The share of a heat map that must lie around its peak, for a sighting.
        shift: The largest random shift in training, in pixels.
        crop_updates: Gradient steps for each camera on crops, which cost a quarter as much.
        updates: Gradient steps after those, on whole frames.
    """

    needs = Needs(observed=("proprio", "holding"), labels=("points", "pixels", "cameras"))

    def __init__(
        self,
        observation_space: gym.spaces.Dict,
        points: int = 1,
        *,
        cameras: tuple[str, ...] = (),
        sure: Fraction = 0.8,
        shift: NonNegativeInt = 8,
        crop_updates: PositiveInt = 700,
        updates: PositiveInt = 200,
        batch_size: PositiveInt = 16,
        learning_rate: Positive = 6e-3,
    ) -> None:
        super().__init__()
        cameras = find_cameras(observation_space, cameras or ["image"])
        self.points, self.sure, self.shift = points, sure, shift
        self.crop_updates, self.updates = crop_updates, updates
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.annotation_shapes: dict[str, tuple[int, ...]] = {"points": (points, 3)}
        self.heat_maps: Any = nn.ModuleDict(
            {key: HeatMaps(points, out_of_view_loss=True) for key in cameras}
        )
        self.matrices: Tensor = nn.Buffer(torch.eye(3, 4).repeat(len(cameras), 1, 1))
        self.on_hand: Tensor = nn.Buffer(torch.zeros(len(cameras), dtype=torch.bool))
        self.heights: Tensor = nn.Buffer(torch.zeros(points))
        self.viewpoint: Tensor = nn.Buffer(torch.ones(3))
        """Where demonstrations start. A point that has not been seen yet is reported here."""
        self.register_load_state_dict_pre_hook(_rename_stored_viewpoint)
        self.eval()
        self.reset()

    def forward(self, observations: Batch) -> Tensor:
        """Return the heat maps' keypoints, `[B, cameras, P, 4]`."""
        return torch.stack([maps(observations[key]) for key, maps in self.heat_maps.items()], dim=1)

    def reset(self) -> None:
        self._places, self._weights = np.zeros((self.points, 2)), np.zeros(self.points)

    @torch.no_grad()
    def annotate(self, observation: Observation) -> Observation:
        """Add `"points"`, `[P, 3]`, to the episode's next frame if it lacks them."""
        if "points" in observation:
            return observation
        frames = tensors({key: observation[key][None] for key in self.heat_maps}, device_of(self))
        return {**observation, "points": self._track(self(frames)[0].cpu().numpy(), observation)}

    def locate(self, frames: Frames) -> Tensor:
        """Return positions `[N, P, 3]` for whole episodes of frames, as they would be tracked."""
        images = tensors({key: frames.observations[key] for key in self.heat_maps})
        points = []
        for row, keypoints in enumerate(in_chunks(self, images, device_of(self)).numpy()):
            if row == 0 or frames.episodes[row] != frames.episodes[row - 1]:
                self.reset()
            body = {key: frames.observations[key][row] for key in ("proprio", "holding")}
            points.append(self._track(keypoints, body))
        self.reset()
        return torch.as_tensor(np.array(points))

    def seen(self, points: Tensor) -> Tensor:
        """Return `[...]` bool: whether points `[..., 3]` that it has reported are sightings."""
        return (points != self.viewpoint.to(points.device)).any(dim=-1)

    def lessons(self, frames: Frames) -> Iterator[Lesson]:
        if missing := [key for key in self.heat_maps if key not in frames.cameras]:
            raise InputError(f"tabletop needs a labeller that calibrates {missing[0]!r}: grasps")
        self._calibrate(frames)
        for key, maps in self.heat_maps.items():
            yield from camera_lessons(
                key,
                maps,
                frames.observations[key],
                frames.pixels[key],
                shift=self.shift,
                updates=(self.crop_updates, self.updates),
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
            )

    def _calibrate(self, frames: Frames) -> None:
        for index, key in enumerate(self.heat_maps):
            matrix, self.on_hand[index] = frames.cameras[key]
            self.matrices[index] = torch.as_tensor(matrix)
        free = ~is_holding(frames.observations)
        self.heights.copy_(torch.as_tensor(np.nanmedian(frames.points[free, :, 2], axis=0)))
        hands = hand_position(frames.observations)
        high = hands[hands[:, 2] > hands[:, 2].max() - 0.01]
        starts = hands[np.unique(frames.episodes, return_index=True)[1]]
        starts = starts[starts[:, 2] >= high[:, 2].min()]
        self.viewpoint.copy_(torch.as_tensor(np.median(starts if len(starts) else high, axis=0)))

    def _track(self, keypoints: np.ndarray, body: Observation) -> np.ndarray:
        """Take in one frame's keypoints `[cameras, P, 4]`, and return the points `[P, 3]`."""
        hand, holding = hand_position(body), is_holding(body)
        sums, weights = np.zeros((self.points, 2)), np.zeros(self.points)
        cameras = map(Camera, self.matrices.cpu().numpy(), self.on_hand.tolist())
        for camera, found in zip(cameras, keypoints, strict=True):
            both = camera.locate(np.concatenate([found[:, :2], found[:, :2] + _NUDGE]), hand)
            places, nudged = np.split(both, 2)
            sighted = (found[:, 2] > self.sure) & (np.abs(found[:, :2]).max(axis=1) < 0.92)
            weight = sighted * found[:, 3] ** 2 / (np.square(nudged - places).sum(axis=1) + 1e-12)
            sums += weight[:, None] * places
            weights += weight

        seen = weights > 0
        kept = self._weights * _FORGETTING[: self.points]
        self._weights[seen] = (kept + weights)[seen]
        self._places[seen] = (kept[:, None] * self._places + sums)[seen] / self._weights[seen, None]
        points = np.column_stack([self._places, self.heights.cpu().numpy()]).astype(np.float32)
        points[self._weights == 0] = self.viewpoint.cpu().numpy()
        if holding:  # Once it is let go, it lies below the hand until some camera knows better.
            points[0], self._places[0], self._weights[0] = hand, hand[:2], 1
        return points


def _rename_stored_viewpoint(
    _: nn.Module, state: dict[str, Tensor], prefix: str, *rest: Any
) -> None:
    """Checkpoints of 0.1.0 have it under another name."""
    if f"{prefix}lookout" in state:
        state[f"{prefix}viewpoint"] = state.pop(f"{prefix}lookout")

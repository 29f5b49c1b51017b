"""Perception from calibrated colour cameras: the places at which the hand grasps and lets go."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from planrl.abilities import Needs
from planrl.arguments import Fraction, NonNegativeInt, Positive, PositiveInt
from planrl.data.hindsight import CLOSED, MOST_POINTS, calibrated_cameras, common_moments, to_rays
from planrl.data.labels import Frames
from planrl.embodiment import Embodiment
from planrl.networks.lesson import Lesson, device_of
from planrl.observations import Observation, gripper_opening, hand_pose, hand_position
from planrl.perception.heat_maps import HeatMaps, camera_lessons
from planrl.poses import Pose
from planrl.solids import Solid

_HALF_SIZE = 0.015
"""In metres: what an object is taken to measure, around its grip."""
_GRIP, _HIDING = 0.03, 0.06
"""A hand this near to a point may hold it, and this near, spoils the view of it."""
_ELSEWHERE = 0.03
"""Two sightings in a row that are this far from a point mean that it has been moved."""


class ColourTracker(nn.Module):
    """Finds the labeller's points with heat maps, and gives them to the stages as objects.

    A point's ray is cut at the height at which the demonstrations had it, and its sightings are
    averaged. An object goes with the hand while the fingers are on it. It adds what `ObjectTracker`
    does, but the objects have no angle or shape of their own, and the table is the only obstacle.

    Args:
        sure: The share of a heat map that must lie around its peak, for a sighting.
        shift: The largest random shift in training, in pixels.
        crop_updates: Gradient steps for each camera on crops.
        updates: Gradient steps after those, on whole frames.
    """

    def __init__(
        self,
        embodiment: Embodiment,
        *,
        sure: Fraction = 0.6,
        shift: NonNegativeInt = 8,
        crop_updates: PositiveInt = 700,
        updates: PositiveInt = 200,
        batch_size: PositiveInt = 16,
        learning_rate: Positive = 6e-3,
    ) -> None:
        super().__init__()
        self._cameras = calibrated_cameras(embodiment)
        poses = (f"{camera.name}_pose" for camera in self._cameras)
        self.needs = Needs(
            observed=("proprio", "hand_shape", *poses), labels=("pixels",), demonstrations=True
        )
        self.sure, self.shift = sure, shift
        self.crop_updates, self.updates = crop_updates, updates
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.annotation_shapes: dict[str, tuple[int, ...]] = {
            "objects": (MOST_POINTS, 7),
            "object_boxes": (MOST_POINTS, 1, 6),
            "obstacles": (1, 6),
        }
        self.heat_maps: Any = nn.ModuleDict(
            {each.name: HeatMaps(MOST_POINTS, out_of_view_loss=True) for each in self._cameras}
        )
        self.count: Tensor = nn.Buffer(torch.tensor(1))
        self.usual: Tensor = nn.Buffer(torch.zeros(MOST_POINTS, 3))
        """Where the demonstrations had each point. It is taken to be there until it is seen."""
        self.fingers: Tensor = nn.Buffer(torch.tensor([0.0, 1.0]))
        """The openings between which the fingers are on an object."""
        self.table: Tensor = nn.Buffer(torch.tensor(0.0))
        self.eval()
        self.reset()

    @property
    def names(self) -> list[str]:
        return [f"{('object', 'place')[i % 2]} {i // 2 + 1}" for i in range(int(self.count))]

    def lessons(self, frames: Frames) -> Iterator[Lesson]:
        used = np.flatnonzero(np.isfinite(frames.points).any(axis=(0, 2)))
        for name, maps in self.heat_maps.items():
            # A crop is cut around a random point, so the spare ones repeat those in use.
            pixels = frames.pixels[name][:, np.resize(used, MOST_POINTS)]
            yield from camera_lessons(
                name,
                maps,
                frames.observations[name],
                pixels,
                shift=self.shift,
                updates=(self.crop_updates, self.updates),
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
            )

    def discover(self, demonstrations: Sequence[Observation]) -> None:
        """Learn the points' heights, the grip and the table from each demonstration's frames."""
        pairs = zip(demonstrations, common_moments(demonstrations), strict=True)
        kept = [(frames, moments) for frames, moments in pairs if moments is not None]
        usual = np.median([hand_position(frames)[moments] for frames, moments in kept], axis=0)
        self.count.fill_(len(usual))
        self.usual[: len(usual)] = torch.as_tensor(usual)
        grips = [gripper_opening(frames)[moments[::2]].min() for frames, moments in kept]
        widest = max(gripper_opening(frames).max() for frames, _ in kept)
        self.fingers.copy_(torch.as_tensor([min(grips) / 2, CLOSED * widest]))
        corners = Solid.from_rows(demonstrations[0]["hand_shape"][0]).corners().reshape(-1, 3)
        lowest = min(hand_pose(each)[:, None].apply(corners)[..., 2].min() for each, _ in kept)
        self.table.fill_(min(lowest, usual[:, 2].min() - _HALF_SIZE))

    def reset(self) -> None:
        self._places = np.empty((0, 3))
        self._held: tuple[int, np.ndarray] | None = None

    @torch.no_grad()
    def annotate(self, observation: Observation) -> Observation:
        if not len(self._places):
            self._begin()
        self._follow_hand(hand_pose(observation), gripper_opening(observation).item())
        gaps = np.linalg.norm(self._places - hand_position(observation), axis=1)
        if (wanted := self._open_questions() & ((gaps > _HIDING) | (self._sightings == 0))).any():
            self._take_in(self._sight(observation), wanted)
        poses = np.tile(np.array([0, 0, 0, 0, 0, 0, 1], np.float32), (MOST_POINTS, 1))
        poses[: len(self._places), :3] = self._places
        return {**observation, "objects": poses, **self._shapes}

    def _begin(self) -> None:
        count = int(self.count)
        self._places = self.usual[:count].cpu().numpy().astype(float)
        self._heights, self._sightings = self._places[:, 2].copy(), np.zeros(count)
        self._doubted = np.zeros(count, bool)
        boxes = np.zeros(self.annotation_shapes["object_boxes"], np.float32)
        boxes[:count] = _HALF_SIZE  # Boxes of no size, as for any goal that is no thing.
        boxes[:count:2, :, :3] = -_HALF_SIZE
        table = np.array([[-9, -9, self.table.item() - 1, 9, 9, self.table.item()]], np.float32)
        self._shapes = {"object_boxes": boxes, "obstacles": table}

    def _follow_hand(self, hand: Pose, opening: float) -> None:
        least, most = self.fingers.tolist()
        if self._held is not None:
            index, grip = self._held
            self._places[index], self._sightings[index] = hand.apply(grip), 0
        if not least <= opening < most:
            self._held = None
        elif self._held is None:
            gaps = np.linalg.norm(self._places[::2] - hand.position, axis=1)
            if gaps.min() < _GRIP:
                index = 2 * int(gaps.argmin())
                self._held = index, hand.inverse().apply(self._places[index])

    def _open_questions(self) -> np.ndarray:
        """Return `[P]` bool: the points that the heat maps were taught to find in such a frame.
        That leaves out an object that is in the hand, and one that is at its place with that."""
        objects, places = self._places[::2], self._places[1::2]
        there = np.linalg.norm(objects[: len(places)] - places, axis=1) < _HIDING
        unsettled = np.ones(len(self._places), bool)
        unsettled[: 2 * len(places)] = ~there.repeat(2)
        if self._held is not None:
            unsettled[self._held[0]] = False
        return unsettled

    def _sight(self, observation: Observation) -> np.ndarray:
        """Return each point's place `[P, 3]` as the surest camera sees it; NaN if none does."""
        count = len(self._places)
        places, best = np.full((count, 3), np.nan), np.full(count, self.sure)
        for camera in self._cameras:
            frame = torch.as_tensor(observation[camera.name][None], device=device_of(self))
            found = self.heat_maps[camera.name](frame)[0, :count].cpu().numpy()
            pose = Pose.from_vector(observation[f"{camera.name}_pose"])
            rays = to_rays(camera, pose, found[:, :2])
            lengths = (self._heights - pose.position[2]) / rays[:, 2]
            surer = (found[:, 2] > best) & (lengths > 0)
            places[surer] = (pose.position + lengths[:, None] * rays)[surer]
            best[surer] = found[surer, 2]
        return places

    def _take_in(self, places: np.ndarray, wanted: np.ndarray) -> None:
        seen = wanted & np.isfinite(places[:, 0])
        far = seen & (np.linalg.norm(places - self._places, axis=1) > _ELSEWHERE)
        self._sightings[far & self._doubted] = 0
        self._doubted = far & (self._sightings > 0)
        seen &= ~self._doubted
        self._sightings += seen
        self._places[seen] += (places - self._places)[seen] / self._sightings[seen, None]

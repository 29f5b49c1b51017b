"""From a sketch's pixels to the hand's way in space. Lengths are in metres, in the base frame."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from planrl.embodiment import Embodiment
from planrl.errors import InputError, unknown
from planrl.observations import Observation, hand_pose
from planrl.perception.objects.clouds import Cloud, within
from planrl.perception.objects.space import FLUSH
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.sketches.files import ABOVE, Pixel, Sketch
from planrl.solids import Solid

ABOVE_WIDTH, _ABOVE_HEIGHT = 1.0, 20.0
"""The view from above shows this much around the hand, from so high that it has no perspective."""
_NEAR = 0.035
"""A grasp is centred on what stands this near to it."""
_PULL = 0.06
"""How far along the way the points go with it."""
_BITE = 0.025
"""How far the fingertips go below the top of what they grasp."""
_GAP = 0.004
_UPRIGHT = np.tan(np.radians(30))
"""A stroke that ends in the air rises if it can be read as this near to the vertical."""


@dataclass(frozen=True)
class Way:
    """`N` poses for the hand, of which the first is where it is.

    Attributes:
        positions: `[N, 3]`.
        angles: `[N]`, how far it has turned about the vertical, in radians.
        closed: `[N]` bool, whether the fingers are closed as it leaves each.
        stops: `[N]` bool, whether it waits there while they take hold or let go.
    """

    positions: np.ndarray
    angles: np.ndarray
    closed: np.ndarray
    stops: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        """`[N]`, how far along it each position is."""
        return arc_lengths(self.positions)

    def shifted(self, offsets: np.ndarray) -> "Way":
        return replace(self, positions=self.positions + offsets)


def arc_lengths(points: np.ndarray) -> np.ndarray:
    """Return `[N]`, the length of the line through points `[N, D]` up to each."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


class Scene:
    """What an episode's first observation shows, for drawing on.

    Attributes:
        views: The depth cameras' frames by name, and the view from `above`, which has no picture.
        fingertips: `[3]`, from the hand's position to the point between its fingertips.
    """

    def __init__(self, observation: Observation, embodiment: Embodiment) -> None:
        posed = (each for each in embodiment.cameras if f"{each.name}_pose" in observation)
        cameras = [each for each in posed if each.depth]
        if not cameras or embodiment.reach is None:
            raise InputError(
                "sketches need a calibrated depth camera and a hand of known reach, as "
                "profile=objects has in MetaWorld and robosuite, or with env.draw and env.robot"
            )
        self._observation, self._turns = observation, embodiment.turn is not None
        self._cameras = [View.of(observation, each) for each in cameras]
        self.hand, self.fingertips = hand_pose(observation), np.zeros(3)
        if "hand_shape" in observation:
            corners = Solid.from_rows(observation["hand_shape"]).placed(self.hand).corners()
            self.fingertips[2] = min(0, corners[..., 2].min() - self.hand.position[2])
        self.views = dict(zip((each.name for each in cameras), self._cameras, strict=True))
        self.views[ABOVE] = self._from_above(self._cameras[0])

    def lift(self, sketch: Sketch) -> Way:
        """Place the points that have a second view or lie on something, and hang the rest between.

        Raises:
            InputError: If the sketch asks for what this robot or its cameras cannot do.
        """
        if sketch.camera not in (cameras := self.views.keys() - {ABOVE}):
            raise unknown("camera", sketch.camera, cameras)
        if sketch.second_view not in (others := self.views.keys() - {sketch.camera}):
            raise unknown("second view", sketch.second_view, others)
        if not self._turns and any(point.turn for point in sketch.way):
            raise InputError("it has a turn, and this hand cannot turn")
        view = self.views[sketch.camera]
        start = self.hand.position + self.fingertips
        rays = [start - view.pose.position, *(_ray(view, p.at, sketch.size) for p in sketch.way)]
        tips = np.full((len(rays), 3), np.nan)
        tips[0], closed, hanging, pulls = start, [False], 0.0, {}
        for index, point in enumerate(sketch.way, 1):
            if point.second is not None:
                other = self.views[sketch.second_view]
                tips[index] = _crossing(
                    view, rays[index], other, _ray(other, point.second, sketch.size)
                )
            elif point.mark in ("grasp", "release", "touch"):
                tips[index] = self._surface(view, rays[index], index)
                if point.mark != "grasp":
                    tips[index, 2] += hanging + _GAP
            if point.mark == "grasp":
                centred = self._centred(tips[index], on_surface=point.second is None)
                pulls[index], tips[index] = centred - tips[index], centred
                hanging = tips[index, 2] - self.table
            hanging *= point.mark != "release"
            closed.append(
                point.mark in ("grasp", "close") or (closed[-1] and point.mark != "release")
            )
        _hang(tips, view.pose.position, np.array(rays))
        lengths, free = arc_lengths(tips), ~np.array([True, *(bool(p.mark) for p in sketch.way)])
        for index, pull in pulls.items():  # Or the way would have a spike at each grasp.
            tips[free] += np.exp(-(((lengths[free, None] - lengths[index]) / _PULL) ** 2)) * pull
        tips[1:, 2] = tips[1:, 2].clip(min=self.table + _GAP)
        stops = [False, *(point.mark in ("grasp", "release") for point in sketch.way)]
        angles = np.radians([0, *(point.turn for point in sketch.way)]).cumsum()
        return Way(tips - self.fingertips, angles, np.array(closed), np.array(stops))

    @cached_property
    def cloud(self) -> Cloud:
        """All that is seen but the robot."""
        cloud = Cloud.join([view.cloud() for view in self._cameras])
        if "body" not in self._observation:
            return cloud
        return cloud[~within(Solid.from_rows(self._observation["body"]), cloud.points, FLUSH)]

    @cached_property
    def table(self) -> float:
        """The height of the largest level surface around the hand."""
        near = (np.abs(self.cloud.points - self.hand.position) < ABOVE_WIDTH / 2).all(axis=1)
        if not len(heights := self.cloud.points[near, 2]):
            raise InputError("the cameras measure no depth near the hand")
        counts, edges = np.histogram(heights, round(ABOVE_WIDTH / FLUSH))
        return float(np.median(heights[np.abs(heights - edges[counts.argmax()]) < 2 * FLUSH]))

    def _from_above(self, camera: View) -> View:
        """Its picture is as large as the camera's, and runs along the base's nearest axis."""
        (height, width), (x, y, _) = camera.depth.shape, camera.pose.rotation[:, 0]
        angle = np.round(np.arctan2(y, x) / (np.pi / 2)) * np.pi / 2
        place = Pose.at(self.hand.position + np.array([0, 0, _ABOVE_HEIGHT]), (0, 0, angle))
        focal = width * _ABOVE_HEIGHT / ABOVE_WIDTH
        intrinsics = focal, focal, (width - 1) / 2, (height - 1) / 2
        blank = np.zeros_like(camera.colour), np.zeros_like(camera.depth)
        return View(*blank, intrinsics, place @ Pose.at(turn=(np.pi, 0, 0)))

    def _surface(self, view: View, ray: np.ndarray, number: int) -> np.ndarray:
        """Return the first thing along a ray. One pixel's own depth may be a hole or a smear."""
        along = (offsets := self.cloud.points - view.pose.position) @ ray
        pixels = np.linalg.norm(offsets - along[:, None] * ray, axis=1) * view.intrinsics[0]
        for radius in (1.5, 4):
            if (hit := pixels < radius * along).any():
                return view.pose.position + np.quantile(along[hit], 0.3, method="lower") * ray
        raise InputError(
            f"point {number} is marked where the camera sees only the robot, or nothing"
        )

    def _centred(self, tip: np.ndarray, *, on_surface: bool) -> np.ndarray:
        """Return the middle of what stands around a grasp, or the grasp itself if nothing does."""
        standing = self.cloud.points[self.cloud.points[:, 2] > self.table + FLUSH]
        for _ in range(3):
            if len(near := standing[np.linalg.norm(standing - tip, axis=1) < _NEAR]) < 5:
                break
            low, high = np.quantile(near, (0.03, 0.97), axis=0)
            height = max(high[2] - _BITE, (low[2] + high[2]) / 2 - _BITE / 2, self.table + _GAP)
            tip = np.append((low + high)[:2] / 2, height if on_surface else tip[2])
        return tip


def _ray(view: View, pixel: Pixel, size: tuple[int, int]) -> np.ndarray:
    """Return the direction `[3]` of a pixel in a picture of the view that has another size."""
    column, row = (np.array(pixel) + 0.5) * view.depth.shape[::-1] / size - 0.5
    direction = view.lift(row, column, np.ones(())) - view.pose.position
    return direction / np.linalg.norm(direction)


def _crossing(first: View, ray: np.ndarray, second: View, other: np.ndarray) -> np.ndarray:
    """Return the point midway between two views' rays, where they come nearest."""
    apart = second.pose.position - first.pose.position
    (along, beside), *_ = np.linalg.lstsq(np.stack([ray, -other], axis=1), apart)
    return first.pose.position + (along * ray + apart + beside * other) / 2


def _hang(tips: np.ndarray, eye: np.ndarray, rays: np.ndarray) -> None:
    """Fill the rows of `tips` `[N, 3]` that are NaN, each with a point of its ray from `eye`.

    Between two known points, the way keeps over the straight line that joins them. After the last,
    it rises if it is drawn upward, and otherwise stays level.
    """
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def over(ground: np.ndarray, ray: np.ndarray) -> np.ndarray:
        return (
            eye + ((ground - eye)[..., :2] @ ray[:2] / (ray[:2] @ ray[:2] + 1e-9))[..., None] * ray
        )

    known = np.flatnonzero(~np.isnan(tips[:, 0]))
    shares = np.linspace(0, 1, 101)
    for first, last in pairwise(known):
        grounds = tips[first] + shares[:, None] * (tips[last] - tips[first])
        drawn = arc_lengths(rays[first : last + 1])
        for index in range(first + 1, last):
            options = over(grounds, rays[index])
            aside = np.linalg.norm((options - grounds)[:, :2], axis=1)
            # If the line points at the camera, only the stroke's length tells how far along it is.
            early = 0.03 * (shares - drawn[index - first] / (drawn[-1] + 1e-9))
            sunk = (min(tips[[first, last], 2]) - options[:, 2]).clip(min=0)
            tips[index] = options[(aside**2 + early**2 + sunk**2).argmin()]
    for index in range(known[-1] + 1, len(tips)):
        before, ray = tips[index - 1], rays[index]
        risen = over(before, ray)
        rises = np.linalg.norm((risen - before)[:2]) < _UPRIGHT * (risen[2] - before[2])
        level = (before[2] - eye[2]) * ray[2] > 0 and not rises
        tips[index] = eye + (before[2] - eye[2]) / ray[2] * ray if level else risen

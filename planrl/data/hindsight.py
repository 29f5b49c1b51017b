"""Labels for calibrated colour cameras, from where the hand later grasps and lets go.

Lengths are in metres, in the robot's base frame.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planrl.abilities import Needs
from planrl.data.episode import Episode, join
from planrl.data.labels import Frames, distance_to_segment
from planrl.embodiment import CameraSpec, Embodiment
from planrl.errors import InputError
from planrl.observations import Observation, gripper_opening, hand_position
from planrl.poses import Pose

MOST_POINTS = 8
CLOSED, EMPTY = 0.9, 0.05
"""Fingers that stop between these shares of their widest opening are on something."""
_STEADY = 0.03
"""The most that their opening changes, once they have stopped."""
_CARRIED = 0.02
_HOVER, _RADIUS = (0, 0, 0.05), 0.025


class Hold(NamedTuple):
    """The first and the last frame in which the fingers are on an object."""

    first: int
    last: int


def find_holds(observations: Observation) -> list[Hold]:
    """Return each time that the fingers stop on something and carry it, in an episode's frames."""
    openings, hands = gripper_opening(observations)[:, 0], hand_position(observations)
    shares = openings / max(openings.max(), 1e-6)
    closed = shares < CLOSED * np.maximum.accumulate(shares)
    holds = []
    for start, end in np.flatnonzero(np.diff(closed, prepend=False, append=False)).reshape(-1, 2):
        usual = np.quantile(shares[start:end], 0.5, method="lower")
        first, last = start + np.flatnonzero(shares[start:end] < usual + _STEADY)[[0, -1]]
        if np.linalg.norm(hands[first : last + 1] - hands[first], axis=1).max() > _CARRIED:
            holds.append(Hold(int(first), int(last)))
    # Some grippers report only their command, and so seem empty whenever they are closed.
    return [hold for hold in holds if shares[hold.last] > EMPTY] or holds


def common_moments(demonstrations: Sequence[Observation]) -> list[list[int] | None]:
    """Return the frames in which each demonstration grasps and lets go, in turn. One that does so
    more or less often than most gets None."""
    found = []
    for frames in demonstrations:
        moments = [frame for hold in find_holds(frames) for frame in hold]
        ends_in_hand = moments and moments[-1] == len(hand_position(frames)) - 1
        found.append(moments[:-1] if ends_in_hand else moments)
    count = Counter(map(len, found)).most_common(1)[0][0]
    if not count:
        raise InputError(
            "with colour alone an object is where the hand grasps it, and most demonstrations "
            "grasp nothing: use a depth camera and profile=objects"
        )
    if count > MOST_POINTS:
        raise InputError(
            f"the demonstrations grasp {(count + 1) // 2} times, and with colour alone at most "
            f"{MOST_POINTS // 2} objects are tracked"
        )
    return [moments if len(moments) == count else None for moments in found]


def calibrated_cameras(embodiment: Embodiment) -> list[CameraSpec]:
    if not (cameras := [each for each in embodiment.cameras if len(each.intrinsics) == 4]):
        raise InputError("it needs a calibrated camera, and no camera has intrinsics")
    return cameras


def to_pixels(camera: CameraSpec, poses: Pose, points: np.ndarray) -> np.ndarray:
    """Return where points `[..., 3]` appear from the camera's poses `[...]`: `[..., 2]`, (right,
    down) from -1 to 1 across the frame."""
    local, (fx, fy, cx, cy) = poses.inverse().apply(points), camera.intrinsics
    pixels = local[..., :2] / local[..., 2:].clip(min=1e-3) * (fx, fy) + (cx, cy)
    return 2 * (pixels + 0.5) / (camera.width, camera.height) - 1


def to_rays(camera: CameraSpec, pose: Pose, pixels: np.ndarray) -> np.ndarray:
    """Undo `to_pixels` for `[N, 2]`: return directions `[N, 3]` from the camera."""
    fx, fy, cx, cy = camera.intrinsics
    flat = ((pixels + 1) / 2 * (camera.width, camera.height) - 0.5 - (cx, cy)) / (fx, fy)
    return np.column_stack([flat, np.ones(len(flat))]) @ pose.rotation.T


class HindsightLabeller:
    """Labels the demonstrations' own frames, with no survey and no simulator.

    The points are the first object, where it is set down, the next object, and so on. An object is
    where the hand later grasps it, and then goes with the hand. Spare points are NaN, and so is one
    that has been dealt with.
    """

    needs_demonstrations = True
    gives = ("points", "pixels")
    points = MOST_POINTS

    def __init__(self, embodiment: Embodiment) -> None:
        self._cameras = calibrated_cameras(embodiment)
        poses = (f"{camera.name}_pose" for camera in self._cameras)
        self.needs = Needs(observed=("proprio", *poses), demonstrations=True)

    def label(self, episodes: Sequence[Episode]) -> Frames:
        shown = [episode.observations for episode in episodes if episode.rewards.any()]
        pairs = zip(shown, common_moments(shown), strict=True)
        kept = [(frames, moments) for frames, moments in pairs if moments is not None]
        observations = join([frames for frames, _ in kept])
        labels = join([_label(hand_position(frames), moments) for frames, moments in kept])
        pixels = {
            camera.name: to_pixels(
                camera,
                Pose.from_vector(observations[f"{camera.name}_pose"][:, None]),
                labels["points"],
            ).astype(np.float32)
            for camera in self._cameras
        }
        numbers = np.repeat(range(len(kept)), [len(hand_position(frames)) for frames, _ in kept])
        rest = labels["modes"], labels["waypoints"], labels["points"], pixels
        return Frames(observations, numbers, *rest)


def _label(hands: np.ndarray, moments: Sequence[int]) -> dict[str, np.ndarray]:
    points = np.full((len(hands), MOST_POINTS, 3), np.nan, np.float32)
    for index, (moment, until) in enumerate(zip(moments, [*moments[1:], len(hands)], strict=True)):
        points[: moment + 1, index] = hands[moment]
        if index % 2 == 0:
            points[moment:until, index] = hands[moment:until]
    upcoming = np.searchsorted(moments, range(len(hands))).clip(max=len(moments) - 1)
    targets = hands[np.take(moments, upcoming)]
    waypoints = targets + np.array(_HOVER, np.float32)
    modes = distance_to_segment(hands, waypoints, targets) <= _RADIUS
    return {"points": points, "waypoints": waypoints, "modes": modes}

"""Perception from depth cameras whose poses nobody has measured."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from planrl.embodiment import CameraSpec, Embodiment
from planrl.errors import InputError, check_format
from planrl.observations import Observation, gripper_opening, hand_pose
from planrl.perception.calibration.fixed import locate_fixed
from planrl.perception.calibration.on_hand import Approach, locate_on_hand
from planrl.perception.calibration.surfaces import Estimate, Surfaces
from planrl.perception.objects.tracker import ObjectTracker
from planrl.perception.objects.views import View
from planrl.poses import Pose

FORMAT = 1
ON_HAND = "wrist"
"""A camera with this in its name rides on the hand. Any other is fixed."""
_FRAMES, _APPROACHES, _IN_AN_APPROACH = 24, 10, 5
_LEAST_SHARE = 0.5
_LEAST_TRAVEL, _LEAST_TURN = 0.05, 0.25
"""In metres across the table, and in radians. With less, the motion does not settle a pose."""
_ORIGIN = Pose.at().as_vector()


class CalibratingTracker(ObjectTracker):
    """Calibrates the cameras from the demonstrations, and then works as `ObjectTracker` does.

    The arm makes no motion for this. In place of the cameras' poses it reads `"surfaces"`,
    `[L, 16]`: the table and the robot's links, as `Surfaces` describes them.

    Attributes:
        mounts: Each camera's pose, by its name: in the hand's frame for one with `wrist` in its
            name, and otherwise in the base frame.
    """

    def __init__(self, embodiment: Embodiment) -> None:
        super().__init__(embodiment)
        poses = [f"{camera.name}_pose" for camera in self._cameras]
        observed = [key for key in self.needs.observed if key not in poses]
        self.needs = replace(self.needs, observed=(*observed, "surfaces"))
        self.mounts: dict[str, Pose] = {}

    def discover(self, demonstrations: Sequence[Observation]) -> None:
        self.calibrate(demonstrations)
        super().discover([self._posed(each) for each in demonstrations])

    def annotate(self, observation: Observation) -> Observation:
        seen = super().annotate(self._posed(observation))
        return {**observation, **{key: seen[key] for key in self.annotation_shapes}}

    def arrays(self) -> dict[str, np.ndarray]:
        mounts = {f"calibration.pose.{k}": each.as_vector() for k, each in self.mounts.items()}
        return super().arrays() | mounts | {"calibration.format": np.array([FORMAT])}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        check_format("the cameras' calibration", arrays["calibration.format"].item(), FORMAT)
        names = (camera.name for camera in self._cameras)
        self.mounts = {k: Pose.from_vector(arrays[f"calibration.pose.{k}"]) for k in names}
        super().load_arrays(arrays)

    def calibrate(self, demonstrations: Sequence[Observation]) -> None:
        """Find `mounts` from observations `[T + 1, ...]`, or raise `InputError` with the cause."""
        self.mounts = {}
        for camera in sorted(self._cameras, key=lambda each: ON_HAND in each.name):
            _check_lens(camera, demonstrations)
            on_hand = ON_HAND in camera.name
            found = (self._on_hand if on_hand else self._fixed)(camera, demonstrations)
            if found is None or found.share < _LEAST_SHARE:
                sees = "something that stands still on it" if on_hand else "the hand as it moves"
                fits = f"; the best pose explains {found.share:.0%} of that" if found else ""
                raise InputError(
                    f"the {camera.name} camera cannot be calibrated: it has to stay in one place "
                    f"through all demonstrations, and see the table and {sees}{fits}"
                )
            self.mounts[camera.name] = Pose.from_vector(found.pose.as_vector())  # As it is stored.
            print(
                f"the {camera.name} camera is at {(found.pose.position.round(3) + 0.0).tolist()} m "
                f"from the {'hand' if on_hand else 'base'}, which explains {found.share:.0%} of "
                "what it sees move",
                file=sys.stderr,
            )

    def _posed(self, observation: Observation) -> Observation:
        """Add the cameras' poses to one frame, or to many."""
        hand = hand_pose(observation)
        base = Pose.at(np.zeros_like(hand.position))
        return dict(observation) | {
            f"{name}_pose": ((hand if ON_HAND in name else base) @ mount).as_vector()
            for name, mount in self.mounts.items()
        }

    def _fixed(self, camera: CameraSpec, episodes: Sequence[Observation]) -> Estimate | None:
        frames = [(each, at) for each in episodes for at in range(len(each["proprio"]))]
        paths = [hand_pose(each).position for each in episodes]
        hands = np.concatenate(paths)
        if (travel := np.ptp(hands[:, :2], axis=0).max()) < _LEAST_TRAVEL:
            raise InputError(
                f"the {camera.name} camera cannot be calibrated: the demonstrations' hand moves "
                f"{100 * travel:.0f} cm across the table, and needs {100 * _LEAST_TRAVEL:.0f}"
            )
        # A frame is a little older than the joints that come with it, so slow ones are best.
        steps = [np.diff(path, axis=0, prepend=path[:1]) for path in paths]
        speeds = np.linalg.norm(np.concatenate(steps), axis=1)
        slow = np.flatnonzero(speeds <= np.median(speeds))
        picked = slow[_spread(hands[slow], _FRAMES)]
        chosen = [frames[index] for index in picked]
        surfaces = Surfaces(np.array([each["surfaces"][at] for each, at in chosen], float))
        views = [_view(camera, each, at) for each, at in chosen]
        openings = [_view(camera, each, 0) for each, _ in chosen]
        return locate_fixed(views, openings, surfaces, hands[picked])

    def _on_hand(self, camera: CameraSpec, episodes: Sequence[Observation]) -> Estimate | None:
        fixed, approaches = [each for each in self._cameras if ON_HAND not in each.name], []
        for episode in episodes[:_APPROACHES]:
            hands, opening = hand_pose(episode), gripper_opening(episode)[:, 0]
            end = max(1, int(np.append(opening < 0.9 * opening[0], True).argmax()))
            at = np.unique(np.linspace(0, 0.7 * (end - 1), _IN_AN_APPROACH).astype(int))
            scene = None
            if fixed:
                view = replace(_view(fixed[0], episode, 0), pose=self.mounts[fixed[0].name])
                scene = view.cloud().points
            approaches.append(Approach([_view(camera, episode, i) for i in at], hands[at], scene))
        turn = max(each.hands.angle_to(each.hands[0]).max() for each in approaches)
        if not fixed and turn < _LEAST_TURN:
            raise InputError(
                f"the {camera.name} camera cannot be calibrated: with no fixed camera beside it, "
                f"the hand has to turn by {np.degrees(_LEAST_TURN):.0f}° on its way to the object"
            )
        return locate_on_hand(approaches, Surfaces(episodes[0]["surfaces"]).table)


def _check_lens(camera: CameraSpec, episodes: Sequence[Observation]) -> None:
    """Where demonstrations state their intrinsics, those must be the camera's."""
    for episode in episodes:
        stated = episode.get(f"{camera.name}_intrinsics", np.array([camera.intrinsics]))[0]
        if not np.allclose(stated, camera.intrinsics, rtol=1e-4):
            then, now = (
                np.degrees(2 * np.arctan(camera.height / 2 / each[1]))
                for each in (stated, camera.intrinsics)
            )
            raise InputError(
                f"the {camera.name} camera's view is {now:.1f}°, and was {then:.1f}° when the "
                "demonstrations were recorded: set it back, or record them again"
            )


def _view(camera: CameraSpec, episode: Observation, at: int) -> View:
    """Return a frame with its camera at the origin."""
    frame = {key: column[at] for key, column in episode.items()}
    return View.of(frame | {f"{camera.name}_pose": _ORIGIN}, camera)


def _spread(points: np.ndarray, count: int) -> list[int]:
    """Return the indices of up to `count` points `[N, 3]`, each the furthest from those before."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(gaps.argmax()))
    return chosen

"""Model-made sketches: the scripted expert's way with an error, projected into two views."""

import gymnasium as gym
import numpy as np

from planrl.data.episode import Episode
from planrl.datasets.recording import Recording
from planrl.embodiment import split_action
from planrl.interface import embodiment_of
from planrl.observations import hand_position
from planrl.sketches.files import ABOVE, Point, Sketch
from planrl.sketches.lifting import Scene, arc_lengths

ERROR = 0.02
"""In metres. Every point is this far from the expert's, in a direction that wanders."""
WAVELENGTHS = 0.4, 0.8
"""In metres along the way: the range of those with which it wanders."""
SPACING = 0.02
"""The points are evenly spaced, so they tell nothing of the timing."""
AT_OBJECT = 0.08
"""Fingers that close further from the object than this close in the air."""
CLOSING = 3
"""A mark is put where the hand is this many steps after its command, as the fingers meet."""


def sketch_expert(env: gym.Env, layout: int) -> Sketch | None:
    """Return a sketch of the expert's episode in a layout, or None if the expert fails."""
    recording = Recording(env)
    recording.reset(seed=layout)
    while not any(recording.step(env.unwrapped.expert_action())[2:4]):
        pass
    return project(recording.episode, env, layout) if recording.episode.terminated else None


def project(episode: Episode, env: gym.Env, layout: int) -> Sketch:
    embodiment = embodiment_of(env)
    scene = Scene({key: column[0] for key, column in episode.observations.items()}, embodiment)
    tips = hand_position(episode.observations) + scene.fingertips
    lengths, closed = arc_lengths(tips), split_action(episode.actions).gripper > 0
    marks = {}
    for step in np.flatnonzero(np.diff(closed, prepend=False)):
        at = min(step + CLOSING, len(episode))
        on_object = np.linalg.norm(episode.truth["points"][at, 0] - tips[at]) < AT_OBJECT
        marks[lengths[at]] = "release" if not closed[step] else "grasp" if on_object else "close"
    even = np.linspace(0, lengths[-1], int(lengths[-1] / SPACING) + 2)[1:]
    along = np.union1d(even, list(marks))
    points = np.stack([np.interp(along, lengths, column) for column in tips.T], axis=1)

    rng = np.random.default_rng(layout)
    phases = along[:, None, None] / rng.uniform(*WAVELENGTHS, (3, 2)) + rng.random((3, 2))
    error = np.sin(2 * np.pi * phases).sum(axis=2)
    points += ERROR * error / np.linalg.norm(error, axis=1, keepdims=True)

    camera = embodiment.cameras[0]
    size = camera.width, camera.height
    at, second = (
        np.stack(scene.views[name].pixels(points)[1::-1], axis=1).clip(0, np.array(size) - 1)
        for name in (camera.name, ABOVE)
    )
    way = [
        Point(at=one.round(1).tolist(), second=other.round(1).tolist(), mark=marks.get(length))
        for one, other, length in zip(at, second, along, strict=True)
    ]
    return Sketch(layout=layout, camera=camera.name, size=size, way=way)

"""Hindsight labels and the tracker that learns from them, against where things were put."""

import numpy as np
import pytest
import torch
from tabletop import Tabletop, lying

from planrl.data.episode import Episode, stack
from planrl.data.hindsight import HindsightLabeller, common_moments, to_rays
from planrl.errors import InputError
from planrl.perception.colour import ColourTracker
from planrl.poses import Pose
from planrl.rendering import PinholeCamera
from planrl.training.supervised import teach

pytestmark = pytest.mark.xdist_group("colour")
START, GRIP, UP = np.array([-0.3, 0.2, 0.3]), np.array([0, 0, 0.04]), np.array([0, 0, 0.04])


def lift(room, place):
    """Return the frames of a hand that comes to the pad, closes on it, and lifts it."""
    pad, grasp = lying(*place), np.array([*place, 0]) + GRIP
    frames = [room.see(hand, pad=pad) for hand in np.linspace(START, START - UP, 3)]
    frames += [room.see(grasp, opening, pad=pad) for opening in (1, 0.7, 0.4, 0.4)]
    return [*frames, room.see(grasp + UP, 0.4, pad=Pose.at(UP) @ pad)]


def episode(frames):
    rewards = np.eye(len(frames) - 1, dtype=np.float32)[-1]
    return Episode(stack(frames), np.zeros((len(rewards), 7), np.float32), rewards, True)


@pytest.fixture(scope="module")
def room():
    return Tabletop(size=96, depth=False)


@pytest.fixture(scope="module")
def shown(room):
    places = np.random.default_rng(0).uniform(-0.1, 0.1, (8, 2))
    return places, [episode(lift(room, place)) for place in places]


def test_labels_are_where_mujoco_draws_the_later_grasp(room, shown):
    places, episodes = shown
    frames = HindsightLabeller(room.embodiment).label(episodes)
    first = np.unique(frames.episodes, return_index=True)[1]
    grasps = np.pad(places, ((0, 0), (0, 1))) + GRIP
    np.testing.assert_allclose(frames.points[first, 0], grasps, atol=1e-6)
    np.testing.assert_allclose(frames.points[first + 7, 0], grasps + UP, atol=1e-6)
    assert np.isnan(frames.points[:, 1:]).all()
    drawn = PinholeCamera(room.model, "eye", 96).project(room.data, grasps)
    np.testing.assert_allclose(frames.pixels["eye"][first, 0], drawn, atol=1e-5)
    pose = Pose.from_vector(episodes[0].observations["eye_pose"][0])
    rays = to_rays(room.embodiment.cameras[0], pose, drawn)
    np.testing.assert_allclose(np.cross(rays, grasps - pose.position), 0, atol=1e-5)


def test_an_object_is_found_in_a_new_place_goes_with_the_hand_and_is_found_again(room, shown):
    torch.manual_seed(0)
    tracker = ColourTracker(room.embodiment, crop_updates=120, updates=30, batch_size=8)
    teach(tracker, HindsightLabeller(room.embodiment).label(shown[1]), "cpu")
    tracker.discover([each.observations for each in shown[1]])
    assert tracker.names == ["object 1"]
    tracked = [tracker.annotate(frame)["objects"][0, :3] for frame in lift(room, (0.06, -0.07))]
    assert np.linalg.norm(tracked[0] - GRIP - (0.06, -0.07, 0)) < 0.02
    np.testing.assert_allclose(tracked[-1] - tracked[-2], UP, atol=1e-6)
    for _ in range(3):
        dropped = tracker.annotate(room.see(START, pad=lying(-0.05, 0.04)))["objects"][0, :3]
    assert np.linalg.norm(dropped - GRIP - (-0.05, 0.04, 0)) < 0.02


def proprio(openings):
    """A hand that moves on by a centimetre in each frame."""
    return {"proprio": np.array([[0.01 * i, 0, 0, each] for i, each in enumerate(openings)])}


def test_a_grasp_of_nothing_is_no_grasp_and_an_unusual_demonstration_is_left_out():
    miss, place = [1, 0.5, 0, 0, 0, 0, 0.5], [1, 0.7, 0.4, 0.4, 0.4, 0.4, 0.4, 0.7, 1]
    found = common_moments([proprio(place), proprio(miss + place), proprio(place + place)])
    assert found == [[2, 6], [9, 13], None]


def test_demonstrations_that_grasp_nothing_are_refused():
    with pytest.raises(InputError, match="grasp nothing"):
        common_moments([proprio([1] * 9)])

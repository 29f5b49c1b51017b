"""Calibrating the twin's cameras from its demonstrations, against where they really are."""

from dataclasses import replace

import numpy as np
import pytest

import planrl
from planrl.data.demonstrations import record_demonstrations
from planrl.envs.ur3e.env import UR3eEnv
from planrl.errors import InputError
from planrl.observations import hand_pose
from planrl.perception.calibration.tracker import CalibratingTracker
from planrl.rendering.camera import PinholeCamera

SIZE = 160


@pytest.fixture(scope="module")
def shown():
    """The twin with both cameras where no default has them, and three demonstrations."""
    cameras = "wrist", "environment"
    with UR3eEnv("lift", size=SIZE, depth=True, cameras=cameras, turns=True) as env:
        fixed = env.rig.model.camera("environment")
        fixed.pos[:], fixed.quat[:] = (-0.3, -0.45, 0.4), (0.9, 0.43, 0.03, 0.06)
        fixed.quat[:] /= np.linalg.norm(fixed.quat)
        env.rig.model.camera("wrist").pos[0] = 0.025
        yield env, [each.observations for each in record_demonstrations(env, 3, range(1, 9))]


def tracker_of(env, *names):
    cameras = tuple(each for each in env.embodiment.cameras if each.name in names)
    return CalibratingTracker(replace(env.embodiment, cameras=cameras))


@pytest.mark.parametrize("names", [("wrist", "environment"), ("wrist",)])
def test_each_camera_is_found_where_it_is(shown, names):
    env, demonstrations = shown
    (tracker := tracker_of(env, *names)).calibrate(demonstrations)
    hand = hand_pose(env.reset(seed=0)[0])
    for name in names:
        found = hand @ tracker.mounts[name] if name == "wrist" else tracker.mounts[name]
        true = PinholeCamera(env.rig.model, name, SIZE).pose(env.rig.data)
        assert found.distance_to(true) < (0.006 if name == "wrist" else 0.002)
        assert np.degrees(found.angle_to(true)) < (1.5 if name == "wrist" else 0.3)


def test_the_calibration_is_stored_with_a_version_and_finds_the_block(shown):
    env, demonstrations = shown
    (tracker := tracker_of(env, "environment")).discover(demonstrations)
    (loaded := tracker_of(env, "environment")).load_arrays(arrays := tracker.arrays())
    seen = loaded.annotate(env.reset(seed=20)[0])["objects"][0, :3]
    assert np.linalg.norm(seen - env.rig.object_position) < 0.012
    with pytest.raises(InputError, match="calibration has format 2"):
        loaded.load_arrays(arrays | {"calibration.format": np.array([2])})


def test_frames_that_do_not_go_with_the_arm_are_refused(shown):
    env, demonstrations = shown
    backwards = [
        each | {"environment_depth": each["environment_depth"][::-1]} for each in demonstrations
    ]
    blind = [each | {"wrist_depth": 0 * each["wrist_depth"]} for each in demonstrations]
    for name, spoilt in (("environment", backwards), ("wrist", blind)):
        with pytest.raises(InputError, match=f"the {name} camera cannot be calibrated: it has to"):
            tracker_of(env, name).calibrate(spoilt)


def test_demonstrations_of_another_view_are_refused(shown, tmp_path):
    (cell := tmp_path / "cell.yaml").write_text("views: {environment: 45}")
    with UR3eEnv("lift", cell=str(cell), size=SIZE, depth=True) as other:
        tracker = CalibratingTracker(other.embodiment)
    with pytest.raises(InputError, match=r"view is 45\.0°, and was 42\.0°"):
        tracker.calibrate(shown[1])


@pytest.mark.parametrize(("name", "cause"), [("environment", "moves 0 cm"), ("wrist", "to turn")])
def test_a_hand_that_hardly_moves_is_refused(shown, name, cause):
    env, demonstrations = shown
    still = [{key: column[[0] * 8] for key, column in each.items()} for each in demonstrations]
    with pytest.raises(InputError, match=cause):
        tracker_of(env, name).calibrate(still)


@pytest.mark.parametrize(("task", "turns"), [("lift", True), ("pick-and-place", False)])
def test_only_the_objects_profile_asks_for_depth_and_calibrates(task, turns):
    usual = planrl.load_recipe("planrl", [f"task={task}"]).nodes
    assert usual["perception"]["name"] == "tabletop"
    assert not usual["env"]["depth"] and not usual["env"]["turns"]
    nodes = planrl.load_recipe("planrl", [f"task={task}", "profile=objects"]).nodes
    assert nodes["perception"]["name"] == "calibrating" and nodes["labeller"] is None
    assert nodes["env"]["depth"] and nodes["env"]["turns"] == turns

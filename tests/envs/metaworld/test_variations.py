"""The disturbed, restyled and cluttered episodes are what the manual says that they are."""

import numpy as np
import pytest

from planrl.envs import MetaWorldEnv
from planrl.poses import Pose, from_quaternion


@pytest.fixture(scope="module")
def env():
    with MetaWorldEnv("assembly", size=48, depth=True, variations=True) as made:
        yield made


def test_the_object_is_shifted_by_ten_centimetres_once(env):
    heights = []
    for seed in range(4):
        env.reset(seed=seed, options=env.settings["disturbed"])
        places = []
        for _ in range(45):
            places.append(env.advance(env.expert_action())[-1]["truth"]["objects"][0, :3])
        jumps = np.linalg.norm(np.diff(places, axis=0)[:, :2], axis=1)
        assert jumps[jumps > 0.06] == pytest.approx([0.1], abs=0.02)
        heights.append(places[jumps.argmax()][2])
    assert min(heights) < 0.025 and max(heights) > 0.04, "it is taken both lying and lifted"


def test_a_restyled_camera_reports_its_old_pose_and_all_is_undone_afterwards(env):
    plain, _ = env.reset(seed=0)
    model = env._scene.model
    mount, light = (
        from_quaternion(np.roll(model.camera("corner2").quat, -1)),
        model.light_diffuse.copy(),
    )
    angles = []
    for seed in range(10):
        seen, _ = env.reset(seed=seed, options=env.settings["restyled"])
        np.testing.assert_array_equal(seen["image_pose"], plain["image_pose"])
        turned = Pose(np.zeros(3), from_quaternion(np.roll(model.camera("corner2").quat, -1)))
        angles.append(np.degrees(turned.angle_to(Pose(np.zeros(3), mount))))
        assert (
            (gain := model.light_diffuse / light) >= 0.5 * 0.7
        ).all() and gain.max() <= 1.5 * 1.3
    assert 3 < max(angles) <= 5
    np.testing.assert_equal(env.reset(seed=0)[0], plain)


def test_clutter_stands_in_the_way_of_a_hand_that_goes_straight(env):
    touched = 0
    for seed in range(5):
        seen, info = env.reset(seed=seed, options=env.settings["cluttered"])
        assert not info["touched_obstacle"]
        assert all(env._scene.data.body(f"clutter{index}").xpos[2] > -0.1 for index in range(3))
        way = info["truth"]["points"][0] + (0, 0, 0.12) - seen["proprio"][:3]
        action = np.append(way / np.abs(way).max(), -1)
        steps = range(int(np.abs(way).max() / env.embodiment.reach) + 3)  # The hand lags.
        touched += any(env.advance(action)[-1]["touched_obstacle"] for _ in steps)
    assert touched >= 4


def test_a_task_with_nothing_loose_is_not_disturbed():
    with MetaWorldEnv("button-press", size=32, variations=True) as fixed:
        assert list(fixed.settings) == ["objects", "objects_gripper", "restyled", "cluttered"]

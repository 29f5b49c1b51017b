import mujoco
import numpy as np
import pytest

from planrl.envs.mujoco_shapes import bounding_solid
from planrl.observations import hand_pose
from planrl.poses import Pose

THINGS = """<mujoco><worldbody>
  <geom type="plane" size="1 1 1"/>
  <body pos="1 0 0" euler="0 0 90">
    <geom type="box" size=".1 .2 .3"/>
    <geom type="box" size=".1 .2 .3" pos=".2 0 0"/>
    <geom type="cylinder" size=".1 .4" pos="0 1 0"/>
    <geom size="5" contype="0" conaffinity="0"/>
  </body>
</worldbody></mujoco>"""


def inside(solid, points):
    return solid.distances(np.array(points, float)).min(axis=-1) < 1e-6


def test_boxes_hold_the_collision_geoms_and_neighbours_share_one():
    model = mujoco.MjModel.from_xml_string(THINGS)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    solid = bounding_solid(model, data, np.ones(2, bool), Pose.at((0, 0, 1)))
    assert np.allclose(solid.half_sizes, [(0.2, 0.2, 0.3), (0.1, 0.1, 0.4)])
    assert np.allclose(solid.poses.position, [(1, 0.1, -1), (0, 0, -1)])
    assert np.allclose(solid.poses.rotation[:, :, 0], (0, 1, 0))


def test_the_nut_has_a_hole_and_the_unused_peg_is_scenery(make):
    env = make("square")
    env.reset(seed=0)
    nut, peg = env.shapes().objects
    points = [(0, 0, 0), (0.03, 0, 0), (0.075, 0, 0), (0.075, 0.02, 0)]
    assert inside(nut, points).tolist() == [False, True, True, False]
    assert np.allclose(peg.half_sizes, (0.016, 0.016, 0.1))
    table, over_it, round_peg, square_peg = (
        (0.5, 0, -0.1),
        (0.5, 0, -0.09),
        (0.79, -0.1, 0),
        (0.79, 0.1, 0),
    )
    assert inside(env.shapes().scenery, [table, round_peg]).all()
    assert not inside(env.shapes().scenery, [over_it, square_peg]).any()
    assert env.shapes().scenery.poses.position.max() < 1  # The round nut is parked 10 m away.
    assert env.workspace[0][2] == pytest.approx(0.82 - 0.912)


def test_the_door_in_the_scenery_follows_the_layout(make):
    env = make("door")
    for seed in range(3):
        handle = Pose.from_vector(env.reset(seed=seed)[1]["truth"]["objects"][0])
        # The panel is 4 cm thick, and the handle's frame lies in its middle.
        points = handle.apply(np.array([(0.3, y, 0) for y in (-0.021, -0.019, 0.019, 0.021)]))
        assert inside(env.shapes().scenery, points).tolist() == [False, True, True, False]


@pytest.mark.parametrize("robot", ["Panda", "UR5e"])
def test_the_hands_shape_holds_the_open_gripper_and_has_room_between_the_fingers(make, robot):
    env = make("square", robot)
    env.reset(seed=1)
    for _ in range(20):
        observation = env.step(env.embodiment.action(gripper=-1))[0]
    model, data = env._scene.model, env._scene.data
    parts = [index for index in range(model.ngeom) if model.geom(index).name.startswith("gripper")]
    centres = (env._scene.base @ hand_pose(observation)).inverse().apply(data.geom_xpos[parts])
    assert inside(env.shapes().hand, centres).all()
    assert not inside(env.shapes().hand, [(x, 0, 0) for x in (-0.035, 0, 0.035)]).any()
    assert len(env.shapes().hand.half_sizes) <= 12
    low, high = env.workspace
    assert (low < observation["proprio"][:3]).all()
    assert (observation["proprio"][:3] < high).all()

"""Navigation with all the joints. MuJoCo's contacts judge it."""

import numpy as np
import pytest

from planrl.envs.robosuite.env import RobosuiteEnv
from planrl.navigation import Navigator
from planrl.navigation.room import backed_off, with_room
from planrl.navigation.steering import Steering
from planrl.planners import AITStar, Box, Sphere, SphereArm
from planrl.planners.kinematics import gantry
from planrl.poses import Pose


class Heading:
    def __init__(self, pose):
        self.pose = pose

    def reset(self):
        pass

    def probability(self, observation):
        return 0.0

    def waypoint(self, observation):
        return self.pose.as_vector()


@pytest.fixture(scope="module", params=["Panda", "UR5e"])
def env(robosuite, request):
    return RobosuiteEnv("robosuite-square", robot=request.param, planning="arm")


def drive(env, observation, truth, pose):
    navigator = Navigator(Heading(pose), Heading(pose), AITStar(batches=3), max_steps=150)
    steering, touched = Steering(navigator, env.planning_space), False
    while (action := steering.command(observation | truth)) is not None:
        observation, *_, info = env.step(action)
        touched |= info["touched_obstacle"]
    return observation, touched, navigator.events


def test_the_hand_gets_past_the_pegs_that_stand_in_its_way(env):
    observation, info = env.reset(seed=0)
    scene, objects = env._scene, {"objects": info["truth"]["objects"]}
    peg, down = scene.objects.position[1], scene.hand.rotation
    for side in (0.12, -0.34):  # The second peg stands at -0.2.
        low = Pose(peg + np.array([-0.04, side, 0.06]), down)
        observation, touched, events = drive(env, observation, objects, low)
        assert (touched, dict(events)) == (False, {"arrival": 1})
        assert scene.hand.distance_to(low) < 0.015


def test_joints_that_stray_towards_the_table_call_for_a_new_plan(env):
    observation, _ = env.reset(seed=0)
    space = env.planning_space
    space.update(observation, env._scene.hand)
    here, leaning = space.state()[None], np.eye(len(space.state()))[1]
    assert space.on_course(here)
    env._scene.data.qpos[1] += 0.9
    assert space.positions(here + 0.9 * leaning)[0, 2] < env.workspace[0][2]
    assert not space.on_course(here)


def test_a_link_that_starts_against_a_wall_is_backed_off_it():
    arm = SphereArm.from_shapes(gantry(), {"z": [Sphere((0, 0, 0), 0.05)]})
    wall, goals = [Box((0.049, -1, -1), (0.06, 1, 1))], np.array([[0.5, 0, 0]])
    assert with_room(arm, wall, 0.03, np.zeros(3), goals).min() < 0
    start = backed_off(arm, wall, np.zeros(3), goals)
    assert start[0] < -0.005
    assert np.linalg.norm(start) < 0.02
    assert with_room(arm, wall, 0.03, start, goals).min() > 0

"""Navigation among things that only the cameras know of. The twin's contacts judge it."""

from dataclasses import replace

import numpy as np
import pytest

from planrl.envs.ur3e.env import UR3eEnv
from planrl.hardware.cell import Region
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import Abilities, Layout, Reading
from planrl.hardware.twin import Twin
from planrl.navigation.following import PathFollower
from planrl.observations import hand_pose
from planrl.planners import AITStar
from planrl.poses import Pose

START, END = np.array([-0.38, -0.12, 0.04]), np.array([-0.38, 0.12, 0.04])
TABLE = (-1, -1, -1, 1, 1, 0)
WALL = (-0.5, -0.01, 0, -0.15, 0.01, 0.06)


@pytest.fixture(params=[False, True], ids=["fixed", "turning"])
def env(request, monkeypatch):
    """The hand is at `START`, and the twin has a wall that its cell and its envelope lack."""

    def walled(cell, cameras, size, with_block, abilities):
        twin = Twin(replace(cell, obstacles=(Region(WALL[:3], WALL[3:]),)), (), 32, False)
        twin.envelope = Twin(cell, (), 32, False, Abilities(turns=abilities.turns)).envelope
        return twin

    monkeypatch.setattr("planrl.envs.ur3e.env.Twin", walled)
    with UR3eEnv("lift", depth=True, turns=request.param) as made:
        made.reset(seed=0)
        made.rig.move(made.cell.joints(START)[None])
        made.rig.arrange(Layout("", (0.9, 0.9, 0.0), None, 0))
        yield made


def plan(env, obstacles, held=None, end=END):
    """Return the states of each step to `end`, as perception's entries allow, or None."""
    observation = env.step(env.embodiment.action(gripper=-1))[0]
    observation |= {
        "obstacles": np.array([TABLE, *obstacles], np.float32),
        "objects": Pose.at(START[None]).as_vector(),
        "object_boxes": np.array([[held or [0] * 6]]),
        "stage": np.array([1, 0, -1, held is not None]),
        "attempt": np.zeros(3),
        "shown_action": env.embodiment.action(gripper=-1),
    }
    space, turned = env.planning_space, Pose.at(turn=(0, 0, 0.5)) @ hand_pose(observation)
    space.update(observation, Pose(end, turned.rotation))
    found = AITStar(seed=0).plan(
        space.state(), space.goals(end), bounds=space.bounds, checker=space.checker
    )
    return PathFollower(found.path, space.max_step).coming if found.solved else None


def strongest_contact(env, states):
    forces = []
    for state in states:
        env.step(env.planning_space.action(state, -1))
        forces.append(np.linalg.norm(env.rig.force))
    return max(forces)


def test_it_goes_over_a_wall_that_it_sees(env):
    assert strongest_contact(env, plan(env, [WALL])) == 0
    assert env.commanded_hand == pytest.approx(END, abs=1e-3)
    assert env.cell.yaw(env.rig.commanded) == pytest.approx(
        0.5 * bool(env.embodiment.turn), abs=0.01
    )


def test_it_hits_the_wall_that_it_does_not_see(env):
    assert strongest_contact(env, plan(env, [])) > 5


def test_what_it_holds_clears_the_wall_too(env):
    rod = (-0.01, -0.08, -0.035, 0.01, 0.08, 0)  # It hangs 3.5 cm below the hand.
    states = plan(env, [WALL], held=rod)
    hands = env.planning_space.positions(states)
    over = np.abs(hands[:, 1]) < 0.07
    assert over.any() and hands[over, 2].min() - 0.035 > WALL[5] + 0.005


def test_a_waypoint_deep_in_what_it_sees_has_no_path(env):
    assert plan(env, [(-0.5, 0.04, 0, -0.25, 0.3, 0.2)]) is None


def test_a_reset_avoids_what_the_episode_saw(env, monkeypatch):
    post, paths = (-0.4, -0.01, 0, -0.36, 0.01, 0.2), []
    plan(env, [post], end=np.add(START, (0, 0, 0.02)))
    monkeypatch.setattr(env, "real", True)
    monkeypatch.setattr(env.rig, "move", paths.append)
    monkeypatch.setattr(env.rig, "read", lambda: Reading(env.rig.commanded, 1, np.zeros(3), {}))
    monkeypatch.setattr(env, "cell", replace(env.cell, home=(-0.38, 0.12, 0.155)))
    env.reset(seed=0)
    way = np.concatenate(
        [np.linspace(a, b, 30) for a, b in zip(paths[0], paths[0][1:], strict=False)]
    )
    # The gripper's body has a radius of 3.75 cm.
    assert np.linalg.norm(hand_position(way)[:, :2] - (-0.38, 0), axis=1).min() > 0.0375 + 0.01

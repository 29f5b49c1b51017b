"""Goals as poses, endless joints, upright hands and trajectories."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from planrl.planners import (
    AITStar,
    ArmChecker,
    Box,
    PoseGoal,
    PrimitiveChecker,
    Sphere,
    SphereArm,
    StraightLine,
    Upright,
    Within,
    time_path,
)
from planrl.poses import Pose

from .worlds import PLANAR_ARM, along, ball, gantry, gap, joint, link, robot

OFFSETS = "0 0 0", "0 0 0.1", "0.35 0 0", "0.3 0 0", "0.08 0 0", "0.08 0 0"
AXES = "0 0 1", "0 1 0", "0 1 0", "1 0 0", "0 1 0", "1 0 0"
SIX_JOINTS = robot(
    link("l0"),
    *(link(f"l{i + 1}", ball(0.03)) for i in range(6)),
    *(
        joint(f"j{i}", "revolute", f"l{i}", f"l{i + 1}", AXES[i], f'xyz="{OFFSETS[i]}"')
        for i in range(6)
    ),
    link("tool"),
    joint("mount", "fixed", "l6", "tool", origin='xyz="0.1 0 0" rpy="0 1.5707963267949 0"'),
)


@pytest.fixture
def arm(write):
    return SphereArm.from_urdf(write(SIX_JOINTS))


def test_inverse_kinematics_reaches_random_poses_within_the_limits(arm):
    poses = arm.link_poses(np.random.default_rng(0).uniform(*arm.bounds, (200, 6)))["tool"]
    found = np.concatenate([PoseGoal("tool", pose).states(arm) for pose in poses])
    np.testing.assert_allclose(arm.link_poses(found)["tool"], poses, atol=1e-5)
    assert np.abs(found).max() <= 3


def test_two_links_have_two_answers_and_an_obstacle_leaves_one(write):
    arm = SphereArm.from_urdf(write(PLANAR_ARM), held={"wrist": 0})
    goal = PoseGoal("hand", [0.4, 0.4, 0])
    up, down = [math.pi / 2, -math.pi / 2], [0, math.pi / 2]
    np.testing.assert_allclose(goal.states(arm, [0.2, 1], count=5), [down, up], atol=1e-4)
    blocked = ArmChecker(arm, [Sphere([0.4, 0, 0], 0.02)])
    np.testing.assert_allclose(goal.states(blocked, [0.2, 1], count=5), [up], atol=1e-4)


def test_every_form_of_a_pose_means_the_same(arm):
    matrix = arm.link_poses([[0.3, -0.5, 1, 0.2, 0.7, 0]])["tool"][0]
    vector = [*matrix[:3, 3], *Rotation.from_matrix(matrix[:3, :3]).as_quat()]
    for form in (vector, [vector], Pose(matrix[:3, 3], matrix[:3, :3]), matrix.round(4)):
        np.testing.assert_allclose(PoseGoal("tool", form).poses, [matrix], atol=1e-4)


@pytest.mark.parametrize("planner", [AITStar(), StraightLine()], ids=["AIT*", "line"])
def test_a_symmetric_grasp_takes_the_shorter_turn(arm, planner):
    start = np.array([0.3, -0.5, 1, 0.2, 0.7, 0])
    pose = arm.link_poses([start + 2.9 * np.eye(6)[5]])["tool"][0]
    result = planner.plan(start, PoseGoal("tool", pose, symmetry=2), checker=ArmChecker(arm))
    assert result.cost == pytest.approx(math.pi - 2.9, abs=1e-4)


@pytest.mark.parametrize("planner", [AITStar(), StraightLine()], ids=["AIT*", "line"])
def test_a_pose_that_cannot_be_had_says_why(arm, planner):
    checker, start = ArmChecker(arm, [Sphere((0, 0.5, 0.2), 0.1)]), np.zeros(6)
    assert (
        planner.plan(start, PoseGoal("l6", (0, 2, 0)), checker=checker).status == "goal_unreachable"
    )
    assert (
        planner.plan(start, PoseGoal("l6", (0, 0.5, 0.2)), checker=checker).status
        == "goal_in_collision"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda arm: PoseGoal("tool", np.zeros(7)), "pose must be"),
        (lambda arm: PoseGoal("tool", np.diag([1, 1, -1, 1])), "no mirror image"),
        (lambda arm: PoseGoal("tol", np.eye(4)).states(arm), "unknown link 'tol'"),
        (
            lambda arm: ArmChecker(arm, constraints=[Upright("tool", (0, 0, 0))]),
            "axis must not be zero",
        ),
        (
            lambda arm: AITStar().plan([0], [1], checker=PrimitiveChecker([])),
            "bounds must be given",
        ),
        (
            lambda arm: AITStar().plan(
                [0], PoseGoal("a", np.eye(4)), bounds=([0], [1]), checker=PrimitiveChecker([])
            ),
            "needs an ArmChecker",
        ),
        (lambda arm: time_path(np.eye(6), ArmChecker(arm), 0, 1), "max_velocity must be"),
    ],
)
def test_bad_input_is_named(arm, call, message):
    with pytest.raises(ValueError, match=message):
        call(arm)


@pytest.mark.parametrize("planner", [AITStar(), StraightLine()], ids=["AIT*", "line"])
def test_an_endless_joint_goes_the_short_way_unless_that_is_blocked(write, planner):
    text = robot(link("a"), link("b", ball(0.05, "1 0 0")), joint("j", "continuous", "a", "b"))
    arm = SphereArm.from_urdf(write(text))
    free, blocked = ArmChecker(arm), ArmChecker(arm, [Sphere((-1, 0, 0), 0.01)])
    assert planner.plan([3.1], [-3.1], checker=free).cost == pytest.approx(2 * math.pi - 6.2)
    assert planner.plan([3.2], [3.0], bounds=arm.bounds, checker=free).cost == pytest.approx(0.2)
    assert planner.plan([3.0], [-3.0], checker=blocked).cost == pytest.approx(6)
    assert planner.plan([3.0], [-3.0], bounds=([-3], [3]), checker=free).cost == pytest.approx(6)


@pytest.mark.parametrize("seed", range(3))
def test_a_cup_stays_upright_and_within_its_box_on_the_way_over_a_wall(arm, seed):
    keep = Upright("l6", tolerance=0.1), Within("l6", (0.2, -1, 0), (1, 1, 0.6))
    checker = ArmChecker(arm, [Box((0.35, -0.01, -1), (1, 0.01, 0.4))], constraints=keep)
    start = np.array([-0.8, -0.6, 1.2, 0, -0.6, 0])
    goal = PoseGoal("l6", Pose.at((0.4, 0.4, 0.15), (0, 0, 2)))
    result = AITStar(seed=seed, batches=2).plan(start, goal, checker=checker)
    assert result.solved
    hands = arm.link_poses(along(result.path, 2e-3))["l6"]
    assert np.arccos(hands[:, 2, 2].clip(max=1)).max() < 0.1
    assert hands[:, 0, 3].min() > 0.2
    assert hands[:, 2, 3].max() < 0.6


@pytest.mark.parametrize(
    ("length", "seconds"), [(3, 3 / 1 + 1 / 2), (0.125, 2 * math.sqrt(0.125 / 2))]
)
def test_a_straight_move_takes_the_least_time(length, seconds):
    path = [[0, 0], [length / 2, 0], [length / 2, 0], [length, 0]]
    trajectory = time_path(path, PrimitiveChecker([]), 1, 2)
    assert trajectory.duration == pytest.approx(seconds, rel=1e-3)
    np.testing.assert_allclose(trajectory.positions([-1, 99]), [path[0], path[-1]])


def test_a_path_that_stays_takes_no_time():
    assert time_path([[1, 2], [1, 2]], PrimitiveChecker([]), 1, 1).duration == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_trajectory_is_smooth_and_within_its_limits(seed):
    rng = np.random.default_rng(seed)
    path = rng.normal(size=(7, 3)).cumsum(axis=0) * 10 ** rng.uniform(-2, 0)
    velocity, acceleration = rng.uniform(0.5, 3, (2, 3))
    trajectory = time_path(path, PrimitiveChecker([]), velocity, acceleration)
    times, step = np.linspace(0, trajectory.duration, 5001, retstep=True)
    states = trajectory.positions(times)
    np.testing.assert_allclose(states[[0, -1]], path[[0, -1]], atol=1e-12)
    rates, changes = np.diff(states, axis=0) / step, np.diff(states, 2, axis=0) / step**2
    assert (np.abs(rates) <= velocity * 1.0001).all()
    assert 0.99 < (np.abs(changes) / acceleration).max() < 1.001
    np.testing.assert_allclose(trajectory.velocities(times[1:] - step / 2), rates, atol=3 * step)
    assert np.median(np.abs(trajectory.accelerations(times[1:-1]) - changes)) < 1e-4
    assert np.linalg.norm(rates[50:-50], axis=1).min() > 0, "it stopped at a corner"


@pytest.mark.parametrize("native", [True, False], ids=["arm", "point"])
def test_a_corner_is_rounded_only_as_far_as_is_free(write, native):
    post, path = Sphere((0.93, 0.07, 0), 0.05), [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    arm = SphereArm.from_urdf(write(gantry(0.01)))
    checker = ArmChecker(arm, [post]) if native else PrimitiveChecker([post], 0.01)
    careless, careful = (time_path(path, each, 1, 2) for each in (PrimitiveChecker([]), checker))
    gaps = [
        gap(t.positions(np.linspace(0, t.duration, 20_000)), [post]).min()
        for t in (careless, careful)
    ]
    assert gaps[0] < 0.01 < gaps[1]
    assert careless.duration < careful.duration < 2 * (1 + 1 / 2)

"""The arm of spheres, beside MuJoCo's reading of the same URDF and poses worked out by hand."""

import copy
import math

import mujoco
import numpy as np
import pytest

from planrl.planners import AITStar, ArmChecker, Box, Sphere, SphereArm
from planrl.planners.sphere_cover import cover_shape

from .worlds import (
    FOLDED,
    PLANAR_ARM,
    SHAPE_KINDS,
    along,
    ball,
    gantry,
    gap,
    joint,
    link,
    random_arm,
    random_shape,
    robot,
)

STRAIGHT, UP = [0, 0, 0], [math.pi / 2, 0, 0]


@pytest.fixture
def arm(write):
    return SphereArm.from_urdf(write(PLANAR_ARM))


def mujoco_spheres(model, names, states):
    data, centers = mujoco.MjData(model), []
    for state in states:
        data.qpos[[model.joint(name).qposadr[0] for name in names]] = state
        mujoco.mj_kinematics(model, data)
        centers.append(data.geom_xpos.copy())
    return np.array(centers)


@pytest.mark.parametrize(("seed", "balls_per_link"), [(0, 2), (1, 3), (2, 3), (3, 25)])
def test_collisions_agree_with_all_pairs_of_mujocos_spheres(write, seed, balls_per_link):
    rng = np.random.default_rng(seed)
    path = write(random_arm(rng, balls_per_link))
    arm, model = SphereArm.from_urdf(path), mujoco.MjModel.from_xml_path(str(path))
    states = rng.uniform(*arm.bounds, (300, 6))
    states[:, 1] *= 10  # the continuous joint
    centers, radii = mujoco_spheres(model, arm.joint_names, states), model.geom_size[:, 0]
    ours = arm.sphere_centers(states)[:, np.argsort(arm.radii)]
    np.testing.assert_allclose(ours, centers[:, np.argsort(radii)], atol=1e-9)

    # MuJoCo merges links that are fixed together, so its bodies are the rigid parts.
    body, clearance = model.geom_bodyid, 0.01
    parent = model.body_parentid[body]
    a, b = np.nonzero((body[:, None] < body) & (body[:, None] != parent))
    to_self = (np.linalg.norm(centers[:, a] - centers[:, b], axis=2) - radii[a] - radii[b]).min(1)
    shapes = [random_shape(rng, kind, rng.choice([-0.3, 0.3], 3)) for kind in SHAPE_KINDS]
    to_shapes = (gap(centers, shapes) - radii)[:, body > 0].min(axis=1) - clearance
    for obstacles, gaps in ([], to_self), (shapes, np.minimum(to_self, to_shapes)):
        clear = np.abs(gaps) > 1e-5
        free = ArmChecker(arm, obstacles, clearance)(states)
        np.testing.assert_array_equal(free[clear], gaps[clear] > 0)
    assert free.any()
    assert (to_shapes < 0).any()


@pytest.mark.parametrize("kind", SHAPE_KINDS)
def test_no_obstacle_of_many_is_overlooked_along_a_segment(write, kind):
    rng, radius, step = np.random.default_rng(0), 0.02, 0.01
    shapes = [random_shape(rng, kind, center) for center in rng.uniform(-1, 1, (37, 3))]
    checker = ArmChecker(SphereArm.from_urdf(write(gantry(radius))), shapes, resolution=step)
    starts, ways = rng.uniform(-1, 1, (600, 3)), rng.normal(size=(600, 3))
    ends = starts + 39.5 * step * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    gaps = gap(np.linspace(starts, ends, 41), shapes).min(axis=0) - radius
    clear = np.abs(gaps) > 1e-5
    np.testing.assert_array_equal(checker.segments_free(starts, ends)[clear], gaps[clear] > 0)
    assert (gaps < 0).sum() > 30


@pytest.mark.parametrize("steps", [1, 2, 7, 15, 16, 17, 47, 64, 129])
def test_every_state_along_a_segment_is_checked(write, steps):
    slider = robot(link("a"), link("b", ball(0.1)), joint("x", "prismatic", "a", "b", "1 0 0"))
    arm = SphereArm.from_urdf(write(slider))
    for x in np.arange(-1, steps + 1.5, 0.5):
        checker = ArmChecker(arm, [Sphere([x, 0, 0], 0.1)], resolution=1, certify=False)
        assert checker.segments_free([[0]], [[steps]])[0] == (x not in range(steps + 1))


def test_self_collision_is_found_and_explained(arm):
    assert ArmChecker(arm)([STRAIGHT, FOLDED]).tolist() == [True, False]
    assert arm.self_collisions(FOLDED) == [("base", "hand")]


def test_an_srdf_or_ignore_leaves_a_pair_out(write):
    srdf = write('<robot><disable_collisions link1="hand" link2="base"/></robot>', ".srdf")
    for options in ({"srdf": srdf}, {"ignore": [("base", "hand")]}):
        checker = ArmChecker(SphereArm.from_urdf(write(PLANAR_ARM), **options))
        assert checker([FOLDED, [0, 2.6, 2.6]]).tolist() == [True, False]


def test_the_base_may_stand_on_an_obstacle(arm):
    assert ArmChecker(arm, [Sphere([0, 0, 0], 0.1)])([STRAIGHT])


def test_a_held_object_moves_with_its_link_and_meets_obstacles(arm):
    holding = arm.holding("hand", [Sphere([0.6, 0, 0], 0.05)])
    post = [Sphere([0, 1.45, 0], 0.01)]
    assert ArmChecker(arm, post)([UP])
    for checker in (ArmChecker(holding, post), copy.deepcopy(ArmChecker(holding, post))):
        assert checker([UP, STRAIGHT]).tolist() == [False, True]


def test_a_held_object_meets_the_arm_unless_it_may_touch(arm):
    reaching_back = [Sphere([-0.2, 0.05, 0], 0.05)]
    assert arm.holding("hand", reaching_back).self_collisions(STRAIGHT) == [("fore", "hand")]
    assert not ArmChecker(arm.holding("hand", reaching_back))([STRAIGHT])
    assert ArmChecker(arm.holding("hand", reaching_back, touching=["fore"]))([STRAIGHT])


def test_joints_can_be_reordered_held_or_mimic_another(write):
    tip = [Sphere([0.4, 0.8, 0], 0.01)]
    held = SphereArm.from_urdf(
        write(PLANAR_ARM), joints=["wrist", "shoulder"], held={"elbow": math.pi / 2}
    )
    assert ArmChecker(held, tip)([[0, 0], [0.5, 0]]).tolist() == [False, True]
    np.testing.assert_allclose(held.sphere_centers([[-math.pi / 2, 0]])[0, -1], [0.8, 0.4, 0])

    mimic = '<child link="hand"/><mimic joint="elbow" multiplier="-2" offset="3.14159265"/>'
    linked = SphereArm.from_urdf(write(PLANAR_ARM.replace('<child link="hand"/>', mimic)))
    assert linked.joint_names == ("shoulder", "elbow")
    assert ArmChecker(linked, tip)([[0, math.pi / 2], [0, 0.8]]).tolist() == [False, True]


@pytest.mark.parametrize("warm_start", [False, True])
def test_the_arm_folds_past_a_post_and_a_clearance_prevents_grazing(arm, warm_start):
    post, step = [Box([0.8, -0.05, -1], [2, 0.05, 1])], 0.01
    checker = ArmChecker(arm, post, clearance=step, resolution=step)
    planner = AITStar(warm_start=warm_start)
    result = planner.plan([-1, 0, 0], [1, 0, 0], bounds=arm.bounds, checker=checker)
    assert result.solved
    assert len(result.path) > 2
    assert (gap(arm.sphere_centers(along(result.path, step / 10)), post) > arm.radii).all()


@pytest.mark.parametrize("kind", SHAPE_KINDS)
def test_spheres_enclose_a_shape_without_much_to_spare(kind):
    rng = np.random.default_rng(0)
    for _ in range(5):
        shape = random_shape(rng, kind, np.zeros(3))
        points = rng.uniform(-0.4, 0.4, (20_000, 3))
        gaps = gap(points, [shape])
        covered = gap(points, [Sphere(row[:3], row[3]) for row in cover_shape(shape)]) <= 0
        assert (gaps < 0).any()
        assert covered[gaps < 0].all()
        assert gaps[covered].max() < 0.16


def test_a_mesh_is_found_scaled_placed_and_enclosed(write, tmp_path):
    trimesh = pytest.importorskip("trimesh")
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box([400, 100, 100]).export(tmp_path / "meshes/bar.stl")
    mesh = '<mesh filename="package://bot/meshes/bar.stl" scale="0.001 0.001 0.001"/>'
    bar = link("b", (mesh, f'xyz="0 0.2 0" rpy="0 0 {math.pi / 2}"'))
    arm = SphereArm.from_urdf(write(robot(link("a"), bar, joint("j", "revolute", "a", "b"))))
    spheres = list(map(Sphere, arm.sphere_centers([[0]])[0], arm.radii))
    box = Box([-0.05, 0, -0.05], [0.05, 0.4, 0.05])
    points = np.random.default_rng(0).uniform(-0.6, 0.6, (5000, 3))
    assert (gap(points.clip(box.low, box.high)[gap(points, [box]) > 0], spheres) < 1e-9).all()
    assert (gap(points[gap(points, [box]) > 0.06], spheres) > 0).all()


def test_link_shapes_replace_a_mesh_that_is_missing(write):
    urdf = write(PLANAR_ARM.replace('<sphere radius="0.05"/>', '<mesh filename="gone.stl"/>', 1))
    with pytest.raises(FileNotFoundError, match=r"cannot find the collision mesh gone\.stl"):
        SphereArm.from_urdf(urdf)
    assert (
        SphereArm.from_urdf(urdf, link_shapes={"base": [Sphere([0, 0, 0], 0.07)]}).radii[0] == 0.07
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"joints": ["elbo"]}, "unknown joint 'elbo'; choose from shoulder, elbow, wrist"),
        ({"joints": ["elbow"], "held": {"elbow": 0}}, "'elbow' is named twice"),
        ({"joints": []}, "no joint to plan"),
        ({"held": {"elbow": math.nan}}, "must be finite"),
        ({"held": {"elbow": [0, 1]}}, "must be one number"),
        ({"ignore": [("base", "foot")]}, "unknown link 'foot'"),
        ({"link_shapes": {"base": [Sphere([0, 0], 1)]}}, "three-dimensional"),
        ({"link_shapes": {"base": [Sphere([0, 0, 0], 1)] * 2001}}, "more than 2000 spheres"),
    ],
)
def test_a_bad_option_is_named(write, options, message):
    with pytest.raises(ValueError, match=message):
        SphereArm.from_urdf(write(PLANAR_ARM), **options)


def test_obstacles_must_be_three_dimensional(arm):
    with pytest.raises(ValueError, match="three-dimensional"):
        ArmChecker(arm, [Sphere([0, 0], 1)])

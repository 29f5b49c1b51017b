"""An arm answers as its real shapes do, along whole segments. MuJoCo and geometry judge it."""

import copy
import math
from pathlib import Path

import mujoco
import numpy as np
import pytest

from planrl.planners import (
    AITStar,
    ArmChecker,
    Box,
    Capsule,
    Cylinder,
    FunctionChecker,
    Mesh,
    MujocoJointChecker,
    PointCloud,
    PyBulletJointChecker,
    Sphere,
    SphereArm,
    StraightLine,
    _native,
    mujoco_shapes,
)

from .worlds import FOLDED, PLANAR_ARM, across, along, ball, gantry, gap, joint, link, robot

trimesh = pytest.importorskip("trimesh")
FILES = Path(__file__).parent / "files"
ROD = '<cylinder radius="0.004" length="0.8"/>', f'xyz="0.4 0 0" rpy="0 {math.pi / 2} 0"'
POINTER = robot(link("base"), link("rod", ROD), joint("turn", "revolute", "base", "rod"))


def random_model(rng):
    """An arm of every convex kind of geom, with joints off its bodies' origins, among obstacles."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.add_mesh(name="rock", uservert=rng.uniform(-0.07, 0.07, 60))
    kinds = [
        getattr(mujoco.mjtGeom, f"mjGEOM_{k}")
        for k in ("BOX", "CYLINDER", "SPHERE", "MESH", "CAPSULE")
    ]

    def add(body, kind, pos):
        mesh = "rock" if kind == mujoco.mjtGeom.mjGEOM_MESH else ""
        body.add_geom(
            type=kind,
            size=rng.uniform(0.02, 0.06, 3),
            pos=pos,
            quat=rng.normal(size=4),
            meshname=mesh,
        )

    body = spec.worldbody.add_body(name="robot", pos=(0, 0, 0.1))
    for index, kind in enumerate(kinds):
        add(spec.worldbody, kind, rng.choice([-0.2, 0.2], 3))
        body = body.add_body(name=f"link{index}", pos=(0.12, 0, 0), quat=rng.normal(size=4))
        slide = mujoco.mjtJoint.mjJNT_SLIDE if index == 2 else mujoco.mjtJoint.mjJNT_HINGE
        limit = 0.1 if index == 2 else 3
        body.add_joint(
            name=f"j{index}",
            type=slide,
            pos=rng.uniform(-0.03, 0.03, 3),
            axis=rng.normal(size=3),
            ref=0.05,
            range=(-limit, limit),
        )
        add(body, kind, (0.03, 0, 0))
    body.add_site(name="tip", pos=(0.1, 0.02, 0), quat=rng.normal(size=4))
    return spec.compile()


@pytest.mark.parametrize("seed", range(3))
def test_convex_links_collide_where_mujoco_finds_contacts(seed):
    model = random_model(rng := np.random.default_rng(seed))
    arm = SphereArm.from_mujoco(model, joints=[f"j{i}" for i in range(5)])
    states, data = rng.uniform(*arm.bounds, (1500, 5)), mujoco.MjData(model)
    tips, touching = [], []
    for data.qpos[:] in states:
        mujoco.mj_fwdPosition(model, data)
        tips.append(data.site("tip").xpos.copy())
        touching.append(data.contact.dist.min(initial=1))
    np.testing.assert_allclose(arm.link_poses(states)["tip"][:, :3, 3], tips, atol=1e-9)
    np.testing.assert_allclose(arm.kinematics.pose_of("tip", states)[:, :3, 3], tips, atol=1e-9)
    free = ArmChecker(arm, mujoco_shapes(model, exclude=["robot"]))(states)
    assert 0.05 < free.mean() < 0.95
    assert not free[np.array(touching) < -1e-5].any()
    assert free[np.array(touching) > 0].mean() > 0.998
    np.testing.assert_array_equal(MujocoJointChecker(model, joints=arm.joint_names)(states), free)


@pytest.mark.parametrize("level", _native.simd_levels())
def test_every_width_gives_the_same_path_among_meshes_and_points(use_simd, level):
    model = random_model(rng := np.random.default_rng(0))
    arm = SphereArm.from_mujoco(model, joints=[f"j{i}" for i in range(5)])
    ring = trimesh.creation.torus(0.3, 0.02)
    cloud = PointCloud(rng.normal((0.2, 0.1, 0.3), 0.02, (500, 3)))
    checker = ArmChecker(arm, [Mesh(ring.vertices, ring.faces), cloud, Sphere((0.2, 0, 0), 0.05)])
    states = rng.uniform(*arm.bounds, (400, 5))
    answers = []
    for name in ("scalar", level):
        use_simd(name)
        free = states[checker(states)]
        passes = checker.segments_free(free[:-1], free[1:])
        at = passes.argmin()
        answers.append(
            [free, passes, AITStar(batches=1).plan(*free[at : at + 2], checker=checker).path]
        )
    assert len(answers[0][2]) > 2
    for scalar, other in zip(*answers, strict=True):
        np.testing.assert_array_equal(scalar, other)


def test_discs_two_centimetres_apart_do_not_collide():
    arm = SphereArm.from_urdf(FILES / "cover/discs.urdf")
    states = np.random.default_rng(0).uniform(*arm.bounds, (100, len(arm.joint_names)))
    assert len(arm.folded.pairs) > 0
    assert ArmChecker(arm, self_clearance=0.0199)(states).all()
    assert not ArmChecker(arm, self_clearance=0.0201)(states).any()


def test_links_that_always_touch_are_left_out_and_the_others_are_not(write):
    wide = PLANAR_ARM.replace('<sphere radius="0.05"/>', '<sphere radius="0.62"/>', 1)
    arm = SphereArm.from_urdf(write(wide))
    assert arm.self_collisions(FOLDED) == [("base", "hand")]
    assert ArmChecker(arm)([[0, 0, 0]])


def test_a_ring_goes_over_a_concave_peg_to_a_tenth_of_a_millimetre(write):
    tube = trimesh.creation.annulus(0.05, 0.07, 0.04, sections=128)
    slides = SphereArm.from_urdf(
        write(gantry(0.001)), link_shapes={"tool": [Mesh(tube.vertices, tube.faces)]}
    )
    rod = trimesh.creation.cylinder(0.04, 0.5, sections=128)
    states = [[0.0099, 0, 0], [0.0101, 0, 0], [0.1099, 0, 0], [0.1101, 0, 0]]
    for peg in (Mesh(rod.vertices, rod.faces), Cylinder((0, 0, -0.25), (0, 0, 0.25), 0.04)):
        checker = copy.deepcopy(ArmChecker(slides, [peg]))
        assert checker(states).tolist() == [True, False, False, True]
        assert checker.segments_free(
            [[0.009, 0, -1], [0.011, 0, -1]], [[0.009, 0, 1]] * 2
        ).tolist() == [True, False]


def test_a_link_inside_a_mesh_collides_and_one_in_its_hole_does_not(write):
    ring = trimesh.creation.torus(0.3, 0.1)
    for shape in (Sphere((0, 0, 0), 0.01), Box((0, 0, 0), (0.01, 0.01, 0.01))):
        arm = SphereArm.from_urdf(write(gantry(0.01)), link_shapes={"tool": [shape]})
        checker = ArmChecker(arm, [Mesh(ring.vertices, ring.faces)])
        assert checker([[0.3, 0, 0], [0, 0, 0]]).tolist() == [False, True]
        assert not checker.segments_free([[0.3, 0, 0]], [[0.3, 0.01, 0]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("tool", [Sphere((0, 0, 0), 0.05), Capsule((0, 0, 0), (0.1, 0, 0), 0.03)])
def test_a_cloud_gives_the_answers_of_all_its_points(write, tool, dtype):
    rng = np.random.default_rng(0)
    points = np.vstack(
        [rng.uniform(-0.5, 0.5, (400, 3)), rng.normal(0.2, 0.001, (600, 3)), [[900, 0, 0]]]
    )
    holed = np.vstack([points, [[np.nan, 0, 0], [0, np.inf, 0]]]).astype(dtype)
    arm = SphereArm.from_urdf(write(gantry(0.05)), link_shapes={"tool": [tool]})
    states = rng.uniform(-0.5, 0.5, (1000, 3))
    gaps = gap(points - states[:, None], [tool]).min(axis=1) - 0.01 - 0.005
    checker = copy.deepcopy(ArmChecker(arm, [PointCloud(holed, radius=0.01)], clearance=0.005))
    clear = np.abs(gaps) > 1e-5
    np.testing.assert_array_equal(checker(states)[clear], gaps[clear] > 0)
    assert 0.1 < (gaps > 0).mean() < 0.9
    assert ArmChecker(arm, [PointCloud(holed[-2:]), PointCloud(np.empty((0, 3)))])(states).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PointCloud(np.zeros((5, 2))), r"points must be \[N, 3\]"),
        (lambda: PointCloud(np.zeros((5, 3)), -1), "radius must be"),
        (lambda: Mesh(np.eye(3), [[0, 1, 3]]), "must index its 3 vertices"),
        (lambda: Mesh(np.eye(3), [[0.0, 1, 2]]), "integers"),
        (lambda: Mesh([[0, 0, np.nan]]), "must be finite"),
    ],
)
def test_a_bad_scan_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("kind", ["arm", "mujoco", "pybullet"])
def test_a_thin_rod_never_passes_a_thin_pane(write, request, kind):
    urdf, middle, half = write(POINTER), (0.75, 0, 0), (0.04, 0.0005, 0.1)
    checker = ArmChecker(SphereArm.from_urdf(urdf), [Box.centered(middle, 2 * np.array(half))])
    if kind == "mujoco":
        spec = mujoco.MjSpec.from_file(str(urdf))
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=middle, size=half)
        checker = MujocoJointChecker(spec.compile(), joints=["turn"])
    if kind == "pybullet":
        bullet = request.getfixturevalue("bullet")
        pane = bullet.createMultiBody(
            0, bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=half), -1, middle
        )
        checker = PyBulletJointChecker(
            bullet.loadURDF(str(urdf), useFixedBase=True), [pane], client=bullet._client
        )
    left, right = np.random.default_rng(0).uniform(0.02, 3, (2, 40, 1))
    assert not checker.segments_free(-left, right).any()
    assert checker.segments_free(left, right).all()


def test_a_slide_lengthens_the_lever_of_the_joint_that_carries_it(write):
    parts = link("base"), link("turret"), link("tip", ball(0.001))
    joints = (
        joint("turn", "revolute", "base", "turret"),
        joint("out", "prismatic", "turret", "tip", "1 0 0"),
    )
    checker = ArmChecker(
        SphereArm.from_urdf(write(robot(*parts, *joints))), [Sphere((5, 0, 0), 0.001)]
    )
    starts = np.column_stack([-np.random.default_rng(0).uniform(0.1, 1, 50), np.full(50, 5)])
    assert not checker.segments_free(starts, np.tile([0.5, 5], (50, 1))).any()
    assert checker.segments_free(
        starts + np.array([0, 0.003]), np.tile([0.5, 5.003], (50, 1))
    ).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_taut_path_keeps_out_of_a_thin_wall_with_a_slot(write, seed):
    walls = [Box((-0.0005, -1, -1), (0.0005, 0.1, 1)), Box((-0.0005, 0.12, -1), (0.0005, 1, 1))]
    world = across(walls, dim=3)._replace(
        checker=ArmChecker(SphereArm.from_urdf(write(gantry(0.004))), walls)
    )
    result = world.plan(AITStar(seed=seed))
    assert (result.solved, result.resolution) == (True, 0)
    assert gap(along(result.path, 2e-5), walls).min() > 0.004
    assert result.cost < 2 * math.hypot(0.3, 0.104) * 1.03


@pytest.mark.parametrize("thickness", [0.002, 0.2])
@pytest.mark.parametrize("seed", range(4))
def test_a_functions_path_is_checked_again_sixteen_times_as_finely(seed, thickness):
    walls = [Box((-thickness / 2 + 0.007, -1), (thickness / 2 + 0.007, 0.3))]
    world = across(walls)._replace(
        checker=FunctionChecker(lambda states: gap(states, walls) > 0, 0.02)
    )
    result = world.plan(AITStar(seed=seed))
    assert result.solved
    assert result.cost == pytest.approx(np.linalg.norm(np.diff(result.path, axis=0), axis=1).sum())
    assert (gap(along(result.path, 1e-5), walls) < 0).sum() * 1e-5 < 2 * 0.02 / 16
    assert not world.plan(StraightLine()).solved

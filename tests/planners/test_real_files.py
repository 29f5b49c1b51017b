"""Robot files with the quirks of public ones."""

import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest

from planrl.planners import (
    AITStar,
    ArmChecker,
    MujocoJointChecker,
    PrimitiveChecker,
    Sphere,
    SphereArm,
    StraightLine,
)

from .worlds import joint, link, robot

trimesh = pytest.importorskip("trimesh")
FILES = Path(__file__).parent / "files"


def meets(arm, centre, radius=0.001):
    return not ArmChecker(arm, [Sphere(centre, radius)])([np.zeros(len(arm.joint_names))])[0]


def carrying(geometry):
    return robot(link("a"), link("b", (geometry, 'xyz="0 0 0"')), joint("j", "revolute", "a", "b"))


def test_a_mesh_comes_from_the_package_that_is_named(tmp_path):
    packages = shutil.copytree(FILES / "packages", tmp_path / "packages")
    urdf = packages / "arm/urdf/arm.urdf"
    tool, base = (trimesh.load_mesh(packages / f"{p}/meshes/base.stl") for p in ("tool", "arm"))
    tip = tool.vertices[np.linalg.norm(tool.vertices, axis=1).argmax()]
    assert np.linalg.norm(tip) > 2 * np.linalg.norm(base.vertices, axis=1).max()
    assert meets(SphereArm.from_urdf(urdf), tip)

    urdf = (packages / "arm").rename(packages / "arm-main") / "urdf/arm.urdf"
    (packages / "arm-main/package.xml").write_text("<package><name> arm </name></package>")
    assert meets(SphereArm.from_urdf(urdf), tip)

    shutil.rmtree(packages / "tool")
    with pytest.raises(FileNotFoundError, match="package://tool/"):
        SphereArm.from_urdf(urdf)


@pytest.mark.parametrize("unit", ["metres", "centimetres"])
def test_collada_loads_at_its_true_size(unit):
    arm = SphereArm.from_urdf(FILES / f"dae/{unit}.urdf")
    assert meets(arm, (0.399, 0, 0))
    assert not meets(arm, (0.45, 0, 0))


@pytest.mark.parametrize("scale", ["1 1 1", "-1 1 1"], ids=["as it is", "mirrored"])
def test_a_mesh_is_solid_and_its_hole_stays_open(write, tmp_path, scale):
    trimesh.creation.icosphere(3, radius=0.15).export(tmp_path / "ball.stl")
    trimesh.creation.torus(0.3, 0.03).export(tmp_path / "ring.stl")
    ball, ring = (
        SphereArm.from_urdf(write(carrying(f'<mesh filename="{name}.stl" scale="{scale}"/>')))
        for name in ("ball", "ring")
    )
    points = np.random.default_rng(0).uniform(-0.15, 0.15, (300, 3))
    assert all(meets(ball, point) for point in points[np.linalg.norm(points, axis=1) < 0.145])
    assert meets(ball, (0, 0, 0))
    assert not meets(ring, (0, 0, 0), radius=0.2)


def test_a_visual_shape_stands_in_where_a_link_has_no_other(write):
    visual = '<visual><geometry><sphere radius="0.3"/></geometry></visual>'
    both = carrying('<sphere radius="0.1"/>').replace('"b">', f'"b">{visual}', 1)
    assert SphereArm.from_urdf(write(both)).radii.tolist() == [0.1]
    assert meets(SphereArm.from_urdf(write(both.replace("collision", "visual"))), (0.29, 0, 0))


def test_a_missing_visual_mesh_is_refused_unless_visuals_are_left_out(write):
    visual = '<visual><geometry><mesh filename="gone.stl"/></geometry></visual>'
    text = carrying('<sphere radius="0.1"/>').replace('<link name="a">', f'<link name="a">{visual}')
    with pytest.raises(FileNotFoundError, match=r"gone\.stl.*visuals=False"):
        SphereArm.from_urdf(write(text))
    assert SphereArm.from_urdf(write(text), visuals=False).sphere_links == ("b",)


@pytest.mark.parametrize(
    ("more", "free"),
    [
        ("", True),
        ('<enable_collisions link1="padding" link2="base"/>', False),
        ('<enable_collisions link1="padding" link2="middle"/>', True),
    ],
)
def test_an_srdf_may_leave_a_link_out_and_take_a_pair_back(write, more, free):
    srdf = (FILES / "srdf/arm.srdf").read_text().replace("</robot>", f"{more}</robot>")
    # The padding is moved off its joint, or it would be left out for always touching the base.
    off_centre = {"padding": [Sphere((-0.15, 0, 0), 0.1)]}
    arm = SphereArm.from_urdf(FILES / "srdf/arm.urdf", write(srdf, ".srdf"), link_shapes=off_centre)
    assert ArmChecker(arm)([[0, 0]])[0] == free


@pytest.mark.parametrize("clearance", [0, 0.01])
def test_a_fixed_base_is_no_obstacle_but_what_the_first_link_can_turn_from_is(clearance):
    spec = mujoco.MjSpec.from_file(str(FILES / "mujoco/touching.urdf"))
    # The column's faces are 4 cm from its axis, and its edges 5.7 cm.
    spec.worldbody.add_geom(size=[0.01, 0, 0], pos=[0.0445, 0.0445, 0.2])
    checker = MujocoJointChecker(spec.compile(), joints=["j"], clearance=clearance)
    assert checker([[0], [np.pi / 4]]).tolist() == [False, True]


@pytest.mark.parametrize("planner", [AITStar(), StraightLine()], ids=["AIT*", "line"])
@pytest.mark.parametrize(("beyond", "solved"), [(3e-6, True), (1e-3, False)])
def test_an_end_that_rounding_put_past_a_limit_is_accepted(planner, beyond, solved):
    scene = {"bounds": ([-3, -3], [3, 3]), "checker": PrimitiveChecker([Sphere((0, 2), 0.1)])}
    for ends in ([0, 0], [3 + beyond, 0]), ([-3 - beyond, 0], [0, 0]):
        result = planner.plan(*ends, **scene)
        assert result.solved == solved
        assert not solved or np.array_equal(result.path, ends)

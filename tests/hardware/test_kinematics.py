from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hardware.rehearsal import tool_point
from planrl.hardware.kinematics import arm_angles, hand_position, link_poses, pointing_down

JOINTS = np.random.default_rng(0).uniform(-2 * np.pi, 2 * np.pi, (500, 6))


def test_the_stretched_arm_is_where_the_maker_says():
    assert np.allclose(link_poses(np.zeros(6))[5, :3, 3], (-0.45675, -0.22315, 0.0665))


def test_the_hand_is_where_screw_motions_put_it():
    assert np.allclose(hand_position(JOINTS), tool_point(JOINTS), atol=1e-12)


def test_the_flange_agrees_with_another_packages_model():
    urdf = Path(pytest.importorskip("airo_models").get_urdf_path("ur3e")).read_text()
    joints = ElementTree.fromstring(urdf.replace("drake:", "")).findall("joint[@type='revolute']")
    position, rotation = np.zeros(3), Rotation.identity()
    for joint, angles in zip(joints, JOINTS.T, strict=True):
        xyz, rpy = (np.array(joint.find("origin").get(k).split(), float) for k in ("xyz", "rpy"))
        position = position + rotation.apply(xyz)
        rotation *= Rotation.from_euler("xyz", rpy) * Rotation.from_euler("z", angles[:, None])
    flanges = link_poses(JOINTS)[:, 5]
    assert np.allclose(flanges[:, :3, 3], position, atol=1e-8)
    assert np.allclose(flanges[:, :3, :3], rotation.as_matrix(), atol=1e-8)


@pytest.mark.parametrize("turn", [0.0, 0.7])
def test_the_inverse_points_down_with_the_elbow_up(turn):
    rng = np.random.default_rng(1)
    bearing, out, z = rng.uniform((-np.pi, 0.22, 0), (np.pi, 0.45, 0.15), (500, 3)).T
    hands = np.stack([out * np.cos(bearing), out * np.sin(bearing), z], axis=1)
    joints = pointing_down(arm_angles(hands), turn)
    assert np.allclose(tool_point(joints), hands)
    assert np.allclose(tool_point(joints, length=0) - hands, (0, 0, 0.148))
    assert (joints[:, 2] > 0).all()
    closing = link_poses(joints)[:, 5, :3, 0]
    assert np.allclose(np.abs(closing[:, 1]), np.cos(turn))


@pytest.mark.parametrize("hand", [(-0.7, 0, 0.1), (0.05, 0, 0.1)])
def test_a_place_out_of_reach_gives_nan(hand):
    assert np.isnan(arm_angles(hand)).any()

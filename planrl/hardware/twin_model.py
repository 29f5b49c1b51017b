"""The twin's MuJoCo model. Lengths are in metres, in the robot's base frame."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from planrl.hardware.body import add_arm, add_box, can_meet
from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import FINGER, FINGERTIP, STROKE, TOOL_LENGTH

TIME_STEP = 1 / 240
OBJECT_HALF_SIZE = 0.015
BLOCK_HALF_SIZE = (0.03, 0.03, 0.02)
GRIP_FORCE = 6.0
FINGER_SPEED = 0.075

_SCENE = f"""<mujoco>
  <option timestep="{TIME_STEP}" integrator="implicitfast" cone="elliptic" impratio="5"/>
  <visual><map znear="0.01"/><headlight ambient=".4 .4 .4" diffuse=".2 .2 .2" specular="0 0 0"/>
  </visual>
  <statistic extent="1"/>
  <default><geom contype="0" conaffinity="0" solref="0.015 1"/></default>
  <asset>
    <texture name="table" type="2d" builtin="checker" rgb1=".62 .62 .6" rgb2=".55 .56 .57"
      mark="random" markrgb=".4 .4 .4" random="0.05" width="32" height="32"/>
    <material name="table" texture="table" texrepeat="8 8" specular="0"/>
  </asset>
  <worldbody>
    <light name="lamp" directional="true" dir="0.3 0.2 -1" diffuse=".5 .5 .5" specular="0 0 0"/>
    <geom name="table" type="plane" size="1.2 1.2 1" material="table" conaffinity="3"/>
  </worldbody>
</mujoco>"""

_BOX = mujoco.mjtGeom.mjGEOM_BOX
_ROBOT, _LOOSE, _FIRST_LINK = 1, 2, 4  # Contact bits. Each link has one of its own.
_DARK = (0.12, 0.12, 0.13, 1)


def build_model(cell: Cell, with_block: bool) -> mujoco.MjModel:
    """Return the cell with a foam cube in it, or `with_block`, a soft toy and a wooden block."""
    spec = mujoco.MjSpec.from_string(_SCENE)
    world = spec.worldbody
    world.first_geom().pos = (0, 0, cell.table)
    for obstacle in cell.obstacles:
        solid = {"conaffinity": _ROBOT | _LOOSE, "rgba": (0.25, 0.4, 0.7, 1)}
        add_box(world, obstacle.low, obstacle.high, **solid)
    _add_gripper(spec, _add_arm(spec), cell)
    _add_objects(world, with_block)

    middle = np.append(np.mean(cell.area, axis=0), cell.table)
    outward = np.append(middle[:2] / np.linalg.norm(middle[:2]), 0)
    position = middle + 0.33 * outward + (0, 0, 0.36)
    quat = _looking(middle - position, up=(0, 0, 1))
    world.add_camera(name="environment", pos=position, quat=quat, fovy=cell.views.environment)
    return spec.compile()


def _add_arm(spec: mujoco.MjSpec) -> Any:
    """Add the links with their servos, and return the last."""
    bodies = add_arm(spec)
    for index, body in enumerate(bodies):
        geom = body.first_geom()
        geom.rgba = _DARK if body is bodies[-1] else (0.7, 0.75, 0.8, 1)
        geom.contype = _ROBOT | _FIRST_LINK << index
        geom.conaffinity = sum(
            _FIRST_LINK << each for each in range(index) if can_meet(each, index)
        )
    for index, body in enumerate(bodies[1:]):
        body.gravcomp, body.first_joint().armature = 1, 0.1
        # No torque limit: a controller keeps the joints in step, and one that lags tilts the hand.
        _add_servo(spec, f"joint{index}", stiffness=3000, damping=70, force=np.inf)
    return bodies[-1]


def _add_gripper(spec: mujoco.MjSpec, flange: Any, cell: Cell) -> None:
    solid = {"rgba": _DARK, "contype": _ROBOT, "conaffinity": flange.first_geom().conaffinity}
    for box in cell.attachments:
        add_box(flange, box.low, box.high, **solid)
    tilt = np.radians(20)
    quat = _looking((0, -np.sin(tilt), np.cos(tilt)), up=(0, -1, 0))
    place = 0, 0.08, TOOL_LENGTH - 0.085
    flange.add_camera(name="wrist", pos=place, quat=quat, fovy=cell.views.wrist)

    for name, side in (("left", 1), ("right", -1)):
        finger = flange.add_body(name=name, pos=(0, 0, TOOL_LENGTH + FINGERTIP), gravcomp=1)
        finger.add_joint(
            name=name,
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(side, 0, 0),
            range=(0, STROKE / 2),
            damping=GRIP_FORCE / FINGER_SPEED,
            armature=1,
        )
        finger.add_geom(type=_BOX, pos=(side * FINGER[0], 0, -FINGER[2]), size=FINGER, **solid)
        _add_servo(spec, name, stiffness=4000, damping=0, force=GRIP_FORCE)
    geared = {"type": mujoco.mjtEq.mjEQ_JOINT, "solref": (0.01, 1)}
    spec.add_equality(name1="left", name2="right", **geared).data[:5] = 0, 1, 0, 0, 0


def _add_objects(world: Any, with_block: bool) -> None:
    body = world.add_body(name="object")
    body.add_freejoint(name="object")
    colour = (0.85, 0.7, 0.2, 1) if with_block else (0.8, 0.25, 0.2, 1)
    soft = {"solimp": (0.86, 0.86, 0.001, 0.5, 2), "priority": 1, "condim": 4, "mass": 0.04}
    touching = {"contype": _LOOSE, "conaffinity": _ROBOT, "friction": (0.8, 0.005, 0.0001)}
    body.add_geom(type=_BOX, size=[OBJECT_HALF_SIZE] * 3, rgba=colour, **soft, **touching)
    if with_block:
        for side in (-1, 1):  # The toy's ears.
            ear = {"pos": (0, side * 0.009, 0.016), "size": (0.006, 0, 0), "mass": 0}
            body.add_geom(rgba=(0.45, 0.3, 0.15, 1), **ear)
        wood = {"rgba": (0.55, 0.38, 0.22, 1), "conaffinity": _ROBOT | _LOOSE}
        world.add_body(name="block", mocap=True).add_geom(type=_BOX, size=BLOCK_HALF_SIZE, **wood)


def _add_servo(
    spec: mujoco.MjSpec, joint: str, stiffness: float, damping: float, force: float
) -> None:
    servo = spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    servo.gainprm[0], servo.biasprm[1:3] = stiffness, (-stiffness, -damping)
    servo.forcerange = (-force, force)


def _looking(direction: Any, up: Any) -> np.ndarray:
    """Return the orientation of a camera, which looks along its own -z."""
    rotation, _ = Rotation.align_vectors([direction, up], [(0, 0, -1), (0, 1, 0)], [np.inf, 1])
    return rotation.as_quat(scalar_first=True)

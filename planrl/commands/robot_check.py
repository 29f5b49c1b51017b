"""`planrl robot check`."""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from planrl.errors import InputError
from planrl.files import make_folder
from planrl.hardware import connections
from planrl.hardware.calibration import read_calibration
from planrl.hardware.cell import CameraName, Cell, Leader, read_cell
from planrl.hardware.drivers.arm import Arm
from planrl.hardware.drivers.camera import HEIGHT, Camera
from planrl.hardware.drivers.gello import Gello
from planrl.hardware.drivers.gripper import Gripper
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position
from planrl.hardware.safety import Envelope

_PICTURES = 10


def check(arguments: argparse.Namespace) -> int:
    """Print a line for each device, and return 1 if any of them failed."""
    cell = read_cell(arguments.cell)
    robot = connections.address(cell)
    connections.require_drivers(cell)
    pictures = None if arguments.pictures is None else make_folder(arguments.pictures)
    if not connections.operator_of(cell).arms(robot):
        raise InputError(f"the robot at {robot} was not armed")

    trials: dict[str, Callable[[], str]] = {
        "arm": partial(_arm, cell),
        "gripper": partial(_gripper, cell),
        **{
            f"{name} camera": partial(_camera, cell, name, pictures, arguments.depth)
            for name in cell.cameras
        },
    }
    if cell.leader is not None:
        trials["leader"] = partial(_leader, cell, cell.leader)
    failed = False
    for name, trial in trials.items():
        try:
            verdict = f"ok      {trial()}"
        except (Fault, InputError, OSError) as error:
            verdict, failed = f"FAILED  {error}", True
        print(f"{name:<19} {verdict}", flush=True)
    return int(failed)


def _arm(cell: Cell) -> str:
    with closing(Arm(cell)) as arm:
        joints = arm.state(after=time.monotonic()).joints
    Envelope(cell, arm.miss, turns=True).check_start(joints)
    yaw = float(np.degrees(cell.yaw(joints)))
    return (
        f"the hand is at {(hand_position(joints).round(3) + 0.0).tolist()} m, and within "
        f"{1000 * arm.miss:.1f} mm of nominal; the force limit is {cell.limits.force:g} N"
        f"{f'; the gripper is turned {yaw:+.0f}° from home' * (abs(yaw) > 1)}"
    )


def _gripper(cell: Cell) -> str:
    with closing(Gripper(connections.address(cell), cell.limits)) as gripper:
        return f"active, and its fingers travel {gripper.measure_stroke()} counts of 255"


def _camera(cell: Cell, name: CameraName, pictures: Path | None, depth: bool) -> str:
    with ExitStack() as stack:
        camera = connections.open_camera(cell, name, stack, depth)
        camera.warm_up()
        times = [time.monotonic()]
        for _ in range(_PICTURES + 1):
            arrived, picture = camera.picture(after=times[-1])
            times.append(arrived)
        more = _depth(cell, name, camera, pictures) if depth else ""
    rate = _PICTURES / (times[-1] - times[1])
    if pictures is not None:
        Image.fromarray(picture).save(pictures / f"{name}.png")
    height, width, _ = picture.shape
    return f"{width} x {height}, {rate:.0f} a second, brightness {picture.mean():.0f} of 255{more}"


def _depth(cell: Cell, name: CameraName, camera: Camera, pictures: Path | None) -> str:
    intrinsics = cell.views.intrinsics(name, HEIGHT)
    _, (colour, depth) = camera.picture_with_depth(time.monotonic(), intrinsics, HEIGHT)
    if not (measured := depth[depth > 0]).size:
        raise Fault("it measures no depth: is it too near to what it sees?")
    if pictures is not None:  # Beside the colours, the nearest is white and no depth is black.
        grey = np.where(depth > 0, 255 * measured.min() / depth.clip(min=measured.min()), 0)
        both = np.hstack([colour, np.repeat(grey[..., None], 3, axis=2).astype(np.uint8)])
        Image.fromarray(both).save(pictures / f"{name}_depth.png")
    across, down = camera.view
    return (
        f"; its lens spans {across:.0f}° by {down:.0f}°, and {measured.size / depth.size:.0%} of "
        f"the {getattr(cell.views, name):g}° view has depth, around {np.median(measured):.2f} m"
    )


def _leader(cell: Cell, leader: Leader) -> str:
    with closing(Gello(leader, cell.limits.silence)) as gello:
        angles = gello.angles()
    joints, trigger = read_calibration(leader).pose(angles, near=cell.joints(cell.home))
    degrees = ", ".join(f"{round(angle)}°" for angle in np.degrees(joints))
    return f"its joints are at {degrees}, and its trigger is {trigger:.0%} squeezed"

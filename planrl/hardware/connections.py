"""Opening a cell's devices. The drivers are the same for real and for emulated ones."""

from contextlib import ExitStack, closing

from planrl.errors import InputError
from planrl.extras import require
from planrl.hardware.cell import CameraName, Cell
from planrl.hardware.drivers.camera import Camera
from planrl.hardware.emulators.remote import RehearsingOperator, SoftwareCamera
from planrl.hardware.prompts import Operator


def require_drivers(cell: Cell) -> None:
    """Raise `InputError` unless the libraries for the cell's devices are installed."""
    require("rtde_control", "robot")
    if cell.cameras:
        require("pyrealsense2", "robot")
    if cell.leader is not None:
        require("dynamixel_sdk", "robot")


def address(cell: Cell) -> str:
    if cell.robot is None:
        raise InputError("the cell names no robot: add `robot: ADDRESS` to it")
    return cell.robot


def operator_of(cell: Cell) -> Operator:
    return RehearsingOperator(address(cell)) if cell.emulated else Operator()


def open_camera(cell: Cell, name: CameraName, stack: ExitStack, depth: bool = False) -> Camera:
    """Start a camera, which `stack` will close."""
    serial, device = cell.cameras[name], None
    if cell.emulated:
        view = getattr(cell.views, name) if depth else None
        device = stack.enter_context(closing(SoftwareCamera(address(cell), serial, view))).device
    return stack.enter_context(closing(Camera(name, serial, cell.limits.silence, device, depth)))

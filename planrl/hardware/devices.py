"""The real cell, as a `Rig`."""

import atexit
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NoReturn

import numpy as np

from planrl.errors import InputError
from planrl.hardware import connections
from planrl.hardware.calibration import LeaderPose, read_calibration
from planrl.hardware.cell import CameraName, Cell
from planrl.hardware.drivers.arm import Arm
from planrl.hardware.drivers.camera import resized
from planrl.hardware.drivers.gello import Gello
from planrl.hardware.drivers.gripper import Gripper
from planrl.hardware.drivers.poller import Sample
from planrl.hardware.faults import INTERRUPTED, Fault
from planrl.hardware.pacing import Pacer
from planrl.hardware.rig import PLAIN, Abilities, Layout, Reading
from planrl.hardware.safety import Envelope, require_joints

IDLE = 60.0
"""After resting for this many seconds, the arm does not move again without a warning."""


class DeviceRig:
    """A UR3e, its gripper, its cameras and perhaps a leader arm.

    Building it connects to nothing: its first use asks the operator to arm it. Any fault stops the
    arm, closes every device and latches. `step` then raises it again, and the other methods ask
    the operator to arm the robot anew.

    Args:
        cameras: Any of `"wrist"` and `"environment"`.
        size: The frames' height and width in pixels.

    Attributes:
        fault: The latched cause, if there is one.
        timing: Of the latest step: `"period"`, the seconds since the command before it (NaN if
            there was none); `"overrun"`, whether that is over 10% too long; and `"frame_ages"`,
            in seconds for each camera.
    """

    def __init__(
        self, cell: Cell, cameras: Iterable[str], size: int, abilities: Abilities = PLAIN
    ) -> None:
        self._abilities = abilities
        self._cell, self._size, self._robot = cell, size, connections.address(cell)
        cameras = list(cameras)
        if missing := [name for name in cameras if name not in cell.cameras]:
            raise InputError(
                f"the task needs the {missing[0]} camera: give its serial number in the cell "
                f"file, as cameras.{missing[0]}"
            )
        connections.require_drivers(cell)
        self._camera_names = [name for name in cell.cameras if name in cameras]
        self._calibration = None if cell.leader is None else read_calibration(cell.leader)
        self.operator = connections.operator_of(cell)
        self.fault: str | None = None
        self.envelope = Envelope(cell, turns=abilities.turns)
        self.commanded = self.envelope.home
        self.timing: dict[str, Any] = {}
        self._open: ExitStack | None = None
        self._pacer = Pacer()
        self._active_at = 0.0

    def read(self) -> Reading:
        with self._running():
            reading = self._sense(after=time.monotonic())
        self._pacer.restart()
        return reading

    def step(self, joints: np.ndarray, opening: float) -> Reading:
        if self.fault is not None:
            raise Fault(self.fault)
        with self._running(moves=True):
            joints = require_joints(joints)
            if not np.isfinite(opening):
                raise Fault(f"the gripper's opening {opening} is not finite")
            self._pacer.begin()
            self._arm.aim(joints)
            self._gripper.wanted = float(np.clip(opening, 0, 1))
            self._pacer.wait()
            return self._sense(after=self._pacer.commanded_at)

    def move(self, path: np.ndarray) -> None:
        with self._running(moves=True):
            self._gripper.open_fully()
            self._arm.follow(np.array([require_joints(joints) for joints in path]))
            while (state := self._arm.state(after=time.monotonic())).moving:
                self._gripper.opening()
                time.sleep(0.05)
            self.commanded = state.commanded
            if self._gripper.ends is None:  # Before now, they may have been around an object.
                self._gripper.measure_stroke()
        self._pacer.restart()

    def arrange(self, layout: Layout) -> None:
        with self._running():
            self.operator.set_out(layout)
            self._active_at = time.monotonic()

    def leader(self) -> LeaderPose:
        """Return the leader's pose, each joint within half a turn of the arm's."""
        if self._calibration is None:
            raise InputError("the cell names no leader")
        if self.fault is not None:
            raise Fault(self.fault)
        with self._running():
            self._active_at = time.monotonic()  # Somebody is steering, or about to.
            return self._calibration.pose(self._gello.angles(), near=self.commanded)

    def stop(self, cause: str) -> NoReturn:
        """Stop the arm, latch, and raise `Fault`. The first cause is the one that is kept."""
        self.fault = self.fault or cause
        self.close()
        raise Fault(self.fault) from None

    def close(self) -> None:
        stack, self._open = self._open, None
        if stack is not None:
            atexit.unregister(self.close)
            stack.close()

    @contextmanager
    def _running(self, moves: bool = False) -> Iterator[None]:
        """Have the devices armed and open, and stop the arm if anything goes wrong inside."""
        connecting = self._open is None
        if connecting:
            self._ask_to_arm()
        try:
            if connecting:
                self._connect()
            if moves and time.monotonic() - self._active_at > IDLE:
                self.operator.confirm("The arm is about to move again. Stand clear")
                self._pacer.restart()
            yield
            if moves:
                self._active_at = time.monotonic()
        except Fault as fault:
            self.stop(str(fault))
        except KeyboardInterrupt:
            self.stop(INTERRUPTED)
        except BaseException as error:
            self.fault = str(error) or type(error).__name__
            self.close()
            raise

    def _ask_to_arm(self) -> None:
        if self.fault is not None:
            self.operator.say(f"The robot was stopped: {self.fault}")
        if self.operator.arms(self._robot):
            self.fault = None
        elif self.fault is not None:
            raise Fault(self.fault)
        else:
            raise InputError(f"the robot at {self._robot} was not armed")

    def _connect(self) -> None:
        cell, stack = self._cell, ExitStack()
        self._open, (depth, turns) = stack, self._abilities
        atexit.register(self.close)  # A camera that still streams can crash Python's exit.
        self._cameras = {
            name: connections.open_camera(cell, name, stack, depth) for name in self._camera_names
        }
        if cell.leader is not None:
            self._gello = stack.enter_context(closing(Gello(cell.leader, cell.limits.silence)))
        self._arm = stack.enter_context(closing(Arm(cell, turns)))
        self.commanded = self._arm.state().joints
        self.envelope = Envelope(cell, self._arm.miss, turns)
        self.envelope.check_start(self.commanded)
        self._gripper = stack.enter_context(closing(Gripper(self._robot, cell.limits)))
        stack.callback(self._arm.close)  # Again, so that the arm is the first to be closed.
        for camera in self._cameras.values():
            camera.warm_up()
        self._active_at = time.monotonic()

    def _sense(self, after: float) -> Reading:
        state = self._arm.state(after)
        try:
            pictures = {name: self._frames(name, after) for name in self._cameras}
            # An old reading would look like fingers that are blocked.
            opening = self._gripper.opening(after)
            if self._calibration is not None:
                self._gello.angles()
        except Fault:
            # An emergency stop or a lost link silences the gripper too. The arm knows the cause.
            self._arm.state(after=time.monotonic())
            raise
        now, pacer = time.monotonic(), self._pacer
        ages = {name: now - picture.time for name, picture in pictures.items()}
        self.timing = {"period": pacer.period, "overrun": pacer.overrun, "frame_ages": ages}
        self.commanded = state.commanded
        frames = {key: frame for each in pictures.values() for key, frame in each.value.items()}
        return Reading(state.joints, opening, state.force, frames)

    def _frames(self, name: CameraName, after: float) -> Sample[dict[str, np.ndarray]]:
        camera, size = self._cameras[name], self._size
        if not self._abilities.depth:
            arrived, colour = camera.picture(after)
            return Sample(arrived, {name: resized(colour, size)})
        intrinsics = self._cell.views.intrinsics(name, size)
        arrived, (colour, depth) = camera.picture_with_depth(after, intrinsics, size)
        return Sample(arrived, {name: colour, f"{name}_depth": depth[..., None]})

"""The arm, as the 6 Hz loop sees it: it posts goals, and `arm_process` does the rest."""

import contextlib
import dataclasses
import os
import signal
import socket
import subprocess
import sys
import time
from typing import Any, NamedTuple

import numpy as np

from planrl.hardware.cell import Cell
from planrl.hardware.drivers.channel import Channel
from planrl.hardware.drivers.services import stop_program
from planrl.hardware.faults import INTERRUPTED, Fault
from planrl.hardware.safety import TICK

_STARTING, _ANSWERING, _STOPPING = 60.0, 5.0, 4.0
"""The seconds allowed for each. Meanwhile the arm is holding, or the watchdog has stopped it."""
_HUNG = "the arm's process has hung, as it does when the link to the robot is silent"
_ENDINGS = {
    -signal.SIGINT: INTERRUPTED,
    -signal.SIGALRM: "the link to the robot is silent",
    -signal.SIGSEGV: "ur-rtde crashed, as it does when the link to the robot has dropped",
    -signal.SIGABRT: "ur-rtde crashed, as it does when the link to the robot has dropped",
}


class ArmState(NamedTuple):
    """What the controller measured.

    Attributes:
        joints: `[6]`, in radians.
        force: `[3]`, on the hand, in newtons in the base frame.
        commanded: The joints `[6]` that the arm is bound for, after the safety clamp.
        moving: Whether it is still following a path.
    """

    joints: np.ndarray
    force: np.ndarray
    commanded: np.ndarray
    moving: bool


class Arm:
    """Connects to the cell's robot, and stops any program on it. After a `Fault`, build another.

    Args:
        turns: Whether the gripper may turn about the vertical.

    Attributes:
        process: The child that owns the controller. It shares the terminal, so Ctrl-C reaches it
            however busy this process is.
        miss: How far its calibration puts the hand from the nominal kinematics, in metres.
    """

    def __init__(self, cell: Cell, turns: bool = False) -> None:
        ours, theirs = socket.socketpair()
        self._channel, self._fault, self._host = Channel(ours), "", str(cell.robot)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "planrl.hardware.drivers.arm_process"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            )
        try:
            self._send(cell=dataclasses.asdict(cell), turns=turns)
            self.miss: float = self._report(_STARTING)["miss"]
        except BaseException:
            self.close()
            raise

    def aim(self, joints: np.ndarray) -> None:
        """Post the goal `[6]` of one control step."""
        self._send(aim=joints)

    def follow(self, path: np.ndarray) -> None:
        """Set off along the joints `[K, 6]`."""
        self._send(follow=path)

    def state(self, after: float = 0.0) -> ArmState:
        """Return a state that arrived later than `after`, by `time.monotonic`."""
        while (report := self._report(_ANSWERING))["time"] <= after:
            time.sleep(TICK)  # The child raises a fault if none comes.
        joints, force, commanded = (np.array(report[k]) for k in ("joints", "force", "commanded"))
        return ArmState(joints, force, commanded, report["moving"])

    def close(self) -> None:
        """Stop the arm and its script."""
        self._send(stop=True)
        self._channel.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(_STOPPING)
        finally:
            self.process.kill()
            if self.process.wait():  # It did not live to do this itself.
                stop_program(self._host)

    def _send(self, **message: Any) -> None:
        with contextlib.suppress(OSError):  # The next report says why the child has gone.
            self._channel.send(**message)

    def _report(self, seconds: float) -> dict[str, Any]:
        if not self._fault:
            self._send(report=True)
            try:
                report = self._channel.receive(seconds) or {"fault": _HUNG}
            except ConnectionError:
                report = {"fault": self._ending()}
            self._fault = report.get("fault", "")
        if self._fault:
            raise Fault(self._fault)
        return report

    def _ending(self) -> str:
        code = self.process.wait()
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        return _ENDINGS.get(code, f"the arm's process {how}")

"""The UR controller, through ur-rtde. That library can crash, so only `arm_process` uses this."""

import time

import numpy as np

from planrl.hardware.cell import Limits
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import TOOL_LENGTH, link_poses
from planrl.hardware.safety import TICK

LOOKAHEAD, GAIN = 0.1, 300
ACCELERATION = 1.4
"""Of a reset's leading joint, in rad/s²."""
MODEL_TOLERANCE = 0.01
"""How far the controller's calibrated position may be from the nominal one, in metres."""
_VARIABLES = [
    *("timestamp", "robot_mode", "safety_status_bits"),
    *("actual_q", "actual_qd", "actual_TCP_pose", "actual_TCP_force"),
]
_RUNNING = 7
_STOPS = {
    7: "emergency stop: release the button, and restart the arm on the pendant",
    2: "protective stop: remove its cause, and unlock the arm on the pendant",
    4: "safeguard stop: close the guard",
    8: "safety violation: see the pendant",
    9: "the safety system has a fault: see the pendant",
}
"""By their bit in the safety status."""


class Controller:
    """Starts ur-rtde's script and the watchdog. Every method raises `Fault` on a failure.

    Attributes:
        joints: `[6]`, as of the last `sense`, in radians.
        hand: `[3]`, from the nominal kinematics, in metres in the base frame.
        force: `[3]`, on the hand, in newtons in the base frame.
        sensed_at: When these arrived, by `time.monotonic`.
    """

    def __init__(self, host: str, limits: Limits) -> None:
        from rtde_control import RTDEControlInterface
        from rtde_receive import RTDEReceiveInterface

        self._limits, self._timestamp, self._linked = limits, -1.0, True
        try:
            self._receive = RTDEReceiveInterface(host, 1 / TICK, _VARIABLES)
        except RuntimeError as error:
            raise Fault(f"cannot reach the robot at {host}: {error}") from None
        self._check_safety()
        try:
            self._control = RTDEControlInterface(host, 1 / TICK)
            self._tool = [*self._control.getTCPOffset()[:3], 1]
        except (RuntimeError, IndexError) as error:
            raise Fault(f"the robot at {host} cannot be controlled: {error}") from None
        self.zero_force()
        self._expect(self._control.setWatchdog(1 / limits.silence))
        self.sense()

    def sense(self) -> None:
        """Take the newest state, and check it."""
        now, receive = time.monotonic(), self._receive
        self._check_safety()
        # After a lost link, every getter repeats its last value.
        if (timestamp := receive.getTimestamp()) != self._timestamp:
            self._timestamp, self.sensed_at = timestamp, now
            self.joints = np.array(receive.getActualQ())
            self.force = np.array(receive.getActualTCPForce()[:3])
            self._flange = link_poses(self.joints)[5, :3]
            self.hand = self._flange @ (0, 0, TOOL_LENGTH, 1)
            if not (force := np.linalg.norm(self.force)) <= self._limits.force:
                limit = self._limits.force
                raise Fault(f"excess force: {force:.0f} N on the hand, and the limit is {limit:g}")
        elif now - self.sensed_at > self._limits.silence:
            self._linked = False
            raise Fault(f"the link to the robot has been silent for {self._limits.silence:g} s")
        self._expect(self._control.isProgramRunning())

    @property
    def resting(self) -> bool:
        return max(map(abs, self._receive.getActualQd())) < 0.01

    def check_model(self) -> None:
        """At rest: compare the nominal kinematics with the controller's own."""
        miss = np.linalg.norm(self._flange @ self._tool - self._receive.getActualTCPPose()[:3])
        if not miss <= MODEL_TOLERANCE:
            raise Fault(
                f"the controller puts the tool {1000 * miss:.0f} mm from where a UR3e's kinematics "
                "do: is this a UR3e?"
            )

    def servo(self, joints: np.ndarray) -> None:
        """Send one target `[6]`. The controller limits neither its distance nor the speed."""
        self._expect(self._control.servoJ(joints.tolist(), 0.0, 0.0, TICK, LOOKAHEAD, GAIN))

    def end_servo(self) -> None:
        self._expect(self._control.servoStop())

    def begin_move(self, joints: np.ndarray, speed: float) -> None:
        """Set off to `joints` `[6]`, with the leading joint at `speed` in rad/s."""
        self._expect(self._control.moveJ(joints.tolist(), speed, ACCELERATION, True))

    def end_move(self) -> None:
        self._control.stopJ(2.0)

    def idle(self) -> None:
        """Feed the watchdog. This would erase a servo target, so it is for the other ticks."""
        self._expect(self._control.kickWatchdog())

    def zero_force(self) -> None:
        """Take the present force for none: the sensor drifts."""
        self._expect(self._control.zeroFtSensor())

    def stop(self, servoing: bool) -> None:
        """Brake and end the script, also one that ur-rtde has uploaded anew after a dropped link.
        Without a link, the watchdog is left to do this."""
        if self._linked and self._control.isConnected():
            if servoing:
                self._control.servoStop()
            else:
                self.end_move()
            self._control.stopScript()

    def _check_safety(self) -> None:
        if not self._receive.isConnected():
            raise Fault("the link to the robot dropped")
        bits = self._receive.getSafetyStatusBits()
        for bit, cause in _STOPS.items():
            if bits >> bit & 1:
                raise Fault(cause)
        if self._receive.getRobotMode() != _RUNNING:
            raise Fault("the arm is not running: power it on and release its brakes on the pendant")

    def _expect(self, accepted: bool) -> None:
        if not accepted:
            time.sleep(0.1)  # The reason travels on the other connection, and may come later.
            self._check_safety()
            raise Fault("the control script was stopped, on the pendant or by its watchdog")

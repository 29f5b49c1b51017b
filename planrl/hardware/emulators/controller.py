"""A UR controller that runs ur-rtde's script, as far as planrl's driver uses it."""

from collections import defaultdict, deque
from typing import Any

import numpy as np

from planrl.hardware.emulators.world import World
from planrl.hardware.kinematics import TOOL_LENGTH, hand_position

SERVO_J, MOVE_J = 11, 1
_NONE, _ZERO_FORCE, _SERVO_STOP, _STOP_J, _WATCHDOG, _TOOL_OFFSET, _END = 0, 8, 16, 34, 35, 40, 255
_READY, _DONE = 1, 2
_STOPPED, _PLAYING = 1, 2
_SAFETY_BITS = {"protective-stop": 1 << 2, "safeguard-stop": 1 << 4, "emergency-stop": 1 << 7}
_HALTING = {*_SAFETY_BITS, "stuck-arm"}
_ENDING = {"emergency-stop", "stopped-script"}
_DOUBLES = [f"input_double_register_{index}" for index in range(9)]


class EmulatedController:
    """Like the real one, it goes wherever it is sent, at any speed.

    Attributes:
        inputs: The registers that clients write.
        playing: Whether the script runs.
        ended_by: What last ended it.
        clock: Seconds since the start.
        received: The latest motion commands: the clock, the command's number, six joints, and a
            servo target's duration or a move's speed.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.inputs: dict[str, float] = defaultdict(int)
        self.playing, self.ended_by, self.clock = False, "", 0.0
        self.received: deque[tuple[float, ...]] = deque(maxlen=20_000)
        self._status, self._servoing = _READY, False
        self._move: tuple[np.ndarray, float] | None = None
        self._unfed, self._patience = 0.0, np.inf
        self._force_bias = np.zeros(3)

    def play(self) -> None:
        self.playing, self._status, self._patience = True, _READY, np.inf

    def end(self, cause: str) -> None:
        if self.playing:
            self.playing, self.ended_by = False, cause
            self._halt()

    def obey(self) -> None:
        """Act on the command register, which a client has just written."""
        self._unfed, command = 0.0, self.inputs["input_int_register_0"]
        if not self.playing:
            return
        if command == _NONE:
            self._status = _READY
        elif command == SERVO_J:
            *joints, _, _, duration = (self.inputs[name] for name in _DOUBLES)
            self.received.append((self.clock, SERVO_J, *joints, duration))
            self._servoing = True
            if self._move is not None:
                self.end("a servo target came during a move")
            elif not self.world.troubles & _HALTING:
                self.world.target = np.array(joints)
        elif self._status == _READY:
            self._status = _DONE
            self._execute(int(command), [self.inputs[name] for name in _DOUBLES])

    def advance(self, seconds: float) -> None:
        world = self.world
        self.clock += seconds
        self._unfed += seconds
        if self._unfed > self._patience:
            self.end("watchdog")
        for trouble in world.troubles & _ENDING:
            self.end(trouble)
        if self._move is not None and not world.troubles & _HALTING:
            goal, speed = self._move
            if (left := np.abs(goal - world.target).max()) <= speed * seconds:
                world.target, self._move = goal, None
            else:
                world.target = world.target + (goal - world.target) * speed * seconds / left

    def outputs(self) -> dict[str, Any]:
        """Return the values that can be streamed. Any other is zero."""
        twin, troubles = self.world.twin, self.world.troubles
        joints = twin.joints
        tool = hand_position(joints) + 0.03 * ("wrong-model" in troubles) * np.array([0, 0, 1])
        force = twin.force - self._force_bias + (0, 0, 200 * ("excess-force" in troubles))
        return {
            "timestamp": self.clock,
            "robot_mode": 7,
            "runtime_state": _PLAYING if self.playing else _STOPPED,
            "robot_status_bits": 1 + 2 * self.playing,
            "safety_status_bits": sum(_SAFETY_BITS.get(name, 0) for name in troubles) or 1,
            "output_int_register_0": self._status,
            "output_double_register_2": TOOL_LENGTH,  # The tool's offset is all that is asked for.
            "actual_q": joints,
            "actual_qd": twin.data.qvel[:6],
            "actual_TCP_pose": (*tool, np.pi, 0, 0),
            "actual_TCP_force": (*force, 0, 0, 0),
        }

    def _execute(self, command: int, values: list[float]) -> None:
        if command == MOVE_J:
            self.received.append((self.clock, MOVE_J, *values[:7]))
            self._move = np.array(values[:6]), values[6]
            if self._servoing or not self.inputs["input_int_register_1"]:
                self.end("a move came while servoing, or was not asynchronous")
        elif command == _SERVO_STOP:
            self._servoing = False
        elif command == _STOP_J:
            self._move = None
        elif command == _WATCHDOG:
            self._patience = 1 / values[0]
        elif command == _ZERO_FORCE:
            self._force_bias = self.world.twin.force
        elif command == _END:
            self.end("the client")
        elif command != _TOOL_OFFSET:
            self.end(f"command {command} is not emulated")

    def _halt(self) -> None:
        self.world.target = self.world.twin.joints
        self._move, self._servoing = None, False

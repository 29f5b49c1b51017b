"""A GELLO leader arm: seven Dynamixel servos, read and never driven."""

import select
import time
from typing import Any

import numpy as np

from planrl.hardware.cell import Leader
from planrl.hardware.drivers.poller import Poller, Sample
from planrl.hardware.faults import Fault

SERVOS = range(1, 8)
"""The IDs of the six joints and the trigger."""
TORQUE, POSITION = 64, 132
"""Addresses of registers."""
RADIANS_PER_TICK = np.pi / 2048
_REPLY_MILLISECONDS = 200


class Gello:
    """Switches the servos' torque off, and keeps their newest angles.

    Args:
        silence: The seconds for which reads may fail.
    """

    def __init__(self, leader: Leader, silence: float) -> None:
        import dynamixel_sdk as sdk

        self._silence, self._port = silence, _patient_port(leader.port)
        handler = sdk.PacketHandler(2.0)
        try:
            if not self._port.setBaudRate(leader.baud):  # This opens the port.
                raise OSError(f"{leader.baud} baud is not supported")
        except OSError as error:
            raise Fault(f"cannot open the leader's port {leader.port}: {error}") from None
        self._reader = sdk.GroupSyncRead(self._port, handler, POSITION, 4)
        try:
            for servo in SERVOS:
                tries = (handler.write1ByteTxRx(self._port, servo, TORQUE, 0) for _ in range(3))
                if not any(result == sdk.COMM_SUCCESS for result, _ in tries):
                    raise Fault(
                        f"the leader's servo {servo} does not answer on {leader.port} at "
                        f"{leader.baud} baud: check its power and its ID"
                    )
                self._reader.addParam(servo)
        except BaseException:
            self._port.closePort()
            raise
        self._poller = Poller("the leader", self._read, pause=0.02)

    def angles(self, after: float | None = None) -> np.ndarray:
        """Return the servos' angles `[7]` in radians: recent ones, or ones later than `after`."""
        mute = "the leader does not answer"
        if after is None:
            return self._poller.recent(self._silence, mute)
        return self._poller.newest(after, self._silence, mute).value

    def close(self) -> None:
        self._poller.close()
        self._port.closePort()

    def _read(self) -> Sample[np.ndarray] | None:
        started = time.monotonic()
        if self._reader.txRxPacket() != 0:  # The SDK would now give 0 for every servo.
            return None
        unsigned = [self._reader.getData(servo, POSITION, 4) for servo in SERVOS]
        return Sample(started, np.array(unsigned, np.uint32).view(np.int32) * RADIANS_PER_TICK)


def _patient_port(name: str) -> Any:
    """Return a `PortHandler` that sleeps while it waits. The SDK's own spins, on a whole core."""
    from dynamixel_sdk import PortHandler

    class Port(PortHandler):
        def readPort(self, length: int) -> bytes:
            if length > 0:
                select.select([self.ser], [], [], 0.01)
            return self.ser.read(length)

        def setPacketTimeout(self, packet_length: int) -> None:
            self.setPacketTimeoutMillis(_REPLY_MILLISECONDS)

    return Port(name)

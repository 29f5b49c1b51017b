"""Seven Dynamixel servos on a pseudo-terminal, in protocol 2.0."""

import contextlib
import os
import struct
import tty
from collections.abc import Callable

import numpy as np

from planrl.hardware.calibration import LeaderPose
from planrl.hardware.drivers.gello import POSITION, RADIANS_PER_TICK, SERVOS
from planrl.hardware.emulators.world import World

_HEADER, _MARK = b"\xff\xff\xfd\x00", b"\xff\xff\xfd"
_PING, _READ, _WRITE, _SYNC_READ, _STATUS = 1, 2, 3, 0x82, 0x55
_MODEL = 1200
# How this GELLO happens to be assembled, which calibration has to find out.
_SIGNS = np.array([1, 1, -1, 1, 1, 1])
_OFFSETS = np.array([2, 3, 1, 2, 4, 1]) * np.pi / 2
_RELEASED, _TRAVEL = np.radians(20), np.radians(-42)
_LOST_TURNS = np.array([-1, 1, -2, 0, 3, -1, 1])


class EmulatedGello:
    """Reports where a person holds it.

    Attributes:
        port: The terminal that a client opens.
        descriptor: Call `serve` when this can be read.
    """

    def __init__(self, world: World, pose: Callable[[], LeaderPose]) -> None:
        self._world, self._pose, self._unread = world, pose, b""
        self.descriptor, self._far_end = os.openpty()  # Kept open, so that clients may come and go.
        tty.setraw(self._far_end)
        os.set_blocking(self.descriptor, False)
        self.port = os.ttyname(self._far_end)
        self._tables = {servo: bytearray(struct.pack("<H145x", _MODEL)) for servo in SERVOS}

    def serve(self) -> None:
        self._unread += os.read(self.descriptor, 4096)
        while (start := self._unread.find(_HEADER)) >= 0 and len(self._unread) >= start + 7:
            servo, length = struct.unpack_from("<BH", self._unread, start + 4)
            if len(self._unread) < (end := start + 7 + length):
                return
            packet, self._unread = self._unread[start:end], self._unread[end:]
            if length >= 3 and packet[-2:] == _crc(packet[:-2]):
                self._obey(servo, packet[7], packet[8:-2].replace(_MARK + b"\xfd", _MARK))

    def _obey(self, servo: int, instruction: int, parameters: bytes) -> None:
        self._measure()
        address, size = struct.unpack_from("<HH", parameters.ljust(4, b"\0"))
        for each in parameters[4:] if instruction == _SYNC_READ else [servo]:
            table = self._tables.get(each)
            if table is None or (each == 4 and "mute-leader" in self._world.troubles):
                continue
            if instruction == _WRITE:
                table[address : address + len(parameters) - 2] = parameters[2:]
                self._reply(each, b"")
            elif instruction == _PING:
                self._reply(each, bytes(table[:3]))
            elif instruction in (_READ, _SYNC_READ):
                self._reply(each, bytes(table[address : address + size]))

    def _measure(self) -> None:
        joints, trigger = self._pose()
        angles = np.append(_SIGNS * joints + _OFFSETS, _RELEASED + trigger * _TRAVEL)
        angles[0] += np.pi / 4 * ("misaligned-leader" in self._world.troubles)
        angles += 2 * np.pi * _LOST_TURNS * ("leader-power-cycle" in self._world.troubles)
        for table, angle in zip(self._tables.values(), angles, strict=True):
            struct.pack_into("<i", table, POSITION, round(angle / RADIANS_PER_TICK))

    def _reply(self, servo: int, data: bytes) -> None:
        body = (bytes([_STATUS, 0]) + data).replace(_MARK, _MARK + b"\xfd")
        packet = _HEADER + struct.pack("<BH", servo, len(body) + 2) + body
        with contextlib.suppress(BlockingIOError):  # Nobody is reading.
            os.write(self.descriptor, packet + _crc(packet))


def _crc(data: bytes) -> bytes:
    crc = 0
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x8005 * (crc >> 15)) & 0xFFFF
    return struct.pack("<H", crc)

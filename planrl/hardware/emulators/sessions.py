"""What the emulators' TCP connections have in common."""

import asyncio
import socket
from typing import cast

from planrl.hardware.emulators.world import World


class Session(asyncio.Protocol):
    """One connection. It is in `sessions` while it is open.

    Attributes:
        on_robot: Whether it runs over the robot's cable, and so suffers that link's troubles.
    """

    on_robot = True

    def __init__(self, world: World, sessions: set["Session"]) -> None:
        self.world, self.sessions, self.unread = world, sessions, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sessions.add(self)
        self.greet()

    def connection_lost(self, exc: Exception | None) -> None:
        self.sessions.discard(self)

    def data_received(self, data: bytes) -> None:
        if not self._cut():
            self.unread += data
            self.consume()

    def send(self, data: bytes) -> None:
        if not self._cut() and not self.transport.is_closing():
            self.transport.write(data)

    def greet(self) -> None:
        pass

    def consume(self) -> None:
        """Deal with what is complete in `unread`: by default, with each line."""
        *lines, self.unread = self.unread.split(b"\n")
        for line in lines:
            self.answer(line.decode("utf-8", "replace").rstrip())

    def answer(self, line: str) -> None:
        pass

    def tick(self) -> None:
        """Send whatever is streamed."""

    def _cut(self) -> bool:
        return self.on_robot and not self.world.troubles.isdisjoint(("silent-link", "dropped-link"))

"""Messages between two processes, as lines of JSON."""

import json
import select
import socket
import time
from typing import Any


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._unread = connection, b""

    def send(self, **message: Any) -> None:
        """Send keys and values. Arrays go as lists."""
        text = json.dumps(message, default=lambda array: array.tolist())
        self._socket.sendall(text.encode() + b"\n")

    def receive(self, seconds: float) -> dict[str, Any] | None:
        """Return the next message, or None if none comes in time.

        Raises:
            ConnectionError: If the other end has gone.
        """
        deadline = time.monotonic() + seconds
        while b"\n" not in self._unread:
            if not select.select([self._socket], [], [], max(0, deadline - time.monotonic()))[0]:
                return None
            if not (piece := self._socket.recv(1 << 16)):
                raise ConnectionResetError
            self._unread += piece
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def close(self) -> None:
        self._socket.close()

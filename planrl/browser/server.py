"""A page on loopback, for whoever has its address, and a WebSocket to it."""

import asyncio
import errno
import json
import queue
import secrets
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from aiohttp import WSMsgType, web

from planrl.errors import InputError

STATIC = Path(__file__).parent / "static"
LEFT = "left"
"""What a page that was in control is taken to say as it closes, or its connection is lost."""
_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MOST_BYTES = 256_000
_IN_FLIGHT = 3
"""Messages that a page may be behind by. A slow link then skips pictures, and does not lag."""


class Message(NamedTuple):
    """What a page asks to `do`, all that it sent, and when that came, by `time.monotonic`."""

    do: str
    content: dict[str, Any]
    time: float


class _Tab:
    def __init__(self, socket: web.WebSocketResponse, topics: dict[str, str]) -> None:
        self.socket, self.room = socket, asyncio.Semaphore(_IN_FLIGHT)
        self._unsent, self._news = dict(topics), asyncio.Event()

    def post(self, topic: str, text: str) -> None:
        self._unsent[topic] = text
        self._news.set()

    async def send(self) -> None:
        with suppress(ConnectionError):
            while await self._news.wait():
                while self._unsent and await self.room.acquire():
                    await self.socket.send_str(self._unsent.pop(next(iter(self._unsent))))
                self._news.clear()


class Server:
    """Serves one page from a thread of its own, between `with` and its end.

    The token is the first part of every path. A cookie would go to every other port on this host.

    Args:
        page: A file in `static`.
        port: 0 takes any that is free.
        exclusive: Whether only the oldest tab is listened to.

    Attributes:
        url: The address, with the token.
    """

    def __init__(self, page: str, port: int, *, exclusive: bool) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            busy = error.errno == errno.EADDRINUSE
            cause = "is in use" if busy else "needs a permission that you lack"
            raise InputError(f"port {port} {cause}: give another with --port") from None
        self._page, self._exclusive, self._token = page, exclusive, secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{self._token}/"
        self._topics: dict[str, str] = {}
        self._tabs: list[_Tab] = []
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/{token}/socket", self._converse)
        app.router.add_get("/{token}/{name:[^/]*}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def watched(self) -> bool:
        return bool(self._tabs)

    def publish(self, topic: str, content: Any) -> None:
        """Send this to every tab, and to those that open later, in place of the topic's last."""
        self._loop.call_soon_threadsafe(self._post, topic, _text(topic, content))

    def receive(self, timeout: float) -> list[Message]:
        """Return all that has come, after waiting up to `timeout` seconds for the first."""
        messages = []
        with suppress(queue.Empty):
            messages.append(self._inbox.get(timeout=max(0, timeout)))
            while True:
                messages.append(self._inbox.get_nowait())
        return messages

    def _post(self, topic: str, text: str) -> None:
        if self._topics.get(topic) != text:
            self._topics[topic] = text
            for tab in self._tabs:
                tab.post(topic, text)

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        name = host if host in _HOSTS else host.rpartition(":")[0]  # A tunnel has its own port.
        if name not in _HOSTS or request.headers.get("Origin") not in (None, f"http://{host}"):
            return web.Response(status=403, text="planrl refuses requests from other origins.")
        token = request.raw_path.partition("/")[2].partition("/")[0]
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            text = "Open the whole address that planrl printed. It changes with every start."
            return web.Response(status=403, text=text)
        return await handler(request)

    async def _file(self, request: web.Request) -> web.StreamResponse:
        files = {file.name: file for file in STATIC.iterdir()}
        if (file := files.get(request.match_info["name"] or self._page)) is None:
            raise web.HTTPNotFound
        return web.FileResponse(file, headers=_HEADERS)

    async def _converse(self, request: web.Request) -> web.StreamResponse:
        link = web.WebSocketResponse(
            timeout=1, heartbeat=4, compress=False, max_msg_size=_MOST_BYTES
        )
        await link.prepare(request)
        self._tabs.append(tab := _Tab(link, self._topics))
        self._assign_control()
        sending = asyncio.create_task(tab.send())
        try:
            async for message in link:
                content = _parsed(message.data) if message.type == WSMsgType.TEXT else {}
                if (do := str(content.get("do"))) == "seen":
                    tab.room.release()
                elif self._in_control(tab):
                    self._inbox.put(Message(do, content, time.monotonic()))
        finally:
            if self._in_control(tab):
                self._inbox.put(Message(LEFT, {}, time.monotonic()))
            self._tabs.remove(tab)
            self._assign_control()
            sending.cancel()
        return link

    def _in_control(self, tab: _Tab) -> bool:
        return not self._exclusive or tab is self._tabs[0]

    def _assign_control(self) -> None:
        for tab in self._tabs:
            tab.post("control", _text("control", self._in_control(tab)))

    async def _start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket).start()

    async def _finish(self) -> None:
        await asyncio.sleep(0.05)  # The last message may say why it ends.
        await asyncio.gather(*(tab.socket.close() for tab in self._tabs))
        await self._runner.cleanup()


def _text(topic: str, content: Any) -> str:
    return json.dumps({"topic": topic, "content": content})


def _parsed(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return {}

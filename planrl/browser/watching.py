"""What stands behind the page of `planrl watch`."""

import math
import time
from contextlib import ExitStack, suppress
from typing import Any

from planrl.browser.replays import Failure, Replays
from planrl.browser.server import Message, Server
from planrl.config.plain_yaml import read_mapping
from planrl.errors import InputError
from planrl.runs.folder import RunFolder
from planrl.runs.watching import Asking
from planrl.training.snapshots import Snapshot

MOST_LISTED = 300
_ASKING, _READING, _PLAYING = 0.15, 1.0, 0.07
"""Seconds between requests for a picture, looks at the files, and a replay's steps."""
_QUIET = 5.0
"""A run that has not answered for this many seconds is not called live."""


class _Interrupted(Exception):
    """The page has asked for something else."""


class Watcher:
    """Shows a run's folder: its live pictures, or one episode that is replayed.

    Attributes:
        stopping: Set this from any thread to end `serve`.
    """

    def __init__(self, server: Server, run: RunFolder) -> None:
        self._server, self._run, self._stack = server, run, ExitStack()
        recipe = read_mapping(run.recipe)
        self._about = {key: recipe.get(key) for key in ("name", "task", "profile", "seed", "steps")}
        self._asking, self._replays = Asking(run), Replays(run, self._stack)
        self._stack.callback(self._asking.close)
        self._failures: list[Failure] = []
        self._frames: list[Snapshot] = []
        self._player: dict[str, Any] | None = None
        self._later: list[Message] = []
        self._read_at = self._shown_at = -math.inf
        self._remark: str | None = None
        self._greeted = self.stopping = False

    def serve(self) -> None:
        with self._stack:
            while not self.stopping:
                self._turn()

    def _turn(self) -> None:
        playing = self._player is not None and self._player["playing"]
        waiting, self._later = self._later, []
        for message in waiting or self._server.receive(_PLAYING if playing else _ASKING):
            self._obey(message)
        if not self._server.watched:
            return
        if time.monotonic() - self._read_at > _READING:
            self._read()
        if self._player is not None:
            self._advance(self._player)
        elif not self._run.summary.exists():
            self._ask()
        elif not (self._greeted or self._replays.real):
            self._replay(None)
        self._server.publish("player", self._player)

    def _obey(self, message: Message) -> None:
        player, content = self._player, message.content
        if message.do == "live":
            self._player, self._remark, self._greeted = None, None, False
        elif message.do == "replay":
            for failure in [each for each in self._failures if each.key == content.get("key")]:
                self._replay(failure)
        elif message.do == "seek" and player and isinstance(content.get("step"), int):
            player |= {"at": min(max(content["step"], 0), len(self._frames) - 1), "playing": False}
        elif message.do == "pause" and player:
            ended = player["at"] == len(self._frames) - 1
            player |= {"playing": not player["playing"], "at": 0 if ended else player["at"]}
        self._read_at = -math.inf

    def _ask(self) -> None:
        try:
            seen = self._asking.ask()
        except OSError as error:
            self._remark = f"Live pictures need to write in the run's folder: {error.strerror}."
            return
        if seen and "problem" in seen:
            self._remark = f"The run cannot draw its pictures: {seen['problem']}."
        elif seen:
            self._server.publish("frame", seen)

    def _advance(self, player: dict[str, Any]) -> None:
        if player["playing"] and time.monotonic() - self._shown_at >= _PLAYING:
            player["at"], self._shown_at = (
                min(player["at"] + 1, len(self._frames) - 1),
                time.monotonic(),
            )
            player["playing"] = player["at"] < len(self._frames) - 1
        if self._frames:
            self._server.publish("frame", self._frames[player["at"]])

    def _replay(self, failure: Failure | None) -> None:
        words = "The final weights' first evaluation episode" if failure is None else failure.words
        self._frames, self._greeted, self._remark = [], True, None
        player: dict[str, Any] = {"key": failure and failure.key, "words": words}
        self._player = player = player | {"at": 0, "count": 0, "playing": True, "loading": True}
        self._server.publish("player", player)

        def show(seen: Snapshot) -> None:
            self._frames.append(seen)
            player["count"] = len(self._frames)
            for message in self._server.receive(0):
                if message.do in ("live", "replay"):
                    self._later.append(message)
                else:
                    self._obey(message)
            if self._later or self.stopping:
                raise _Interrupted
            self._advance(player)
            player["playing"] |= player["at"] == len(self._frames) - 1
            self._server.publish("player", player)

        try:
            with suppress(_Interrupted):
                self._remark = self._replays.play(failure, show)
        except InputError as error:
            self._remark, self._player = f"It cannot be replayed: {error}.", None
        player["loading"] = False
        self._read()

    def _read(self) -> None:
        run, rows, scores = self._run, [], None
        self._read_at, self._failures = time.monotonic(), self._replays.failures()
        remark = self._remark
        try:
            rows = run.read_metrics() if run.metrics.exists() else []
            scores = run.read_summary().get("success") if run.summary.exists() else None
        except InputError as error:
            remark = str(error)
        live = time.monotonic() - self._asking.heard_at < _QUIET
        status = "finished" if run.summary.exists() else "live" if live else "unfinished"
        state = {"folder": str(run.path), "status": status, "scores": scores, "remark": remark}
        self._server.publish("run", self._about | state | {"real": self._replays.real})
        finite = [{key: v for key, v in row.items() if math.isfinite(v)} for row in rows]
        self._server.publish("curves", finite)
        listed = [(each.key, each.words) for each in self._failures[:MOST_LISTED]]
        self._server.publish("failures", {"count": len(self._failures), "listed": listed})

"""What stands behind the page of `planrl teach`. It all runs in the environment's thread."""

import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np

from planrl.browser.controls import Controls
from planrl.browser.easel import Easel
from planrl.browser.insight import Insight
from planrl.browser.kept import Kept
from planrl.browser.server import LEFT, Message, Server
from planrl.config.recipe import Recipe
from planrl.datasets.recording import Recorder, about_of
from planrl.embodiment import OPEN
from planrl.errors import InputError, RunError
from planrl.hardware.faults import Fault
from planrl.interface import Interface
from planrl.observations import Observation
from planrl.sketches.following import Actions, follow
from planrl.training.seeds import Stream, episode_seeds
from planrl.training.snapshots import filmed, snapshot

_IDLE = 0.1
"""Seconds between looks at a resting robot's cameras, and at what has been found."""


@runtime_checkable
class _Rigged(Protocol):
    rig: Any


class Desk:
    """Drives an environment as the page asks, and keeps what it is told to.

    Args:
        command: The one that trains on the folder, to show.
        marks_success: Whether the person may call an episode a success.

    Attributes:
        stopping: Set this from any thread to end `serve`.
    """

    _phase: Literal["driving", "trying", "succeeded", "failed", "resetting"]
    _observation: Observation
    _steps: int
    _controls: Controls
    _easel: Easel
    _plan: Actions | None
    """What follows a sketch, if this episode is a try of one."""

    def __init__(
        self,
        server: Server,
        recipe: Recipe,
        env: gym.Env,
        folder: Path,
        command: str,
        *,
        marks_success: bool = False,
    ) -> None:
        self._server, self._env, self._marks_success = server, env, marks_success
        interface = Interface.of(env)
        self._embodiment = embodiment = interface.embodiment
        shapes = {key: space.shape or () for key, space in interface.observation_space.items()}
        if "proprio" not in shapes or interface.action_size != embodiment.action_size:
            raise InputError(
                "teach needs an environment that gives its hand's position, and whose actions are "
                "a move, any turn and a gripper"
            )
        self.kept = Kept(folder, about_of(recipe.task, env), shapes)
        self._insight = Insight(recipe, interface, self.kept.folder)
        self._insight.changed(empty=not self.kept.entries)
        layouts = episode_seeds(recipe.seed, Stream.DEMONSTRATIONS)
        used = [seed for each in self.kept.entries for seed in each.layouts if seed in layouts]
        self._layout = max(used, default=layouts[0] - 1) + 1
        self._episode, self._due, self.stopping = 0, 0.0, False
        self._notice: dict[str, str] | None = None
        self._begin()  # Here a real robot asks at the terminal to be armed.
        about = {"task": recipe.task, "machine": embodiment.machine, "real": embodiment.real}
        about |= {"reach": self._controls.reach, "turn": embodiment.turn, "command": command}
        server.publish("about", about | {"marksSuccess": marks_success})

    def serve(self) -> None:
        with closing(self._insight):
            try:
                while not self.stopping:
                    self._turn()
            except Fault as fault:
                self._say(f"The robot was stopped: {fault}. Kept episodes are safe.", "fault")
                self._report()
                raise

    def _turn(self) -> None:
        moving = self._moving
        for message in self._server.receive(self._due - time.monotonic() if moving else _IDLE):
            try:
                self._obey(message)
            except (InputError, RunError) as error:
                if self._phase == "resetting":
                    raise
                print(f"planrl: {error}", file=sys.stderr)
                self._say(f"Nothing was changed: {error}. Put that right, and try again.", "error")
        if not self._moving:
            self._rest()
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + self._controls.period / (2 if self._plan else 1)
            self._step()
        self._report()

    @property
    def _moving(self) -> bool:
        return self._phase == "trying" or (self._phase == "driving" and self._controls.active)

    def _obey(self, message: Message) -> None:
        if message.do == LEFT:
            self._controls.release()
            return
        if message.content.get("episode") != self._episode:
            return  # It was meant for an earlier one, as the second of two quick clicks is.
        match message.do, self._phase:
            case "hold", _:
                self._controls.hold(message.content.get("axes"), message.time)
            case "grip", "driving":
                self._controls.toggle_gripper()
            case "mark", "driving" | "failed" if self._marks_success and self._steps:
                self._phase = "succeeded"
            case "draw", "driving":
                self._easel.draw(message.content.get("way"))
                self._server.publish("draft", self._easel.draft)
            case "try", "driving" if (way := self._easel.way) is not None:
                self._begin(again=True)
                self._plan, self._phase = follow(way, self._embodiment, self._observation), "trying"
            case "again", _ if not self._embodiment.real:
                self._begin(again=True)
            case "keep", "succeeded" | "failed" if self._keepable:
                self._keep()
            case "discard", _:
                self._say("Discarded." if self._steps else "Here is another layout.")
                self._next_layout()
            case "undo", _ if self.kept.entries:
                name = self.kept.entries[-1].path.name
                self._say(f"Took back {name}. It is now in {self.kept.undo().parent}.")
                self._insight.changed(empty=not self.kept.entries)

    @property
    def _keepable(self) -> bool:
        """A sketch that misses is worth keeping too: training explores around it."""
        return self._phase == "succeeded" or (self._phase == "failed" and self._plan is not None)

    def _keep(self) -> None:
        self._say("Saving…")
        self._report()
        if self._plan is not None and self._easel.sketch is not None:
            self.kept.add_sketch(self._easel.sketch)
        else:
            episode = self._recorder.finish()
            rewards = np.append(episode.rewards[:-1], np.float32(1))  # A marked one has none yet.
            self.kept.add_episode(replace(episode, rewards=rewards, terminated=True), self._layout)
        self._say(f"Kept {self.kept.entries[-1].path.name}.")
        self._insight.changed(empty=False)
        self._next_layout()

    def _next_layout(self) -> None:
        self._layout, self._phase = self._layout + 1, "resetting"
        self._report()
        if self._embodiment.real:
            from planrl.hardware.prompts import Operator  # It needs POSIX.

            # No key is held on the way home, so the page alone may not start it.
            Operator().confirm("The arm is about to go back to its start. Stand clear")
        self._begin()

    def _begin(self, *, again: bool = False) -> None:
        self._phase = "resetting"
        self._observation, info = self._env.reset(seed=self._layout)
        self._recorder = Recorder(self._env.unwrapped, self._observation, info)
        self._controls, self._phase = Controls(self._embodiment), "driving"
        self._plan = None
        self._episode, self._steps = self._episode + 1, 0
        if not again:
            self._easel = Easel(self._observation, self._embodiment, self._layout)
            self._server.publish("easel", self._easel.pictures | {"layout": str(self._layout)})
            self._server.publish("draft", self._easel.draft)
        self._show(self._observation)

    def _step(self) -> None:
        before = self._observation
        try:
            if self._plan is None:
                action = self._controls.take()
            else:
                action = self._plan.send(before) if self._steps else next(self._plan)
        except StopIteration:
            self._phase = "failed"
            return
        self._observation, reward, terminated, truncated, info = self._env.step(action)
        self._steps, self._notice = self._steps + 1, None
        self._show(self._observation)
        done = info.get("executed_action", action)
        self._recorder.add(done, float(reward), self._observation, info)
        self._controls.saw(before, self._observation)
        if terminated or truncated:
            self._phase = "succeeded" if info["success"] else "failed"

    def _rest(self) -> None:
        self._insight.poll()
        self._server.publish("found", self._insight.found)
        inner = self._env.unwrapped
        if self._embodiment.real and isinstance(inner, _Rigged):
            # Its world goes on without steps, and reading it also notices a fault.
            self._show({**self._observation, **inner.rig.read().frames})

    def _show(self, observation: Observation) -> None:
        seen = snapshot(observation, self._embodiment)
        if not self._embodiment.real:
            seen = filmed(seen, self._env.unwrapped)
        self._server.publish("frame", seen | {"step": self._steps, "episode": self._episode})

    def _say(self, text: str, kind: str = "note") -> None:
        self._notice = {"text": text, "kind": kind}

    def _report(self) -> None:
        state: dict[str, Any] = {
            "episode": self._episode,
            "phase": self._phase,
            "steps": self._steps,
        }
        state |= {"closed": self._controls.gripper != OPEN, "sketched": self._plan is not None}
        state |= {"moving": self._moving, "keepable": self._keepable, "notice": self._notice}
        kept = [(each.path.name, each.words) for each in self.kept.entries]
        self._server.publish("state", state | {"kept": kept})

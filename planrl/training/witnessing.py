"""What a run leaves for `planrl watch`: pictures on request, and its failed episodes.

Watching must change no result, so nothing here draws a random number or has the simulator draw.
"""

import json
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from planrl.files import write_atomically
from planrl.navigation import Navigator
from planrl.observations import Observation, hand_position, stage_info
from planrl.runs.folder import RunFolder
from planrl.runs.watching import FORMAT, answer, requested_at
from planrl.training.snapshots import Snapshot, numbers, snapshot
from planrl.training.system import System

if TYPE_CHECKING:
    from planrl.training.metrics import Metrics

TIME_SHARE = 0.02
"""The most of a run's time that pictures take: costly ones come less often."""
_LEAST_SECONDS = 0.1


class Spectator(gym.Wrapper):
    """Offers a snapshot after every physical step. Belongs inside `PlanThenInteract`.

    Args:
        offer: Is given a function that takes the snapshot, and need not call it.
    """

    def __init__(
        self,
        env: gym.Env,
        navigator: Navigator | None,
        system: System,
        offer: Callable[[Callable[[], Snapshot]], object],
    ) -> None:
        super().__init__(env)
        self._navigator, self._system, self._offer = navigator, system, offer

    def reset(self, **kwargs: Any) -> Any:
        self._count = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        observation, *outcome, info = self.env.step(action)
        self._count += 1
        self._offer(lambda: self._snapshot(observation, bool(info["success"])))
        return observation, *outcome, info

    def _snapshot(self, observation: Observation, success: bool) -> Snapshot:
        seen = snapshot(observation, self._system.interface.embodiment)
        seen |= {"step": self._count, "mode": "interact", "success": success}
        if (stage := stage_info(observation)) is not None:
            seen |= {"stages": self._system.describe_stages(), "stage": stage.index}
        if (navigator := self._navigator) is None:
            return seen
        if navigator.waypoint is not None:
            seen["waypoint"] = numbers(navigator.waypoint)
        if navigator.navigating:
            seen["mode"] = "navigate"
            if navigator.path is not None:
                space = self.get_wrapper_attr("planning_space")
                seen["path"] = numbers(space.positions(navigator.path))
        return seen


class Transcript(gym.Wrapper):
    """Keeps what repeats an episode: its seed and the policy's actions. Belongs outermost."""

    def reset(self, **kwargs: Any) -> Any:
        self._seed, self._actions = kwargs["seed"], list[list[float]]()
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        self._actions.append(np.asarray(action).tolist())
        self._last, *outcome = self.env.step(action)
        return self._last, *outcome

    def transcript(self, setting: str | None = None) -> dict[str, Any]:
        """Return the latest episode, with where the `hand` ended, to check a replay by."""
        hand = numbers(hand_position(self._last)) if "proprio" in self._last else None
        return {"seed": self._seed, "setting": setting, "hand": hand, "actions": self._actions}


class Witness:
    """Answers a watcher's requests, and stores failed episodes, in one phase of a run.

    Args:
        phase: `training` or `evaluation`.
    """

    def __init__(self, run: RunFolder, system: System, metrics: "Metrics", phase: str) -> None:
        self._run, self._system, self._metrics, self._phase = run, system, metrics, phase
        self._next, self._answered = 0.0, requested_at(run)

    def spectate(self, env: gym.Env, navigator: Navigator | None) -> gym.Env:
        return Spectator(env, navigator, self._system, self._answer)

    def store(self, failures: Sequence[dict[str, Any]]) -> None:
        """Store `Transcript`s. A real robot's episodes are archived whole instead."""
        steps = self._metrics.env_steps
        if failures and not self._system.real:
            self._run.failures.mkdir(exist_ok=True)
            content = json.dumps({"format": FORMAT, "episodes": failures})
            write_atomically(self._run.failures / f"{self._phase}-{steps}.json", content.encode())

    def _answer(self, take: Callable[[], Snapshot]) -> None:
        if (started := time.monotonic()) < self._next:
            return
        if (requested := requested_at(self._run)) not in (None, self._answered):
            self._answered = requested
            try:
                seen = take() | {"phase": self._phase, "env_steps": self._metrics.env_steps}
            except Exception as error:  # Someone's own component need not expect to be drawn.
                seen = {"problem": repr(error)}
            answer(self._run, seen)
        now = time.monotonic()
        self._next = now + max(_LEAST_SECONDS, (now - started) / TIME_SHARE)

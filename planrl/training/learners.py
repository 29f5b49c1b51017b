"""Where the agent's updates happen: between its steps, or beside them."""

import copy
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from planrl.agents import Agent, Decision
from planrl.data.episode import Episode
from planrl.data.replay import Replay
from planrl.networks.lesson import Batch

Losses = list[dict[str, Tensor]]


class InlineLearner:
    """Does each thing at once, so that a run repeats exactly. A simulator can wait."""

    def __init__(self, agent: Agent, replay: Replay) -> None:
        self.agent, self.replay = agent, replay
        self._losses: queue.SimpleQueue[dict[str, Tensor]] = queue.SimpleQueue()

    def act(self, observations: Batch) -> Decision:
        return self.agent.act(observations, explore=True)

    def store(self, episode: Episode) -> None:
        self.replay.add(self.agent.for_replay(episode))

    def update(self) -> None:
        if self.replay.ready:
            self._losses.put(self.agent.learn(self.replay.sample))

    def take_losses(self) -> Losses:
        """Return the losses of the updates since the last call."""
        return [self._losses.get() for _ in range(self._losses.qsize())]

    def wait(self) -> None:
        """Return once every update that was asked for is done."""

    def close(self) -> None:
        pass


class BackgroundLearner(InlineLearner):
    """Stores and updates in a thread, so that a robot's control step never waits for them.

    Actions come from one of two copies of the agent. The thread refreshes the other and then swaps
    them, so no action sees half-written weights.
    """

    def __init__(self, agent: Agent, replay: Replay) -> None:
        super().__init__(agent, replay)
        self._copies: list[Any] = [(copy.deepcopy(agent), threading.Lock()) for _ in range(2)]
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue()
        self._error: Exception | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="learner", daemon=True)
        self._thread.start()

    def act(self, observations: Batch) -> Decision:
        self._raise_any_error()
        agent, lock = self._copies[0]
        with lock:
            return agent.act(observations, explore=True)

    def store(self, episode: Episode) -> None:
        self._jobs.put(partial(super().store, episode))

    def update(self) -> None:
        self._jobs.put(self._update_and_publish)

    def wait(self) -> None:
        self._jobs.join()
        self._raise_any_error()

    def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        self._thread.join()

    def _update_and_publish(self) -> None:
        super().update()
        spare, lock = self._copies[1]
        with lock:
            spare.load_state_dict(self.agent.state_dict())
        self._copies = self._copies[::-1]

    def _work(self) -> None:
        while (job := self._jobs.get()) is not None:
            try:
                if self._error is None and not self._closed:
                    job()
            except Exception as error:  # The acting thread raises it.
                self._error = error
            self._jobs.task_done()

    def _raise_any_error(self) -> None:
        if self._error is not None:
            raise self._error

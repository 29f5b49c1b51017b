"""Putting off Ctrl-C and SIGTERM until the run can be saved."""

import signal
import sys
import threading
from types import FrameType
from typing import Any, Self


class DeferredInterrupts:
    """Notes the first signal, for the loop to act on. A second one takes its usual course.

    Attributes:
        pending: Whether a signal has come.
    """

    def __init__(self) -> None:
        self.pending = False
        self._usual: dict[int, Any] = {}
        self._number = 0

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # No other may set handlers.
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._usual[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *error: object) -> None:
        self._restore()

    def deliver(self) -> None:
        """Let any pending signal do what it would have done."""
        if self.pending:
            self.pending = False
            signal.raise_signal(self._number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.pending, self._number = True, number
        self._restore()
        print("\nsaving at the end of this episode; interrupt again to stop now", file=sys.stderr)

    def _restore(self) -> None:
        while self._usual:
            signal.signal(*self._usual.popitem())

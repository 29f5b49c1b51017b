"""Putting off Ctrl-C and SIGTERM until the run can be saved."""

import contextlib
import os
import signal
import threading
from types import FrameType
from typing import Any, Self


class DeferredInterrupts:
    """Notes the first signal, for the loop to act on. A second Ctrl-C stops at once.

    A second SIGTERM waits too: schedulers and wrappers repeat it, and have SIGKILL for haste.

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
            self._restore()
            signal.raise_signal(self._number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.pending and number == signal.SIGINT:
            self._number = number
            self.deliver()
            return
        self.pending, self._number = True, number
        # `print` would raise if the signal came while a progress bar was being written.
        with contextlib.suppress(OSError):
            os.write(2, b"\nsaving at the end of this episode; Ctrl-C stops now\n")

    def _restore(self) -> None:
        while self._usual:
            signal.signal(*self._usual.popitem())

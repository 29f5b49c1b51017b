"""The 6 Hz clock of a real arm."""

import math
import time
from collections import deque

from planrl.hardware.rig import PERIOD

TOLERANCE = 0.1
"""The share of `PERIOD` by which a step may be late without counting as an overrun."""
_LEAST_THINKING, _MOST_THINKING = PERIOD / 5, PERIOD / 2


class Pacer:
    """Sends commands a `PERIOD` apart, however the policy's time varies.

    A step is observed shortly before its end, early enough for the slowest of the recent actions to
    be ready in time. The arm then moves on without a pause between steps.

    Attributes:
        commanded_at: When the latest step began, by `time.monotonic`.
        period: The seconds between the beginnings of the last two steps; NaN after `restart`.
    """

    def __init__(self) -> None:
        self._thinking: deque[float] = deque(maxlen=30)
        self.restart()

    def restart(self) -> None:
        """Let the next step begin at once, as after a reset or a wait for the operator."""
        self.commanded_at = self.period = self._observed_at = math.nan

    def begin(self) -> None:
        """Sleep until the next command is due. Time that was lost is not made up."""
        if (thinking := time.monotonic() - self._observed_at) < PERIOD:
            self._thinking.append(thinking)
            _sleep_until(self.commanded_at + PERIOD)
        now = time.monotonic()
        self.period, self.commanded_at = now - self.commanded_at, now

    def wait(self) -> None:
        """Sleep until it is time to observe."""
        slowest = max(self._thinking, default=0.0)
        reserve = min(max(1.25 * slowest, _LEAST_THINKING), _MOST_THINKING)
        self._observed_at = self.commanded_at + PERIOD - reserve
        _sleep_until(self._observed_at)

    @property
    def overrun(self) -> bool:
        return self.period > (1 + TOLERANCE) * PERIOD


def _sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.monotonic()))

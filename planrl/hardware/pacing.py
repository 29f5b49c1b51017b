"""The 6 Hz clock of a real arm."""

import math
import time

from planrl.hardware.rig import PERIOD

TOLERANCE = 0.1
"""The share of `PERIOD` by which a step may be late without counting as an overrun."""


class Pacer:
    """Keeps observations a `PERIOD` apart, whatever time the policy takes between steps.

    Attributes:
        commanded_at: When the latest step began, by `time.monotonic`.
        period: The seconds between the beginnings of the last two steps; NaN after `restart`.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Count from now, as after a reset or a wait for the operator."""
        self._due = time.monotonic()
        self.commanded_at = self.period = math.nan

    def begin(self) -> None:
        """Note that a command goes out now."""
        now = time.monotonic()
        self.period, self.commanded_at = now - self.commanded_at, now
        # A late action gets a whole period to show its effect, and lost time is not made up.
        late = now - self._due > PERIOD / 2
        self._due = (now if late else self._due) + PERIOD

    def wait(self) -> None:
        """Sleep until it is time to observe."""
        time.sleep(max(0.0, self._due - time.monotonic()))

    @property
    def overrun(self) -> bool:
        return self.period > (1 + TOLERANCE) * PERIOD

import math
from types import SimpleNamespace

import pytest

from planrl.hardware import pacing


def play(monkeypatch, thinking):
    """Return each step's period, overrun and time from command to observation, on a false clock."""
    now, rows = [0.0], []
    clock = SimpleNamespace(monotonic=lambda: now[-1], sleep=lambda dt: now.append(now[-1] + dt))
    monkeypatch.setattr(pacing, "time", clock)
    pacer = pacing.Pacer()
    for seconds in thinking:
        clock.sleep(seconds)
        pacer.begin()
        pacer.wait()
        rows.append((pacer.period, pacer.overrun, now[-1] - pacer.commanded_at))
    return zip(*rows, strict=True)


def test_the_time_that_the_policy_takes_is_part_of_the_period(monkeypatch):
    periods, overruns, _ = play(monkeypatch, [0.04] * 4)
    assert math.isnan(periods[0]) and periods[1:] == pytest.approx([1 / 6] * 3)
    assert not any(overruns)


def test_a_late_action_is_an_overrun_and_still_gets_its_period(monkeypatch):
    periods, overruns, acting = play(monkeypatch, [0, 0, 1, 0, 0])
    assert overruns == (False, False, True, False, False)
    assert periods[2:] == pytest.approx([7 / 6, 1 / 6, 1 / 6]) and min(acting) > 0.16

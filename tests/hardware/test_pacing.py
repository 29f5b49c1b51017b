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


def test_commands_are_even_although_the_policy_is_not(monkeypatch):
    periods, overruns, _ = play(monkeypatch, [0.001, 0.03, 0.001, 0.02])
    assert math.isnan(periods[0]) and periods[1:] == pytest.approx([1 / 6] * 3)
    assert not any(overruns)


def test_a_slow_policy_overruns_once_and_is_then_given_more_time(monkeypatch):
    periods, overruns, acting = play(monkeypatch, [0.07] * 4)
    assert overruns == (False, True, False, False) and periods[2:] == pytest.approx([1 / 6] * 2)
    assert min(acting) == pytest.approx(1 / 12)


def test_lost_time_is_not_made_up(monkeypatch):
    periods, overruns, acting = play(monkeypatch, [0, 0, 1, 0, 0])
    assert overruns == (False, False, True, False, False)
    assert periods[3:] == pytest.approx([1 / 6] * 2) and min(acting) > 0.13

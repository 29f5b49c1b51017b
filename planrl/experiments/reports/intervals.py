"""95% confidence intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

Interval = tuple[float, float]
_POINTS_AT_ONCE = 16
"""Of a curve. Each takes 80 kB for every seed."""


def wilson(successes: int, episodes: int) -> Interval:
    """Return the interval of a success rate: what other episodes might give for the same policy."""
    interval = stats.binomtest(successes, episodes).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def bootstrap(*tasks: Sequence[float]) -> Interval | None:
    """Return the percentile interval of the mean over tasks: what other seeds might give.

    Each argument holds one task's scores by seed, and is resampled on its own. With a single seed
    there is no interval.
    """
    if min(map(len, tasks)) < 2:
        return None
    low, high = _percentiles(tasks)
    return float(low), float(high)


def bootstrap_curve(scores: np.ndarray) -> np.ndarray:
    """Return `bootstrap`'s lows and highs `[2, T]` for scores `[seeds, T]`, from two seeds up."""
    starts = range(0, scores.shape[1], _POINTS_AT_ONCE)
    return np.hstack([_percentiles([scores.T[i : i + _POINTS_AT_ONCE]]) for i in starts])


def _percentiles(tasks: Sequence[ArrayLike]) -> np.ndarray:
    def mean(*samples: np.ndarray, axis: int) -> np.ndarray:
        return np.mean([sample.mean(axis=axis) for sample in samples], axis=0)

    rng = np.random.default_rng(0)
    result = stats.bootstrap(tasks, mean, axis=-1, method="percentile", rng=rng)
    return np.array(result.confidence_interval)

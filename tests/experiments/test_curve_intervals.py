import numpy as np
from scipy import stats

from planrl.experiments.reports.intervals import bootstrap_curve


def test_a_curves_band_is_the_interval_of_each_point_alone():
    scores = np.random.default_rng(1).random((4, 19))
    alone = [
        stats.bootstrap([point], np.mean, method="percentile", rng=0).confidence_interval
        for point in scores.T
    ]
    np.testing.assert_allclose(bootstrap_curve(scores).T, alone, rtol=1e-12)

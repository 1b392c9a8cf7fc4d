import joblib
import numpy as np
import pytest

from surveytopics.analysis.studies.paper_simulation import paper_simulation, score_estimates


def test_scores_by_hand():
    mean, lower, upper = np.array([[[0.4], [0.8]], [[0.3], [0.7]], [[0.6], [0.9]]])
    assert score_estimates(np.array([0.5]), mean, lower, upper) == pytest.approx(
        {
            "rmse": np.sqrt((0.01 + 0.09) / 2),
            "absolute_bias": 0.1,
            "interval_score": (0.3 + 0.2 + 40 * 0.2) / 2,
            "scaled_interval_score": 4.25 * 0.025,
            "coverage": 0.5,
        }
    )


def test_weights_remove_the_bias_in_the_shares():
    with joblib.parallel_config(n_jobs=1):
        table = paper_simulation(12, seed=1, draws=200, tune=100).set_index(["parameter", "model"])
    assert table.absolute_bias["theta", "unweighted"] == pytest.approx(0.22, abs=0.03)
    assert table.absolute_bias["theta", "weighted"] < 0.03
    assert table.rmse["phi"].max() < 0.02

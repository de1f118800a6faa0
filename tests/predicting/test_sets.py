import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import outsample


def rare(rng, n):
    X = rng.normal(size=(n, 2))
    return X, (rng.random(n) < expit(1.5 * X[:, 0] - 4.9)).astype(int)


def test_sets_hold_a_class_of_two_percent_as_often_as_the_rest():
    rng, held = np.random.default_rng(0), []
    new, truth = rare(rng, 10_000)
    for _ in range(25):
        sets = outsample.select(LogisticRegression(), *rare(rng, 1500), cv=3, metric="log_loss").predict_set(new)
        held.append([np.mean([code in sets[at] for at in np.flatnonzero(truth == code)]) for code in (0, 1)])
    assert 0.87 <= np.mean(held, axis=0)[1] <= 0.95
    assert np.mean(held, axis=0)[0] >= 0.9


def test_the_likeliest_class_stays_in_the_set_above_a_low_threshold():
    X, y = rare(np.random.default_rng(1), 2000)
    result = outsample.select(LogisticRegression(), X, y, cv=3)
    flagged = X[(result.predict(X) == 1) & (result.predict_proba(X)[:, 0] > 0.5)]
    assert len(flagged) > 100
    assert all(labels == [0, 1] for labels in result.predict_set(flagged, 0.6))

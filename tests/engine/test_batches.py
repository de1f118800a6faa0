"""Training rows and new rows are never predicted in one batch."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler
from sklearn.tree import DecisionTreeRegressor

from outsample.core.splits import listed
from outsample.fitting.study import prepare


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_a_bootstrap_sample_and_the_rows_out_of_it(rows, container, shortcuts):
    (X, y), zscored = rows, FunctionTransformer(lambda X: container(zscore(dense(X))))
    models = [
        make_pipeline(zscored, Ridge(solver="lsqr", tol=1e-12)),
        make_pipeline(zscored, MaxAbsScaler(), Ridge(tol=1e-12)),
        make_pipeline(zscored, DecisionTreeRegressor(max_depth=2, random_state=0)),
    ]
    sample, everything = np.random.default_rng(0).integers(60, size=60), np.arange(60)
    found = prepare(models, container(X), y, n_jobs=1, shortcuts=shortcuts).predict(listed(60, [sample], [everything]))
    drawn = np.isin(everything, sample)
    for model, values in zip(models, found.values, strict=True):
        fitted = clone(model).fit(container(X[sample]), y[sample])
        for batch in (drawn, ~drawn):
            np.testing.assert_allclose(values[batch], fitted.predict(container(X[batch])), atol=1e-7)

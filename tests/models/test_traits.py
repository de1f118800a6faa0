import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import KNNImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR
from sklearn.tree import DecisionTreeRegressor

from outsample import BestSubsetRegressor, NeighborsRegressor
from outsample.fitting.choice import make_design
from outsample.fitting.study import prepare
from outsample.models.traits import Traits, traits_of


class Stranger(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self


class Declaring(Stranger):
    traits = Traits(rigid=True)


class OwnBooster(LGBMRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (Ridge(), "rigid"),
        (LinearSVR(), "rigid"),
        (BestSubsetRegressor(), "rigid"),
        (Declaring(), "rigid"),
        (make_pipeline(StandardScaler(), TransformedTargetRegressor(Ridge())), "rigid"),
        (make_pipeline(make_column_transformer((KNNImputer(), [0])), Ridge()), "rigid keeps_rows"),
        (DecisionTreeRegressor(), "local"),
        (NeighborsRegressor(), "local keeps_rows"),
        (RandomForestRegressor(), "costly local"),
        (LGBMRegressor(), "costly local"),
        (OwnBooster(), "costly local"),
        (BaggingRegressor(Ridge()), "costly"),
        (VotingRegressor([("a", LGBMRegressor()), ("b", SVR())]), "costly keeps_rows"),
        (MLPRegressor(), "costly"),
        (Stranger(), "costly"),
    ],
)
def test_traits(model, expected):
    assert traits_of(model) == Traits(**dict.fromkeys(expected.split(), True))


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        SVR(),
        KernelRidge(),
        KNeighborsRegressor(),
        GaussianProcessRegressor(optimizer=None),
        Nystroem(n_components=9),
    ],
)
def test_rows_are_said_to_be_kept_when_a_fitted_array_holds_one(model):
    X = np.random.default_rng(0).normal(size=(30, 3))
    arrays = [value for value in vars(clone(model).fit(X, X[:, 0] ** 2)).values() if isinstance(value, np.ndarray)]
    assert traits_of(model).keeps_rows == any(np.isin(X, array).all(axis=1).any() for array in arrays)


@pytest.mark.parametrize(("models", "folds"), [(Ridge(), 100), (LGBMRegressor(), 10), ([Ridge(), LGBMRegressor()], 25)])
def test_a_square_table_gets_many_folds_only_for_cheap_models(models, folds):
    X = np.random.default_rng(0).normal(size=(120, 110))
    assert len(make_design(prepare(models, X, X[:, 0] + X[:, 1:].sum(axis=1)), "auto").splits) == folds

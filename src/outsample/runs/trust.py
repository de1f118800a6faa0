"""What a run may import and build without the user's consent."""

from collections.abc import Collection, Iterable
from importlib import import_module
from typing import Any

from outsample.core.errors import InputError, listing

_KERNELS = ("ConstantKernel", "DotProduct", "Matern", "Product", "RBF", "Sum", "WhiteKernel")
_BOOSTERS = ("catboost.core.CatBoost", "lightgbm.sklearn.LGBM", "xgboost.sklearn.XGB", "xgboost.sklearn.XGBRF")
_OWN_MODELS, _TASKS = ("Additive", "Blend", "Boosted", "Kernel"), ("Classifier", "Regressor")

# A recipe may name scikit-learn's estimators and these.
BUILDING_BLOCKS = frozenset(
    {
        *(stem + task for stem in _BOOSTERS for task in ("Classifier", "Regressor")),
        "outsample.core.boosters.EncodedBooster",
        *(f"outsample.models.{name.lower()}.{name}{task}" for name in _OWN_MODELS for task in _TASKS),
        "outsample.models.best_subset.BestSubsetRegressor",
        "outsample.models.calibrated.Calibrated",
        "outsample.models.codes.Codes",
        "outsample.models.columns.Columns",
        "outsample.models.guess.GuessClassifier",
        "outsample.models.last_value.LastValue",
        "outsample.models.near_range.NearRange",
        "outsample.models.neighbors.NeighborsClassifier",
        "outsample.models.neighbors.NeighborsRegressor",
        "sklearn.compose.make_column_selector",
        *(f"sklearn.feature_selection.{name}" for name in ("chi2", "f_classif", "f_regression", "r_regression")),
        *(f"sklearn.feature_selection.mutual_info_{name}" for name in ("classif", "regression")),
        *(f"sklearn.gaussian_process.kernels.{name}" for name in _KERNELS),
        *(f"sklearn.model_selection.{name}" for name in ("KFold", "StratifiedKFold", "TimeSeriesSplit")),
        *(f"numpy.{name}" for name in ("exp", "expm1", "log", "log10", "log1p", "sqrt", "square")),
        *(f"numpy.{name}" for name in ("float32", "float64", "int32", "int64", "number")),
        *(f"builtins.{name}" for name in ("bool", "float", "int", "object", "str")),
    }
)

# A stored model may hold those, what skops trusts, and these parts of fitted estimators.
FITTED_PARTS = frozenset(
    {
        "collections.OrderedDict",
        "functools.partial",
        "lightgbm.basic.Booster",
        "numpy.dtype",
        "outsample.models.kernel.KernelFit",
        "outsample.models.kernel.Space",
        "outsample.models.scored.penalised.Coefficients",
        "outsample.models.scored.response.Response",
        *(f"outsample.models.scored.terms.{name}" for name in ("Category", "Number", "Terms")),
        "outsample.models.scored.training.AdditiveFit",
        "outsample.models.subset_path.SubsetFit",
        "outsample.models.subset_terms.Term",
        "outsample.models.subset_terms.Terms",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        *(f"sklearn.feature_selection._univariate_selection.{name}" for name in ("chi2", "f_classif", "f_regression")),
        *(f"sklearn.metrics._dist_metrics.{name}Distance64" for name in ("Euclidean", "Manhattan", "Minkowski")),
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        *(f"sklearn.neural_network._stochastic_optimizers.{name}Optimizer" for name in ("Adam", "SGD")),
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils.validation.check_array",
        "xgboost.callback.EarlyStopping",
        "xgboost.core.Booster",
    }
)


def as_names(trust: Any) -> frozenset[str]:
    """The `trust` argument as full names."""
    items = trust if isinstance(trust, Iterable) and not isinstance(trust, str) else [trust]
    if not all(isinstance(item, str) or hasattr(item, "__qualname__") for item in items):
        raise InputError(f"`trust` takes a list of types or of their full names, not {trust!r}.")
    return frozenset(item if isinstance(item, str) else f"{item.__module__}.{item.__qualname__}" for item in items)


def require_trusted(what: str, unlisted: Collection[str], trust: Collection[str]) -> None:
    if unknown := sorted(set(unlisted).difference(trust)):
        raise InputError(
            f"{what} uses {listing(unknown, 20)}, which outsample does not trust by itself, because loading runs that "
            "code. If you trust the run, name each with `--trust` (`load(path, trust=[...])` in Python)."
        )


def public_name(thing: Any) -> str:
    """The shortest import path of a class or function. scikit-learn's private modules move between versions."""
    module, name = getattr(thing, "__module__", None) or "numpy", getattr(thing, "__name__", "")
    public = module.partition("._")[0]
    for home in (public, module):
        try:
            if getattr(import_module(home), name, None) is thing:
                return f"{home}.{name}"
        except ImportError:
            continue
    raise TypeError(f"`{name or type(thing).__name__}` cannot be imported by name")

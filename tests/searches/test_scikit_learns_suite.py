"""The installed scikit-learn's own tests of its searches, run against ours."""

import sys
import warnings
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from unittest.mock import patch

import pytest
from sklearn import model_selection

from outsample import GridSearchCV, InputError, RandomizedSearchCV

pytestmark = pytest.mark.filterwarnings("ignore")

# Where every mean score is NaN, scikit-learn crowns the first candidate and we raise.
EXPECT_A_WINNER_AMONG_NAN = ("test_search_cv_results_none_param", "test_unsupported_sample_weight_scorer")


def suite_with_our_searches():
    """Loaded under a name of its own, so that scikit-learn's module keeps scikit-learn's classes."""
    path = find_spec("sklearn.model_selection.tests.test_search").origin
    spec = spec_from_file_location("sklearn.model_selection.tests.test_our_search", path)
    suite = sys.modules[spec.name] = module_from_spec(spec)
    with (
        patch.multiple(model_selection, GridSearchCV=GridSearchCV, RandomizedSearchCV=RandomizedSearchCV),
        warnings.catch_warnings(action="ignore"),  # of marks that only scikit-learn's own settings register
    ):
        spec.loader.exec_module(suite)
    return suite


SUITE = suite_with_our_searches()
# The Array API tests skip unless SciPy was imported with SCIPY_ARRAY_API set.
TESTS = {name: test for name, test in vars(SUITE).items() if name.startswith("test_") and "array_api" not in name}
globals().update({name: test for name, test in TESTS.items() if name not in EXPECT_A_WINNER_AMONG_NAN})


def test_the_suite_uses_our_searches():
    assert (SUITE.GridSearchCV, SUITE.RandomizedSearchCV) == (GridSearchCV, RandomizedSearchCV)
    assert len(TESTS) > 50


@pytest.mark.parametrize("name", EXPECT_A_WINNER_AMONG_NAN)
def test_we_crown_no_winner_among_nan_scores(name):
    with pytest.raises(InputError, match="every mean test score is NaN"):
        TESTS[name]()

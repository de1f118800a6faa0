import numpy as np
import pytest
from sklearn.svm import SVC, NuSVC

from outsample.core.outputs import read_outputs
from outsample.core.target import make_target


@pytest.mark.parametrize("model", [SVC(kernel="linear"), NuSVC(kernel="linear"), SVC()])
def test_a_support_vector_machine_is_asked_once(model, monkeypatch):
    X, y = np.array([[-1.0], [-2], [1], [2]]), np.array(["a", "a", "b", "b"], dtype=object)
    queries, target = (
        np.linspace(-2, 2, 9)[:, None],
        make_target(y, "classification"),
    )  # 0 is on the boundary
    expected = model.fit(X, y).predict(queries)
    monkeypatch.setattr(type(model), "predict", None)
    np.testing.assert_array_equal(
        target.decode(read_outputs(model, queries, target, "decisions").values[0, 0]), expected
    )

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import outsample
from outsample.fitting.study import prepare


def visits():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(200, 5)), columns=list("abcdy")).assign(patient=np.arange(200) // 4)


def overlap(*arguments, **options):
    return " ".join(
        note.message for note in prepare("ridge", *arguments, **options).notes if note.code == "test_overlap"
    )


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas])
def test_the_verdict_names_known_patients_in_a_test_set_that_is_scored_as_given(convert):
    train, test = visits()[:150], visits()[150:]
    result = outsample.select("linear", convert(train), "y", test=(convert(test), "y"), n_jobs=1)
    assert result.test.value == pytest.approx(np.sqrt(np.mean((result.predict(test) - test["y"]) ** 2)))
    assert "2 test rows have the same `patient`" in result.reading


def test_known_patients_are_accepted_when_grouping_is_off():
    table = visits()
    assert "100 test rows" in overlap(table[::2], "y", test=(table[1::2], "y"))
    assert not overlap(table[::2], "y", test=(table[1::2], "y"), groups="none")


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_copies_of_training_rows_are_counted(convert):
    X, y = visits()[list("abcd")].to_numpy(), visits()["y"].to_numpy()
    assert "30 test rows have the same features" in overlap(convert(X[:150]), y[:150], test=(convert(X[120:]), y[120:]))


def test_repeats_of_discrete_rows_are_natural():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (300, 3)), rng.normal(size=300)
    assert not overlap(X[:200], y[:200], test=(X[200:], y[200:]))


@pytest.mark.parametrize("role", ["groups", "time"])
def test_named_groups_and_times_are_compared(role):
    table = visits().rename(columns={"patient": "k"})
    assert "2 test rows" in overlap(table[:150], "y", test=(table[150:], "y"), **{role: "k"})
    assert not overlap(table[:152], "y", test=(table[152:], "y"), **{role: "k"})


def test_a_group_of_empty_text_is_blank():
    table = visits()
    with pytest.raises(outsample.InputError, match="blank in 4 rows"):
        prepare("ridge", table, "y", groups=np.where(table["patient"] == 0, " ", table["patient"].astype(str)))

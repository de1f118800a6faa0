import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import outsample

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(90, 2)), columns=["dose", "age"])
Y = (X["dose"] + rng.normal(size=90)).rename("effect")
ILL = pd.Series(np.where(Y > 0.7, "ill", "well"), name="state")
ROW = np.arange(90)
RIDGES = outsample.grid(Ridge(), {"alpha": [1, 100]})
PATIENTS = {"X": X.assign(patient_id=ROW // 3), "groups": "patient_id"}
CLASSES = {"models": outsample.grid(LogisticRegression(), {"C": [0.1, 1]}), "y": ILL}
COPIES = ROW % 45

# The arguments, what the paragraph must say, and what it must not.
DESIGNS = {
    "plain": (
        {},
        ["90 rows", "2 candidate models", "3-fold", "Tsamardinos", "depart from that paper", "rests on simulation"],
        ["stratified", "weight", "threshold", "imputation", "excluded", "test set"],
    ),
    "one model": (
        {"models": Ridge()},
        ["no correction for a choice", "rests on simulation"],
        ["We chose", "candidates"],
    ),
    "families": ({"models": "linear", "X": X.assign(k=1)}, ["within each training set", "1 identifier or const"], []),
    "failures": ({"models": outsample.grid(Ridge(), {"alpha": [1, -1]})}, ["1 could not be fitted"], []),
    "blanks": ({"y": Y.where(ROW >= 4), "test": 10}, ["76 rows", "excluded 4 of the 90", "missing target"], []),
    "groups": (PATIENTS, ["30 patients (by “patient_id”)", "never divided", "held-out patients", "new patients"], []),
    "copies": ({"X": X.iloc[COPIES], "y": Y.iloc[COPIES]}, ["duplicate rows never divided"], []),
    "time": ({"time": ROW}, ["forward-chaining", "6 blocks of consecutive", "later dates"], ["shuffled"]),
    "two tested times": ({"time": ROW // 15}, ["resamples of the held-out rows"], ["consecutive"]),
    "groups and time": (PATIENTS | {"time": ROW}, ["without the patients being tested"], ["consecutive"]),
    "row order": ({"cv": outsample.Forward(3, gap=2)}, ["order given", "gap of 2 rows"], ["consecutive"]),
    "repeats": ({"cv": outsample.Folds(3, 2)}, ["repeated twice", "over the repeats"], []),
    "holdout": ({"cv": 0.2}, ["single hold-out of 18 rows, drawn at random"], ["-fold", "pooled"]),
    "latest holdout": ({"cv": 0.2, "time": ROW}, ["latest times"], ["at random"]),
    "loo": ({"cv": "loo"}, ["leave-one-out"], []),
    "loo by group": (PATIENTS | {"cv": "loo"}, ["patients one at a time"], []),
    "leaky splits": (
        PATIENTS | {"cv": KFold(4), "time": ROW},
        ["4 training and test splits specified", "same patients in both", "did not respect", "on new rows was"],
        ["never divided"],
    ),
    "weights": ({"sample_weight": 1 + ROW % 2}, ["in scoring and in fitting"], []),
    "unused weights": ({"models": KNeighborsRegressor(), "sample_weight": 1 + ROW % 2}, ["not every model"], []),
    "one-se": ({"rule": "one-se"}, ["simplest candidate whose score lay within one standard error"], []),
    "overlap": ({"rule": "overlap"}, ["overlapped"], []),
    "locked": ({"test": 0.2}, ["72 rows", "A further 18 rows", "scored once", "based on the jackknife"], []),
    "given test": ({"test": (X + 1, Y)}, ["separate test set of 90 rows"], ["at random", "excluded"]),
    "locked classes": (CLASSES | {"test": 0.2}, ["stratified", "Clopper"], ["effective", "threshold"]),
    "locked groups": (CLASSES | PATIENTS | {"test": 0.2}, ["patients kept whole", "effective sample size"], []),
    "tuned cut": (CLASSES | {"metric": "roc_auc"}, ["called “ill”", "best balanced", "within each test set"], []),
    "precision": (CLASSES | {"metric": "average_precision"}, ["pooled value if lower"], ["heavy"]),
    "given cut": (
        CLASSES | {"threshold": 0.3},
        ["0.300, a threshold set by", "its recall was"],
        ["balanced", "default threshold"],
    ),
    "wald": ({"interval": "wald"}, ["Bayle", "not corrected", "square roots"], ["Tsamardinos", "repeated within"]),
    "corrected-t": ({"interval": "corrected-t"}, ["Nadeau", "25 random", "repeated within"], ["Tsamardinos"]),
    "conservative-z": ({"interval": "conservative-z", "models": Ridge()}, ["10 random halvings"], ["choice"]),
    "nested": ({"interval": "nested", "metric": "mae"}, ["Bates", "5 folds and 10 repeats"], ["square roots"]),
    "noise": ({"y": rng.normal(size=90)}, ["did not show"], []),
    "giveaway": ({"X": X.assign(later=10 * Y)}, ["give the target away"], []),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_paragraph_describes_what_was_done(design):
    arguments, said, unsaid = DESIGNS[design]
    paragraph = outsample.select(**{"models": RIDGES, "X": X, "y": Y, "cv": 3, "n_jobs": 1} | arguments).methods()
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in [*unsaid, "unbiased", "\n", "`"] if words in paragraph] == []


def test_a_refit_on_other_rows_admits_the_earlier_choice():
    refitted = outsample.select(RIDGES, X, Y, n_jobs=1).refit(X[:60], Y[:60], n_jobs=1)
    assert "chosen in an earlier analysis" in refitted.methods()


def test_it_quotes_the_verdicts_figures_the_versions_and_the_seed():
    selection = outsample.select(RIDGES, X, Y, rng=7, confidence_level=0.9, n_jobs=1)
    figures = selection.estimate.reading.partition("about ")[2].rstrip(".")
    for words in (figures, "90% interval", f"scikit-learn {selection.versions['scikit-learn']}", "seed 7"):
        assert words in selection.methods()

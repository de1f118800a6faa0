"""LogisticRegression as the installed scikit-learn spells it, from settings written as in 1.9."""

from sklearn.linear_model import LogisticRegression

from outsample.core.versions import respell, settings_today


def logistic(**settings):
    return LogisticRegression(**settings_today(LogisticRegression, settings, {}))


def strengths(Cs):
    names, values = zip(*(respell(LogisticRegression, "C", C) for C in Cs), strict=True)
    return {names[0]: list(values)}

"""The preparation for families that handle blanks and categories themselves."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer

from outsample.core.arrays import Floats


def word_indicators(most_words: int) -> CountVectorizer:
    return CountVectorizer(max_features=most_words, binary=True, token_pattern=r"\w+|^\W+$")


class Codes(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn the frame from `Columns` into a matrix: the numbers, a code for each category, then indicators of words.

    The frame has `n_numbers` numbers, then `n_categories` categories, and then free text. An unseen level is NaN.
    """

    ignores_target = True

    def __init__(self, n_numbers: int = 0, n_categories: int = 0, most_words: int = 300) -> None:
        self.n_numbers = n_numbers
        self.n_categories = n_categories
        self.most_words = most_words

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        words = X.iloc[:, self.n_numbers :].to_numpy().T
        self.levels_ = [np.sort(pd.unique(cells)) for cells in words[: self.n_categories]]
        self.texts_ = [word_indicators(self.most_words).fit(cells) for cells in words[self.n_categories :]]
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        words = X.iloc[:, self.n_numbers :].to_numpy().T
        categories, texts = words[: self.n_categories], words[self.n_categories :]
        codes = (
            pd.Index(levels, dtype=object).get_indexer(pd.Index(cells, dtype=object))
            for levels, cells in zip(self.levels_, categories, strict=True)
        )
        return np.column_stack(
            [
                X.iloc[:, : self.n_numbers].to_numpy(dtype=np.float64),
                *(np.where(each < 0, np.nan, each) for each in codes),
                *(text.transform(cells).toarray() for text, cells in zip(self.texts_, texts, strict=True)),
            ]
        )

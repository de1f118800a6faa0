"""Text vectorisers: each document is cut into terms once, for all splits and all limits on the vocabulary.

Terms are counted before the rows are split, but each split takes its vocabulary from its own training rows.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from outsample.core.arrays import Bools
from outsample.core.features import Features
from outsample.core.step import Estimator, Step
from outsample.core.versions import is_untested
from outsample.shortcuts.chains import Chain, split_steps
from outsample.shortcuts.protocol import ANY, FLAG, NUMBER, Verified, is_verified

ROUTE_SUFFIX = ", tokenised once"
_WEIGHTING = ("norm", "smooth_idf", "sublinear_tf", "use_idf")
_VARIED = ("binary", "dtype", "max_df", "max_features", "min_df", *_WEIGHTING)
# The vectoriser's own analyser reads these.
_ANALYSIS = """
    analyzer decode_error encoding lowercase ngram_range preprocessor stop_words strip_accents token_pattern tokenizer
"""
_VERIFIED: Verified = {
    **dict.fromkeys((*_ANALYSIS.split(), *_WEIGHTING), ANY),
    **dict.fromkeys(("max_df", "min_df"), NUMBER),
    "binary": FLAG,
    "dtype": (type,),
    "input": ("content",),
    "max_features": (None, *NUMBER),
    "vocabulary": (None,),
}
VERIFIED: dict[type, Verified] = dict.fromkeys((CountVectorizer, TfidfVectorizer), _VERIFIED)


class CountTerms(BaseEstimator):
    """Counts every term. Columns are in the terms' order, and a row's entries in the order of its text."""

    learns_nothing = True  # the columns that a split's training rows lack are dropped by the next step

    def __init__(self, vectoriser: CountVectorizer) -> None:
        self.vectoriser = vectoriser

    def fit_transform(self, documents: Any, y: Any = None) -> Features:
        met: dict[Any, int] = defaultdict(count().__next__)
        terms, counts, ends = self._count(documents, met)
        self.columns_ = {term: column for column, term in enumerate(sorted(met))}
        columns = np.fromiter(map(self.columns_.__getitem__, met), np.int32, len(met))
        return self._matrix(counts, columns[terms], ends)

    def transform(self, documents: Any) -> Features:
        spare = len(self.columns_)
        terms, counts, ends = self._count(documents, defaultdict(lambda: spare, self.columns_))
        return self._matrix(counts, terms, ends)

    def _count(self, documents: Any, numbers: dict[Any, int]) -> tuple[list[int], list[int], list[int]]:
        if getattr(documents, "ndim", 1) != 1:
            raise ValueError("a text vectoriser takes one column of documents, and not a table")
        analyse, terms, counts, ends = self.vectoriser.build_analyzer(), list[int](), list[int](), [0]
        for document in documents:
            found = Counter(analyse(document))
            terms.extend(map(numbers.__getitem__, found))
            counts.extend(found.values())
            ends.append(len(terms))
        return terms, counts, ends

    def _matrix(self, counts: list[int], columns: Any, ends: list[int]) -> Features:
        """The last column takes the terms that are new."""
        kind = type(CountVectorizer().fit_transform(["word"]))  # a setting of scikit-learn decides it
        parts = (np.array(part, np.int32) for part in (counts, columns, ends))
        return kind(tuple(parts), shape=(len(ends) - 1, len(self.columns_) + 1))


class WeighTerms(BaseEstimator):
    """What `vectoriser` would give, from those counts. Even the entries' order is the same, so sums round alike."""

    ignores_target = True

    def __init__(self, vectoriser: CountVectorizer) -> None:
        self.vectoriser = vectoriser

    def fit_transform(self, counts: Features, y: Any = None) -> Features:
        kept = self._vocabulary(counts)
        self.columns_ = np.flatnonzero(kept)
        # The vectoriser numbers the terms as it meets them, and sorts each training row by those numbers.
        first = np.full(counts.shape[1], counts.nnz)
        np.minimum.at(first, counts.indices, np.arange(counts.nnz))
        as_met = np.argsort(first[kept])
        X = self._picked(counts, self.columns_[as_met])
        X = type(X)((X.data, as_met.astype(X.indices.dtype)[X.indices], X.indptr), shape=X.shape)
        if not isinstance(self.vectoriser, TfidfVectorizer):
            self.weighting_ = None
            return X
        self.weighting_ = TfidfTransformer(**{name: getattr(self.vectoriser, name) for name in _WEIGHTING}).fit(X)
        return self.weighting_.transform(X, copy=False)

    def transform(self, counts: Features) -> Features:
        X = self._picked(counts, self.columns_)
        return X if self.weighting_ is None else self.weighting_.transform(X, copy=False)

    def _picked(self, counts: Features, columns: Any) -> Features:
        X = counts[:, columns]
        X.sort_indices()
        X.data = (np.ones_like(X.data) if self.vectoriser.binary else X.data).astype(self.vectoriser.dtype)
        return X

    def _vocabulary(self, counts: Features) -> Bools:
        settings, (documents, terms) = self.vectoriser, counts.shape
        if not counts.nnz:
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        least, most = (
            each if isinstance(each, int | np.integer) else each * documents
            for each in (settings.min_df, settings.max_df)
        )
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        frequency = np.bincount(counts.indices, minlength=terms)
        kept = (frequency >= max(least, 1)) & (frequency <= most)
        if settings.max_features is not None and kept.sum() > settings.max_features:
            totals = frequency if settings.binary else np.bincount(counts.indices, counts.data, terms)
            # Ties fall as the sort happens to leave them, which depends on the type of the numbers.
            dropped = (-totals[kept].astype(settings.dtype)).argsort()[settings.max_features :]
            kept[np.flatnonzero(kept)[dropped]] = False
        if not kept.any():
            raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
        return kept


def share_tokens(chains: Sequence[Chain]) -> list[Chain]:
    return split_steps(chains, _varied, _split)


def _varied(step: Step) -> Collection[str] | None:
    known = step.kind in VERIFIED and is_verified(step, VERIFIED[step.kind])
    return _VARIED if known and step["dtype"] in (np.int64, np.float32, np.float64) else None


def _split(steps: list[Step]) -> tuple[Estimator, list[Estimator]] | None:
    vectorisers = [step.build() for step in steps]
    try:
        for vectoriser in vectorisers:
            vectoriser._validate_params()
            vectoriser._validate_ngram_range()
    except (ValueError, TypeError, AttributeError):
        return None
    if is_untested(steps[0].kind) and not all(map(_agrees, vectorisers)):
        return None
    return CountTerms(vectorisers[0]), [WeighTerms(vectoriser) for vectoriser in vectorisers]


def _agrees(vectoriser: CountVectorizer) -> bool:
    """Whether made-up documents give what the real vectoriser gives."""
    documents = [" ".join(f"Word{n}" for n in row) for row in np.random.default_rng(0).zipf(1.5, (100, 12))]
    try:
        ours = WeighTerms(vectoriser).fit_transform(CountTerms(vectoriser).fit_transform(documents))
        real = clone(vectoriser).fit_transform(documents)
        return ours.shape == real.shape and np.allclose(ours.toarray(), real.toarray())
    except Exception:
        return False

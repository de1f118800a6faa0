"""Tell which scale numbers are on, such as fractions or percentages, from others of their column."""

from collections.abc import Sequence

import numpy as np

from outsample.core.arrays import Floats

ENOUGH_VALUES = 5  # for their median to say something


def likely_scales(values: Floats, scales: Sequence[float], known: Sequence[float] | Floats) -> list[float]:
    """The factors that could bring `values` to the size of the `known` ones."""
    sizes, usual = _sizes(values), _sizes(np.asarray(known))
    if not len(sizes) or not len(usual):
        return list(scales[:1])
    least = usual.min() / 2 if min(known) * max(known) > 0 else 0
    scaled = np.outer(scales, sizes)
    fits = (least <= scaled) & (scaled <= 2 * usual.max())
    if not fits.any():
        return []
    best = fits[fits.sum(axis=1).argmax()]
    if (fits & ~best).mean(axis=1).max() > 0.1:  # some are on one scale and some on another
        return list(scales)
    left = [scale for scale, fit in zip(scales, fits, strict=True) if fit.mean() >= best.mean() - 0.1]
    if len(left) > 1 and len(np.unique(sizes)) >= ENOUGH_VALUES:
        return [scale for scale in left if 1 / 5 < scale * np.median(sizes) / np.median(usual) < 5] or left
    return left


def _sizes(values: Floats) -> Floats:
    return np.abs(values[np.isfinite(values) & (values != 0)])

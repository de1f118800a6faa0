"""What the user's estimators will not honour."""

from collections.abc import Sequence

from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import listing
from outsample.core.notes import Note
from outsample.models.booster_settings import boosters_in, ignored_parameters

AUTOMATIC_EARLY_STOPPING_ROWS = 10_000  # histogram boosting starts to hold rows out above this


def candidate_notes(candidates: Sequence[Candidate], data: Dataset) -> list[Note]:
    own = {candidate.base for candidate in candidates if not candidate.named_family}
    boosters = (booster for base in own for booster in boosters_in(base.estimator).values())
    ignored = sorted({name for booster in boosters for name in ignored_parameters(booster)})
    notes = [Note("unknown_parameter", f"LightGBM knows no {listing(ignored)}, and ignores it.")] if ignored else []
    if data.weights is None and data.groups is None and data.time is None:
        return notes
    bases = {candidate.base: candidate.family for candidate in candidates}
    unweighted = [name for base, name in bases.items() if not base.fits_with_weights]
    if data.weights is not None and unweighted:
        message = (
            f"{listing(dict.fromkeys(unweighted))} cannot be fitted with weights, so they count in the scores only."
        )
        notes.append(Note("weights_not_fitted", message))
    splitting = [name for base, name in bases.items() if _splits_inside(base, len(data))]
    if splitting and (data.groups is not None or data.time is not None):
        message = (
            f"{listing(dict.fromkeys(splitting))} splits its own training rows without regard to groups or time. "
            "The scores here stay honest, but its own tuning may be misled."
        )
        notes.append(Note("inner_splits", message))
    return notes


def _splits_inside(base: Base, n_rows: int) -> bool:
    settings = [(name.rpartition("__")[2], value) for name, value in base.estimator.get_params().items()]
    stops_early = (True, "auto") if n_rows > AUTOMATIC_EARLY_STOPPING_ROWS else (True,)
    return any(
        name in ("cv", "eval_fraction") or (name == "early_stopping" and value in stops_early)
        for name, value in settings
    )

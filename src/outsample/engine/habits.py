"""What the candidates' parameters say about where they can safely be fitted."""

from collections.abc import Iterator
from typing import Any

from outsample.engine.job import Job
from outsample.models.traits import is_vetted


def has_foreign_code(job: Job) -> bool:
    """Whether a candidate holds code from elsewhere, which might crash its process."""
    code = (value for _, value in _parameters(job) if hasattr(value, "fit") or callable(value))
    return not all(map(is_vetted, code))


def has_own_workers(job: Job) -> bool:
    """Whether a candidate has `n_jobs`. In this process it would fight ours for joblib's one pool."""
    return any(name.rpartition("__")[2] == "n_jobs" and value not in (None, 1) for name, value in _parameters(job))


def _parameters(job: Job) -> Iterator[tuple[str, Any]]:
    for base in {candidate.base for candidate in job.candidates}:
        yield "", base.estimator
        yield from base.estimator.get_params().items()
    for candidate in job.candidates:
        yield from candidate.settings.items()

"""A selection without its rows, and the files that hold it."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any
from zipfile import BadZipFile

import numpy as np

from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import is_frame
from outsample.core.later import Later, resolved
from outsample.core.placing import Place
from outsample.core.step import Estimator
from outsample.engine.work import describe
from outsample.evidence.choice import Choice
from outsample.evidence.findings import Findings
from outsample.predicting.model import FittedModel
from outsample.render.result import plain
from outsample.runs import format_1
from outsample.runs.codec import Codec
from outsample.runs.folder import ARRAYS, FORMAT, MODEL, MODEL_FACTS, RECIPE, RUN, Arrays, Files, read_folder
from outsample.runs.format_1_columns import recover_description
from outsample.runs.model import load_model
from outsample.runs.recipe import build_recipe
from outsample.runs.records import RecordCodec


@dataclass(frozen=True, eq=False)
class Run:
    """The findings, the evidence and the model. The evidence can be large, so it is read only when it is used.

    The recipe and the model's files stay as they were written, so a run can be saved again without trusting them.
    """

    findings: Findings
    stored_choice: Choice | Later[Choice]
    model: FittedModel
    recipe: bytes
    model_files: Files
    trust: frozenset[str] = frozenset()

    @property
    def choice(self) -> Choice:
        return resolved(self.stored_choice)

    def unfitted(self) -> Estimator:
        return build_recipe(self.recipe, self.trust)

    def files(self) -> dict[str, bytes]:
        """All but the results and the report, which are not read back."""
        codec, arrays = RecordCodec(), io.BytesIO()
        entries = [replace(entry, params=_storable(entry.params)) for entry in self.findings.candidates]
        model = {each.name: getattr(self.model, each.name) for each in fields(FittedModel) if each.name != "source"}
        findings = replace(self.findings, candidates=tuple(entries))
        run = codec.dumps({"format": FORMAT, "findings": findings, "model": model, "choice": self.choice})
        np.savez(arrays, allow_pickle=False, **codec.arrays)
        return {RUN: run, ARRAYS: arrays.getvalue(), RECIPE: self.recipe, **self.model_files}


def read_run(place: Place, trust: frozenset[str]) -> Run:
    files = read_folder(place, (RUN, RECIPE, MODEL, MODEL_FACTS))
    with _undamaged(place):
        content, arrays = json.loads(files[RUN]), Arrays(place)
        if content["format"] not in (1, FORMAT):
            raise InputError(
                f"The run has format {content['format']}, and this version reads {FORMAT}. Upgrade outsample."
            )
        choice: Choice | Later[Choice]
        if content["format"] == 1:
            findings, choice, model = format_1.migrate(content, arrays)
        else:
            codec = RecordCodec(arrays=arrays)
            findings, model = codec.decode(content["findings"]), codec.decode(content["model"])
            choice = Later(partial(_read_choice, place, codec, content["choice"]))
        stored = {name: files[name] for name in (MODEL, MODEL_FACTS) if name in files}
        source = Later(partial(load_model, stored, model["target"], trust))
        if "habits" in model:
            facts = model.pop("habits"), stored.get(MODEL_FACTS), model["used"], model["target"], source
            model["description"] = Later(partial(recover_description, *facts))
        fitted = FittedModel(source, **model)
        return Run(findings, choice, fitted, files.get(RECIPE, b""), stored, trust)


def rows_digest(data: Dataset, columns: list[Any]) -> str:
    """Equal for the same targets, weights and cells in these columns. It gives none of them away."""
    digest = hashlib.sha256(data.target.values.astype(np.float64).tobytes())
    parts = [data.X[name] for name in columns] if is_frame(data.X) else [data.X]
    if hasattr(data.X, "indptr"):
        parts = [data.X.data, data.X.indices, data.X.indptr]
    for cells in map(np.asarray, [*parts, [] if data.weights is None else data.weights]):
        digest.update(
            cells.astype(np.float64).tobytes() if cells.dtype.kind in "biuf" else ascii(cells.tolist()).encode()
        )
    return digest.hexdigest()


def _read_choice(place: Place, codec: RecordCodec, content: Any) -> Choice:
    with _undamaged(place):
        return codec.decode(content)


@contextmanager
def _undamaged(place: Place) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, BadZipFile, RecursionError) as error:
        raise InputError(
            f"The run `{place}` is damaged ({describe(error)}). Copy it again, or save it anew."
        ) from error


def _storable(params: Mapping[str, Any]) -> dict[str, Any]:
    """A value that has no exact form, such as an estimator, is kept as text."""
    kept = {name: plain(value) for name, value in params.items()}
    for name, value in params.items():
        with suppress(TypeError):
            Codec().encode(value)
            kept[name] = value
    return kept

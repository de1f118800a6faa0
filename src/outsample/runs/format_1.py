"""Reading the runs of format 1, which held a whole study where later ones hold its evidence."""

from typing import Any

import numpy as np

from outsample.evidence import verdict
from outsample.evidence.choice import Choice
from outsample.evidence.evidence import Evidence, without_features
from outsample.evidence.findings import Entry, Findings
from outsample.metrics.cuts import settle_cutting
from outsample.models.candidates import shown_params
from outsample.predicting.margins import class_margins
from outsample.render.result import Result
from outsample.runs.records import RECORDS, RecordCodec, stored_metric
from outsample.studies.learning_curve.call import LearningCurve
from outsample.studies.shuffle_test.call import ShuffleTest

Record = dict[str, Any]
_GONE = dict.fromkeys(("Design", "Habits", "KeptCurve", "KeptShuffles", "Thorough"), dict)


def migrate(content: Record, arrays: Any) -> tuple[Findings, Choice, Record]:
    """The findings, the choice, and the fields of the fitted model."""
    run = RecordCodec(RECORDS | _GONE, arrays).decode(content)
    study, found = run["study"], run["findings"]
    choice, entries = (
        _choice(study, found),
        tuple(Entry(**entry, varied=shown_params(entry["params"])) for entry in study["candidates"]),
    )
    data, names, shape = choice.evidence.data, study["columns"]["names"], study["columns"]["shape"]
    columns = list(range(shape[0] if shape else 1)) if names is None else names
    left_out = set(data.left_out) if entries[choice.winner].named_family else set()
    used, table = tuple(name for name in columns if name not in left_out), found["table"]
    losses = choice.evidence.metric.sign * table["cv"].to_numpy()
    findings = Findings(
        call="select",
        candidates=entries,
        winner=choice.winner,
        sentences=tuple(found["sentences"]),
        how=verdict.how_it_was_done(choice, len(used), study["design"]["words"], run["interval"]),
        threshold=study["threshold"],
        features=used,
        scheme=study["design"]["scheme"],
        leaders=verdict.leaders(entries, losses, table[["name", "cv", "se", "tied"]], choice.winner),
        fold_scores=study["scores"]["fold_scores"],
        checks=tuple(found["checks"]),
        locked=study["locked"] and without_features(study["locked"]),
        importance=found.get("importance"),
        thorough=_thorough(found["thorough"], choice) if "thorough" in found else {},
        **{name: found[name] for name in ("estimate", "baseline", "beats_baseline", "table", "notes", "versions")},
        **{name: found[name] for name in ("test", "exceedance", "digest")},
    )
    model = {
        "target": data.target.take(np.arange(0)),
        "names": None if names is None else tuple(names),
        "width": len(columns),
        "used": used,
        "habits": found["habits"],
        "cut": study["threshold"] and study["threshold"].value,
        "margins": run["margins"] if data.task == "regression" else class_margins(choice.held_out),
    }
    return findings, choice, model


def _choice(study: Record, found: Record) -> Choice:
    data, metric = without_features(study["data"]), stored_metric(study["metric"])
    evidence = Evidence(
        data,
        study["predictions"],
        tuple(entry["name"] for entry in study["candidates"]),
        metric,
        study["seed"],
        study["confidence_level"],
        found["estimate"].subject,
        cutting=settle_cutting(study["wanted_threshold"], metric, data.target),
        recorded=study["rescored"] | {"cv": study["scores"]["cv"]} if study["rescored"] else None,
    )
    return Choice(evidence, study["rule"], study["winner"], crowding=study["crowding"])


def _thorough(kept: Record, choice: Choice) -> dict[str, Result]:
    shared: Record = {"best": choice.name, "metric": choice.evidence.metric.name, "sign": choice.evidence.metric.sign}
    test = dict(kept["shuffle_test"])
    return {
        "learning_curve": LearningCurve(**kept["learning_curve"] | shared, gain=None),
        "shuffle_test": ShuffleTest(scores=test.pop("table"), **test | shared),
    }

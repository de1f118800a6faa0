"""Bringing a model that another release of scikit-learn stored into the shape that the installed one expects.

The loader compares the result's predictions with the stored ones, so a change that is not known here does no harm.
"""

import io
import json
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import numpy as np
from sklearn.base import BaseEstimator

from outsample.core.arrays import Array
from outsample.core.step import Estimator
from outsample.core.versions import missing_attributes, tree_arguments_added, tree_nodes_today

SCHEMA = "schema.json"


def upgraded_archive(content: bytes) -> bytes:
    """The skops archive with its trees in today's layout. They are compiled, and cannot be mended once built."""
    with ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    schema = json.loads(files[SCHEMA])
    trees = [part for part in _parts(schema) if isinstance(part, dict) and part.get("__loader__") == "TreeNode"]
    for tree in trees:
        arguments = tree["__reduce__"]["args"]["content"]
        if added := tree_arguments_added(len(arguments), int(arguments[0]["content"])):
            nodes = tree["content"]["content"]["nodes"]["file"]
            files[nodes] = _as_bytes(tree_nodes_today(np.load(io.BytesIO(files[nodes]))))
        for array in added:
            name = f"added-{len(files)}.npy"
            files[name] = _as_bytes(array)
            arguments.append({key: value for key, value in arguments[1].items() if key != "__id__"} | {"file": name})
    with ZipFile(result := io.BytesIO(), "w") as archive:
        for name, part in (files | {SCHEMA: json.dumps(schema).encode()}).items():
            archive.writestr(name, part)
    return result.getvalue()


def complete(model: Estimator) -> Estimator:
    """Give every estimator within the model the attributes that its release did not have."""
    for part in list(_parts(model)):
        if isinstance(part, BaseEstimator):
            vars(part).update(missing_attributes(part))
    return model


def _parts(whole: Any) -> Iterator[Any]:
    pending, seen = [whole], {}
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if isinstance(part, np.ndarray):
            pending += list(part.flat) if part.dtype == object else []
        elif isinstance(part, list | tuple | dict):
            pending += part.values() if isinstance(part, dict) else part
        elif hasattr(part, "__dict__") and not callable(part):
            pending += vars(part).values()


def _as_bytes(array: Array) -> bytes:
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()

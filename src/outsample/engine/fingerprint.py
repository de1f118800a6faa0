"""A digest of everything that decides a result, equal from one process to the next."""

import copyreg
import dis
import hashlib
import io
import os
import pickle
import platform
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module, metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn
from scipy import sparse

import outsample
from outsample.core.features import as_pandas, is_frame
from outsample.core.seeds import global_seed_state
from outsample.engine.origin import is_installed, is_installed_file

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_METHODS = (FunctionType, staticmethod, classmethod, property, cached_property)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
# These reach code and values by names that are only known as the program runs.
_DYNAMIC_BUILTINS = frozenset({"__import__", "eval", "exec", "globals"})
_DYNAMIC_ATTRIBUTES = frozenset({"import_module", "run_module", "run_path", "spec_from_file_location"})


class _Unsure(Exception):
    """Something may decide the result, and the digest cannot see it."""


def fingerprint(*values: Any) -> tuple[str, set[str]]:
    """A key, and the words in and around the user's own code, any of which may name a file that it reads.

    Installed code counts by its version. The user's own counts by what it says and by every value that it can reach.
    When unsure, the key is one that never comes again.
    """
    versions = [platform.python_version(), *(library.__version__ for library in (np, pd, scipy, sklearn, outsample))]
    digest = _Digest()
    try:
        digest.add((versions, sklearn.get_config(), global_seed_state(), values))
    except (_Unsure, RecursionError):
        return uuid.uuid4().hex, set()
    if not digest.names.isdisjoint({"environ", "getenv"}):
        digest.add({name: os.environ[name] for name in sorted(digest.words.intersection(os.environ))})
    return digest.hash.hexdigest(), digest.words if digest.names else set()


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.names: set[str] = set()  # the globals and attributes in the user's code
        self.words: set[str] = set()
        self._open: dict[int, int] = {}  # the objects that are being taken apart, against cycles
        self._code: dict[Any, int] = {}

    def add(self, value: Any) -> None:
        if isinstance(value, str | PurePath):
            self.words.add(str(value))
        if type(value) in _ATOMS:
            self.hash.update(f"{value!r};".encode())
        elif id(value) in self._open:
            self.hash.update(f"cycle {self._open[id(value)]};".encode())
        else:
            self._open[id(value)] = len(self._open)
            parts = list(self._parts(value))
            self.hash.update(f"{type(value).__name__} {len(parts)};".encode())
            for part in parts:
                self.add(part)
            del self._open[id(value)]

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return value
        if type(value) in (dict, MappingProxyType):
            return value.items()
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) in (np.ndarray, np.memmap):
            return _array_parts(value)
        if sparse.issparse(value):
            return value.shape, *((rows := value.tocsr()).data, rows.indices, rows.indptr)
        if isinstance(value, pd.Series | pd.Index):
            categories = value.dtype.categories if isinstance(value.dtype, pd.CategoricalDtype) else None
            return value.name, repr(value.dtype), categories, value.to_numpy(), getattr(value, "index", None)
        if is_frame(value):
            frame = as_pandas(value)
            columns = (column.reset_index(drop=True) for _, column in frame.items())
            return repr(list(value.dtypes)), frame.index, *columns
        if isinstance(value, type | FunctionType | ModuleType):
            return self._code_parts(value)
        return _object_parts(value)

    def _code_parts(self, value: type | FunctionType | ModuleType) -> Iterable[Any]:
        if value in self._code:
            return (self._code[value],)
        self._code[value] = len(self._code)
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__
        name = getattr(value, "__qualname__", None) if isinstance(value, type) else None
        if is_installed(home):
            return home, name, _version(home)
        if str(vars(value).get("__file__")).endswith((".so", ".pyd")):
            raise _Unsure  # the user's compiled code
        # Whole, because a module or a class can be handed to code that reads any part of it.
        members = {key: member for key, member in vars(value).items() if _is_own(key, member)}
        return (name, value.__bases__, members) if isinstance(value, type) else (home, members)

    def _function_parts(self, function: FunctionType) -> Iterable[Any]:
        code, outer = function.__code__, function.__globals__
        closure = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                closure[name] = cell.cell_contents
        if is_installed_file(code.co_filename):
            return code.co_qualname, _version(outer.get("__name__", "")), closure
        steps = [step for part in _with_inner(code) for step in dis.get_instructions(part)]
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        names = {name for part in _with_inner(code) for name in part.co_names}
        if loaded & _DYNAMIC_BUILTINS or names & _DYNAMIC_ATTRIBUTES or {"sys", "modules"} <= names:
            raise _Unsure
        self.names |= names
        read = {name: outer[name] for name in sorted(loaded) if name in outer}
        imported = list(_imported(steps, outer.get("__package__")))
        return code, function.__defaults__, function.__kwdefaults__, vars(function), read, closure, imported


def _is_own(name: str, member: Any) -> bool:
    """Leaves out what Python itself keeps on classes and modules."""
    return not name.startswith("__annotate" if isinstance(member, _METHODS) else ("__", "_abc_"))


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[Any]:
    """What a function's own import statements give: the user's modules, which are loaded now, or else versions."""
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for level, wanted, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname != "IMPORT_NAME":
            continue
        try:
            name = resolve_name("." * level.argval + step.argval, package)
            top = name.partition(".")[0]
            if is_installed(top) or (top not in sys.modules and _is_library(top)):
                yield top, _recorded_version(top)
            else:
                yield __import__(name, fromlist=wanted.argval), import_module(name)
        except ImportError:
            yield None  # it is optional, or the fit fails too
        except Exception as error:
            raise _Unsure from error


def _is_library(package: str) -> bool:
    spec = find_spec(package)
    place = None if spec is None else spec.origin or next(iter(spec.submodule_search_locations or ()), None)
    return place in ("built-in", "frozen") or (place is not None and is_installed_file(place))


def _array_parts(array: np.ndarray) -> Iterable[Any]:
    if array.dtype.hasobject:
        cells = array.ravel().tolist()
        return array.shape, repr(cells) if set(map(type, cells)).issubset(_ATOMS) else cells
    content = hashlib.sha256(np.ravel(array.T if array.flags.f_contiguous else array).view(np.uint8).data)
    return str(array.dtype), array.shape, array.flags.f_contiguous, content.hexdigest()


def _object_parts(value: Any) -> Iterable[Any]:
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, staticmethod | classmethod):
        return (value.__func__,)
    if isinstance(value, property | cached_property):
        return (value.fget, value.fset) if isinstance(value, property) else (value.func,)
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, ValueError, RuntimeError, NotImplementedError, pickle.PicklingError) as error:
        if isinstance(value, _LOCKS) or (isinstance(value, io.IOBase) and (value.closed or value.writable())):
            return (type(value),)  # a lock or a log decides nothing
        raise _Unsure from error
    if isinstance(recipe, str):
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        return recipe, getattr(value, "__wrapped__", home)
    return *recipe[:3], *(list(items or ()) for items in recipe[3:5])


def _version(module_name: str) -> str | None:
    package = module_name.partition(".")[0]
    # Python's own version covers its library, where `__version__` is deprecated.
    version = None if package in sys.stdlib_module_names else getattr(sys.modules.get(package), "__version__", None)
    return str(version) if version else _recorded_version(package)


@cache
def _recorded_version(package: str) -> str | None:
    if package in sys.stdlib_module_names:
        return None
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(package)
    with suppress(ImportError, ValueError):
        if (spec := find_spec(package)) and spec.has_location and spec.origin:
            return str(Path(spec.origin).stat().st_mtime_ns)
    return None

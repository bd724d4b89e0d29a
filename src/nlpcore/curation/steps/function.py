"""The step that calls the user's own Python function on each batch."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module
from numbers import Integral, Real
from traceback import extract_tb
from types import ModuleType
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from nlpcore.core.errors import InputError
from nlpcore.core.locks import Lock
from nlpcore.core.strings import Strings
from nlpcore.curation.options import (
    Folder,
    check_known,
    check_name,
    check_names,
    check_table,
    located,
)
from nlpcore.curation.percentiles import Boundaries
from nlpcore.curation.rows import Rows, Rule
from nlpcore.curation.steps.base import Measures, Step

_TYPES = {kind.__name__: kind for kind in (float, int, bool, str)}
_ACCEPTED = {float: (Real, np.bool_), int: Integral, bool: (bool, np.bool_), str: str}

# The steps share it, since two of them may call the same code.
_in_turn = Lock()


class FunctionStep(Step):
    """Calls ``function(texts, *fields)`` with lists, for booleans or a dict of columns.

    The dict has the columns of `adds`, "text" if the step `rewrites`, and perhaps "keep". What a
    function reads cannot be known, so a rerun repeats its work unless `version` vouches for it.
    """

    def __init__(
        self,
        folder: Folder,
        *,
        function: Callable[..., Any] | str,
        name: str | None = None,
        fields: Sequence[str] = (),
        adds: Mapping[str, str | type] | None = None,
        rewrites: bool = False,
        version: str | int | None = None,
        parallel: bool = False,
    ) -> None:
        self._function = function if callable(function) else _imported(folder, function)
        own_name = getattr(self._function, "__name__", "")
        own_name = own_name if own_name.isidentifier() else "function"
        self.name = check_name("name", own_name if name is None else name)
        self.reads = check_names("fields", fields)
        self.adds = [
            (column, _TYPES[check_known("type", getattr(kind, "__name__", kind), _TYPES)])
            for column, kind in check_table("adds", adds or {}).items()
        ]
        for column in dict(self.adds).keys() & {"keep", "text"}:
            raise ValueError(f"adds is for new fields, and {column!r} has a meaning of its own")
        for option, value in ("rewrites", rewrites), ("parallel", parallel):
            if not isinstance(value, bool):
                raise TypeError(f"{option} must be true or false, not {value!r:.60}")
        self.rewrites, self._is_parallel, self._version = rewrites, parallel, version
        self._returns = dict(self.adds) | ({"text": str} if rewrites else {})

    def rules(self, boundaries: Boundaries) -> Sequence[Rule]:
        return [Rule(self.name)]

    def measure(self, rows: Rows) -> Measures:
        arguments = rows.texts.tolist(), *(rows.field(name).tolist() for name in self.reads)
        with _traced(f"the step {self.name!r}"), nullcontext() if self._is_parallel else _in_turn:
            result = self._function(*arguments)
        with located(f"the result of the step {self.name!r}"):
            return self._checked(result, len(rows.alive))

    def judge(self, rows: Rows, measures: Measures, boundaries: Boundaries) -> None:
        for column, _ in self.adds:
            rows.add(column, measures[column])
        rows.drop(Rule(self.name), ~measures["keep"])
        if self.rewrites:
            rows.rewrite(self.name, Strings(measures["text"].tolist()))

    def identity(self) -> object:
        if self._version is None:
            return None
        return [self._version, _code_of(self._function), self.reads, self._returns]

    def _checked(self, result: Any, count: int) -> Measures:
        columns = dict(result) if isinstance(result, Mapping) else {"keep": result}
        columns.setdefault("keep", np.ones(count, np.bool_))
        for name in columns.keys() - {"keep", *self._returns}:
            remedy = "rewrites = true" if name == "text" else f'adds = {{ {name} = "float" }}'
            raise ValueError(f"it has {name!r}, which the step must declare, as in {remedy}")
        for name in self._returns.keys() - columns.keys():
            raise ValueError(f"it lacks {name!r}")
        measures = {
            name: _column(name, columns[name], kind, count)
            for name, kind in (self._returns | {"keep": bool}).items()
        }
        return measures | {"keep": measures["keep"].astype(np.bool_)}


@contextmanager
def _traced(what: str) -> Iterator[None]:
    """Say which line of the user's own code failed, since a command shows no traceback."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        frames = [x for x in extract_tb(error.__traceback__) if x.filename != __file__]
        own = [x for x in frames if x.filename == frames[0].filename]
        where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise InputError(f"{what} failed{where}: {type(error).__name__}: {error}") from error


def _column(name: str, values: Any, kind: type, count: int) -> NDArray[Any]:
    """Values of the declared type. An added column may hold None too."""
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise ValueError(
            f"{name!r} is {values!r:.40}, not a list with a value for each text. "
            "The function is called with many texts at once"
        )
    listed = values.tolist() if hasattr(values, "tolist") else list(values)
    if len(listed) != count:
        raise ValueError(f"{name!r} has {len(listed):,} values for {count:,} texts")
    found = set(map(type, listed))
    for other in found if name in ("keep", "text") else found - {type(None)}:
        if not issubclass(other, _ACCEPTED[kind]):  # type: ignore[arg-type]
            raise ValueError(f"{name!r} holds {other.__name__} values, not {kind.__name__}")
    if kind is float:
        return np.array(listed, np.float64)
    if found != {kind}:
        listed = [None if value is None else kind(value) for value in listed]
    return np.array(listed, object)


class _FromSource:
    """A function of a file that is not on the import path. It is pickled with the file's text."""

    def __init__(self, source: bytes, path: str, name: str) -> None:
        self.source, self._path, self.__name__ = source, path, name
        self._function = _member(_module_of(source, path), name)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _FromSource, (self.source, self._path, self.__name__)


def _imported(folder: Folder, reference: object) -> Callable[..., Any]:
    place, _, name = str(reference).rpartition(":")
    if not (isinstance(reference, str) and place and name):
        raise ValueError(f'function must be like "file.py:name" or "module:name": {reference!r}')
    if not place.endswith(".py"):
        return _member(import_module(place), name)
    path = folder.file("function", place)
    return _FromSource(path.read_bytes(), str(path), name)


@cache
def _module_of(source: bytes, path: str) -> ModuleType:
    module = ModuleType(f"recipe_{xxhash.xxh3_64_hexdigest(source)}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # Dataclasses look for their module there.
    with _traced("importing it"):
        exec(compile(source, path, "exec"), vars(module))
    return module


def _member(module: ModuleType, name: str) -> Callable[..., Any]:
    public = [key for key, value in vars(module).items() if callable(value)]
    function: Callable[..., Any] = getattr(module, check_known("function", name, public))
    return function


def _code_of(function: Callable[..., Any]) -> object:
    """As much of a function as can be compared between runs."""
    if isinstance(function, _FromSource):
        return [function.source, function.__name__]
    with suppress(OSError, TypeError):
        return inspect.getsource(function)
    return getattr(function, "__qualname__", type(function).__qualname__)

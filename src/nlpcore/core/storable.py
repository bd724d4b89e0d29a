"""Saving, loading and pickling, for any object that can describe itself as a `State`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from nlpcore.core import modelfile, registry
from nlpcore.core.columns import Column, DiskArray
from nlpcore.core.errors import ModelFileError
from nlpcore.core.files import PathLike

# Values are JSON scalars, arrays, other Storables, and lists and dicts of those.
State: TypeAlias = dict[str, Any]

# Enough for the checksums of a 64 GiB model file.
_DIGESTED_BYTES = 64 << 10


class Source(NamedTuple):
    """The file that an object was loaded from, and how."""

    path: str
    stamp: tuple[int, ...] | None  # changes when the file does, on this machine
    digest: bytes  # of the file's ends, which hold its header and checksums, on any machine
    options: dict[str, Any]

    @classmethod
    def of(cls, path: PathLike, **options: Any) -> Self:
        with Path(path).open("rb") as file:
            start = file.read(_DIGESTED_BYTES)
            file.seek(max(file.seek(0, os.SEEK_END) - _DIGESTED_BYTES, 0))
            digest = xxhash.xxh3_128_digest(start + file.read())
        return cls(str(Path(path).resolve()), _stamp(path), digest, options)


class Storable(ABC):
    """A subclass gives its state, by default the arguments that make it, and is in `registry`."""

    _source: Source | None = None

    @abstractmethod
    def _state(self) -> State: ...

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """Rebuild. A file may hold anything, so check all that a kernel would trust."""
        return cls(**state)

    def save(self, path: PathLike) -> None:
        """Write a model file. An existing file is replaced only once the new one is whole."""
        arrays: list[Column] = []
        modelfile.write(path, _flatten(self, arrays), arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Map a file that `save` wrote, and verify its checksums."""
        source = Source.of(path)
        metadata, arrays = modelfile.read(path)
        try:
            kind = _class_of(metadata["$kind"])
            if not issubclass(kind, cls) and not issubclass(cls, kind):
                raise TypeError(f"it holds the kind {kind.__name__}, not {cls.__name__}")
            builder = kind if issubclass(kind, cls) else cls
            loaded = builder._from_state(_inflate(metadata["state"], arrays))
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise ModelFileError(f"{os.fspath(path)} cannot be loaded: {error}") from error
        loaded._source = source
        return loaded

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        # A file that is still as it was loaded is mapped again, so that processes share it.
        if source := self._unchanged_source():
            return self._reopen, (source,)
        return self._from_state, (self._state(),)

    def _unchanged_source(self) -> Source | None:
        source = self._source
        return source if source and _stamp(source.path) == source.stamp else None

    def _fingerprint(self) -> str:
        arrays: list[Column] = []
        return modelfile.fingerprint(_flatten(self, arrays), arrays)

    @classmethod
    def _reopen(cls, source: Source) -> Self:
        loaded = cls.load(source.path, **source.options)
        if not loaded._source or loaded._source.digest != source.digest:
            raise ModelFileError(f"{source.path} has changed since the model in it was pickled")
        return loaded


def load(path: PathLike) -> Any:
    """Open a saved ``.nlpc`` file of any kind."""
    return Storable.load(path)


def _stamp(path: PathLike) -> tuple[int, ...] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _class_of(kind: str) -> type[Storable]:
    found = registry.resolve(kind) if kind in registry.MODULES else None
    if not (isinstance(found, type) and issubclass(found, Storable)):
        raise TypeError(f"this nlpcore knows no {kind!r}; a newer one may")
    return found


def _flatten(value: Any, arrays: list[Column]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, Storable):
        kind = next(base for base in type(value).__mro__ if base.__name__ in registry.MODULES)
        return {"$kind": kind.__name__, "state": _flatten(value._state(), arrays)}
    if isinstance(value, np.ndarray) and not modelfile.holds(value.dtype):
        return _flatten(value.tolist(), arrays)
    if isinstance(value, np.ndarray | DiskArray):
        # A part that a model holds twice, such as its tokenizer, is stored once.
        known = (index for index, array in enumerate(arrays) if array is value)
        if (index := next(known, None)) is None:
            index = len(arrays)
            arrays.append(value)
        return {"$array": index}
    if isinstance(value, dict):
        return {key: _flatten(item, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_flatten(item, arrays) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers, and columns


def _inflate(value: Any, arrays: list[NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return [_inflate(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    if "$kind" in value:
        return _class_of(value["$kind"])._from_state(_inflate(value["state"], arrays))
    return {key: _inflate(item, arrays) for key, item in value.items()}

"""Receipts, by which a rerun or another rank knows that a step is done and still holds."""

import json
from contextlib import suppress
from typing import Any, NamedTuple, Self

import xxhash

from nlpcore.core import files
from nlpcore.core.errors import StorageError
from nlpcore.core.files import Place
from nlpcore.core.urls import Url


class Identity(NamedTuple):
    """What a file held. An equal `version` spares reading it, and else the `digest` decides.

    Both are None for a file that did not exist.
    """

    version: str | None = None
    digest: str | None = None

    @classmethod
    def of(cls, place: Place) -> Self:
        with suppress(FileNotFoundError):
            # A local file may be touched or copied without a change, and is cheap to read.
            if (version := files.version(place)) and isinstance(place, Url):
                return cls(version)
            return cls(version, digest_of(place))
        return cls()

    def holds_for(self, place: Place) -> bool:
        try:
            if files.version(place) == self.version is not None:
                return True
            return self.digest is not None and digest_of(place) == self.digest
        except FileNotFoundError:
            return self == Identity()


class Receipt(NamedTuple):
    settings: str  # This is a digest.
    source: Identity
    outputs: list[Identity]
    result: Any

    @classmethod
    def read(cls, place: Place) -> Self | None:
        """The receipt in a file, unless that is missing or holds something else."""
        try:
            saved = json.loads(place.read_bytes())
            outputs = [Identity(*output) for output in saved["outputs"]]
            return cls(saved["settings"], Identity(*saved["source"]), outputs, saved["result"])
        except StorageError:
            raise
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return None

    def to_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()


def digest_of(place: Place) -> str:
    hasher = xxhash.xxh3_128()
    with files.reading(place) as file:
        while block := file.read(4 << 20):
            hasher.update(block)
    return hasher.hexdigest()

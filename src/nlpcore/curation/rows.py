"""A batch of records on its way through a recipe's steps."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nlpcore.core.arrays import Float64s, Int32s, Int64s, Mask, UInt32s
from nlpcore.core.strings import Strings, concatenated
from nlpcore.formats.records.base import NO_COLUMNS, Batch, Columns


class Rule(NamedTuple):
    """One reason to drop a record. A rule on a signal keeps the values from `least` to `most`."""

    name: str
    signal: str | None = None
    least: float = -math.inf
    most: float = math.inf
    buckets: tuple[float, ...] = ()  # These are the values at which the buckets meet.


class Check(NamedTuple):
    """What some rules found. The matrices have a row for each rule and a column for each record."""

    rules: Sequence[Rule]
    values: Float64s
    failed: Mask
    indices: Int32s  # These are the records' places in `texts`.
    texts: Strings
    sizes: UInt32s  # These are the bytes of each record's text.


class Chunk(NamedTuple):
    """Some records, as they enter a recipe.

    Attributes:
        fields: The fields of the records that the steps read.
        first: The index of the first record in its shard.
        source: The name of the records' file, if they have one.
        first_in_source: The index of the first record in that file.
    """

    texts: Strings
    fields: Columns = NO_COLUMNS
    first: int = 0
    source: str = ""
    first_in_source: int = 0

    @classmethod
    def of(cls, batch: Batch, first: int) -> "Chunk":
        return cls(concatenated(batch.texts), batch.fields, first, batch.file_name, batch.before)


class Rows:
    """The records of a batch, of which a step sees only those that no earlier step has dropped.

    Every array that a step passes or gets has one value for each record that is `alive`.

    Args:
        added: The types of the columns that the steps will add.

    Attributes:
        columns: The added columns. A record that skipped a step has NaN or None in them.
        reasons: The name of the rule that dropped each record, or "".
        removed: The bytes that each step has cut out of texts, by its name.
        shared: Work that a step has done for later ones, under keys that they agree on.
    """

    def __init__(self, chunk: Chunk, added: Mapping[str, type]) -> None:
        texts, self._fields, self.first, self.source, self._first_in_source = chunk
        self.size, self.all_texts, self.sizes = len(texts), texts, texts.lengths()
        self.columns = {name: empty_column(kind, self.size) for name, kind in added.items()}
        self.reasons = np.full(self.size, "", object)
        self.keep = np.ones(self.size, np.bool_)
        self.alive = np.arange(self.size, dtype=np.int32)
        self.checks: list[Check] = []
        self.removed: dict[str, int] = {}
        self.shared: dict[object, Any] = {}
        self._alive_texts = texts

    @property
    def texts(self) -> Strings:
        # Records only ever leave, so an equal number means the same records.
        if len(self._alive_texts) != len(self.alive):
            is_alive = np.zeros(self.size, np.bool_)
            is_alive[self.alive] = True
            self._alive_texts = self.all_texts.only(is_alive)
        return self._alive_texts

    @property
    def positions(self) -> Int64s:
        """The index of each record in its shard."""
        return np.add(self.alive, self.first, dtype=np.int64)

    def field(self, name: str) -> NDArray[Any]:
        """A column that an earlier step added, or else a field of the records."""
        column = self.columns[name] if name in self.columns else self._fields[name]
        if not isinstance(column, np.ndarray):
            column = np.fromiter(column, object, self.size)
        return np.asarray(column[self.alive])

    def add(self, name: str, values: ArrayLike) -> None:
        self.columns[name][self.alive] = values

    def check(
        self, rules: Sequence[Rule], values: Float64s, failed: Mask, among: Mask | None = None
    ) -> None:
        """Drop each record for the first rule that it failed. It stays alive until `settle`.

        The matrices are as in `Check`. With `among`, their columns are only those records.
        """
        indices = self.alive if among is None else self.alive[among]
        self.checks.append(
            Check(rules, values, failed, indices, self.all_texts, self.sizes[indices])
        )
        is_dropped = failed.any(0)
        if len(dropped := indices[is_dropped]):
            names = np.array([rule.name for rule in rules], object)
            self.reasons[dropped] = names[failed.argmax(0)[is_dropped]]
            self.keep[dropped] = False

    def drop(self, rule: Rule, failed: Mask, among: Mask | None = None) -> None:
        """`check` one rule that has no signal."""
        self.check([rule], np.zeros((1, len(failed))), failed[None], among)

    def rewrite(self, step: str, texts: Strings) -> None:
        """Replace the texts of the records that this step has not dropped."""
        stays = np.flatnonzero(self.keep[self.alive]).astype(np.int32)
        self.settle()
        self._alive_texts = texts if len(stays) == len(texts) else texts.take(stays)
        self.all_texts = self.all_texts.replaced(self.alive, self._alive_texts)
        before, self.sizes = self.sizes, self.all_texts.lengths()
        self.removed[step] = int(before.sum()) - int(self.sizes.sum())

    def settle(self) -> None:
        """End a step, so that the next one does not see what it dropped."""
        self.alive = self.alive[self.keep[self.alive]]

    def results(self, with_texts: bool) -> dict[str, NDArray[Any]]:
        """The columns of `Recipe.apply`."""
        texts = {"text": np.array(self.all_texts.tolist(), object)} if with_texts else {}
        return self.columns | {"keep": self.keep, "reason": self.reasons} | texts

    def where(self, index: int) -> str:
        """What a message calls the record at this index of the whole batch."""
        if not self.source:
            return f"row {self.first + index}"
        return f"{self.source}, record {self._first_in_source + index + 1}"


def empty_column(kind: type, size: int) -> NDArray[Any]:
    return np.full(size, np.nan) if kind is float else np.empty(size, object)

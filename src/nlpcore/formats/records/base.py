"""What the formats of records have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from types import MappingProxyType
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeAlias

from nlpcore.core.arrays import Mask
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings

# Columns by name, each an array or a list with a number, a str or None for every record.
Columns: TypeAlias = Mapping[str, Any]
NO_COLUMNS: Columns = MappingProxyType({})


class Needs(NamedTuple):
    """What a job wants of each record. A dot in a name leads into a nested object.

    Attributes:
        field: The field that holds the text.
        others: The fields whose values batches carry. A record may lack those, and so may lack its
            text if `field` is among them.
        added: The fields that will be added, with their types: float, int, bool or str. Records
            must not have them yet. None means that nothing will be written.
        allows_null: Whether a null is an empty text, or else a bad record.
    """

    field: str
    others: Sequence[str] = ()
    added: Mapping[str, type] | None = None
    allows_null: bool = True


class BadRecord(NamedTuple):
    error: InputError  # It names the file and the line.
    raw: bytes


class Batch(NamedTuple):
    texts: list[Strings]  # Together they have one text for each record.
    records: Any  # These are in the form that their format needs to write them.
    bad: Sequence[BadRecord] = ()
    fields: Columns = NO_COLUMNS
    file_name: str = ""
    before: int = 0  # This many good records of its file come before it.

    @property
    def size(self) -> int:
        return sum(map(len, self.texts))

    def text_list(self) -> list[str]:
        return [text for texts in self.texts for text in texts.tolist()]


class Changes(NamedTuple):
    """How the records of a batch are written. Each column has a value for every record."""

    types: Mapping[str, type]
    added: Columns  # It has a column for each of `types`.
    kept: Mask
    texts: Strings | None = None  # These replace the texts that were read.


# It makes a batch from what has been read, on any thread.
Parser: TypeAlias = Callable[[], Batch]
Writer: TypeAlias = Callable[[Any], object]


class Renderer(Protocol):
    """What writes the batches of a pass. The work lies in `rendered`, which runs on any thread."""

    @abstractmethod
    def rendered(self, batch: Batch, changes: Changes) -> Any: ...

    @abstractmethod
    def writer(self, stream: BinaryIO, types: Mapping[str, type]) -> AbstractContextManager[Writer]:
        """It takes what `rendered` returns, in order. `types` has the added fields."""


class Records(Renderer):
    """One pass over a file. Its records are written as they were read, but for the changes.

    Attributes:
        unseen: The other fields that no record has had so far, where records may differ.
    """

    def __init__(self, name: str, needs: Needs) -> None:
        self.name, self.needs = name, needs
        self.field, self.added = needs.field, needs.added or {}
        self.unseen: set[str] = set()
        self.sample_fields: Iterable[str] = ()

    @abstractmethod
    def parsers(self, chunk_bytes: int) -> Iterator[Parser]:
        """Read the file, and leave to the parsers whatever need not be done in order."""

    def layout(self) -> object:
        """Records of files with equal layouts can go to one writer. It is known after a batch."""
        return type(self)

    def no_such_field(self, where: str, found: Iterable[str], field: str = "") -> InputError:
        names = ", ".join(repr(name[:28]) for name in islice(found, 10)) or "none"
        remedy = "" if field not in ("", self.field) else ". Name that of the text with field="
        return InputError(f"{where}: no field {field or self.field!r} among {names}{remedy}")

    def _check_new(self, where: str, fields: Iterable[str]) -> None:
        for name in sorted(self.added.keys() & set(fields)):
            blocked = ", or a value that is no object in the way of it" if "." in name else ""
            raise InputError(
                f"{where} has a field {name!r} already{blocked}: give the new one another name"
            )

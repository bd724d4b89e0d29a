"""One JSON object a line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nlpcore.core.arrays import Int64s, Mask
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.formats import values
from nlpcore.formats.json import dumps, loads
from nlpcore.formats.lines import LineFile
from nlpcore.formats.records import nesting
from nlpcore.formats.records._json_tree import MAX_DEPTH, Tree
from nlpcore.formats.records._splicing import between, endings, spans, spliced, whole
from nlpcore.formats.records.base import BadRecord, Batch, Changes, Columns, Needs, Parser
from nlpcore.formats.records.textual import TextualRecords


class Objects(NamedTuple):
    """The records of a batch."""

    objects: Strings  # Each ends with its closing brace.
    endings: Strings


class JsonLines(TextualRecords):
    """No Python code runs for a record, but to say what is wrong with a bad one."""

    def __init__(self, file: LineFile, needs: Needs) -> None:
        super().__init__(file, needs)
        self.unseen, self._read = set(needs.others), [self.field, *needs.others]
        self._depth = max(map(nesting.depth_of, [*self._read, *self.added]))
        self._is_text = np.zeros(256, np.bool_)  # by the kind of the text's value
        self._is_text[nesting.STRING] = True
        self._is_text[nesting.NULL] = needs.allows_null
        self._is_text[nesting.ABSENT] = self.field in needs.others and needs.added is None

    def parsers(self, chunk_bytes: int) -> Iterator[Parser]:
        for lines, first in self._numbered(chunk_bytes):
            yield partial(self._batch, lines, first)

    def rendered(self, batch: Batch, changes: Changes) -> bytes:
        objects = batch.records.objects
        if changes.texts is not None:
            objects = nesting.with_texts(objects, self.field, changes.texts)
        parts = nesting.with_added(objects, spelt_as_json(changes))
        return spliced([*parts, batch.records.endings], changes.kept)[0]

    def _batch(self, lines: Strings, first: int) -> Batch:
        tree = Tree(lines, self._depth)
        nodes = {name: nesting.find(tree, name) for name in self._read}
        found = {name: tree.texts(nodes[name]) for name in nodes}
        is_good = tree.kinds(tree.roots) == nesting.OBJECT
        is_good &= self._is_text[tree.kinds(nodes[self.field])]
        for _, is_lone in found.values():
            is_good &= ~is_lone
        self._check_room(tree, is_good, first)
        starts, ends = spans(lines)
        bad = []
        for row in np.flatnonzero(~is_good & (starts < ends)).tolist():
            if not (line := lines.part(row, row + 1).to_lines()[0]).isspace():
                lone = [name for name, (_, is_lone) in found.items() if is_lone[row]]
                bad.append(BadRecord(self._error(line, first + row, lone), line))
        objects = between(lines, starts[is_good], tree.spans(tree.roots[is_good])[1])
        others = self._others(tree, {x: nodes[x][is_good] for x in self.needs.others}, objects)
        records = Objects(objects, endings(lines).only(is_good))
        return Batch([found[self.field][0].only(is_good)], records, bad, others)

    def _check_room(self, tree: Tree, is_good: Mask, first: int) -> None:
        for name in self.added:
            for row in np.flatnonzero(is_good & ~nesting.has_room_for(tree, name))[:1]:
                self._check_new(f"{self.name}, line {first + row},", [name])

    def _others(self, tree: Tree, nodes: dict[str, Int64s], objects: Strings) -> Columns:
        """A record that lacks one of these fields has None for it."""
        columns = {}
        for name, own in nodes.items():
            if (is_found := own >= 0).any():
                self.unseen.discard(name)
            elif len(objects) and name in self.unseen:
                self.sample_fields = list(self._loaded(objects[0].encode()))
            nulls = between(Strings(["null"]), 4 * is_found, np.full(len(own), 4))
            parts: nesting.Parts = [b",", between(tree.lines, *tree.spans(own)), nulls]
            listed = spliced(parts, np.ones(len(own), np.bool_))[0]
            columns[name] = self._loaded(b"[%b]" % listed[1:])
        return columns

    def _loaded(self, value: bytes) -> Any:
        with suppress(ValueError):
            return loads(value)
        try:  # Python's own writer emits NaN, Infinity and lone surrogates, which loads refuses
            return json.loads(value)
        except ValueError as error:  # an integer of thousands of digits
            raise InputError(f"{self.name}: {error}") from None

    def _error(self, line: bytes, number: int, with_lone_surrogates: list[str]) -> InputError:
        """What is wrong with a line that is no good record."""
        where, tree = f"{self.name}, line {number}", Tree(whole(line), self._depth)
        try:
            record = json.loads(line.decode())
        except UnicodeDecodeError:
            return self.file.undecodable(number)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", error)
            return InputError(f"{where}: not JSON ({problem}). JSONL has one object a line")
        if not isinstance(record, dict):
            return InputError(f"{where}: expected one JSON object a line")
        if tree.roots[0] < 0:
            return InputError(f"{where}: its values are nested more than {MAX_DEPTH} deep")
        for name in with_lone_surrogates:
            return InputError(f"{where}: {name!r} has a lone surrogate, such as half an emoji")
        if (node := nesting.find(tree, self.field))[0] < 0:
            return self.no_such_field(where, record)
        text = between(tree.lines, *tree.spans(node))[0]
        return InputError(f"{where}: {self.field!r} is {text:.40}, not a string")


def as_json(text: str) -> str:
    return dumps(text).decode()


def spelt_as_json(changes: Changes) -> dict[str, Strings]:
    return {
        name: values.spelt(changes.added[name], kind, "null", as_json)
        for name, kind in changes.types.items()
    }

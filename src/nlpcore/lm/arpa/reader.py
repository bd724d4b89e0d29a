"""Reading ARPA files straight into hash tables.

Threads parse lines and find each n-gram's prefix in the finished tables of the lower orders.
The calling thread inserts them in file order.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, Mask, UInt32s
from nlpcore.core.errors import ModelFileError, warn
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks
from nlpcore.lm import trie
from nlpcore.lm.arpa._parsing import BadLine, parse_entries
from nlpcore.lm.arpa.sections import ArpaFile, Lines
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.symbols import END, LOG_ZERO, MARKERS, START, UNKNOWN
from nlpcore.text._strings import Strings
from nlpcore.text.vocabulary import Vocabulary

# What KenLM uses where there is no such line.
_MISSING_UNKNOWN = -100

# A table is made once this share of its n-grams has come, so a false header cannot fill memory.
_TRUSTED_SHARE = 1 / 32


class ArpaModel(NamedTuple):
    ngrams: HashedNgrams
    vocabulary: Vocabulary
    tokenizer: str | None


class _Entries(NamedTuple):
    """N-grams of one order."""

    rows: Int32s
    logprobs: Float32s
    backoffs: Float32s
    prefixes: UInt32s  # nodes, or 0 where the prefix is absent

    def only(self, kept: Mask) -> "_Entries":
        return _Entries._make(column[kept] for column in self)


def read_arpa(path: PathLike, encoding: str) -> ArpaModel:
    file = ArpaFile(path, encoding)
    with Progress("Loading", "n-grams", sum(file.sizes)) as progress:
        return _Reader(file, progress).read()


class _Reader:
    def __init__(self, file: ArpaFile, progress: Progress) -> None:
        self.file, self.progress = file, progress
        self.spellings, unigrams = self._read_unigrams()
        is_padded = file.notes.get("order") == "1" and file.sizes[1:] == [0]
        self.ngrams = HashedNgrams(1 if is_padded else len(file.sizes), unigrams)
        self.orphans: list[_Entries] = []  # n-grams whose prefix is absent
        self.unreachable = 0  # n-grams with a word that is no unigram

    def read(self) -> ArpaModel:
        for order in range(2, len(self.file.sizes) + 1):
            self._read_order(order)
        self.file.finish()
        if self.orphans:
            self._adopt_orphans()
        if self.unreachable:
            warn(
                f"{self.file.name}: {self.unreachable:,} n-grams are left out, "
                "because they hold words that are not among the 1-grams"
            )
        vocabulary = self.spellings
        if vocabulary.word(UNKNOWN) != MARKERS[UNKNOWN]:
            others = vocabulary._words.part(len(MARKERS), len(vocabulary))
            vocabulary = Vocabulary._of(Strings(MARKERS), others)
        return ArpaModel(self.ngrams, vocabulary, self.file.notes.get("tokenizer"))

    def _parse(self, order: int, run: Lines) -> tuple[Strings, Float32s, Float32s]:
        try:
            return parse_entries(run.lines, order)
        except BadLine as error:
            index, problem = error.args
            raise self.file.error(
                run.first + index,
                f"{problem}, in {run.lines[index]!r:.80}; the file is damaged or cut short",
            ) from None

    def _read_unigrams(self) -> tuple[Vocabulary, Float32s]:
        parsed = list(map_chunks(partial(self._parse, 1), self.file.section(1)))
        self._check_size(1, sum(len(words) for words, _, _ in parsed))
        listed = Vocabulary._of(*(words for words, _, _ in parsed))
        if len(listed) != self.file.sizes[0]:
            ids = np.concatenate([listed._table.find(words, -1) for words, _, _ in parsed])
            raise self._duplicate([listed.word(int(np.bincount(ids).argmax()))])

        unknown = "<UNK>" if "<UNK>" in listed and "<unk>" not in listed else "<unk>"
        spellings = Vocabulary._of(Strings([unknown, *MARKERS[1:]]), listed._words)
        unigrams = np.zeros((len(spellings), 2), np.float32)
        unigrams[[UNKNOWN, START], 0] = _MISSING_UNKNOWN, LOG_ZERO
        ids = spellings.ids(listed)
        unigrams[ids, 0] = np.concatenate([logprobs for _, logprobs, _ in parsed])
        unigrams[ids, 1] = np.concatenate([backoffs for _, _, backoffs in parsed])
        if MARKERS[END] not in listed:
            unigrams[END, 0] = unigrams[UNKNOWN, 0]
        self.progress.advance(len(listed))
        return spellings, unigrams

    def _read_order(self, order: int) -> None:
        size = self.file.sizes[order - 1]
        batches = self._counted(
            order, map_chunks(partial(self._resolve, order), self.file.section(order))
        )
        first = _at_least(_TRUSTED_SHARE * size, batches)
        if order <= self.ngrams.lookup.order:
            self.ngrams.add_table(size)
        for entries in chain(first, batches):
            if entries.rows.min() < 0:
                is_reachable = entries.rows.min(axis=1) >= 0
                self._leave_out(order, len(is_reachable) - int(is_reachable.sum()))
                entries = entries.only(is_reachable)
            if not entries.prefixes.all():
                self.orphans.append(entries.only(entries.prefixes == 0))
                entries = entries.only(entries.prefixes != 0)
            self._insert_new(entries)

    def _leave_out(self, order: int, count: int) -> None:
        self.unreachable += count
        self.ngrams.sizes[order - 1] -= count

    def _resolve(self, order: int, run: Lines) -> _Entries:
        words, logprobs, backoffs = self._parse(order, run)
        rows = self.spellings._table.find(words, -1).reshape(-1, order)
        return _Entries(rows, logprobs, backoffs, self.ngrams.nodes_of(rows[:, :-1]))

    def _counted(self, order: int, batches: Iterable[_Entries]) -> Iterator[_Entries]:
        """Pass on no more n-grams than the table has room for."""
        count = 0
        for entries in batches:
            count += len(entries.rows)
            self.progress.advance(len(entries.rows))
            if len(entries.rows) and count <= self.file.sizes[order - 1]:
                yield entries
        self._check_size(order, count)

    def _check_size(self, order: int, count: int) -> None:
        if count != (declared := self.file.sizes[order - 1]):
            raise ModelFileError(
                f"{self.file.name} has {count:,} {order}-grams, "
                f"but its header declares {declared:,}"
            )

    def _insert(self, entries: _Entries) -> UInt32s:
        rows, logprobs, backoffs, prefixes = entries
        return self.ngrams.lookup.insert(rows.shape[1], prefixes, rows[:, -1], logprobs, backoffs)

    def _insert_new(self, entries: _Entries) -> None:
        if not (nodes := self._insert(entries)).all():
            raise self._duplicate(map(self.spellings.word, entries.rows[nodes.argmin()]))

    def _duplicate(self, words: Iterable[str]) -> ModelFileError:
        return ModelFileError(f"{self.file.name} lists {' '.join(words)!r:.80} twice")

    def _adopt_orphans(self) -> None:
        """Rebuild the tables with a blank entry for each missing prefix."""
        old = self.ngrams
        levels = old.to_trie().levels
        self.ngrams = HashedNgrams(len(levels), old.unigrams)
        for order, level in enumerate(levels[1:], 2):
            longer = [e.rows[:, :order] for e in self.orphans if e.rows.shape[1] > order]
            needed = np.unique(np.concatenate([np.empty((0, order), np.int32), *longer]), axis=0)
            self.ngrams.add_table(old.sizes[order - 1], spare=len(needed))
            rows = trie.spell(levels[:order], slice(None))
            self._insert(self._entries(rows, level.logprobs[:], level.backoffs[:]))
            for entries in self.orphans:
                if entries.rows.shape[1] == order:
                    self._insert_new(self._entries(*entries[:3]))
            # Where a needed prefix exists after all, its blank is a duplicate and is dropped.
            zeros = np.zeros(len(needed), np.float32)
            self._insert(self._entries(needed, np.full_like(zeros, np.nan), zeros))

    def _entries(self, rows: Int32s, logprobs: Float32s, backoffs: Float32s) -> _Entries:
        return _Entries(rows, logprobs, backoffs, self.ngrams.nodes_of(rows[:, :-1]))


def _at_least(count: float, batches: Iterator[_Entries]) -> list[_Entries]:
    taken = []
    for entries in batches:
        taken.append(entries)
        count -= len(entries.rows)
        if count <= 0:
            break
    return taken

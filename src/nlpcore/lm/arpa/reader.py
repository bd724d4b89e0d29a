"""Reading ARPA files straight into hash tables.

Threads parse lines and find each n-gram's prefix in the finished tables of the lower orders.
The calling thread inserts them in file order.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s
from nlpcore.core.errors import ModelFileError, warn
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks
from nlpcore.lm.arpa._parsing import BadLine, parse_entries
from nlpcore.lm.arpa.sections import ArpaFile, Lines
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.storage.insertion import DuplicateError, Entries, Inserter
from nlpcore.lm.symbols import END, LOG_ZERO, MARKERS, START, UNKNOWN
from nlpcore.text._strings import Strings
from nlpcore.text.tokenizer import KINDS, WHITESPACE, BaseTokenizer, Tokenizer
from nlpcore.text.vocabulary import Vocabulary

# What KenLM uses where there is no such line.
_MISSING_UNKNOWN = -100

# A table is made once this share of its n-grams has come, so a false header cannot fill memory.
_TRUSTED_SHARE = 1 / 32


class ArpaModel(NamedTuple):
    ngrams: HashedNgrams
    vocabulary: Vocabulary
    tokenizer: BaseTokenizer


def read_arpa(path: PathLike, encoding: str, tokenizer: BaseTokenizer | None) -> ArpaModel:
    with closing(ArpaFile(path, encoding)) as file:
        file.read_header()
        tokenizer = tokenizer or _noted_tokenizer(file)
        try:
            with Progress("Loading", "n-grams", sum(file.sizes)) as progress:
                return ArpaModel(*_Reader(file, progress).read(), tokenizer)
        except DuplicateError as error:
            raise ModelFileError(f"{file.name} is ambiguous: {error}") from None


def _noted_tokenizer(file: ArpaFile) -> BaseTokenizer:
    kind, _, normalize = file.notes.get("tokenizer", WHITESPACE.kind).partition(",")
    if kind not in KINDS:
        raise ModelFileError(
            f"{file.name} was trained with a tokenizer that ARPA cannot hold ({kind}): "
            "give it with tokenizer= or --tokenizer"
        )
    return Tokenizer(kind, normalize or None)


class _Reader:
    def __init__(self, file: ArpaFile, progress: Progress) -> None:
        self.file, self.progress = file, progress
        self.spellings, unigrams = self._read_unigrams()
        is_padded = file.notes.get("order") == "1" and file.sizes[1:] == [0]
        self.inserter = Inserter(1 if is_padded else len(file.sizes), unigrams, self.spellings)
        self.ngrams = self.inserter.ngrams
        self.unreachable = 0  # n-grams with a word that is no unigram

    def read(self) -> tuple[HashedNgrams, Vocabulary]:
        for order in range(2, len(self.file.sizes) + 1):
            self._read_order(order)
        self.file.finish()
        if self.unreachable:
            warn(
                f"{self.file.name}: {self.unreachable:,} n-grams are left out, "
                "because they hold words that are not among the 1-grams"
            )
        vocabulary = self.spellings
        if vocabulary.word(UNKNOWN) != MARKERS[UNKNOWN]:
            others = vocabulary._words.part(len(MARKERS), len(vocabulary))
            vocabulary = Vocabulary._of(Strings(MARKERS), others)
        return self.inserter.finish(), vocabulary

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
            raise DuplicateError(listed.word(int(np.bincount(ids).argmax())))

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
            self.inserter.add(entries)

    def _leave_out(self, order: int, count: int) -> None:
        self.unreachable += count
        self.ngrams.sizes[order - 1] -= count

    def _resolve(self, order: int, run: Lines) -> Entries:
        words, logprobs, backoffs = self._parse(order, run)
        rows = self.spellings._table.find(words, -1).reshape(-1, order)
        return self.inserter.resolve(rows, logprobs, backoffs)

    def _counted(self, order: int, batches: Iterable[Entries]) -> Iterator[Entries]:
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


def _at_least(count: float, batches: Iterator[Entries]) -> list[Entries]:
    taken = []
    for entries in batches:
        taken.append(entries)
        count -= len(entries.rows)
        if count <= 0:
            break
    return taken

"""Reading ARPA files straight into hash tables.

Threads parse lines and find each n-gram's prefix in the finished tables of the lower orders.
The calling thread inserts them in file order.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s
from nlpcore.core.errors import ModelFileError, warn
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_chunks
from nlpcore.lm.arpa._parsing import BadLine, parse_ngrams, parse_unigrams
from nlpcore.lm.arpa.sections import ArpaFile, Lines
from nlpcore.lm.foreign_words import decoded
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.storage.insertion import Entries, Inserter
from nlpcore.lm.symbols import END, LOG_ZERO, MARKERS, START, UNKNOWN
from nlpcore.text.tokenizer import KINDS, WHITESPACE, BaseTokenizer, Tokenizer, fitting
from nlpcore.text.vocabulary import Vocabulary

Parsed = TypeVar("Parsed")

# KenLM gives <unk> this log probability where a file has no line for it.
_MISSING_UNKNOWN = -100
_OTHER_UNKNOWN = "<UNK>"

# A table is made once this share of its n-grams has come, so a false header cannot fill memory.
_TRUSTED_SHARE = 1 / 32


class ArpaModel(NamedTuple):
    ngrams: HashedNgrams
    vocabulary: Vocabulary
    tokenizer: BaseTokenizer


def read_arpa(path: PathLike, encoding: str, tokenizer: BaseTokenizer | None) -> ArpaModel:
    with closing(ArpaFile(path, encoding)) as file:
        file.read_header()
        noted = file.notes.get("tokenizer", WHITESPACE.kind)
        tokenizer = _named(file.name, noted) if tokenizer is None else fitting(tokenizer, noted)
        with Progress("Loading", "n-grams", sum(file.sizes)) as progress:
            return ArpaModel(*_Reader(file, progress).read(), tokenizer)


def _named(name: str, noted: str) -> BaseTokenizer:
    kind, _, normalize = noted.partition(",")
    if kind not in KINDS:
        raise ModelFileError(
            f"{name} was trained with a tokenizer that ARPA cannot hold ({kind}): "
            "give it with tokenizer="
        )
    return Tokenizer(kind, normalize or None)


class _Reader:
    def __init__(self, file: ArpaFile, progress: Progress) -> None:
        self.file, self.progress = file, progress
        self.repeats = 0  # 1-grams that are listed again
        unigrams = self._read_unigrams()
        is_padded = file.notes.get("order") == "1" and file.sizes[1:] == [0]
        self.inserter = Inserter(1 if is_padded else len(file.sizes), unigrams)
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
        ngrams = self.inserter.finish()
        if repeats := self.repeats + self.inserter.repeats:
            warn(f"{self.file.name} repeats {repeats:,} n-grams. Each keeps its first values")
        return ngrams, self.vocabulary

    def _parse(self, parse: Callable[[Strings], Parsed], run: Lines) -> Parsed:
        try:
            return parse(run.lines)
        except BadLine as error:
            index, problem = error.args
            raise self.file.error(
                run.first + index,
                f"{problem}, in {run.lines[index]!r:.80}; the file is damaged or cut short",
            ) from None

    def _read_unigrams(self) -> Float32s:
        """Return the 1-grams' values, and set `vocabulary` and `spellings`, the file's words."""
        runs = list(self.file.section(1))
        parsed = list(map_chunks(lambda run: self._parse(parse_unigrams, run), runs))
        self._check_size(1, sum(len(words) for words, _, _ in parsed))
        self.spellings = Vocabulary.from_strings(
            Strings(MARKERS), *(words for words, _, _ in parsed)
        )
        if (words := decoded(spelled := self.spellings.strings, "utf-8")) is None:
            run = next(run for run in runs if run.lines.not_utf8())
            raise self.file.undecodable(run.first + run.lines.not_utf8()[0])
        # KenLM takes <UNK> for <unk>. A file of ours says so if it is a word like any other.
        is_word = np.ones(len(words), np.bool_)
        if _OTHER_UNKNOWN in self.spellings and self.file.notes.get("unknown") != MARKERS[UNKNOWN]:
            is_word[self.spellings[_OTHER_UNKNOWN]] = False
        self.ids = None if is_word.all() else np.append(is_word * (is_word.cumsum() - 1), -1)
        self.vocabulary = self.spellings
        if not (is_word.all() and words is spelled):
            self.vocabulary = Vocabulary.from_strings(
                words.take(np.flatnonzero(is_word).astype(np.int32))
            )
        if len(self.vocabulary) != is_word.sum():
            raise self.file.undecodable(runs[0].first)

        listed = np.concatenate([self.spellings.table.find(words, -1) for words, _, _ in parsed])
        listed = self._renumbered(listed)
        values = np.concatenate([np.column_stack(values) for _, *values in parsed])
        ids, lines = np.unique(listed, return_index=True)
        self.repeats = int((listed > END).sum() - (ids > END).sum())
        unigrams = np.zeros((len(self.vocabulary), 2), np.float32)
        unigrams[[UNKNOWN, START], 0] = _MISSING_UNKNOWN, LOG_ZERO
        # As in KenLM, the first line of a word counts, and the last line of <unk>.
        unigrams[ids] = values[lines]
        if ids[0] == UNKNOWN:
            unigrams[UNKNOWN] = values[listed == UNKNOWN][-1]
        if END not in ids[: len(MARKERS)]:
            unigrams[END, 0] = unigrams[UNKNOWN, 0]
        self.progress.advance(len(listed))
        return unigrams

    def _renumbered(self, found: Int32s) -> Int32s:
        """Turn ids of `spellings` into ids of `vocabulary`. The -1 of an unknown word stays."""
        return found if self.ids is None else self.ids[found].astype(np.int32)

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
        parse = partial(parse_ngrams, order=order, table=self.spellings.table)
        rows, logprobs, backoffs = self._parse(parse, run)
        return self.inserter.resolve(self._renumbered(rows), logprobs, backoffs)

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

"""Training a linear classifier over hashed n-grams, on a corpus that need not fit in memory."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s, aligned_zeros
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings, Tokens
from nlpcore.core.threads import map_chunks
from nlpcore.linear._online import Learner
from nlpcore.linear.calibration import calibrate
from nlpcore.linear.hasher import Hasher
from nlpcore.linear.layers import NgramLayer, OutputLayer
from nlpcore.linear.spool import GOLDEN_SHARE, Spool
from nlpcore.linear.targets import Targets, padded_width
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.splitters import split_words
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_table import WordTable

# With more classes than this, each row has this many weights, and a second matrix gives the scores.
_WIDEST = 63

# By default there is a bucket for each byte of the corpus, up to these limits.
_MOST_BUCKETS, _MOST_TABLE_BYTES = 4_000_000, 256_000_000

# By default, passes go on until this many bytes have been seen, within these limits.
_ENOUGH_BYTES, _FEWEST_EPOCHS, _MOST_EPOCHS = 100_000_000, 3, 8

# Calibration holds out the least of these: a share of the texts, a number of them, and of bytes.
_HELD_OUT_SHARE, _HELD_OUT_TEXTS, _HELD_OUT_BYTES = 0.1, 4000, 2 << 20

# A model keeps the commonest words of a few chunks, by which to explain itself.
_SAMPLED_CHUNKS, _NAMED_WORDS = 2, 30_000


class Hashing(NamedTuple):
    """How texts become features."""

    analyzer: Analyzer
    buckets: int | None
    word_ngrams: int
    character_ngrams: tuple[int, int] | None

    def hasher(self, usual_buckets: int = 1) -> Hasher:
        buckets = usual_buckets if self.buckets is None else self.buckets
        return Hasher(buckets, self.word_ngrams, self.character_ngrams, None, 0, None)


class StreamTrainer:
    """Trains on a spool whose labels are indices of `label_sets`."""

    def __init__(
        self,
        spool: Spool,
        label_sets: Targets,
        hashing: Hashing,
        is_hinge: bool,
        random: "np.random.Generator",
    ) -> None:
        self._spool, self._label_sets, self._hashing = spool, label_sets, hashing
        self._loss, self._random = label_sets.loss(is_hinge), random
        classes = label_sets.classes
        width = padded_width(min(classes, _WIDEST) + 1)
        buckets = min(spool.bytes + 1000, _MOST_BUCKETS, _MOST_TABLE_BYTES // (4 * width))
        self._hasher = hashing.hasher(buckets | 1)  # The hashes' low bits alone mix poorly.
        self._rows = aligned_zeros(self._hasher.height * width, np.float32).reshape(-1, width)
        self._intercepts = np.zeros(classes, np.float32)
        self._output: Float32s | None = None
        if classes > _WIDEST:  # Random codes are nearly orthogonal, and let the rows start at 0.
            codes = random.choice([-1, 1], (classes, width - 1)) / width**0.5
            self._output = np.pad(codes, [(0, 0), (0, 1)]).astype(np.float32)

    def train(self, epochs: int | None, shares: Float64s) -> tuple[NgramLayer, OutputLayer]:
        """Return a calibrated model. `shares` are those of the texts that have each class."""
        epochs = epochs or min(
            max(_ENOUGH_BYTES // self._spool.bytes, _FEWEST_EPOCHS), _MOST_EPOCHS
        )
        held_out, held_labels = self._train_on_most(epochs)
        scores = self._learner().scores(held_out)
        truth, are_exclusive = self._label_sets.table(held_labels), self._label_sets.are_exclusive
        (factor,), intercepts = calibrate([scores], [1], truth, shares, are_exclusive)
        for _ in range(epochs):
            self._learn(held_out, held_labels, self._random.permutation(held_out.rows))

        if self._output is None:
            rows, output = self._rows[:, : len(shares)] * factor, None
        else:
            rows, output = self._rows, self._output * factor
            rows[:, -1] = output[:, -1] = 0  # These were the sums of squares.
        analyzer, _, word_ngrams, character_ngrams = self._hashing
        words, table = self._commonest_words(), {"content": rows.view(np.uint8)}
        return (
            NgramLayer(analyzer, words, table, len(rows), word_ngrams, character_ngrams),
            OutputLayer.of(are_exclusive, intercepts + factor * self._intercepts, output),
        )

    def _train_on_most(self, epochs: int) -> tuple[Tokens, Int32s]:
        """Return the texts that were held out, and their labels."""
        spool, held_lines, held_labels = self._spool, [], []
        share = min(_HELD_OUT_SHARE, _HELD_OUT_TEXTS / spool.size, _HELD_OUT_BYTES / spool.bytes)

        def learn(job: tuple[list[int], np.random.Generator]) -> tuple[int, list[str], list[int]]:
            chunk = spool.read(job[0])
            is_held = (chunk.indices + 1) * GOLDEN_SHARE % 1 < share
            order = job[1].permutation(np.flatnonzero(~is_held))
            self._learn(split_words(chunk.lines), chunk.labels, order)
            held = np.flatnonzero(is_held).astype(np.int32)
            return len(is_held), chunk.lines.take(held).tolist(), chunk.labels[held].tolist()

        with Progress("Training", "texts", epochs * spool.size) as progress:
            for epoch in range(epochs):
                jobs = ((runs, self._random.spawn(1)[0]) for runs in spool.samples(self._random))
                for size, lines, labels in map_chunks(learn, jobs):
                    progress.advance(size)
                    if epoch == 0:
                        held_lines += lines
                        held_labels += labels
        return split_words(Strings(held_lines)), np.array(held_labels, np.int32)

    def _learner(self) -> Learner:
        return Learner(self._hasher, self._loss, self._rows, self._output, self._intercepts)

    def _learn(self, texts: Tokens, labels: Int32s, order: Int64s) -> None:
        sets = self._label_sets
        self._learner().train(texts, order, labels, sets.offsets, sets.labels)

    def _commonest_words(self) -> Vocabulary:
        table, samples = WordTable(), islice(self._spool.samples(self._random), _SAMPLED_CHUNKS)
        ids = [table.add(split_words(self._spool.read(runs).lines)) for runs in samples]
        order = np.argsort(-np.bincount(np.concatenate(ids)), kind="stable")[:_NAMED_WORDS]
        return Vocabulary.from_strings(table.words.take(order.astype(np.int32)))

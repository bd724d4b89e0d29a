"""From users' examples to a trained linear model."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from nlpcore.classify import labels as forms
from nlpcore.classify.labelled import labelled_batches
from nlpcore.core.arrays import Float32s, Float64s
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.memory import memory_limit
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings, pack
from nlpcore.core.threads import map_chunks
from nlpcore.formats.readers import CHUNK_BYTES, TextFile, read_texts
from nlpcore.linear import batch_training
from nlpcore.linear.layers import NgramLayer, OutputLayer, word_splitter
from nlpcore.linear.spool import Lines, Spool
from nlpcore.linear.stream_training import Hashing, StreamTrainer
from nlpcore.terms.matrices import Dense, Matrix, Sparse, as_kind, inverse
from nlpcore.text.sources import row_count

_PAIRS_AT_A_TIME = 1024


class TrainingOptions(NamedTuple):
    is_hinge: bool
    cost: float
    has_bayes: bool
    class_weight: str | Mapping[Any, float] | None
    random: "np.random.Generator"


class Trained(NamedTuple):
    """What a `LinearClassifier` has learnt: `weights` for the columns of a matrix, or `ngrams`."""

    classes: list[Any]
    form: str
    output: OutputLayer
    weights: Float32s | None
    ngrams: NgramLayer | None
    fasttext_labels: list[str] | None = None

    def checked_features(self) -> int:
        """The number of features, once it is clear that the parts fit together."""
        if self.weights is not None and self.ngrams is None:
            features, width = self.weights.shape
            is_plain = self.weights.dtype == np.float32 and self.weights.flags.c_contiguous
        elif self.ngrams is not None and self.weights is None:
            features, width, is_plain = self.ngrams.rows.height, self.ngrams.rows.width, True
        else:
            raise ValueError("it must have either weights or n-grams")
        head = self.output.head
        if not (is_plain and features) or (width, len(self.classes)) != (head.width, head.classes):
            raise ValueError("its weights do not fit its classes")
        return int(features)


def train_on_matrix(rows: Matrix, y: Any, options: TrainingOptions) -> Trained:
    """The features are brought to one scale, so that the default C suits any."""
    if not len(rows):
        raise InputError("there is nothing to train on")
    labels = forms.labels_of(y, len(rows))
    shares = labels.targets.counts() / len(rows)
    shifts = _log_class_weights(labels, shares, options)
    _check_room(rows, labels.targets.classes)
    means, ranges = np.zeros(0), np.ones(0)
    if isinstance(rows, Dense):  # Its columns may be in any units, and far from 0.
        means, ranges = rows.values.mean(0, np.float64), np.ptp(rows.values, 0).astype(np.float64)
        rows = Dense(((rows.values - means) * inverse(ranges)).astype(np.float32))
    sparse = as_kind(rows, Sparse)
    squares = sparse.norms() ** 2
    scale = float(max(squares.mean(), 1e-30) ** -0.5) if squares.any() else 1.0
    values, squares = sparse.weights * np.float32(scale), (squares * scale**2).astype(np.float32)
    examples = batch_training.Examples(
        sparse.offsets, sparse.terms, values, sparse.width, squares, labels.targets
    )
    has_bayes = options.has_bayes and not len(means) and values.min(initial=0) >= 0
    weights, intercepts = batch_training.train(
        examples, options.is_hinge, options.cost, has_bayes, options.random
    )
    weights *= scale
    weights[: len(means)] *= inverse(ranges)[:, None]
    intercepts += shifts - means @ weights[: len(means)]
    output = OutputLayer.of(labels.targets.are_exclusive, intercepts)
    return Trained(labels.classes.tolist(), labels.form, output, weights, None)


def train_on_stream(
    source: Any,
    label_field: str,
    hashing: Hashing,
    options: TrainingOptions,
    epochs: int | None,
    temp_dir: PathLike | None,
) -> Trained:
    hashing.hasher()  # This checks the options before the corpus is read.
    spool, split = Spool(temp_dir), word_splitter(hashing.analyzer)
    counts = Counter[Hashable]()  # how many texts have each label, or tuple of labels
    ids: dict[Hashable, int] = {}

    def spelt(batch: tuple[Strings, list[Hashable]]) -> tuple[Lines, list[Hashable]]:
        return Lines.of(split(batch[0])), batch[1]

    with Progress("Reading", "texts") as progress:
        for lines, given in map_chunks(spelt, _batches_of(source, label_field)):
            found = Counter(given)
            counts.update(found)
            for label in found:
                ids.setdefault(label, len(ids))
            spool.append(lines, np.fromiter(map(ids.__getitem__, given), np.int32, len(given)))
            progress.advance(len(given))
    if not spool.size:
        raise InputError("there is nothing to train on")
    distinct = [{*label} if isinstance(label, tuple) else label for label in ids]
    labels = forms.labels_of(distinct, len(distinct))
    shares = labels.targets.counts(np.array([counts[label] for label in ids])) / spool.size
    shifts = _log_class_weights(labels, shares, options)
    trainer = StreamTrainer(spool, labels.targets, hashing, options.is_hinge, options.random)
    ngrams, output = trainer.train(epochs, shares)
    return Trained(labels.classes.tolist(), labels.form, output.shifted(shifts), None, ngrams)


def _check_room(rows: Matrix, classes: int) -> None:
    """Training holds a row of floats for each example, and four for each feature."""
    needed = 4 * classes * (len(rows) + 4 * rows.width)
    if needed > memory_limit():
        raise InputError(
            f"{classes:,} classes and {rows.width:,} features would take {needed / 1e9:,.0f} GB "
            "to train: check the labels, or use fit_stream (in the command, --method hashed)"
        )


def _log_class_weights(
    labels: forms.Labels, shares: Float64s, options: TrainingOptions
) -> Float64s:
    classes, are_exclusive = labels.classes.tolist(), labels.targets.are_exclusive
    if len(classes) < 1 + are_exclusive:
        found = f"one class, {classes[0]!r}" if classes else "no class"
        raise InputError(f"the examples have {found}, so there is nothing to tell apart")
    return forms.log_class_weights(options.class_weight, classes, shares, are_exclusive)


def _batches_of(source: Any, label_field: str) -> Iterator[tuple[Strings, list[Any]]]:
    paths = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        source = read_texts(source)
    if isinstance(source, TextFile):
        return labelled_batches(source, label_field)
    return _batches_of_pairs(source)


def _batches_of_pairs(source: Iterable[Any]) -> Iterator[tuple[Strings, list[Any]]]:
    pending = iter(source)
    while pairs := list(islice(pending, _PAIRS_AT_A_TIME)):
        if odd := [x for x in pairs if isinstance(x, str | Mapping) or len(x) != 2]:
            raise TypeError(f"expected pairs of a text and its label, not {odd[0]!r:.60}")
        labels = (tuple(x) if isinstance(x, forms.COLLECTIONS) else x for _, x in pairs)
        for chunk in pack([text for text, _ in pairs], CHUNK_BYTES):
            yield chunk, list(islice(labels, row_count(chunk)))

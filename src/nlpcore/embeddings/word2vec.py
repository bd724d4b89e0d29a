"""Training word vectors."""

import math
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, Int64s, read_only
from nlpcore.core.checks import check_choice, check_integer, check_number, check_seed
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.threads import map_chunks
from nlpcore.embeddings._training import BREAK, MAX_NEGATIVE, MAX_WINDOW, Trainer, alias_table
from nlpcore.embeddings.word_vectors import WordVectors
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.corpus import Corpus, choose_tokenizer, count_words, pieces_of
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.numbering import Piece
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import BaseTokenizer, TokenizerLike
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.vectors.matrices import padded_zeros

_SPOOLED_BYTES = 1 << 28  # past these, token ids wait on disk
_JOB_TOKENS = 1 << 15
_RATES = {"skip-gram": 0.025, "cbow": 0.05}
_LAST_RATE = 0.004  # as a share of the first
_NOISE_POWER = 0.75


class Word2Vec(TextEstimator):
    """Learns a vector for each word by negative sampling. On one thread it is reproducible.

    Args:
        dim: The size of a vector.
        window: The most words to each side that are context.
        negative: The noise words for each prediction.
        epochs: The passes over the texts, which are read only once.
        method: ``"skip-gram"`` or ``"cbow"``.
        min_count: Rarer words are dropped.
        sample: Words with a larger share of the tokens are thinned. 0 keeps all.
        learning_rate: At first, by default 0.025, or 0.05 for CBOW. It falls in a line to nearly 0.
        random_state: The seed.
        tokenizer: By default texts are cut into lower-case words, Chinese ones too.

    Attributes:
        vectors_: The `WordVectors`.
        losses_: The mean loss of a prediction, in each epoch, or NaN if it had none.
    """

    def __init__(
        self,
        dim: int = 100,
        window: int = 5,
        negative: int = 5,
        epochs: int = 5,
        method: str = "skip-gram",
        *,
        min_count: int = 5,
        sample: float = 1e-3,
        learning_rate: float | None = None,
        random_state: int | None = 0,
        tokenizer: TokenizerLike = None,
    ) -> None:
        self.dim = dim
        self.window = window
        self.negative = negative
        self.epochs = epochs
        self.method = method
        self.min_count = min_count
        self.sample = sample
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.tokenizer = tokenizer

    def fit(self, texts: Texts, y: object = None) -> Self:
        """Train from the start."""
        is_named = self.tokenizer is not None or isinstance(texts, Corpus)
        default = Analyzer(unspaced="words")
        return self._train(texts, choose_tokenizer(self.tokenizer, texts) if is_named else default)

    def partial_fit(self, texts: Texts, y: object = None) -> Self:
        """Train for `epochs` more, on any texts. New words that reach `min_count` are added."""
        return self._train(texts, self.tokenizer_, self) if self._is_fitted else self.fit(texts)

    def summary(self) -> dict[str, Any]:
        words, dimensions = self.vectors_.matrix.shape
        return {"words": words, "dimensions": dimensions, "epochs": len(self.losses_)}

    def _train(self, texts: Texts, tokenizer: BaseTokenizer, old: Self | None = None) -> Self:
        dim = old.vectors_.matrix.shape[1] if old else check_integer("dim", self.dim, 1, 4096)
        window = check_integer("window", self.window, 1, MAX_WINDOW)
        negative = check_integer("negative", self.negative, 1, MAX_NEGATIVE)
        is_cbow = check_choice("method", self.method, _RATES) == "cbow"
        epochs = check_integer("epochs", self.epochs, 1)
        min_count = check_integer("min_count", self.min_count, 1)
        sample = check_number("sample", self.sample, 0, 1)
        rate = _RATES[self.method] if self.learning_rate is None else self.learning_rate
        rate = check_number("learning_rate", rate, 0, 1)
        random = np.random.default_rng(check_seed(self.random_state))
        seen, losses = Vocabulary(old.vectors_ if old else ()), old.losses_ if old else []
        known = len(seen)
        with SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            were_split: set[bool] = set()
            counts = count_words(
                _spooling(pieces_of(texts, tokenizer, seen), spool, were_split), seen
            )
            if isinstance(tokenizer, Analyzer) and were_split == {False} and not old:
                tokenizer = tokenizer._for_queries_of(seen)
            new = known + np.argsort(-counts[known:], kind="stable")
            kept = np.append(np.arange(known), new[counts[new] >= min_count]).astype(np.int32)
            if not counts[kept].any():
                wanted = "is known or occurs" if old else "occurs"
                raise InputError(f"no word of the texts {wanted} min_count={min_count} times")
            inputs, outputs = padded_zeros(len(kept), dim), padded_zeros(len(kept), dim)
            inputs[:, :dim] = (2 * random.random((len(kept), dim), np.float32) - 1) / dim
            totals = counts[kept]
            if old:
                inputs[:known, :dim], outputs[:known, :dim] = old.vectors_.matrix, old._outputs
                totals[:known] += np.asarray(old.vectors_.counts)
            rows, bars = _subsampling(counts, kept, sample)
            noise = alias_table(np.power(totals, _NOISE_POWER, dtype=np.float64))
            trainer = Trainer(inputs, outputs, rows, bars, noise, window, negative, is_cbow)
            losses = [*losses, *_run_epochs(trainer, spool, epochs, rate, random)]
        if np.isnan(losses[-epochs:]).all():
            raise InputError(
                "no word had a neighbour to learn from: pass texts rather than single words, "
                "and for a tiny corpus sample=0"
            )
        if not abs(inputs).max() < 1e6:
            raise InputError("training diverged: lower learning_rate")
        words = Vocabulary._of(seen._words.take(kept))
        vectors = WordVectors(words, read_only(inputs[:, :dim].copy()), totals, tokenizer)
        self._restore({"vectors": vectors, "outputs": outputs[:, :dim].copy(), "losses": losses})
        return self._set_fitted()

    def _fitted_state(self) -> State:
        return {"vectors": self.vectors_, "outputs": self._outputs, "losses": self.losses_}

    def _restore(self, fitted: State) -> None:
        self.vectors_: WordVectors = fitted["vectors"]
        self._outputs: Float32s = fitted["outputs"]
        self.losses_: list[float] = fitted["losses"]
        self.tokenizer_ = fitted["vectors"].tokenizer


def _spooling(pieces: Iterator[Piece], spool: IO[bytes], were_split: set[bool]) -> Iterator[Piece]:
    for piece in pieces:
        were_split.add(piece.was_split)
        spool.write(np.insert(piece.ids(), piece.lengths.cumsum(), BREAK).data)
        yield piece


def _subsampling(counts: Int64s, kept: Int32s, sample: float) -> tuple[Int32s, Int64s]:
    """Each token's row, and its chance of being used, of 2^32."""
    rows, bars = np.zeros(len(counts), np.int32), np.zeros(len(counts), np.int64)
    rarity = (sample or 1) * counts[kept].sum() / counts[kept].clip(1)
    rows[kept] = np.arange(len(kept))
    bars[kept] = (np.sqrt(rarity) + rarity).clip(max=1) * 2**32
    return rows, bars


def _run_epochs(
    trainer: Trainer, spool: IO[bytes], epochs: int, rate: float, random: np.random.Generator
) -> Iterator[float]:
    size = spool.tell()

    def rate_now(epoch: int) -> float:
        return rate * (1 - (1 - _LAST_RATE) * (epoch + spool.tell() / size) / epochs)

    def jobs(epoch: int) -> Iterator[tuple[Int32s, float, float, int]]:
        spool.seek(0)
        while spool.tell() < size:
            first_rate, tokens = (
                rate_now(epoch),
                np.frombuffer(spool.read(4 * _JOB_TOKENS), np.int32),
            )
            progress.advance(len(tokens))
            yield tokens, first_rate, rate_now(epoch), int(random.integers(1 << 63))

    with Progress("Training", "tokens", epochs * size // 4) as progress:
        for epoch in range(epochs):
            results = map_chunks(lambda job: trainer.train(*job), jobs(epoch))
            loss, predictions = map(sum, zip(*results, strict=True))
            yield loss / predictions if predictions else math.nan

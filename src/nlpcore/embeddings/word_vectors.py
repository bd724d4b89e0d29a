"""Words with a vector each."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core import files, modelfile
from nlpcore.core.arrays import Float32s, Int32s, own, read_only
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State, Storable
from nlpcore.embeddings import evaluation, formats
from nlpcore.formats.pairs import PairsLike
from nlpcore.similarity.kmeans import KMeans
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.matrices import Dense, Sparse, as_matrix, inverse
from nlpcore.terms.term_counts import count_terms
from nlpcore.text.analyzer import Analyzer, term_case
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import TokenizerLike, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary, as_strings

_HALF_WEIGHT_SHARE = 1e-3  # a in the weight a / (a + p) of Arora, Liang and Ma 2017

Scored = list[tuple[str, float]]


class WordVectors(Storable):
    """An immutable table. An unknown word is a KeyError.

    Args:
        words: Distinct, and by convention the most frequent first.
        matrix: A row for each.
        counts: How often each occurred, for `embed`. By default Zipf's law gives them.
        tokenizer: How `embed` cuts texts. By default into words, Chinese ones too.
    """

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        counts: ArrayLike | None = None,
        tokenizer: TokenizerLike = None,
    ) -> None:
        spelled = as_strings(words)
        self.words = words if isinstance(words, Vocabulary) else Vocabulary.from_strings(spelled)
        self.matrix: Float32s = read_only(as_matrix(np.asarray(matrix)).plain())
        self.counts = None if counts is None else own(np.asarray(counts), np.int64)
        self.tokenizer = as_tokenizer(_words_as_written() if tokenizer is None else tokenizer)
        if not 0 < len(spelled) == len(self.words) == len(self.matrix):
            raise InputError(
                f"expected a distinct word for each of {len(self.matrix):,} rows, "
                f"not {len(spelled):,} of which {len(self.words):,} are distinct"
            )
        if self.counts is not None and (self.counts.shape != (len(self),) or self.counts.min() < 1):
            raise InputError("expected a positive count for each word")

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        limit: int | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> Self:
        """Open a saved table or `Word2Vec`, or a word2vec or GloVe file, which may be compressed.

        Args:
            path: The file, whatever its name.
            limit: Keep only this many of the first words.
            encoding: That of the words.
            errors: A word that is not valid in it is an error, or ``"replace"`` or ``"skip"``.
        """
        check_choice("errors", errors, ("strict", "replace", "skip"))
        limit = None if limit is None else check_integer("limit", limit, 1)
        path = files.local_copy(path)
        if not modelfile.is_model_file(path):
            return cls(*formats.read(path, limit, encoding, errors))
        loaded = Storable.load(path)
        if not isinstance(table := getattr(loaded, "vectors_", loaded), cls):
            raise InputError(f"{path} holds a {type(loaded).__name__}, not word vectors")
        if limit is None:
            return table
        counts = None if table.counts is None else table.counts[:limit]
        return cls(list(table)[:limit], table.matrix[:limit], counts, table.tokenizer)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the vectors as ``"nlpc"``, word2vec's ``"text"`` or ``"binary"``, or ``"glove"``.

        By default ``.nlpc`` means the first, ``.bin`` binary, and any other suffix text.
        """
        suffix = files.format_suffix(path).lstrip(".")
        format = format or {"nlpc": "nlpc", "bin": "binary"}.get(suffix, "text")
        if check_choice("format", format, ("nlpc", *formats.FORMATS)) == "nlpc":
            return super().save(path)
        return formats.write(path, self.words.strings, self.matrix, format)

    def similarity(self, first: str, second: str) -> float:
        """The cosine."""
        return float(np.clip(np.dot(*self._units([self._id(first), self._id(second)])), -1, 1))

    def most_similar(self, query: str | ArrayLike, k: int = 10) -> Scored:
        """The words nearest to a vector, or to a word, which is left out."""
        if isinstance(query, str):
            own = self._id(query)
            return self._nearest_except(self.matrix[own], [own], k)
        if (vector := np.asarray(query)).ndim != 1 or vector.dtype.kind == "U":
            raise TypeError(
                "expected one word or one vector: for several words, see analogy and embed"
            )
        return self._nearest_except(vector, [], k)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Scored:
        """What is to `c` as `b` is to `a`: the other words nearest to b - a + c, at length 1."""
        ids = [self._id(word) for word in (a, b, c)]
        return self._nearest_except(np.array([-1, 1, 1]) @ self._units(ids), ids, k)

    def clusters(self, count: int, random_state: int | None = 0) -> list[list[str]]:
        """Group all the words into classes by spherical k-means."""
        labels = KMeans(count, random_state=random_state).fit_predict(self.matrix)
        groups: list[list[str]] = [[] for _ in range(count)]
        for word, label in zip(self, labels.tolist(), strict=True):
            groups[label].append(word)
        return groups

    def embed(self, texts: Texts, weighted: bool = True) -> Float32s:
        """The mean vector of each text's known words, or zeros if it has none.

        A word that has no vector as it is written is tried in lower case. If `weighted`, a word
        with the probability p counts as 0.001 / (0.001 + p).
        """
        found = Vocabulary()
        counts = count_terms(texts, self._analyzer, found, True)
        counts = counts.renumber(self._ids(found))
        weights = counts.counts * (self._weights[counts.terms] if weighted else np.float32(1))
        rows = Sparse(counts.offsets, counts.terms, weights.astype(np.float32), len(self)).plain()
        sums: Float32s = rows @ self.matrix
        sums *= inverse(rows.sum(1)).astype(np.float32)[:, None]
        return sums

    def evaluate_similarity(self, pairs: PairsLike, *, encoding: str = "utf-8") -> evaluation.Score:
        """Spearman's correlation with a file or rows of two words and a rating."""
        return evaluation.similarity(self, pairs, encoding)

    def evaluate_analogies(
        self, path: PathLike, limit: int = 30_000, *, encoding: str = "utf-8"
    ) -> evaluation.Score:
        """The accuracy on lines of four words, among the first `limit` words."""
        return evaluation.analogies(self, path, check_integer("limit", limit, 4), encoding)

    def __getitem__(self, word: str) -> Float32s:
        return np.asarray(self.matrix[self._id(word)])

    def __contains__(self, word: object) -> bool:
        return word in self.words

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.matrix)

    def __repr__(self) -> str:
        return f"<WordVectors of {len(self):,} words and {self.matrix.shape[1]} dimensions>"

    def _id(self, word: str) -> int:
        if (found := self.words.get(word)) is None:
            lower = word.lower() if isinstance(word, str) else word
            hint = f", but {lower!r} has" if lower in self else ""
            raise KeyError(f"{word!r} has no vector{hint}")
        return found

    def _ids(self, words: Iterable[str]) -> Int32s:
        """The id of each word as it is written, or else in lower case, or else -1."""
        spelled = as_strings(words)
        ids = self.words.table.find(spelled, -1)
        for lower in (str.lower, term_case):
            unknown = np.flatnonzero(ids < 0).astype(np.int32)
            ids[unknown] = self.words.ids(map(lower, spelled.take(unknown).tolist()))
        return ids

    def _units(self, ids: Any) -> Float32s:
        return Dense(self.matrix[ids]).unit().values

    def _nearest_except(self, vector: Any, left_out: list[int], k: int) -> Scored:
        k = check_integer("k", k, 1)
        ids, cosines = self._nearest.top(as_matrix(vector, self.matrix.shape[1]), k + len(left_out))
        found = zip(ids[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self.words.word(id), cosine) for id, cosine in found if id not in left_out][:k]

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(Dense(self.matrix))

    @cached_property
    def _weights(self) -> Float32s:
        counts = 1 / np.arange(1, len(self) + 1) if self.counts is None else self.counts
        shares = counts / counts.sum()
        return np.asarray(_HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + shares), np.float32)

    @cached_property
    def _analyzer(self) -> Analyzer:
        return Analyzer(self.tokenizer, lowercase=False)

    def _state(self) -> State:
        return {name: getattr(self, name) for name in ("words", "matrix", "counts", "tokenizer")}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """Release 0.1.0 left the default tokenizer out, and with it the segmenter's release."""
        if state["tokenizer"] is None:
            state = state | {"tokenizer": _words_as_written().changed(segmenter="0.1")}
        return cls(**state)


def _words_as_written() -> Analyzer:
    return Analyzer("words", lowercase=False)

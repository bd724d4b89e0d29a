"""The linear classifier: maximum entropy or a support vector machine, and fastText's models."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.classify import labels as forms
from nlpcore.classify.base import Classifier
from nlpcore.classify.fasttext_file import LABEL_PREFIX, is_fasttext_file, read_fasttext
from nlpcore.classify.pooling import Result, map_pooled
from nlpcore.classify.training import (
    Trained,
    TrainingOptions,
    train_on_matrix,
    train_on_stream,
)
from nlpcore.core import files
from nlpcore.core.arrays import Float32s, Int32s, split_rows
from nlpcore.core.checks import check_choice, check_integer, check_number, check_seed
from nlpcore.core.estimator import with_options
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.linear.one_text import TextRanker
from nlpcore.linear.stream_training import Hashing
from nlpcore.terms.tfidf import TfidfVectorizer
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.tokenizer import TokenizerLike

_COSTS = {"logistic": 30.0, "hinge": 1.0}
_EXPLAINING_WORDS = 50_000


@with_options
class LinearClassifier(Classifier):
    """Scores each class by a weighted sum of features, and gives calibrated probabilities.

    Args:
        loss: ``"logistic"`` for maximum entropy, or ``"hinge"`` for the squared hinge loss of a
            support vector machine.
        C: How closely to fit the examples, as in scikit-learn for rows of length 1. The default is
            30 for the logistic loss and 1 for the hinge.
        class_weight: A weight for each class, by which its odds are multiplied, or ``"balanced"``
            to treat the classes as equally common.
        naive_bayes: Whether to mix in the weights of naive Bayes, as far as held-out examples bear
            them out. This applies to texts, and to sparse matrices without negative numbers.
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.
        random_state: Seeds the order of the examples.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
    """

    loss: str = "logistic"
    C: float | None = None
    _: KW_ONLY
    class_weight: str | Mapping[Any, float] | None = None
    naive_bayes: bool = True
    vectorizer: TfidfVectorizer | None = None
    random_state: int | None = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Train on texts, lists of tokens or a matrix.

        `y` has a label for each. For several labels it has a list of them, or a row of 0 and 1.
        """
        options = self._options()
        rows, vectorizer = self._learn_features(X)
        return self._adopt(train_on_matrix(rows, y, options), vectorizer)

    def fit_stream(
        self,
        source: Any,
        *,
        label_field: str = "label",
        tokenizer: TokenizerLike = None,
        word_ngrams: int = 2,
        character_ngrams: tuple[int, int] | None = None,
        buckets: int | None = None,
        epochs: int | None = None,
        temp_dir: PathLike | None = None,
    ) -> Self:
        """Train on hashed n-grams, on all threads, in memory that does not grow with the corpus.

        The options `C` and `naive_bayes` play no part.

        Args:
            source: Files of labelled text, a result of `read_texts`, or an iterable of pairs of a
                text and its label or labels. It is read once, and may be in any order.
            label_field: The field of a file's records that holds the label.
            tokenizer: By default words are in lower case, and each Chinese character is one.
            word_ngrams: The most words in an n-gram.
            character_ngrams: The fewest and the most characters in the n-grams of a word, such as
                ``(2, 4)`` to tell languages apart.
            buckets: The rows of weights that n-grams share. By default they take up to 256 MB.
            epochs: The passes over the corpus. By default, from 8 for a small one down to 3.
            temp_dir: Where to keep a copy of the corpus's words meanwhile.
        """
        if self.vectorizer is not None:
            raise ValueError("fit_stream hashes its features: give it tokenizer=, not a vectorizer")
        if not isinstance(analyzer := tokenizer, Analyzer):
            analyzer = Analyzer(tokenizer, tokenizer is None, unspaced="characters")
        hashing = Hashing(analyzer, buckets, word_ngrams, character_ngrams)
        epochs = None if epochs is None else check_integer("epochs", epochs, 1)
        options = self._options()
        return self._adopt(train_on_stream(source, label_field, hashing, options, epochs, temp_dir))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved classifier, or a supervised model of fastText (``.bin`` or ``.ftz``)."""
        if not is_fasttext_file(local := files.local_copy(path)):
            return super().load(local)
        labels, ngrams, output = read_fasttext(local)
        names = [label.removeprefix(LABEL_PREFIX) for label in labels]
        names = names if len(set(names)) == len(names) else labels
        return cls()._adopt(Trained(names, forms.ONE, output, None, ngrams, labels))

    def predict(self, X: Any) -> Any:
        """The class of each text or row.

        A model that was trained with several labels gives, in the same form, all the classes whose
        probability is over a half.
        """
        if self._trained.form == forms.INDICATORS:
            return (self.decision_function(X) > 0).astype(np.int64)
        return super().predict(X) if self.gives_one_label else self.predict_lists(X)

    @property
    def gives_one_label(self) -> bool:
        return self._trained.form == forms.ONE

    def predict_lists(self, X: Any) -> list[list[Any]]:
        if self.gives_one_label:
            return super().predict_lists(X)
        has_class = self.decision_function(X) > 0
        return split_rows(self.classes_[has_class.nonzero()[1]].tolist(), has_class.sum(1))

    def predict_proba(self, X: Any) -> Float32s:
        """The probability of each class. With several labels, each class is judged on its own."""
        return np.concatenate(self._map(self._head.probabilities, X))

    def decision_function(self, X: Any) -> Float32s:
        """The score of each class, or of two that exclude each other, the second's lead."""
        scores = np.concatenate(self._map(self._head.scores, X))
        is_binary = scores.shape[1] == 2 and self.gives_one_label
        return scores[:, 1] - scores[:, 0] if is_binary else scores

    def classify(self, text: str) -> tuple[Any, float]:
        """The best class of one text, and its probability."""
        (label,), (probability,) = self.ranker_(text, self._names, 1, -1)
        return label, probability

    def rank(
        self, X: Any, k: int, threshold: float = -1, columns: Int32s | None = None
    ) -> tuple[Int32s, Float32s]:
        """`predict_top` with the classes as indices, and -1 for those below a probability."""
        size = len(self._names)
        is_wanted = None if columns is None else np.isin(np.arange(size), columns).view(np.uint8)
        k = min(check_integer("k", k, 1), size)
        found = self._map(lambda pooled: self._head.top(pooled, k, threshold, is_wanted), X)
        best, probabilities = map(np.concatenate, zip(*found, strict=True))
        return best, probabilities

    def best_and_best_of(self, X: Any, columns: Int32s) -> tuple[Int32s, Float32s]:
        """`rank` with two columns from one reading: the best class, and the best of `columns`."""
        masks = None, np.bincount(columns, minlength=len(self._names)).astype(np.uint8)

        def both(pooled: Float32s) -> list[NDArray[Any]]:
            tops = [self._head.top(pooled, 1, -1, mask) for mask in masks]
            return list(map(np.hstack, zip(*tops, strict=True)))

        best, probabilities = map(np.concatenate, zip(*self._map(both, X), strict=True))
        return best, probabilities

    def top_features(self, label: Hashable, k: int = 10) -> list[tuple[Any, float]]:
        """The features that speak most for a class, each with its lead over the average class.

        They are terms, or the numbers of a matrix's columns. A model of hashed n-grams ranks its
        commonest words, by the score of each as a text of its own.
        """
        forms.check_classes("label", [label], self._names)
        column, names = self._names.index(label), self._feature_names()

        def leads(scores: Float32s) -> Float32s:
            others = scores.mean(1) if self.gives_one_label else 0
            return scores[:, column] - others

        if (weights := self._trained.weights) is not None:
            found = leads(weights)
        else:
            found = np.concatenate(self._map(lambda x: leads(self._head.scores(x)), [*names]))
            found -= np.concatenate(self._map(lambda x: leads(self._head.scores(x)), [""]))
        best = np.argsort(-found, kind="stable")[: check_integer("k", k, 0)].tolist()
        return [(names[index], float(found[index])) for index in best]

    @property
    def coef_(self) -> Float32s:
        """The weights, with a row for each column of `decision_function`."""
        if (weights := self._trained.weights) is None:
            raise AttributeError("a model of hashed n-grams has no coef_: see top_features")
        return self._as_decisions(weights.T)

    @property
    def intercept_(self) -> Float32s:
        """What is added to each column of `decision_function`."""
        return self._as_decisions(self._trained.output.intercepts)

    def score(self, X: Any, y: Any) -> float:
        """The share of texts or rows whose labels are predicted exactly."""
        if self.gives_one_label:
            return super().score(X, y)
        found = self.predict_lists(X)
        pairs = zip(found, forms.label_sets(y, len(found)), strict=True)
        return float(np.mean([set(ours) == theirs for ours, theirs in pairs]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _options(self) -> TrainingOptions:
        usual_cost = _COSTS[check_choice("loss", self.loss, _COSTS)]
        cost = usual_cost if self.C is None else check_number("C", self.C, 1e-6, 1e6)
        random = np.random.default_rng(check_seed(self.random_state))
        is_hinge = self.loss == "hinge"
        return TrainingOptions(is_hinge, cost, bool(self.naive_bayes), self.class_weight, random)

    def _top(self, X: Any, k: int, columns: Int32s) -> tuple[Int32s, NDArray[np.floating[Any]]]:
        return self.rank(X, k, columns=columns if len(columns) < len(self._names) else None)

    def _map(self, work: Callable[[Float32s], Result], X: Any) -> list[Result]:
        return map_pooled(work, X, self._trained, self._features)

    def _feature_names(self) -> Any:
        if ngrams := self._trained.ngrams:
            count = len(ngrams.words) if ngrams.analyzer else ngrams.word_count
            return ngrams.words.strings.part(0, min(count, _EXPLAINING_WORDS)).tolist()
        if self.vectorizer_:
            return self.vectorizer_.vocabulary_.strings
        return range(self.n_features_in_)

    def _as_decisions(self, by_class: Float32s) -> Float32s:
        is_binary = len(by_class) == 2 and self.gives_one_label
        return by_class[1:] - by_class[:1] if is_binary else by_class

    @cached_property
    def fasttext_labels_(self) -> tuple[str, ...]:
        """The classes as fastText spells them."""
        return tuple(self._trained.fasttext_labels or (f"{LABEL_PREFIX}{x}" for x in self._names))

    @cached_property
    def ranker_(self) -> Callable[..., tuple[tuple[Any, ...], list[float]]]:
        """The quickest way to `rank` one text: ``ranker_(text, names, k, threshold)``."""
        if ngrams := self._trained.ngrams:
            return TextRanker(ngrams.bag, self._head, ngrams.split if ngrams.analyzer else None).top
        return self._rank_one

    def _rank_one(
        self, text: str, names: tuple[Any, ...], k: int, threshold: float
    ) -> tuple[tuple[Any, ...], list[float]]:
        (best,), (probabilities,) = self.rank([text], k, threshold)
        return tuple(names[x] for x in best if x >= 0), probabilities[best >= 0].tolist()

    def _adopt(self, trained: Trained, vectorizer: TfidfVectorizer | None = None) -> Self:
        return self._keep(vectorizer=vectorizer, **trained._asdict())

    def _restore(self, fitted: State) -> None:
        trained = Trained(**{name: fitted[name] for name in Trained._fields})
        features = trained.checked_features()
        vectorizer = fitted["vectorizer"]
        if vectorizer is not None and len(vectorizer.vocabulary_) != features:
            raise ValueError("its weights do not fit its terms")
        self._trained, self._head, self._fitted = trained, trained.output.head, fitted
        self.classes_, self._names = np.array(trained.classes), tuple(trained.classes)
        self.vectorizer_, self.n_features_in_ = vectorizer, features

    def _stored_params(self) -> State:
        """JSON would turn the keys of `class_weight` into strs."""
        weights = self.class_weight
        pairs = list(weights.items()) if isinstance(weights, Mapping) else weights
        return super()._stored_params() | {"class_weight": pairs}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        if isinstance(pairs := state["params"]["class_weight"], list):
            state = state | {"params": state["params"] | {"class_weight": dict(pairs)}}
        return super()._from_state(state)

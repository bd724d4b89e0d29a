"""The public face of n-gram language models. `BackoffModel` holds what training learns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core import files, modelfile
from nlpcore.core.arrays import Float32s, Float64s, Int32s, joined
from nlpcore.core.checks import check_integer
from nlpcore.core.estimator import with_options
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.workspace import Workspace
from nlpcore.formats.readers import KENLM_MAGIC
from nlpcore.lm import scoring
from nlpcore.lm._states import State, advance
from nlpcore.lm.backoff import BackoffModel
from nlpcore.lm.counting.options import for_storing
from nlpcore.lm.prediction.predictor import Predictor
from nlpcore.lm.results import Evaluation, Ranked, TokenScore, TokenScores, size_summary
from nlpcore.lm.storage.ngrams import Ngrams
from nlpcore.lm.storage.packed import PackedNgrams
from nlpcore.lm.symbols import MARKERS, START, check_vocabulary
from nlpcore.lm.trie import BackoffTrie
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.sources import Text, Texts
from nlpcore.text.tokenizer import WHITESPACE, BaseTokenizer, TokenizerLike, as_tokenizer, fitting
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_lists import WordList

if TYPE_CHECKING:
    from nlpcore.lm.counting.counts import NgramCounts

_KENLM_SUFFIXES = (".bin", ".binary", ".klm", ".kenlm", ".trie", ".probing", ".mmap")


@with_options
class NgramModel(TextEstimator):
    """A back-off n-gram language model. Scores are log10 probabilities, as in ARPA and KenLM.

    Args:
        order: The longest n-gram, up to 32.
        smoothing: ``"kneser-ney"`` (interpolated, modified), ``"katz"``, ``"witten-bell"``,
            ``"interpolation"``, ``"add-k"``, ``"laplace"``, ``"mle"`` or ``"stupid-backoff"``.
        tokenizer: A `Tokenizer` or its kind. The default splits at white space.
        prune: A count for each order; n-grams seen that often or less are dropped. The last
            count repeats. By default Katz has ``[0, 0, 1]``, and nothing else is pruned.
        min_count: Rarer words are trained as ``<unk>``.
        vocabulary: A list of words, or a file with one a line. Others are trained as ``<unk>``.
        memory: Bytes, or a size such as ``"4G"``, beyond which training uses temporary files.
            The default is three quarters of the machine's or the container's memory.
        temp_dir: Where those files are made.
        katz_threshold: The largest count that Katz discounts.
        weights: For interpolation, the weight of each order's own estimate. By default, tuned.
        add_k: What add-k adds to every count.
        backoff_factor: What stupid back-off pays for each word of context that it drops.

    Attributes:
        vocabulary_: The words, with ``<unk>``, ``<s>`` and ``</s>`` first.
        tokenizer_: What cuts every str that the model is given.
        sizes_: The number of n-grams of each order.
        discounts_: For each order, what `fit` took from counts of 1, 2, ..., where the last
            value serves all larger counts.
        weights_: Those of the orders under interpolation, or of the parts of a mixture.
    """

    order: int = 3
    smoothing: str = "kneser-ney"
    _: KW_ONLY
    tokenizer: TokenizerLike = None
    prune: Sequence[int] | None = None
    min_count: int = 1
    vocabulary: WordList | None = None
    memory: int | str | None = None
    temp_dir: PathLike | None = None
    katz_threshold: int = 7
    weights: Sequence[float] | None = None
    add_k: float = 0.1
    backoff_factor: float = 0.4

    def fit(
        self, texts: "Texts | NgramCounts", y: None = None, *, held_out: Texts | None = None
    ) -> Self:
        """Count the n-grams of some texts, and smooth the counts.

        Args:
            texts: One sentence each, or their unpruned counts.
            y: Must be None. It is there because scikit-learn passes it.
            held_out: Other text, on which interpolation tunes its weights. Without it, they are
                tuned by leaving training n-grams out one at a time.
        """
        if y is not None:
            raise TypeError("a language model has no labels; held-out text goes in held_out=")
        from nlpcore.lm.training import train

        return self._adopt(**train(self, texts, held_out))

    def score(self, text: Text, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a str or a list of words.

        Args:
            text: A sentence, or one on each line.
            bos: Whether a sentence starts in the context ``<s>``.
            eos: Whether the probability of ``</s>`` after it is included.
        """
        return self._score(text, bos, eos)

    def score_batch(self, texts: Texts, bos: bool = True, eos: bool = True) -> Float64s:
        """The `score` of each of many texts, computed on threads."""
        return joined(list(self.score_stream(texts, bos, eos)), np.float64)

    def score_stream(self, texts: Texts, bos: bool = True, eos: bool = True) -> Iterator[Float64s]:
        """Yield the scores of `score_batch` in order, an array at a time, in constant memory."""
        return scoring.score_stream(self.backoff_, texts, bos, eos)

    def token_scores(self, text: Text, bos: bool = True, eos: bool = True) -> list[TokenScore]:
        """The terms of `score`: one for each word, and with `eos` one for each ``</s>``."""
        return scoring.token_scores(self.backoff_, text, bos, eos)

    def token_scores_batch(self, texts: Texts, bos: bool = True, eos: bool = True) -> TokenScores:
        """The `token_scores` of many texts, as arrays."""
        return scoring.token_scores_batch(self.backoff_, texts, bos, eos)

    def logprob(self, word: str, context: Text = ()) -> float:
        """log10 P(word | context). To start a sentence, start `context` with ``"<s>"``."""
        logprob = self.backoff_.scorer.logprob([*self.backoff_.context_of(context), word])
        return -math.inf if word == MARKERS[START] else logprob

    def logprob_batch(self, words: Iterable[str], contexts: Iterable[Text]) -> Float64s:
        """The `logprob` of each word after the context beside it."""
        return scoring.logprob_batch(self.backoff_, words, contexts)

    def evaluate(self, texts: Texts) -> Evaluation:
        """Perplexity and related figures over `texts`, in constant memory."""
        return scoring.evaluate(self.backoff_, texts)

    def document_perplexity(self, documents: Texts) -> Float64s:
        """The perplexity of each document: 10 ** -(log10 P of its lines / (words + lines)).

        Blank lines count for nothing, and a document with no known word has infinite perplexity.
        A tokenizer with a preset makes one line of a document, as does a list of tokens.
        """
        (model := self.backoff_).check_normalised("perplexity")
        return joined(list(model.encoder.map(model.perplexities, documents, "Scoring")), np.float64)

    def start(self, context: Text = (MARKERS[START],)) -> State:
        """The state for `advance` at the start of a sentence, or after any other `context`."""
        return self.backoff_.state_after(context, self.backoff_.lookup)

    def advance(self, state: State, word: str) -> tuple[float, State]:
        """The log10 probability of `word` in a state, and the state after it.

        States are immutable and hashable. End a sentence with the word ``</s>``.
        """
        model = self.backoff_
        return advance(model.lookup, model.vocabulary.table, state, word)

    def rerank(
        self,
        candidates: Sequence[Text],
        scores: ArrayLike | None = None,
        *,
        weight: float = 1.0,
        word_bonus: float = 0.0,
    ) -> list[Ranked]:
        """The candidates, best first, by ``score + weight * log10 P + word_bonus * words``.

        Args:
            candidates: Sentences, such as the n-best list of a recogniser or a translator.
            scores: What another model thought of each.
            weight: How much this model counts.
            word_bonus: Offsets the preference of any language model for short sentences.
        """
        return scoring.rerank(self.backoff_, candidates, scores, weight, word_bonus)

    def next_words(self, context: Text | State = (), k: int = 10) -> list[tuple[str, float]]:
        """The `k` likeliest words after `context` with their log10 probabilities, best first.

        ``</s>`` and ``<unk>`` count as words. Those with probability 0 are left out, and ties go
        to the lower id. A context is a str, a list of words or a `State`, and starts a sentence
        only if it has ``<s>``. The first prediction builds the compact form of the model.
        """
        return self._predictor.next_words(context, k)

    def next_words_batch(
        self, contexts: Iterable[Text | State], k: int = 10
    ) -> tuple[Int32s, Float32s]:
        """The `next_words` of many contexts: matrices of ids and scores, padded with -1, -inf."""
        return self._predictor.next_words_batch(contexts, k)

    def complete(self, text: str, k: int = 10) -> list[tuple[str, float]]:
        """The `k` likeliest words for the end of a sentence that is being typed.

        If `text` ends within a word, they are the words that start with those letters. They are
        never markers, and their log10 probabilities are not renormalised.
        """
        return self._predictor.complete(text, k)

    def distribution(self, context: Text | State = ()) -> Float64s:
        """The probability of each word after `context`, by its id in `vocabulary_`."""
        return self._predictor.distribution(context)

    def sample(
        self,
        n: int = 1,
        *,
        prompt: Text = (),
        temperature: float = 1.0,
        max_words: int = 1000,
        random_state: "int | np.random.Generator | None" = None,
    ) -> list[str]:
        """Generate `n` sentences.

        Args:
            n: The number of sentences.
            prompt: What each one starts with.
            temperature: Words are drawn in proportion to ``p ** (1 / temperature)``. 0 always
                takes the likeliest.
            max_words: A sentence is cut off once this many words have been drawn.
            random_state: A seed, for the same sentences again.
        """
        return self._predictor.sample(n, prompt, temperature, max_words, random_state)

    @classmethod
    def mix(
        cls,
        models: Sequence["NgramModel"],
        weights: Sequence[float] | None = None,
        *,
        held_out: Texts | None = None,
    ) -> Self:
        """One back-off model for a weighted average of `models`, as SRILM's ``-mix-lm`` makes.

        Args:
            models: They may differ in order and vocabulary, but not in tokenizer.
            weights: One for each model; they are scaled to sum to 1. By default, equal.
            held_out: Text on which to learn the weights instead.
        """
        from nlpcore.lm.editing.mixing import mix

        if not models or not all(isinstance(model, NgramModel) for model in models):
            raise TypeError("models must be a list of NgramModel")
        trie, vocabulary, weights = mix([model.backoff_ for model in models], weights, held_out)
        tokenizer = models[0].tokenizer_
        mixture = cls(len(trie.levels), tokenizer=tokenizer)
        return mixture._adopt(trie, vocabulary, tokenizer, "mixing", weights=weights)

    def entropy_prune(self, threshold: float | None = None, *, size: int | None = None) -> Self:
        """A smaller model, without the n-grams that matter least (Stolcke 1998).

        Args:
            threshold: Drop the n-grams that each lower the model's perplexity by less than this
                share. Usual values are 1e-9 to 1e-6.
            size: Instead, keep this many n-grams in all. Unigrams are always kept.
        """
        from nlpcore.lm.editing.entropy_pruning import entropy_prune

        pruned = entropy_prune(self.backoff_, threshold, size)
        return self._derived(pruned, f"{self._origin}, pruned")

    def restrict(self, vocabulary: WordList) -> Self:
        """A model of only some words, which keep their odds against each other in every context.

        Args:
            vocabulary: The words, or a file with one on each line. The others become ``<unk>``.
        """
        from nlpcore.lm.editing.restriction import restrict

        trie, kept = restrict(self.backoff_, vocabulary)
        return self._derived(trie, f"{self._origin}, restricted", kept)

    def compact(self, bits: int | None = None) -> Self:
        """The model in a third of the memory, with the same scores, but slower.

        Args:
            bits: Also round each value above order 1 to one of ``2 ** bits``. At 8 the model takes
                a fifth of the memory, and its perplexity barely moves.
        """
        if bits is None:
            return self._derived(self.backoff_.packed(), self._origin)
        bits = check_integer("bits", bits, 2, 16)
        return self._derived(PackedNgrams.from_trie(self.backoff_.trie(), bits), self._origin)

    def save(self, path: PathLike, *, notes: bool = True) -> None:
        """Write ARPA if the name ends in ``.arpa``, compressed or not, or else a model file.

        An existing file is replaced only once the new one is whole. ``-`` sends ARPA to
        standard output.

        Args:
            path: The file.
            notes: Whether ARPA may have comments above its data, such as the tokenizer's name.
                KenLM skips them, but NeMo's reader does not.
        """
        if not is_arpa_name(path):
            check_own_format(path)
            super().save(path)
            return
        from nlpcore.lm.arpa.writer import write_arpa

        files.check_writable(path)
        with Workspace(self.memory).limited_threads():
            write_arpa(path, self.backoff_.trie(), self.vocabulary_, self.tokenizer_, notes)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        tokenizer: TokenizerLike = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Open a model file, an ARPA file or a KenLM binary, whatever its name.

        Args:
            path: The file. ARPA may be compressed.
            tokenizer: For a file that lacks its own, in place of white space. It gains the preset
                that the file names, and is refused if the file names another tokenizer.
            encoding: The encoding of the words in a file from another tool.
        """
        chosen = None if tokenizer is None else as_tokenizer(tokenizer)
        path = files.local_copy(path)
        if modelfile.is_model_file(path):
            model = super().load(path)
            if chosen is None:
                return model
            model.tokenizer = model.tokenizer_ = fitting(chosen, str(model.tokenizer_))
            model._adopt(**model._fitted_state())
        elif files.starts_with(path, KENLM_MAGIC):
            from nlpcore.lm.kenlm.reader import read_kenlm

            model = cls._imported(*read_kenlm(path, encoding), chosen or WHITESPACE, "KenLM binary")
        else:
            from nlpcore.lm.arpa.reader import read_arpa

            model = cls._imported(*read_arpa(path, encoding, chosen), "ARPA file")
        return model

    @classmethod
    def _imported(
        cls, ngrams: Ngrams, vocabulary: Vocabulary, tokenizer: BaseTokenizer, origin: str
    ) -> Self:
        model = cls(len(ngrams.sizes), tokenizer=None if tokenizer == WHITESPACE else tokenizer)
        return model._adopt(ngrams, vocabulary, tokenizer, origin)

    def summary(self) -> dict[str, Any]:
        facts = {"made by": self._origin, "form": self.backoff_.form}
        return facts | size_summary(self.sizes_, self.tokenizer_)

    @cached_property
    def _score(self) -> Callable[[Text, bool, bool], float]:
        """The scorer's method, whose look-up would add a twentieth to a short sentence's time."""
        return self.backoff_.scorer.score

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.backoff_)

    def _derived(
        self, ngrams: BackoffTrie | Ngrams, origin: str, vocabulary: Vocabulary | None = None
    ) -> Self:
        model = type(self)(**self.get_params())
        learnt = (self.discounts_, self.weights_)
        return model._adopt(
            ngrams, vocabulary or self.vocabulary_, self.tokenizer_, origin, *learnt
        )

    def _adopt(
        self,
        ngrams: BackoffTrie | Ngrams,
        vocabulary: Vocabulary,
        tokenizer: BaseTokenizer,
        origin: str,
        discounts: Sequence[list[float]] = (),
        weights: Sequence[float] = (),
    ) -> Self:
        self.backoff_, self._origin = BackoffModel(ngrams, vocabulary, tokenizer), origin
        self.vocabulary_, self.tokenizer_, self.sizes_ = vocabulary, tokenizer, ngrams.sizes
        self.discounts_, self.weights_ = list(discounts), list(weights)
        return self._set_fitted()

    def _stored_params(self) -> dict[str, Any]:
        return for_storing(super()._stored_params(), self.vocabulary_)

    def _fitted_state(self) -> dict[str, Any]:
        return {
            "ngrams": self.backoff_.scorable(),
            "vocabulary": self.vocabulary_,
            "tokenizer": self.tokenizer_,
            "origin": self._origin,
            "discounts": self.discounts_,
            "weights": self.weights_,
        }

    def _restore(self, fitted: dict[str, Any]) -> None:
        check_vocabulary(fitted["vocabulary"])
        self._adopt(**fitted)
        _ = self.backoff_.scorer  # Making it checks that the parts fit together.


def is_arpa_name(path: PathLike) -> bool:
    return files.format_suffix(path) == ".arpa" or files.is_standard_stream(path)


def check_own_format(path: PathLike) -> None:
    """Refuse to write nlpcore's format under a name that other tools would take for KenLM's."""
    if (suffix := files.format_suffix(path)) in _KENLM_SUFFIXES:
        raise ValueError(
            f"{suffix} names a KenLM binary, which nlpcore reads but does not write: save ARPA "
            "(.arpa), which KenLM and its build_binary read, or else .nlpc"
        )
    modelfile.check_name(path)

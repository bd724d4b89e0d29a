"""A trained back-off model, which never changes and which other packages may build on."""

from collections.abc import Iterable

import numpy as np

from nlpcore.core.arrays import Float64s, joined, offsets_of
from nlpcore.core.locks import Lock, cached_property
from nlpcore.core.strings import Strings
from nlpcore.core.threads import row_slices
from nlpcore.lm._scoring import Scorer
from nlpcore.lm._states import State, state_after
from nlpcore.lm.storage._lookup import Lookup
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.storage.ngrams import Ngrams
from nlpcore.lm.storage.packed import PackedNgrams
from nlpcore.lm.symbols import MARKERS, START, UNKNOWN
from nlpcore.lm.trie import BackoffTrie
from nlpcore.text.encoder import Encoded
from nlpcore.text.encoding import TextEncoder
from nlpcore.text.sources import Text
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

# The forms that a text takes on its way to a score need ten times its size. Smaller parts would
# each hold the GIL as long, and larger ones would need fresh pages.
_PART_BYTES = 1 << 20


class BackoffModel:
    """N-grams with their words and tokenizer. Each form of the n-grams is built when first needed.

    Training leaves a trie, which is all that ARPA needs. Scoring hashes it. Hash tables cannot
    list the successors of a context, so prediction packs it.
    """

    def __init__(
        self, ngrams: BackoffTrie | Ngrams, vocabulary: Vocabulary, tokenizer: BaseTokenizer
    ) -> None:
        self.vocabulary, self.tokenizer, self.sizes = vocabulary, tokenizer, ngrams.sizes
        self.encoder = TextEncoder(tokenizer, vocabulary, UNKNOWN, in_sentences=True)
        self._ngrams = ngrams
        self._packed = ngrams if isinstance(ngrams, PackedNgrams) else None
        self._building = Lock()  # Without it, each thread that came at once would build a form.

    @property
    def form(self) -> str:
        return "hashed" if isinstance(self._ngrams, BackoffTrie) else self._ngrams.form

    @cached_property
    def lookup(self) -> Lookup:
        """What kernels find n-grams with."""
        return self.scorable().lookup

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.lookup, self.encoder.for_one)

    def scorable(self) -> Ngrams:
        """The form that is scored and saved. It replaces the trie, to free its memory."""
        with self._building:
            if isinstance(self._ngrams, BackoffTrie):
                self._ngrams = HashedNgrams.from_trie(self._ngrams)
            return self._ngrams

    def packed(self) -> PackedNgrams:
        with self._building:
            if self._packed is None:
                self._packed = PackedNgrams.from_trie(self.trie())
            return self._packed

    def trie(self) -> BackoffTrie:
        return self._ngrams.to_trie()

    def check_normalised(self, what: str) -> None:
        """Refuse to go on if the scores are not probabilities, which `what` needs."""
        ngrams = self._ngrams
        if (ngrams if isinstance(ngrams, BackoffTrie) else ngrams.lookup).penalty:
            raise ValueError(f"stupid back-off gives no probabilities, so it has no {what}")

    def perplexities(self, documents: Encoded) -> Float64s:
        """The perplexity of each document, or infinity if it has no known word."""
        return self._perplexities([documents])

    def text_perplexities(self, texts: Strings) -> Float64s:
        """`perplexities` for a batch of any size, on this thread. It is not checked."""
        parts = row_slices(offsets_of(texts.lengths()), _PART_BYTES)
        return self._perplexities(self.encoder.encode(texts.part(x.start, x.stop)) for x in parts)

    def _perplexities(self, parts: Iterable[Encoded]) -> Float64s:
        # A lone ▁ is a space and no word, but a preset must give the numbers of its original.
        space = self.vocabulary.get("▁", UNKNOWN) if self.tokenizer.keeps_lines else UNKNOWN
        # The arithmetic comes last, as between kernels it would hold the GIL with cold caches.
        logprobs, counts = [], []
        for part in parts:
            logprobs.append(self.scorer.score_rows(part, True, True))
            counts.append(part.predicted_counts(len(MARKERS), space))
            del part  # Its memory then serves the next.
        sizes = joined(counts, np.int64)
        with np.errstate(all="ignore"):
            return np.where(sizes > 0, 10 ** (-joined(logprobs, np.float64) / sizes), np.inf)

    def state_after(self, context: Text, lookup: Lookup) -> State:
        return state_after(lookup, self.encoder.for_one.encode_one(self.context_of(context)))

    def context_of(self, text: Text) -> list[str]:
        """The words that bear on the next one, which are those of the last line."""
        if isinstance(text, str) and "\n" in text.strip() and self.tokenizer.keeps_lines:
            last_line = text[text.rstrip().rindex("\n") + 1 :]
            return [MARKERS[START], *self.words_of(last_line)]
        return self.words_of(text)

    def words_of(self, text: Text) -> list[str]:
        """The words of a context, or of any other text that will go on."""
        if not isinstance(text, str):
            return list(text)
        if self.encoder.has_check:
            self.encoder.check(Strings([text]))
        tokenizer, start = self.tokenizer, MARKERS[START]
        if text.startswith(start) and not tokenizer.splits_at_spaces:
            return [start, *tokenizer.tokenize_beginning(text.removeprefix(start).lstrip())]
        return tokenizer.tokenize_beginning(text)

"""A part-of-speech tagger."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from nlpcore.core import registry
from nlpcore.core.arrays import split_rows
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import with_options
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings, Tokens
from nlpcore.tagging._features import FeatureFinder
from nlpcore.tagging._tagging import MAX_TAGS, Decoder
from nlpcore.tagging.tagger_tables import TaggerTables, estimate
from nlpcore.text.corpus import Corpus
from nlpcore.text.encoder import Encoded
from nlpcore.text.encoding import TextEncoder
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.sources import Text, Texts
from nlpcore.text.tokenizer import CHINESE, BaseTokenizer, TokenizerLike, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary

TaggedSentences: TypeAlias = Iterable[Iterable[Sequence[str]]]


class TaggingScores(NamedTuple):
    accuracy: float
    oov_accuracy: float | None  # on the words that training lacked, if there are any
    words: int


@runtime_checkable
class Folding(Protocol):
    """Respells words in the forms that a tagger was trained on."""

    def fold_tokens(self, tokens: Tokens) -> Tokens: ...


@with_options
class Tagger(TextEstimator):
    """A hidden Markov model in which a tag depends on the two before it.

    The tags of a rare or unknown word are guessed from its spelling.

    Args:
        tokenizer: Cuts a sentence that is given as a str. The default splits at white space.
            The tags of the words that were added to a `Segmenter` are obeyed.

    Attributes:
        tags_: The tags that training had.
        vocabulary_: The words.
    """

    tokenizer: TokenizerLike = None

    @classmethod
    def pretrained(cls, tokenizer: TokenizerLike = CHINESE) -> Self:
        """Make a new tagger of Chinese with the model that comes with nlpcore.

        Args:
            tokenizer: By default the shipped segmenter. Pass a `Segmenter` to add words and tags.
        """
        shipped: Tagger = registry.resolve("shipped_tagger")()
        return cls(tokenizer)._keep(**shipped._fitted | {"tokenizer": as_tokenizer(tokenizer)})

    def fit(
        self,
        sentences: TaggedSentences,
        y: object = None,
        *,
        lexicon: Mapping[str, str] | None = None,
    ) -> Self:
        """Train on lists of ``(word, tag)``, such as `read_tagged` gives.

        Args:
            sentences: The tagged text.
            lexicon: A class for each of some words, such as its tag in a dictionary that follows
                any standard. It helps to guess the tags of those that the text rarely or never has.
        """
        tokenizer = as_tokenizer(self.tokenizer)
        words, tags = map(Corpus.from_texts, _unzipped(sentences))
        if len(tags.vocabulary) > MAX_TAGS:
            raise InputError(
                f"there are {len(tags.vocabulary):,} different tags, and the limit is "
                f"{MAX_TAGS:,}. Is that the right column?"
            )
        tables, known, features = estimate(
            words.vocabulary, words.ids, tags.ids, words.offsets, lexicon or {}
        )
        # Model files call the spelling features "clues".
        arrays = tables._asdict()
        arrays["clue_weights"] = arrays.pop("feature_weights")
        names = {"vocabulary": known, "clues": features, "tags": tuple(tags.vocabulary)}
        return self._keep(tables=arrays, tokenizer=tokenizer, **names)

    def tag(self, words: Text) -> list[str]:
        """The tag of each word of a sentence."""
        return self._tags_of(self._encoder.for_one.encode_one(words))

    def tag_forms(self, forms: Tokens) -> list[str]:
        """Tag words that are already packed and folded. This is the quick path under `nc.tag`."""
        return self._decoder.tag(self._encoder.encode(forms), self.tags_)

    def tag_batch(self, sentences: Texts) -> list[list[str]]:
        """`tag` for many sentences, on threads."""
        chunks = self._tagged_chunks(sentences)
        return [row for words, tags in chunks for row in split_rows(tags, words.row_lengths())]

    def tag_stream(self, sentences: Texts) -> Iterator[list[tuple[str, str]]]:
        """Yields each sentence as a list of ``(word, tag)``, in constant memory."""
        for words, tags in self._tagged_chunks(sentences):
            pairs = zip(words.tokens.tolist(), tags, strict=True)
            yield from (list(islice(pairs, length)) for length in words.row_lengths().tolist())

    def map_tagged(
        self, work: Callable[[Tokens, Strings], bytes], texts: Texts, spell: Callable[[str], str]
    ) -> Iterator[bytes]:
        """Call `work` on threads with packed words and their tags, as `spell` writes those."""
        names = Strings(map(spell, self.tags_))

        def tagged(words: Encoded) -> bytes:
            if self.tokenizer_.gives_tags:
                return work(words.tokens, Strings(map(cache(spell), self._tags_of(words))))
            return work(words.tokens, names.take(self._decoder.tag_ids(self._forms_of(words))))

        return self._encoder.map(tagged, texts, "Tagging")

    def evaluate(self, sentences: TaggedSentences) -> TaggingScores:
        """The share of words that get the tag that they are given with."""
        words, wanted = _unzipped(sentences)
        found = chain.from_iterable(self.tag_batch(words))
        is_right = np.array(list(map(str.__eq__, found, chain.from_iterable(wanted))))
        unknown = is_right[self.vocabulary_.ids(chain.from_iterable(words)) < 0]
        oov_accuracy = float(unknown.mean()) if len(unknown) else None
        return TaggingScores(float(is_right.mean()), oov_accuracy, len(is_right))

    @classmethod
    def load(cls, path: PathLike, tokenizer: TokenizerLike = None) -> Self:
        """Open a saved tagger. `tokenizer` replaces its own."""
        tagger = super().load(path)
        if tokenizer is not None:
            tagger.tokenizer = chosen = as_tokenizer(tokenizer)
            tagger._keep(**tagger._fitted | {"tokenizer": chosen})
        return tagger

    def summary(self) -> dict[str, Any]:
        sizes = {"words": len(self.vocabulary_), "tags": len(self.tags_)}
        return sizes | {"tokenizer": str(self.tokenizer_)}

    def _tagged_chunks(self, sentences: Texts) -> Iterator[tuple[Encoded, list[str]]]:
        # The ids of a corpus would hide the spelling of unknown words.
        spelled = iter(sentences) if isinstance(sentences, Corpus) else sentences
        return self._encoder.map(lambda words: (words, self._tags_of(words)), spelled, "Tagging")

    def _tags_of(self, words: Encoded) -> list[str]:
        tags = self._decoder.tag(self._forms_of(words), self.tags_)
        return self.tokenizer_.retagged(words.tokens, tags)

    def _forms_of(self, words: Encoded) -> Encoded:
        folding = self._folding
        return self._encoder.encode(folding.fold_tokens(words.tokens)) if folding else words

    def _restore(self, fitted: State) -> None:
        arrays = dict(fitted["tables"])
        tables = TaggerTables(feature_weights=arrays.pop("clue_weights"), **arrays)
        vocabulary, features, tags = fitted["vocabulary"], fitted["clues"], tuple(fitted["tags"])
        if "folding" in fitted and not isinstance(fitted["folding"], Folding):
            raise TypeError("it holds no way of folding words")
        tables.check(len(vocabulary), len(features), len(tags))
        finder = FeatureFinder(vocabulary.table, tables.tags[tables.offsets[:-1]])
        self._decoder = Decoder(tables, finder, features.table)
        self._encoder = TextEncoder(fitted["tokenizer"], vocabulary, -1)
        self._folding: Folding | None = fitted.get("folding")
        self.vocabulary_: Vocabulary = vocabulary
        self.tokenizer_: BaseTokenizer = fitted["tokenizer"]
        self.tags_: tuple[str, ...] = tags
        self._tables, self._fitted = tables, fitted


def _unzipped(sentences: TaggedSentences) -> tuple[list[list[str]], list[list[str]]]:
    if isinstance(sentences, str | os.PathLike):
        raise TypeError("expected tagged sentences, not a file: pass read_tagged(path)")
    words, tags = [], []
    for sentence in sentences:
        pairs = list(sentence)
        if wrong := [pair for pair in pairs if isinstance(pair, str) or len(pair) != 2]:
            raise TypeError(f"a sentence is a list of (word, tag), and {wrong[0]!r:.40} is not one")
        if not all(isinstance(tag, str) for _, tag in pairs):
            raise TypeError(f"a tag is a str, unlike one of {pairs!r:.60}")
        if pairs:
            words.append([word for word, _ in pairs])
            tags.append([tag for _, tag in pairs])
    if not words:
        raise InputError("there are no tagged words")
    return words, tags

"""Estimating a second-order HMM from tagged words, after TnT (Brants 2000).

Emissions are P(tag | word) / P(tag), which differs from P(word | tag) by a factor that no choice
of tags changes. That lets a classifier of spellings stand in for the counts of a rare word.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import (
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    check_indices,
    check_offsets,
    offsets_of,
)
from nlpcore.core.strings import Strings
from nlpcore.core.threads import slices
from nlpcore.linear import softmax
from nlpcore.tagging._features import FeatureFinder
from nlpcore.tagging._tagging import MAX_CHOICES, MAX_TAGS
from nlpcore.text.encoder import row_lengths
from nlpcore.text.vocabulary import Vocabulary

# Chosen on the development sets of the English and Chinese treebanks.
_RARE = 10  # words seen at most this often train the classifier
_GUESS_WEIGHT = 0.5  # the classifier counts as this many occurrences of a rare word
_LEAST_SHARE = 0.004  # a tag is dropped below this share of the best tag's probability
_NOVELTY = 4  # the weight of the shorter context, for each distinct tag after the longer one
_EPOCHS, _RATE, _FIRST_SQUARE = 6, 0.3, 0.3

# These keep the tables of a large lexicon small.
_LEAST_CHANGE = 0.25  # a word is kept if its class moves this much of its tags' probability
_LEAST_GUESS = 0.2  # this takes the place of `_LEAST_SHARE` for such a word

_WORDS_AT_A_TIME = 4096


class TaggerTables(NamedTuple):
    """Scores are natural logarithms. The tag after the last real one is the sentence boundary."""

    # Word w may have tags[offsets[w]:offsets[w + 1]], the most probable first.
    offsets: Int64s
    tags: Int32s
    emissions: Float32s
    contexts: Int32s  # for two tags, their row of `transitions`
    transitions: Float32s
    feature_weights: Float32s  # [feature, tag]
    priors: Float32s

    def check(self, words: int, features: int, tags: int) -> None:
        check_offsets(self.offsets, len(self.tags))
        check_indices("tags", self.tags, tags)
        check_indices("contexts", self.contexts.ravel(), len(self.transitions))
        choices = np.diff(self.offsets)
        shapes = [table.shape for table in self[2:]]
        expected = [self.tags.shape, (tags + 1,) * 2, (len(self.transitions), tags + 1)]
        if not (
            shapes == [*expected, (features, tags), (tags,)]
            and 0 < tags <= MAX_TAGS
            and len(choices) == words
            and 0 < choices.min() <= choices.max() <= MAX_CHOICES
        ):
            raise ValueError("its tables do not fit together")


def estimate(
    vocabulary: Vocabulary, words: Int32s, tags: Int32s, offsets: Int64s, lexicon: Mapping[str, str]
) -> tuple[TaggerTables, Vocabulary, Vocabulary]:
    """Return the model's tables, its words, and its spelling features.

    A word's class in `lexicon` is one more feature. Tagging cannot see it, so the words that the
    text lacks are guessed here, and kept if their class changes the guess.
    """
    tag_count = int(tags.max()) + 1
    pairs, counts = np.unique(words * np.int64(tag_count) + tags, return_counts=True)
    seen = _Seen(*np.divmod(pairs, tag_count), counts, tag_count)
    totals = np.bincount(words)
    starts = seen.words.searchsorted(range(len(totals)))
    usual_tags = seen.tags[np.lexsort((-counts, seen.words))[starts]].astype(np.int32)

    rare = np.flatnonzero(totals <= max(_RARE, totals.min())).astype(np.int32)
    rare_words, finder = vocabulary.strings.take(rare), FeatureFinder(vocabulary.table, usual_tags)
    guesser = _Guesser(finder, lexicon, rare_words, seen.table(rare) / totals[rare, None])

    choices = []
    for part in slices(len(totals), _WORDS_AT_A_TIME):
        table = seen.table(np.arange(part.start, part.stop))
        first, end = rare.searchsorted([part.start, part.stop])
        guesses = guesser.guess(rare_words.part(first, end))
        table[rare[first:end] - part.start] += _GUESS_WEIGHT * guesses
        choices.append(_likely_tags(table, usual_tags[part]))
    unseen = Strings(word for word in lexicon if word not in vocabulary)
    known = [vocabulary.strings]
    for part in slices(len(unseen), _WORDS_AT_A_TIME):
        listed = unseen.part(part.start, part.stop)
        table = guesser.guess(listed)
        matters = abs(table - guesser.guess(listed, False)).sum(1) > 2 * _LEAST_CHANGE
        known.append(listed.take(np.flatnonzero(matters).astype(np.int32)))
        choices.append(_likely_tags(table[matters], table[matters].argmax(1), _LEAST_GUESS))

    priors = np.log(np.bincount(tags) / len(tags)).astype(np.float32)
    lengths, choice_tags, shares = map(np.concatenate, zip(*choices, strict=True))
    emissions = (np.log(shares) - priors[choice_tags]).astype(np.float32)
    by_word = offsets_of(lengths), choice_tags.astype(np.int32), emissions
    tables = TaggerTables(
        *by_word, *_transitions(tags, offsets, tag_count), guesser.weights, priors
    )
    return tables, Vocabulary.from_strings(*known), guesser.features


class _Guesser:
    """A classifier of words by their spelling and their class in a lexicon."""

    def __init__(
        self, finder: FeatureFinder, lexicon: Mapping[str, str], words: Strings, targets: Float64s
    ) -> None:
        self._finder, self._lexicon = finder, lexicon
        every_feature = Vocabulary()
        uses = np.bincount(every_feature.table.add(finder.of_all(words)))
        self.features = every_feature.only(uses >= min(2, uses.max()))
        classes = dict.fromkeys(lexicon.values())
        self._rows: dict[str | None, int] = {
            name: row for row, name in enumerate(classes, len(self.features))
        }
        self._weights = np.zeros((len(self.features) + len(classes), targets.shape[1]), np.float32)
        self.weights = self._weights[: len(self.features)]

        squares, shares = np.full_like(self._weights, _FIRST_SQUARE), targets.astype(np.float32)
        examples, random = self._examples(words, True), np.random.default_rng(0)
        for _ in range(_EPOCHS):
            order = random.permutation(len(shares))
            softmax.train(self._weights, squares, *examples, shares, order, _RATE)

    def guess(self, words: Strings, by_class: bool = True) -> Float32s:
        return softmax.predict(self._weights, *self._examples(words, by_class))

    def _examples(self, words: Strings, by_class: bool) -> tuple[Int32s, Int64s]:
        spelled = self._finder.of_all(words)
        rows, lengths = self.features.table.find(spelled, -1), row_lengths(spelled)
        if by_class and self._lexicon:
            classes = [self._rows.get(self._lexicon.get(word), -1) for word in words.tolist()]
            rows, lengths = np.insert(rows, offsets_of(lengths)[1:], classes), lengths + 1
        return rows, offsets_of(lengths)


class _Seen(NamedTuple):
    """How often each word had each tag, sorted by word."""

    words: Int64s
    tags: Int64s
    counts: Int64s
    tag_count: int

    def table(self, words: Int32s | Int64s) -> Float32s:
        """The tag counts of the given words, which must ascend, as a row for each."""
        table = np.zeros((len(words), self.tag_count), np.float32)
        rows = words.searchsorted(self.words).clip(max=len(words) - 1)
        wanted = words[rows] == self.words
        table[rows[wanted], self.tags[wanted]] = self.counts[wanted]
        return table


def _likely_tags(
    table: Float32s, usual_tags: Int32s | Int64s, least_share: float = _LEAST_SHARE
) -> tuple[Int64s, Int64s, Float32s]:
    """Return each word's number of likely tags, those tags, and their probabilities."""
    ranking = -table
    ranking[range(len(table)), usual_tags] = -np.inf
    tags = np.argsort(ranking, kind="stable")[:, :MAX_CHOICES]
    shares = np.take_along_axis(table, tags, 1) / table.sum(1, keepdims=True)
    kept = shares >= least_share * shares[:, :1]
    return kept.sum(1), tags[kept], shares[kept]


def _transitions(tags: Int32s, offsets: Int64s, boundary: int) -> tuple[Int32s, Float32s]:
    """Witten-Bell interpolation. A pair of tags that was never seen has the row of its second."""
    width = boundary + 1
    padded = np.insert(tags.astype(np.int64), offsets.repeat(2), boundary)
    first, second, third = padded[:-2], padded[1:-1], padded[2:]
    counted = (second != boundary) | ((first == boundary) & (third != boundary))
    first, second, third = first[counted], second[counted], third[counted]

    def interpolated(contexts: Int64s, shorter: Float64s) -> Float64s:
        counts = np.bincount(contexts * width + third, minlength=shorter.size).reshape(
            shorter.shape
        )
        novelty = _NOVELTY * np.count_nonzero(counts, axis=1, keepdims=True)
        return np.asarray((counts + novelty * shorter) / (counts.sum(1, keepdims=True) + novelty))

    bigrams = interpolated(second, np.tile(np.bincount(third) / len(third), (width, 1)))
    pairs, rows = np.unique(first * width + second, return_inverse=True)
    trigrams = interpolated(rows, bigrams[pairs % width])
    contexts = np.tile(np.arange(width, dtype=np.int32), (width, 1))
    contexts.flat[pairs] = width + np.arange(len(pairs))
    return contexts, np.log(np.vstack([bigrams, trigrams])).astype(np.float32)

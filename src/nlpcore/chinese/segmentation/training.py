"""Training a `CharacterModel` on segmented text."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np

from nlpcore.chinese.segmentation import _training
from nlpcore.chinese.segmentation._character_engine import LAYOUT, CharacterEngine
from nlpcore.chinese.segmentation._engine import MAX_WORD_LENGTH
from nlpcore.chinese.segmentation._units import Kind, spell
from nlpcore.chinese.segmentation.character_model import CharacterModel, first_pair_row
from nlpcore.chinese.segmentation.characters import (
    CODE_POINTS,
    Characters,
    by_frequency,
    number_codes,
)
from nlpcore.chinese.segmentation.dictionaries import Entry
from nlpcore.chinese.segmentation.gold import check_segmented, cuts_before
from nlpcore.chinese.segmentation.names import DICTIONARY_TAGS
from nlpcore.chinese.segmentation.profiles import profiles
from nlpcore.core.arrays import (
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    UInt64s,
    offsets_of,
)
from nlpcore.core.progress import Progress
from nlpcore.core.ragged import Ragged
from nlpcore.core.strings import Strings
from nlpcore.core.threads import slices
from nlpcore.decode.trie import Trie

# Each part of the text sees a dictionary of the other parts' words. With its own, the model
# would learn that no word is ever unknown.
_FOLDS = 5
# Fewer sentences share too few words to teach that known words matter, so they are taken twice.
_FEW_SENTENCES = 50

_RATE = 0.1
_MARGIN = 1.0
_FIRST_SQUARE = 0.1
_KEPT = 0.9  # the share of features that dropout leaves
# A pair whose weights are all below this many nats is dropped.
_LEAST_PAIR = 0.15
_STEPS_IN_NAT = 4  # Weights are rounded to steps, which costs little and compresses well.
_LEAST_STEPS = 100_000  # a tiny text gets more epochs
_SENTENCES_AT_A_TIME = 2000

_CLASS_BITS, _PAIR_SLOTS = LAYOUT["class_bits"], LAYOUT["pair_slots"]
_MAX_PAIRS = (1 << 32 - _CLASS_BITS) - 1
_MAX_WEIGHT = 2**15 // LAYOUT["features"] - 1


def train(
    sentences: list[list[str]],
    dictionary: Mapping[str, Entry],
    epochs: int,
    seed: int | None,
    made_up: Collection[str] = (),
    least_pair: float = _LEAST_PAIR,
) -> CharacterModel:
    """The text's words join the model's dictionary, but for those that are `made_up`."""
    check_segmented(sentences)
    if len(sentences) < _FEW_SENTENCES:
        sentences = sentences * 2
    data = _Data(sentences, dictionary, made_up)
    own_rows = first_pair_row(len(data.codes)) + (len(data.pairs) + 1) * _PAIR_SLOTS
    shared = _shared_rows(data, own_rows)
    weights = np.zeros((shared.max() + 1, 2, 4), np.float32)
    weights[:, 1] = _FIRST_SQUARE

    features, random = data.features(), np.random.default_rng(seed)
    epochs = max(epochs, min(math.ceil(_LEAST_STEPS / len(features)), 200))
    arrays = weights, features, data.tags, data.text.offsets
    with Progress("Training", "sentences", epochs * len(sentences)) as progress:
        for _ in range(epochs):
            order = random.permutation(len(sentences))
            for part in slices(len(order), _SENTENCES_AT_A_TIME):
                part_seed = int(random.integers(2**63))
                _training.train(*arrays, order[part], shared, _KEPT, _RATE, _MARGIN, part_seed)
                progress.advance(part.stop - part.start)

    learnt, symbol_rows = weights[:own_rows, 0], slice(LAYOUT["symbol_rows"], len(shared))
    learnt[symbol_rows] += weights[shared[symbol_rows], 0].sum(1)
    return data.model(learnt, least_pair)


def tag_numbers(dictionary: Mapping[str, Entry]) -> dict[str, int]:
    """Number the commonest tags. Any other is 1, and a word that is not listed has 0."""
    tags = Counter(entry.tag for entry in dictionary.values() if entry.count != 0)
    return {tag: n for n, (tag, _) in enumerate(tags.most_common(DICTIONARY_TAGS - 2), 2)}


class _Data:
    """The text and the words as symbols, and one trie of the words and of the text's pairs."""

    def __init__(
        self, sentences: list[list[str]], dictionary: Mapping[str, Entry], made_up: Collection[str]
    ) -> None:
        self.characters, self._lines = Characters.shipped(), Strings(map("".join, sentences))
        self._folds = slices(len(sentences), math.ceil(len(sentences) / _FOLDS))
        self._seen = [Counter(chain.from_iterable(sentences[fold])) for fold in self._folds]
        for seen in self._seen:
            for word in made_up:
                del seen[word]
        self._words = list(filter(self._can_match, dict.fromkeys(chain(dictionary, *self._seen))))
        text, starts = spell(self.characters.table, self._lines, True)
        words, _ = spell(self.characters.table, Strings(self._words), True)
        is_cut = cuts_before(sentences, text, starts)
        self.tags = np.array(2 * is_cut[:-1] + is_cut[1:], np.uint8)

        # The text's characters come first, and those of the dictionary alone after them.
        listed = chain(by_frequency(text.values).tolist(), by_frequency(words.values).tolist())
        kinds = range(CODE_POINTS, CODE_POINTS + Kind.KINDS)
        self.codes = np.array(list(dict.fromkeys(chain(kinds, listed))), np.uint32)
        symbols = number_codes(self.codes)
        self.text = Ragged(symbols[text.values], text.offsets)
        self.words = Ragged(symbols[words.values], words.offsets)
        self.pairs = self._frequent_pairs()

        entries = [dictionary.get(word, Entry(0)) for word in self._words]
        self.listed_counts = np.array([1 if e.count is None else e.count for e in entries], float)
        numbers = tag_numbers(dictionary)
        self.word_tags = np.array([numbers.get(e.tag, 1) for e in entries]) * (
            self.listed_counts > 0
        )
        self._fold_counts = np.array([[seen[word] for word in self._words] for seen in self._seen])
        self.seen_counts = self._fold_counts.sum(0)

    def features(self) -> Int32s:
        """The rows of weights that each unit of the text has, or -1."""
        trie, word_cells, pair_cells = self._trie(self.pairs)
        features = np.empty((len(self.tags), LAYOUT["features"]), np.int32)
        for fold, counts in zip(self._folds, self._fold_counts, strict=True):
            self._fill(trie, word_cells, pair_cells, self.seen_counts - counts)
            engine = CharacterEngine(trie, number_codes(self.codes), np.zeros(1, np.uint64))
            lines = self._lines.part(fold.start, fold.stop)
            engine.features(self.characters.table, lines, features[self.text.offsets[fold.start] :])
        no_pair = first_pair_row(len(self.codes))
        features[(features >= no_pair) & (features < no_pair + _PAIR_SLOTS)] = -1
        return features

    def model(self, weights: Float32s, least_pair: float) -> CharacterModel:
        weights = weights - weights[:, :1]  # this changes no result, and zeros compress well
        first = first_pair_row(len(self.codes)) + _PAIR_SLOTS
        by_pair = weights[first:].reshape(-1, _PAIR_SLOTS, 4)
        matters = abs(by_pair).max((1, 2)) >= least_pair
        trie, word_cells, pair_cells = self._trie(self.pairs[matters])
        total = self._fill(trie, word_cells, pair_cells, self.seen_counts)
        packed = _packed(np.vstack([weights[:first], by_pair[matters].reshape(-1, 4)]))
        return CharacterModel(self.characters, self.codes, trie, packed, total)

    def _can_match(self, word: str) -> bool:
        starts_with_mark = self.characters.table[ord(word[0])] >> 16 == Kind.MARK
        has_gap = len(word.split()) > 1 or "://" in word
        return len(word) <= MAX_WORD_LENGTH and not (starts_with_mark or has_gap)

    def _frequent_pairs(self) -> Int64s:
        bordered = np.insert(self.text.values.astype(np.int64), self.text.offsets, Kind.SPACE)
        keys = by_frequency(bordered[:-1] * len(self.codes) + bordered[1:])[:_MAX_PAIRS]
        pairs = np.column_stack(np.divmod(keys, len(self.codes)))
        return pairs[pairs.all(1)]

    def _trie(self, pairs: Int64s) -> tuple[Trie, Int64s, Int64s]:
        lengths = np.concatenate([self.words.lengths, np.full(len(pairs), 2)])
        keys = Ragged.from_lengths(np.concatenate([self.words.values, pairs.ravel()]), lengths)
        trie, cells = Trie.of(keys, len(self.codes))
        return trie, cells[: len(self.words)], cells[len(self.words) :]

    def _fill(self, trie: Trie, word_cells: Int64s, pair_cells: Int64s, seen: Int64s) -> float:
        """Sets the trie's values, and returns the total count. Words may share a cell."""
        counts: Float64s = self.listed_counts + seen
        total = max(float(counts.sum()), 1)
        order = np.argsort(-self.listed_counts, kind="stable")
        cells, firsts, places = np.unique(word_cells[order], True, True)
        sums, was_seen = np.bincount(places, counts[order]), np.bincount(places, seen[order]) > 0
        rarities = np.rint(-np.log10(sums.clip(1e-30) / total) * LAYOUT["rarity_steps"])
        rarities = rarities.clip(1, (1 << LAYOUT["rarity_bits"]) - 1).astype(np.int64)
        groups = 2 * self.word_tags[order[firsts]] + was_seen
        trie.values[cells] = (groups << LAYOUT["rarity_bits"] | rarities) * (sums > 0)
        trie.values[pair_cells] |= np.arange(1, len(pair_cells) + 1, dtype=np.uint32) << _CLASS_BITS
        return total


def _shared_rows(data: _Data, first: int) -> Int32s:
    """Give symbols with like profiles shared rows, from `first` on, to be added to their own later.

    That gives weights to characters that the text lacks, at no cost in speed.
    """
    counts, slots = data.listed_counts + data.seen_counts, LAYOUT["symbol_slots"]
    kinds = profiles(data.words, counts, data.word_tags, len(data.codes))
    kinds[: Kind.KINDS] = kinds.max(0) + 1
    kinds += offsets_of(kinds.max(0) + 1)[:-1]
    shared = np.full((first_pair_row(len(data.codes)), kinds.shape[1]), -1, np.int32)
    rows = first + kinds[:, None, :] * slots + np.arange(slots)[:, None]
    shared[LAYOUT["symbol_rows"] :] = rows.reshape(-1, kinds.shape[1])
    return shared


def _packed(weights: Float32s) -> UInt64s:
    rounded = np.rint(weights * _STEPS_IN_NAT) * (LAYOUT["scale"] / _STEPS_IN_NAT)
    steps = rounded.clip(-_MAX_WEIGHT, _MAX_WEIGHT).astype(np.int64)
    packed: UInt64s = (steps << np.arange(0, 64, 16)).sum(1).view(np.uint64)
    return packed

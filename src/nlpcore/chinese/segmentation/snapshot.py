"""A segmenter at one moment: its method, and the words that its user has added."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np

from nlpcore.chinese.segmentation._cutting import Cutter
from nlpcore.chinese.segmentation._engine import Matcher
from nlpcore.chinese.segmentation._granularity import GRANULARITIES
from nlpcore.chinese.segmentation.character_model import CharacterModel
from nlpcore.chinese.segmentation.lexicon import Lexicon
from nlpcore.chinese.segmentation.methods import Method
from nlpcore.core.arrays import Float64s
from nlpcore.core.checks import check_choice
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text.tokenizer import SEGMENTER_RELEASE, BaseTokenizer

# These stand in place of a word's count. A count of 0 deletes the word.
FORCED, UNCOUNTED = math.inf, math.nan

# A word without a count is this much more probable than its best split, and at least as probable
# as one of the 5,000 commonest words. Both are log10.
_HEAD_START, _LEAST_SCORE = 0.5, -5.0

# An ARPA file names its segmenter by a digest. These are those of earlier shipped ones.
_RELEASES = {"ad07094f39538492": "0.1"}


class AddedWord(NamedTuple):
    count: float  # type: ignore[assignment]
    tag: str = ""


class Snapshot(Storable):
    """An immutable segmenter. Where user words fold to one form, a forced one wins, or the last.

    Args:
        words: The added words, in order.
        base: A snapshot that has no base itself. Its words come before `words`, and are not
            compiled again. None of its forced words can be deleted in this way.
    """

    def __init__(
        self, method: Method, words: dict[str, AddedWord], base: "Snapshot | None" = None
    ) -> None:
        if not isinstance(method, Method):
            raise TypeError("it holds no way of segmenting")
        self.method, self._own_words, self._base = method, words, base
        self._has_tags: bool = bool(base and base._has_tags) or any(x.tag for x in words.values())
        parts = method.characters.table, method.engine, method.names
        self.cutter = Cutter(*parts)
        self._matchers: list[Matcher] = [*base._matchers] if base else []
        if words:
            self._matchers.append(self._compiled(words).matcher)
        if self._matchers:
            self.cutter = Cutter(*parts, *self._matchers)

    @cached_property
    def words(self) -> dict[str, AddedWord]:
        if self._base is None:
            return self._own_words
        earlier = self._base.words.items()
        return {word: x for word, x in earlier if word not in self._own_words} | self._own_words

    @cached_property
    def digest(self) -> str:
        return self.fingerprint()[:16]

    def retagged(self, words: Tokens, tags: list[str]) -> list[str]:
        """`tags`, but with its own tag for each added word that was given one."""
        if not self._has_tags:
            return tags
        forms = self._folded(words)
        found = list(map(self._base._tags.get, forms)) if self._base else [None] * len(forms)
        return [
            own or tag for own, tag in zip(map(self._tags.get, forms, found), tags, strict=True)
        ]

    @cached_property
    def _tags(self) -> dict[str, str]:
        tags = (added.tag for added in self._own_words.values())
        return dict(zip(self._folded(Tokens([list(self._own_words)])), tags, strict=True))

    def _folded(self, words: Tokens) -> list[str]:
        return self.method.characters.fold_tokens(words).tolist()

    def _compiled(self, words: dict[str, AddedWord]) -> Lexicon:
        counts = _counts_of(words)
        with np.errstate(divide="ignore"):
            scores = np.log10(counts) - math.log10(self.method.total)
        uncounted = [word for word, added in words.items() if math.isnan(added.count)]
        splits = self.cutter.dictionary_scores(uncounted)
        scores[np.isnan(counts)] = (splits + _HEAD_START).clip(_LEAST_SCORE, 0)
        order = np.where(counts == FORCED, np.inf, np.arange(len(words)))
        return Lexicon.of(self.method.characters, Strings(words), scores.astype(np.float32), order)

    def _state(self) -> State:
        data, lengths = Strings(self.words).to_arrays()
        state = {"bytes": data, "lengths": lengths, "counts": _counts_of(self.words)}
        if any(tags := [added.tag for added in self.words.values()]):
            state["tag_bytes"], state["tag_lengths"] = Strings(tags).to_arrays()
        return {"method": self.method} | state

    @classmethod
    def _from_state(cls, state: State) -> Self:
        words = Strings.from_arrays(state["bytes"], state["lengths"]).tolist()
        tags = [""] * len(words)
        if "tag_bytes" in state:
            tags = Strings.from_arrays(state["tag_bytes"], state["tag_lengths"]).tolist()
        added = starmap(AddedWord, zip(state["counts"].tolist(), tags, strict=True))
        return cls(state["method"], dict(zip(words, added, strict=True)))


def _counts_of(words: dict[str, AddedWord]) -> Float64s:
    return np.array([added.count for added in words.values()], np.float64)


class SegmentingTokenizer(BaseTokenizer):
    """What `Segmenter.as_tokenizer` returns."""

    cuts_lines_alike, joins_with_spaces = True, False

    def __init__(self, snapshot: Snapshot, granularity: str, normalize: str | None) -> None:
        super().__init__(normalize)
        self._snapshot = snapshot
        self._granularity = check_choice("granularity", granularity, GRANULARITIES)

    @property
    def kind(self) -> str:
        return f"segmenter-{self._granularity}-{self._snapshot.digest}"

    def join(self, tokens: Iterable[str]) -> str:
        """Join tokens, with a space only between two of scripts that use spaces."""
        pieces: list[str] = []
        for token in tokens:
            pair = pieces[-1][-1:] + token[:1] if pieces else ""
            pieces += [" ", token] if pair.isalnum() and max(pair) < "\u0e00" else [token]
        return "".join(pieces)

    @property
    def gives_tags(self) -> bool:
        return self._snapshot._has_tags

    def retagged(self, words: Tokens, tags: list[str]) -> list[str]:
        return self._snapshot.retagged(words, tags)

    def as_recorded(self, kind: str) -> BaseTokenizer:
        release = _RELEASES.get(kind.rpartition("-")[2])
        if not release or self._snapshot.words:
            return self
        if self._snapshot.method is not CharacterModel.pretrained(SEGMENTER_RELEASE):
            return self
        earlier = Snapshot(CharacterModel.pretrained(release), {})
        return SegmentingTokenizer(earlier, self._granularity, self.normalize)

    def _splitter(self) -> Callable[[Strings], Tokens]:
        return partial(self._snapshot.cutter.split, granularity=GRANULARITIES[self._granularity])

    def __repr__(self) -> str:
        return f"<Tokenizer {self}>"

    def _state(self) -> State:
        options = {"granularity": self._granularity, "normalize": self.normalize}
        return {"snapshot": self._snapshot} | options

"""Tokenizers, and the one place that turns the option ``tokenizer=`` into one."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Protocol, Self, TypeAlias, runtime_checkable

from nlpcore.core import registry
from nlpcore.core.checks import check_choice
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text import splitters

_SPLITTERS = {
    "whitespace": splitters.split_words,
    "char": splitters.split_characters,
    "char+space": splitters.split_characters_and_spaces,
}
KINDS = tuple(_SPLITTERS)
CHINESE = "chinese"  # This name stands for the shipped segmenter.
SEGMENTER_RELEASE = "0.2"  # the release in which that last changed

# The names that stand for an `Analyzer`: the defaults of search, word vectors and topic models.
TERM_KINDS = "terms", "words", "prose"
NAMES = (*KINDS, CHINESE, *TERM_KINDS)


class BaseTokenizer(Storable):
    """What a model needs of a tokenizer: it splits a chunk, and it is stored with the model."""

    marks_spaces = False  # The white space between two words is a token of its own.
    marks_words = False  # The tokens are subwords, and the first of each word starts with ▁.
    splits_at_spaces = False  # The tokens are just the runs between white space.
    splits_characters = False  # Every token is one character.
    joins_with_spaces = True  # Running text has a space between each two tokens.
    cuts_lines_alike = False  # A text's tokens are always just those of its lines, in order.

    def __init__(self, normalize: str | None) -> None:
        self._normalize, self._normalizer = normalize, None
        if normalize is not None:
            from nlpcore.text.normalization import normalizer

            self._normalizer = normalizer(normalize)

    @property
    @abstractmethod
    def kind(self) -> str:
        """A name that is equal for tokenizers that split alike."""

    @property
    def normalize(self) -> str | None:
        """The preset that is applied to a text first, if any."""
        return self._normalize

    @property
    def split(self) -> Callable[[Strings], Tokens]:
        """A function from a chunk of texts to their tokens. It is called on many threads."""
        split, normalizer = self._splitter(), self._normalizer
        return split if normalizer is None else lambda texts: split(normalizer.apply(texts))

    @property
    def keeps_lines(self) -> bool:
        """Whether each line of a text is cut on its own. A preset makes one line of a text."""
        return self._normalize is None

    def normalizing(self, preset: str | None) -> Self:
        """The same tokenizer with another preset."""
        return self._from_state(self._state() | {"normalize": preset})

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one text."""
        return self.split(Strings([text])).tolist()

    def tokenize_beginning(self, text: str) -> list[str]:
        """The tokens of a text that will go on."""
        return self.tokenize(text)

    def join(self, tokens: Iterable[str]) -> str:
        """A text that has these tokens."""
        text = (" " if self.joins_with_spaces else "").join(tokens)
        return text.replace("▁", " ") if self.marks_spaces else text

    @property
    def gives_tags(self) -> bool:
        """Whether `retagged` may change any tag."""
        return False

    def retagged(self, words: Tokens, tags: list[str]) -> list[str]:
        """A tagger's `tags` for some words, corrected by those that the tokenizer's user gave."""
        return tags

    def as_recorded(self, kind: str) -> "BaseTokenizer":
        """This tokenizer, or what its name stood for when a model recorded `kind`."""
        return self

    @abstractmethod
    def _splitter(self) -> Callable[[Strings], Tokens]:
        """The function that `split` applies to texts once they are normalised."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseTokenizer) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self.kind if self.normalize is None else f"{self.kind},{self.normalize}"


class Tokenizer(BaseTokenizer):
    """A built-in tokenizer. Wherever one is wanted, its kind alone will do.

    White space is space, tab, LF, VT, FF, CR and NUL. As in KenLM, the no-break space and the
    ideographic space are ordinary characters.

    Args:
        kind: ``"whitespace"`` gives the runs between white space. ``"char"`` gives each code
            point that is not white space. ``"char+space"`` also gives ``▁`` between words.
        normalize: The preset that each text goes through first, such as ``"ccnet"``.
    """

    def __init__(self, kind: str = "whitespace", normalize: str | None = None) -> None:
        super().__init__(normalize)
        self._kind = check_choice("tokenizer", kind, KINDS)
        self.splits_at_spaces = self.joins_with_spaces = kind == "whitespace"
        self.splits_characters = kind != "whitespace"
        self.marks_spaces, self.cuts_lines_alike = kind == "char+space", kind != "char+space"

    @cached_property
    def split(self) -> Callable[[Strings], Tokens]:
        """A function from a chunk of texts to their tokens. It is kept, to speed up short texts."""
        return super().split

    @property
    def kind(self) -> str:
        return self._kind

    def tokenize_beginning(self, text: str) -> list[str]:
        # A last space is between words only if one follows.
        return self.tokenize(text + "a")[:-1] if self.marks_spaces else self.tokenize(text)

    def _splitter(self) -> Callable[[Strings], Tokens]:
        return _SPLITTERS[self._kind]

    def __repr__(self) -> str:
        return f"Tokenizer({self.kind!r}{f', {self.normalize!r}' if self.normalize else ''})"

    def _state(self) -> State:
        return {"kind": self.kind, "normalize": self.normalize}


WHITESPACE = Tokenizer()


@runtime_checkable
class MakesTokenizer(Protocol):
    """Something that can change, such as a `Segmenter`. A model keeps it as it is now."""

    def as_tokenizer(self) -> BaseTokenizer: ...


TokenFunction: TypeAlias = Callable[[str], Iterable[str]]

# A tokenizer or its name, a segmenter or its path, a SentencePiece model's path, or a function.
TokenizerLike: TypeAlias = BaseTokenizer | MakesTokenizer | PathLike | TokenFunction | None


def as_tokenizer(option: TokenizerLike, normalize: str | None = None) -> BaseTokenizer:
    """The tokenizer that an option stands for. `normalize` gives a preset to one that is made here.

    Kinds of later layers are found through the registry, and so are imported only when named.
    """
    if isinstance(option, BaseTokenizer):
        return option
    if isinstance(option, MakesTokenizer):
        return option.as_tokenizer()
    made: BaseTokenizer
    if callable(option):
        made = registry.resolve("FunctionTokenizer")(option, normalize)
    elif option == CHINESE or str(option).endswith(".nlpc"):
        segmenters = registry.resolve("Segmenter")
        segmenter = segmenters.pretrained() if option == CHINESE else segmenters.load(option)
        made = segmenter.as_tokenizer(normalize=normalize)
    elif isinstance(option, os.PathLike) or str(option).endswith(".model"):
        made = registry.resolve("SentencePiece")(option, normalize)
    elif option is None:
        made = Tokenizer(normalize=normalize)
    elif (name := check_choice("tokenizer", option, NAMES)) in KINDS:
        made = Tokenizer(name, normalize)
    elif normalize is None:
        made = registry.resolve("Analyzer")(name)
    else:
        raise ValueError(f"the tokenizer {name} folds text itself, and takes no normalize=")
    return made


def fitting(given: BaseTokenizer, trained_with: str) -> BaseTokenizer:
    """The tokenizer to use when `given` is named for a model that records its own as a str.

    It gains the model's preset. Where it would cut text into other words than the model's, it is
    refused. White space fits any model and any tokenizer fits white space, as for text that was cut
    beforehand, and segmenters may differ by their added words.
    """
    kind, _, preset = trained_with.partition(",")
    given = given.as_recorded(kind)
    if WHITESPACE.kind in (kind, given.kind) and kind != given.kind:
        return given
    is_alike = kind == given.kind or all(k.startswith("segmenter-") for k in (kind, given.kind))
    if not is_alike or (preset and given.normalize not in (None, preset)):
        raise ValueError(f"the model was trained with the tokenizer {trained_with}, not {given}")
    return given.normalizing(preset) if preset else given

"""Cutting texts into tokens."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Self

from nlpcore.core.checks import check_choice
from nlpcore.core.storable import State, Storable
from nlpcore.text import _splitters
from nlpcore.text._strings import Strings, Tokens

_SPLITTERS = {
    "whitespace": _splitters.split_words,
    "char": _splitters.split_characters,
    "char+space": _splitters.split_characters_and_spaces,
}
KINDS = tuple(_SPLITTERS)


class BaseTokenizer(Storable):
    """What a model needs of a tokenizer: it splits a chunk, and it is stored with the model."""

    @property
    @abstractmethod
    def split(self) -> Callable[[Strings], Tokens]:
        """A function from a chunk of texts to their tokens. It is called on many threads."""

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one text."""
        return self.split(Strings([text])).tolist()

    @abstractmethod
    def join(self, tokens: Iterable[str]) -> str:
        """A text that has these tokens."""


class Tokenizer(BaseTokenizer):
    """A built-in tokenizer. Wherever one is wanted, its kind alone will do.

    White space is space, tab, LF, VT, FF, CR and NUL. As in KenLM, the no-break space and the
    ideographic space are ordinary characters.

    Args:
        kind: ``"whitespace"`` gives the runs between white space. ``"char"`` gives each code
            point that is not white space. ``"char+space"`` also gives ``▁`` between words.
    """

    def __init__(self, kind: str = "whitespace") -> None:
        self._kind = check_choice("tokenizer", kind, KINDS)

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def split(self) -> Callable[[Strings], Tokens]:
        return _SPLITTERS[self._kind]

    def join(self, tokens: Iterable[str]) -> str:
        text = (" " if self.kind == "whitespace" else "").join(tokens)
        return text.replace("▁", " ") if self.kind == "char+space" else text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and other.kind == self.kind

    def __hash__(self) -> int:
        return hash(self.kind)

    def __repr__(self) -> str:
        return f"Tokenizer({self.kind!r})"

    def __str__(self) -> str:
        return self.kind

    def _state(self) -> State:
        return {"kind": self.kind}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(state["kind"])


WHITESPACE = Tokenizer()


def as_tokenizer(option: BaseTokenizer | str | None) -> BaseTokenizer:
    if option is None:
        return WHITESPACE
    return option if isinstance(option, BaseTokenizer) else Tokenizer(option)

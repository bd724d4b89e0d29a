"""``jieba.posseg``: words with their parts of speech."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nlpcore.chinese.tagging import tag
from nlpcore.core.files import PathLike
from nlpcore.interop import jieba

# Where jieba's tags differ from Peking University's, which the tagger gives.
_FLAGS = {"w": "x", "nx": "eng"}
_PARTICLES = {"的": "uj", "了": "ul", "着": "uz", "过": "ug", "得": "ud", "地": "uv"}


@dataclass(order=True, unsafe_hash=True, slots=True)
class pair:
    word: str
    flag: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def encode(self, arg: str) -> bytes:
        return str(self).encode(arg)


class POSTokenizer:
    """Tags the words of a `Tokenizer`, whose other methods it has too."""

    def __init__(self, tokenizer: jieba.Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or jieba.Tokenizer()

    def __repr__(self) -> str:
        return f"<POSTokenizer tokenizer={self.tokenizer!r}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "tokenizer":  # Unpickling asks before it is set.
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    def initialize(self, dictionary: PathLike | None = None) -> None:
        self.tokenizer.initialize(dictionary)

    def lcut(self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
        own_tag = self.tokenizer.own_tag
        tagged = tag(jieba.strdecode(sentence), self.tokenizer.segmenter)
        return [pair(word, own_tag(word) or _flag(word, found)) for word, found in tagged]

    def cut(
        self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[pair]:
        yield from self.lcut(sentence)


def _flag(word: str, found: str) -> str:
    if word.isascii() and any(map(str.isalpha, word)):
        return "eng"
    return _PARTICLES.get(word, found) if found in ("u", "y") else _FLAGS.get(found, found)


dt = POSTokenizer(jieba.dt)
cut = dt.cut
initialize = dt.initialize
lcut = dt.lcut

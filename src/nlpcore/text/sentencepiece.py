"""SentencePiece models as tokenizers."""

import os
from collections.abc import Callable, Iterable
from typing import Self, cast
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from nlpcore.core.errors import ModelFileError
from nlpcore.core.files import PathLike, local_copy
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text.pieces.library import LibraryModel
from nlpcore.text.pieces.model_file import parse_model
from nlpcore.text.pieces.unigram import UnigramModel
from nlpcore.text.tokenizer import BaseTokenizer

# A model's file has its tokenizer twice, as an option and as what it was trained with.
_restored: WeakValueDictionary[object, BaseTokenizer] = WeakValueDictionary()


class SentencePiece(BaseTokenizer):
    """The pieces of a SentencePiece model.

    A unigram model, the usual kind, needs no other package. Any other kind, such as BPE, needs the
    extra ``sentencepiece``.

    Args:
        model: A ``.model`` file, or its content. It is stored in any model that uses it.
        normalize: The preset that each text goes through first, such as ``"ccnet"``.
    """

    marks_words = True

    def __init__(self, model: PathLike | bytes, normalize: str | None = None) -> None:
        super().__init__(normalize)
        self._model = model if isinstance(model, bytes) else local_copy(model).read_bytes()
        self._engine: UnigramModel | LibraryModel
        try:
            parsed = parse_model(self._model)
            is_own = parsed.is_unigram
            self._engine = UnigramModel(parsed) if is_own else LibraryModel(parsed, self._model)
        except ValueError as error:
            name = "the tokenizer" if isinstance(model, bytes) else os.fspath(model)
            raise ModelFileError(f"{name} is not a SentencePiece model: {error}") from None
        self._size = len(parsed.pieces)

    @property
    def kind(self) -> str:
        return f"sentencepiece-{xxhash.xxh3_64_hexdigest(self._model)}"

    def join(self, tokens: Iterable[str]) -> str:
        return self._engine.join(list(tokens))

    def _splitter(self) -> Callable[[Strings], Tokens]:
        return self._engine.split

    def __repr__(self) -> str:
        return f"<SentencePiece of {self._size:,} pieces, normalize={self.normalize!r}>"

    def _state(self) -> State:
        return {"model": np.frombuffer(self._model, np.uint8), "normalize": self.normalize}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        key = cls, state["model"].tobytes(), state["normalize"]
        if (tokenizer := _restored.get(key)) is None:
            tokenizer = _restored[key] = cls(*key[1:])
        return cast(Self, tokenizer)

"""Running a kernel over texts in the ids of a model's vocabulary."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from nlpcore.core.arrays import offsets_of
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks
from nlpcore.text import unsegmented
from nlpcore.text._encoder import Encoded, Encoder
from nlpcore.text._strings import Strings
from nlpcore.text.corpus import Corpus
from nlpcore.text.numbering import Piece
from nlpcore.text.readers import CHUNK_BYTES
from nlpcore.text.sources import Texts, chunks_of, known_length
from nlpcore.text.tokenizer import WHITESPACE, BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

Result = TypeVar("Result")


class TextEncoder:
    """A model's view of text: its tokenizer, its vocabulary, and the id of any other word."""

    def __init__(self, tokenizer: BaseTokenizer, vocabulary: Vocabulary, unknown: int) -> None:
        self._vocabulary, self._unknown = vocabulary, unknown
        is_checked = tokenizer == WHITESPACE and unsegmented.is_chinese(vocabulary)
        self.kernel = Encoder(
            tokenizer.split, vocabulary._table, unknown, unsegmented.report if is_checked else None
        )

    def map(
        self, work: Callable[[Encoded], Result], texts: Texts, description: str
    ) -> Iterator[Result]:
        """Yield ``work(chunk)`` for successive chunks of `texts`, in constant memory."""

        def counted(encoded: Encoded) -> tuple[int, Result]:
            return encoded.rows, work(encoded)

        def from_text(chunk: Strings) -> tuple[int, Result]:
            return counted(self.kernel.encode(chunk))

        def from_ids(piece: Piece) -> tuple[int, Result]:
            return counted(Encoded(piece.ids(), offsets_of(piece.lengths)))

        if isinstance(texts, Corpus):
            own_ids = self._vocabulary.ids(texts.vocabulary, self._unknown)
            results = map_chunks(from_ids, texts._pieces(own_ids))
        else:
            results = map_chunks(from_text, chunks_of(texts, CHUNK_BYTES))
        with Progress(description, "texts", known_length(texts)) as progress:
            for rows, result in results:
                progress.advance(rows)
                yield result

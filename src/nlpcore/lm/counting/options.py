"""The options that `NgramCounts` and `NgramModel` share, which are those of counting."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nlpcore.core.checks import check_integer
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State
from nlpcore.core.workspace import Workspace
from nlpcore.lm.counting import word_lists
from nlpcore.lm.counting.count_trie import CountTrie, WordChoice, count_texts
from nlpcore.lm.symbols import MAX_ORDER
from nlpcore.text.corpus import choose_tokenizer
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.sources import Texts
from nlpcore.text.vocabulary import Vocabulary


class CountingEstimator(TextEstimator):
    order: int
    prune: Sequence[int] | None
    min_count: int
    vocabulary: word_lists.WordList | None
    memory: int | str | None
    temp_dir: PathLike | None

    vocabulary_: Vocabulary
    sizes_: list[int]

    def _checked_order(self) -> int:
        return check_integer("order", self.order, 1, MAX_ORDER)

    def _word_choice(self) -> WordChoice:
        min_count = check_integer("min_count", self.min_count, 1)
        return WordChoice(word_lists.listed_words(self.vocabulary), min_count)

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        workspace = Workspace(self.memory, self.temp_dir)
        with workspace.limited_threads():
            yield workspace

    def _count(self, texts: Texts, workspace: Workspace) -> CountTrie:
        tokenizer = choose_tokenizer(self.tokenizer, texts)
        return count_texts(texts, self._checked_order(), tokenizer, self._word_choice(), workspace)

    def _stored_params(self) -> State:
        # How much memory training had is no property of its result.
        listed = None if self.vocabulary is None else self.vocabulary_
        return super()._stored_params() | {"vocabulary": listed, "memory": None, "temp_dir": None}

    def _size_summary(self) -> State:
        sizes = {f"{order}-grams": size for order, size in enumerate(self.sizes_, 1)}
        return {"order": len(sizes), "tokenizer": str(self.tokenizer_), **sizes}

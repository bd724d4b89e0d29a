"""The options that `NgramCounts` and `NgramModel` share, which are those of counting."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from nlpcore.core.checks import check_integer
from nlpcore.core.files import PathLike
from nlpcore.core.threads import shared_pool
from nlpcore.core.workspace import Workspace
from nlpcore.lm.counting import word_lists
from nlpcore.lm.counting.count_trie import CountTrie, WordChoice, count_texts
from nlpcore.lm.symbols import MAX_ORDER
from nlpcore.text.corpus import choose_tokenizer
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.text.vocabulary import Vocabulary


class Counting(NamedTuple):
    """The checked options of one fit."""

    order: int
    tokenizer: TokenizerLike
    words: WordChoice
    memory: int | str | None
    temp_dir: PathLike | None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        order = check_integer("order", options["order"], 1, MAX_ORDER)
        min_count = check_integer("min_count", options["min_count"], 1)
        words = WordChoice(word_lists.with_markers(options["vocabulary"]), min_count)
        return cls(order, options["tokenizer"], words, options["memory"], options["temp_dir"])

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        workspace = Workspace(self.memory, self.temp_dir)
        with workspace.limited_threads(), shared_pool():
            yield workspace

    def of_texts(self, texts: Texts, workspace: Workspace) -> CountTrie:
        tokenizer = choose_tokenizer(self.tokenizer, texts)
        return count_texts(texts, self.order, tokenizer, self.words, workspace)


def for_storing(options: dict[str, Any], vocabulary: Vocabulary) -> dict[str, Any]:
    """A word list may change or vanish, and the memory of training is no part of its result."""
    listed = None if options["vocabulary"] is None else vocabulary
    return options | {"vocabulary": listed, "memory": None, "temp_dir": None}

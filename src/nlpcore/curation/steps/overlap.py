"""The step that finds the records that share an n-gram with a benchmark."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import xxhash

from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError, warn
from nlpcore.curation.options import Folder, check_known, check_name
from nlpcore.curation.overlap.index import NgramIndex
from nlpcore.curation.overlap.items import given_items, read_items
from nlpcore.curation.percentiles import Boundaries
from nlpcore.curation.rows import Rows, Rule
from nlpcore.curation.steps.base import Measures, Step

_MIN_WORDS = 8


class OverlapStep(Step):
    """Adds the name of the item that a record matches, and as NAME_ngram the words they share.

    The items are in the files `texts`, or else are the `items` themselves. One with fewer than `n`
    words is matched as a whole, if it has `min_words`. `action` is to "drop" or only to "mark".
    """

    def __init__(
        self,
        folder: Folder,
        *,
        texts: object = None,
        items: object = None,
        n: int = 13,
        min_words: int | None = None,
        action: str = "drop",
        name: str = "overlap",
        field: str | Sequence[str] = "text",
        id_field: str | None = None,
        encoding: str = "utf-8",
        format: str | None = None,
    ) -> None:
        self.name = check_name("name", name)
        self.adds = [(name, str), (f"{name}_ngram", str)]
        self._drops = check_known("action", action, ("drop", "mark")) == "drop"
        n = check_integer("n", n, 1, 1000)
        least = min(n, _MIN_WORDS) if min_words is None else min_words
        least = check_integer(f"with n = {n}, min_words", least, 1, n)
        if (texts is None) == (items is None):
            raise ValueError("give either texts, which names files, or items, which lists texts")
        reading = {"field": field, "id_field": id_field, "encoding": encoding, "format": format}
        with _in_terms_of_keys():
            found = given_items(items) if texts is None else read_items(folder, texts, reading)
        self._index = NgramIndex([item.parts for item in found], n, least)
        self._names = np.array([*(item.name for item in found), None], object)  # -1 is no item.
        if len(self._index.too_short) == len(found):
            raise InputError(
                f"none of the {len(found):,} items has {least} words, so nothing would match. "
                "Check the field, or lower min_words"
            )
        # A blank line is no item, but a record that lacks the field is one.
        if short := [index for index in self._index.too_short if found[index].parts != [""]]:
            warn(
                f"the step {name!r} ignores {len(short):,} of {len(found):,} items, such as "
                f"{self._names[short[0]]!r}, that have fewer than min_words = {least} words"
            )

    def rules(self, boundaries: Boundaries) -> Sequence[Rule]:
        return [Rule(self.name)] if self._drops else []

    def measure(self, rows: Rows) -> Measures:
        items, ngrams = self._index.find(rows.texts)
        return {"item": items, "ngram": np.array([x or None for x in ngrams.tolist()], object)}

    def judge(self, rows: Rows, measures: Measures, boundaries: Boundaries) -> None:
        rows.add(self.name, self._names[measures["item"]])
        rows.add(f"{self.name}_ngram", measures["ngram"])
        if self._drops:
            rows.drop(Rule(self.name), measures["item"] >= 0)

    def identity(self) -> object:
        return self._index.digest

    def settings(self) -> object:
        names = repr(self._names.tolist()).encode()
        return [super().settings(), xxhash.xxh3_128_hexdigest(names)]


@contextmanager
def _in_terms_of_keys() -> Iterator[None]:
    """A reader's advice names its arguments, which a command would take for the corpus's."""
    try:
        yield
    except ValueError as error:
        error.args = (re.sub(r" (field|encoding|format)=", r" the step's key '\1'", str(error)),)
        raise

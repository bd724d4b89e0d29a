"""`SearchIndex`, which checks arguments, keeps the latest snapshot, and saves and loads it."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, field
from functools import reduce
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Int64s, Mask
from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import with_options
from nlpcore.core.locks import Lock, no_fork
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings
from nlpcore.formats import json
from nlpcore.search._querying import Hit
from nlpcore.search.building import build
from nlpcore.search.fields import Fields
from nlpcore.search.filters import Filter
from nlpcore.search.ids import Id, Ids
from nlpcore.search.loading import from_counts, from_state
from nlpcore.search.segments import Part
from nlpcore.search.settings import Settings
from nlpcore.search.snapshot import Explanation, Snapshot
from nlpcore.search.snippets import Snippet, snippet_of
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.corpus import Corpus
from nlpcore.text.estimator import AnalyzingEstimator
from nlpcore.text.sources import Text, Texts, map_texts
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.text.vocabulary import Vocabulary

_QUERY_BYTES = 4 << 10  # A thread takes so much of a batch of queries at a time.


@with_options
class SearchIndex(AnalyzingEstimator):
    """Finds exactly the best documents for a query. Ties go to the earlier document.

    After any changes, its results are those of a fresh index. Searches go on during a change, and
    see all of it or none. The options from `tokenizer` on are those of `Analyzer`, and apply to
    queries too.

    Args:
        scoring: ``"bm25"``; ``"cosine"`` or ``"sublinear"``, the cosine of TF-IDF vectors with raw
            or sublinear counts; or ``"textbook"``, the sum of (count / length) x ln(N / df).
        k1: How slowly BM25's score saturates as a term is repeated.
        b: How much it penalises long documents, from 0 to 1.
        quality_weight: The power of a document's quality in its score. 1 is the plain product.
        store_text: Whether hits have their text.
        field_weights: Fields to search as well as the text, with the weight of each one's score,
            such as ``{"title": 2}``. The text is the field ``"text"``, of weight 1 by default.
        unstored_fields: Fields of `field_weights` to search but not keep for hits and filters.
        text_alias: Another name for ``text:`` in queries, such as ``"body"``.
    """

    scoring: str = "bm25"
    _: KW_ONLY
    k1: float = 1.2
    b: float = 0.75
    quality_weight: float = 0.005
    store_text: bool = True
    field_weights: Mapping[str, float] | None = None
    unstored_fields: Iterable[str] | None = None
    text_alias: str | None = None
    tokenizer: TokenizerLike = None
    lowercase: bool = True
    stop_words: StopWords = None
    stemmer: str | None = None
    ngram_range: tuple[int, int] = (1, 1)
    fold: bool = True

    metadata_: dict[str, Any] = field(init=False)  # JSON values that are saved with the index
    _snapshot: Snapshot = field(init=False)
    _next_id: int = field(init=False)
    _has_quality: bool = field(init=False)

    def __post_init__(self) -> None:
        self._lock = Lock()  # Only changes take it.

    def fit(
        self,
        texts: Texts,
        ids: Iterable[Id] | None = None,
        *,
        fields: Fields | None = None,
        quality: ArrayLike | None = None,
    ) -> Self:
        """Index some texts, in place of any others.

        Args:
            texts: The documents.
            ids: A different str or integer for each. By default, its position.
            fields: Values that JSON can hold, to store and to filter by: a map for each document,
                or a map from each field's name to a column. Those in `field_weights` are searched.
            quality: For each, a number of at least 0, such as its PageRank or its clicks.
        """
        analyzer = self._analyzer().changed(fold=self.fold, identifiers=True)
        settings = Settings.checked(
            _suited(analyzer, texts),
            (self.scoring, self.k1, self.b),
            self.quality_weight,
            self.store_text,
            self.field_weights,
            self.unstored_fields or (),
            text_alias=self.text_alias,
        )
        parts = build(texts, ids, fields, quality, settings, 0)
        snapshot = Snapshot(settings, parts)
        _ = snapshot.searcher  # It is made now, so that the first search need not wait.
        with self._lock, no_fork:
            self._adopt(snapshot, _id_after(parts, 0), quality is not None, {})
            return self._set_fitted()

    def add(
        self,
        texts: Texts,
        ids: Iterable[Id] | None = None,
        *,
        fields: Fields | None = None,
        quality: ArrayLike | None = None,
    ) -> list[Id]:
        """Index more texts, or the first, as in `fit`, and return their ids.

        By default the ids count on from the highest so far.
        """
        return self._insert(texts, ids, fields, quality, replaces=False)

    def upsert(
        self,
        texts: Texts,
        ids: Iterable[Id],
        *,
        fields: Fields | None = None,
        quality: ArrayLike | None = None,
    ) -> list[Id]:
        """As `add`, but in the same step delete any documents that have these ids."""
        return self._insert(texts, ids, fields, quality, replaces=True)

    def delete(self, ids: Id | Iterable[Id]) -> None:
        """Remove one document or several. An unknown id is a `KeyError`, and nothing is removed."""
        doomed = Ids.of([ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids)
        with self._lock:
            rows = self._snapshot.rows_of(doomed)
            if len(unknown := np.flatnonzero(~_are_found(rows, len(doomed)))):
                raise KeyError(doomed[unknown[0]])
            self._snapshot = self._snapshot.changed(rows, [])

    def search(
        self, query: Text, k: int = 10, *, where: Filter | None = None, syntax: bool = False
    ) -> list[Hit]:
        """The `k` best documents that have a term of the query.

        Args:
            query: A str, or its terms.
            k: The most hits.
            where: Which documents may be found: a map from fields to a value, a list of values or
                conditions such as ``{"$gte": 2021}``; a function of a document's fields; or ids.
            syntax: Whether to read ``"a phrase"``, ``+required``, ``-excluded``, ``prefix*`` and
                ``field:term``. Otherwise no character is an operator.
        """
        snapshot = self._snapshot
        k = k if type(k) is int and 0 < k < 2**31 else min(check_integer("k", k, 1), 2**31)
        hits = snapshot.search(snapshot.parse(query, syntax), k, where)
        if not hits and _looks_like_queries(query, snapshot):
            raise TypeError("this is a list of queries, not of terms: use search_batch")
        return hits

    def search_batch(
        self, queries: Texts, k: int = 10, *, where: Filter | None = None, syntax: bool = False
    ) -> list[list[Hit]]:
        """The hits of `search` for each of many queries, found on threads."""
        search = self._snapshot.batch_search(min(check_integer("k", k, 1), 2**31), where, syntax)
        return list(
            chain.from_iterable(map_texts(search, queries, "Searching", lambda x: x, _QUERY_BYTES))
        )

    def count(
        self, query: Text | None = None, *, where: Filter | None = None, syntax: bool = False
    ) -> int:
        """The number of all the hits of `search`. Without a query, any document is a hit."""
        snapshot = self._snapshot
        return snapshot.count(None if query is None else snapshot.parse(query, syntax), where)

    def count_by(
        self,
        field: str,
        query: Text | None = None,
        *,
        where: Filter | None = None,
        syntax: bool = False,
    ) -> dict[Any, int]:
        """How many of the hits of `count` have each value in a field, the commonest first."""
        snapshot = self._snapshot
        return snapshot.count_by(
            field, None if query is None else snapshot.parse(query, syntax), where
        )

    def explain(self, query: Text, id: Id, *, syntax: bool = False) -> Explanation:
        """What each term of a query adds to a document's score, the largest first."""
        snapshot = self._snapshot
        return snapshot.explain(snapshot.parse(query, syntax), id)

    def snippet(
        self, query: Text, text: str, length: int = 200, *, syntax: bool = False
    ) -> Snippet:
        """The stretch of a text that best shows the terms of a query."""
        snapshot = self._snapshot
        terms = snapshot.term_weights(snapshot.parse(query, syntax))
        return snippet_of(text, terms, snapshot.analyzer, check_integer("length", length, 1))

    def suggest(self, query: str, *, syntax: bool = False) -> str | None:
        """The query with the words that no document has corrected, or None if none can be."""
        from nlpcore.search.suggestions import suggest

        return suggest(self._snapshot, query, syntax)

    def complete(
        self, query: str, k: int = 8, *, where: Filter | None = None, syntax: bool = False
    ) -> list[str]:
        """Up to `k` queries that finish the last word of this one, the likeliest first."""
        from nlpcore.search.completions import complete

        return complete(self._snapshot, query, check_integer("k", k, 1, 1000), where, syntax)

    def document(self, id: Id) -> tuple[str | None, dict[str, Any]]:
        """The text and the fields of a document."""
        snapshot = self._snapshot
        number, row = snapshot.locate(id)
        documents = snapshot.segments[number].documents
        return documents.text_at(row), documents.fields_at(row)

    def snapshot(self) -> Snapshot:
        """The index as it is now, which later changes leave alone."""
        return self._snapshot

    @property
    def ids_(self) -> list[Id]:
        """The ids of all the documents, in order."""
        return list(self._snapshot.ids())

    @property
    def vocabulary_(self) -> Vocabulary:
        """The terms of all the documents, in alphabetical order."""
        return self._snapshot.vocabulary

    def summary(self) -> dict[str, Any]:
        scoring = self._snapshot.settings.scoring
        return {"documents": len(self), "terms": len(self.vocabulary_), "scoring": scoring.name}

    def __len__(self) -> int:
        return len(self._snapshot) if self._is_fitted else 0

    def __bool__(self) -> bool:
        return True

    def __contains__(self, id: Any) -> bool:
        try:
            return self._is_fitted and bool(self._snapshot.locate(id))
        except KeyError:
            return False

    def _insert(
        self,
        texts: Texts,
        ids: Iterable[Id] | None,
        fields: Fields | None,
        quality: ArrayLike | None,
        replaces: bool,
    ) -> list[Id]:
        with self._lock:
            if not self._is_fitted:
                return self.fit(texts, ids, fields=fields, quality=quality).ids_
            if self._has_quality and quality is None:
                raise InputError("the indexed documents have a quality, so new ones need one too")
            old, analyzer = self._snapshot, _suited(self.analyzer_, texts)
            if analyzer is not old.analyzer and not len(old):
                old = Snapshot(old.settings._replace(analyzer=analyzer), [])
            elif analyzer is not old.analyzer and analyzer != old.analyzer:
                raise InputError(
                    "this corpus was cut by another tokenizer than the index's documents: "
                    "pass the texts themselves"
                )
            parts = build(texts, ids, fields, quality, old.settings, self._next_id)
            new_ids = [id for part in parts for id in part.segment.documents.ids.tolist()]
            rows = old.rows_of(Ids.of([] if ids is None else new_ids))
            if not replaces and ids is not None and (taken := _are_found(rows, len(new_ids))).any():
                id = new_ids[taken.argmax()]
                raise InputError(f"the id {id!r} is in the index: delete it first, or use upsert")
            changed, next_id = old.changed(rows, parts), _id_after(parts, self._next_id)
            with no_fork:
                self._adopt(changed, next_id, self._has_quality, self.metadata_)
            return new_ids

    def _adopt(
        self, snapshot: Snapshot, next_id: int, has_quality: bool, metadata: dict[str, Any]
    ) -> None:
        self.analyzer_, self.metadata_ = snapshot.analyzer, metadata
        self._snapshot, self._next_id, self._has_quality = snapshot, next_id, has_quality

    def _stored_params(self) -> State:
        settings = self._snapshot.settings
        scoring = dict(zip(("scoring", "k1", "b"), settings.scoring, strict=True))
        fields = {
            "field_weights": self.field_weights and dict(self.field_weights),
            "unstored_fields": settings.unstored_fields or None,
        }
        return super()._stored_params() | scoring | fields

    def _fitted_state(self) -> State:
        snapshot = self._snapshot  # The next id is read after this, so it is past all of its ids.
        return {
            "settings": snapshot.settings._asdict(),
            "segments": snapshot.state(),
            "next_id": self._next_id,
            "has_quality": self._has_quality,
            "metadata": json.dumps(self.metadata_).decode(),
        }

    def _restore(self, fitted: State) -> None:
        if ranking := fitted.get("ranking"):  # from release 0.1.0
            basics = fitted["analyzer"], fitted["scoring"], fitted["quality_weight"]
            settings = Settings.checked(
                *basics, "texts" in ranking["documents"], has_positions=False
            )
            parts, self.fold = from_counts(ranking, settings.quality_weight), False
        else:
            settings = Settings.checked(**fitted["settings"])
            parts = [from_state(state, settings) for state in fitted["segments"]]
        metadata = dict(json.loads(fitted.get("metadata", "{}")))
        self._adopt(Snapshot(settings, parts), fitted["next_id"], fitted["has_quality"], metadata)


def _suited(analyzer: Analyzer, texts: Texts) -> Analyzer:
    """The analyzer for some texts. A corpus brings its own tokenizer."""
    return analyzer.fitted_to(texts) if isinstance(texts, Corpus) else analyzer


def _id_after(parts: list[Part], least: int) -> int:
    """The next default id, which is past all the integer ids of the parts."""
    return max([least, *(int(part.segment.documents.ids.numbers.max()) + 1 for part in parts)])


def _are_found(rows: list[Int64s], count: int) -> Mask:
    """Whether any part has each of `count` ids, given the result of `Snapshot.rows_of`."""
    return reduce(np.maximum, rows, np.full(count, -1)) >= 0


def _looks_like_queries(query: Text, snapshot: Snapshot) -> bool:
    """Whether the items of a list are no terms although their words are."""
    items = query if isinstance(query, list | tuple) and len(query) > 1 else ()
    if not items or not all(" " in item for item in items):
        return False
    words = Strings(word for item in items for word in item.lower().split())
    return bool(
        snapshot.frequencies(words).any() and not snapshot.frequencies(Strings(items)).any()
    )

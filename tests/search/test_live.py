"""The engine against a naive reference, through random histories of changes."""

import math
import pickle
import random
import threading
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.core import modelfile
from nlpcore.search import building, inverted, segments

from support import STORED

# Some share more bytes than a key holds, and one more than all the keys that are sorted by.
WORDS = ["a", "b", "ab", "abc", "é", "abcdefg", "abcdefgh", "abcdefghi", "abcdefgz"]
WORDS += [stem + end for stem in ("w", "x" * 30) for end in "abcdefghijkl"]
ODDS = [1 / (rank + 1) ** 1.3 for rank in range(len(WORDS))]
WEIGHTS = {"text": 1, "title": 2.5}


def some_words(rng, most):
    return rng.choices(WORDS, ODDS, k=rng.randint(0, most))


def some_document(rng):
    return {
        "text": some_words(rng, 1500 if rng.random() < 0.02 else 14),
        "title": some_words(rng, 3),
        "year": rng.choice([None, *range(2015, 2025)]),
        "quality": rng.choice([0, 1, rng.random() * 9]),
    }


def some_clause(rng):
    """The sign, the field, the words, and whether the last is a prefix."""
    words = rng.choices(WORDS, ODDS, k=rng.choice([1, 1, 1, 2, 3]))
    if is_prefix := rng.random() < 0.25:
        words[-1] = words[-1][: rng.randint(1, 9)]
    sign, field = rng.choice(["", "", "", "+", "-"]), rng.choice([None] * 5 + list(WEIGHTS))
    return sign or ("+" if field or len(words) > 1 else ""), field, tuple(words), is_prefix


def typed(sign, field, words, is_prefix):
    needs_quotes = len(words) > 1 or (sign == "-" and len(words[0]) == 1)  # -a would be text
    text = f'"{" ".join(words)}"' if needs_quotes else words[0]
    return sign + (f"{field}:" if field else "") + text + ("*" if is_prefix else "")


def occurrences(tokens, words, is_prefix):
    *first, last = words
    return sum(
        tokens[end - len(first) : end] == first
        for end in range(len(first), len(tokens))
        if tokens[end] == last or (is_prefix and tokens[end].startswith(last))
    )


class Reference:
    def __init__(self, documents, scoring):
        self.documents, self.scoring = documents, scoring
        counts = [
            Counter(word for x in documents.values() for word in set(x[field])) for field in WEIGHTS
        ]
        self.dfs = counts[0] | counts[1]
        self.means = {}
        for field in WEIGHTS:
            lengths = [len(x[field]) for x in documents.values() if x[field] or field == "text"]
            self.means[field] = sum(lengths) / max(len(lengths), 1)
        qualities = [x["quality"] for x in documents.values() if x["quality"]]
        self.floor = min(qualities) / 10 if qualities else 1

    def idf(self, df):
        size = len(self.documents)
        if self.scoring == "bm25":
            return math.log(1 + (size - df + 0.5) / (df + 0.5))
        if self.scoring == "textbook":
            return math.log(size / df)
        return math.log((1 + size) / (1 + df)) + 1

    def frequency(self, count):
        return 1 + math.log(count) if self.scoring == "sublinear" else count

    def weight(self, count, df, tokens, field):
        if self.scoring == "bm25":
            return count / (count + 1.2 * (0.25 + 0.75 * len(tokens) / self.means[field]))
        if self.scoring == "textbook":
            return count / len(tokens)
        vector = [self.frequency(n) * self.idf(self.dfs[x]) for x, n in Counter(tokens).items()]
        return self.frequency(count) * self.idf(df) / math.hypot(*vector)

    def scores(self, clauses):
        """Those of all the hits, in the order of the documents."""
        scores, hits, squares = Counter(), set(self.documents), 0
        repeats = Counter(clause[1:] for clause in clauses if clause[0] != "-")
        for sign, field, words, is_prefix in clauses:
            found = {
                name: {
                    id: count
                    for id, x in self.documents.items()
                    if (count := occurrences(x[name], words, is_prefix))
                }
                for name in ([field] if field else WEIGHTS)
            }
            having, df = set().union(*found.values()), max(map(len, found.values()))
            hits = hits & having if sign == "+" else hits - having if sign == "-" else hits
            if sign != "-" and df and (times := repeats.pop((field, words, is_prefix), 0)):
                squares += (asked := self.frequency(times) * self.idf(df)) ** 2
                for name, counts in found.items():
                    for id, count in counts.items():
                        weight = self.weight(count, df, self.documents[id][name], name)
                        scores[id] += WEIGHTS[name] * asked * weight
        norm = math.sqrt(squares) if self.scoring in ("cosine", "sublinear") else 1
        return {
            id: scores[id] / norm * math.sqrt(x["quality"] or self.floor)
            for id, x in self.documents.items()
            if id in hits and id in scores
        }


def new_index(scoring):
    options = {"field_weights": WEIGHTS, "unstored_fields": ["title"], "quality_weight": 0.5}
    return nc.SearchIndex(scoring, fold=False, **options)


def put(method, documents):
    values = documents.values()
    return method(
        [" ".join(x["text"]) for x in values],
        documents,
        fields=[{"title": " ".join(x["title"]), "year": x["year"]} for x in values],
        quality=[x["quality"] for x in values],
    )


def change(index, documents, rng, path):
    action = rng.random()
    if documents and action < 0.3:
        doomed = rng.sample(list(documents), min(rng.choice([1, 1, 3, 60]), len(documents)))
        index.delete(doomed)
        for id in doomed:
            del documents[id]
    elif documents and action < 0.4:
        index.save(path)
        return nc.load(path) if action < 0.36 else pickle.loads(pickle.dumps(index))
    else:
        numbers = rng.sample(range(400), rng.choice([1, 1, 1, 4, 90]))
        new = {(str(n) if n % 2 else n): some_document(rng) for n in numbers}
        put(index.upsert if new.keys() & documents else index.add, new)
        for id, document in new.items():
            documents.pop(id, None)
            documents[id] = document
    return index


def check(index, documents, rng):
    fresh, reference = (
        put(new_index(index.scoring).fit, documents),
        Reference(documents, index.scoring),
    )
    assert index.ids_ == list(documents)
    assert list(index.vocabulary_) == sorted(reference.dfs)
    terms, dfs = index.snapshot().terms("abcdefg")
    wanted = {word: df for word, df in reference.dfs.items() if word.startswith("abcdefg")}
    assert dict(zip(terms.tolist(), dfs, strict=True)) == wanted
    for _ in range(6):
        clauses = [some_clause(rng) for _ in range(rng.randint(1, 3))]
        if all(sign == "-" for sign, *_ in clauses):
            continue
        query, scores = " ".join(typed(*clause) for clause in clauses), reference.scores(clauses)
        options = {"syntax": any(x[0] or x[3] for x in clauses), "where": None}
        if rng.random() < 0.3:
            options["where"] = {"year": {"$gt": 2017, "$lte": 2021}}
            scores = {
                id: x for id, x in scores.items() if 2017 < (documents[id]["year"] or 0) < 2022
            }
        hits = index.search(query, k := rng.choice([1, 5, 500]), **options)
        assert hits == fresh.search(query, k, **options), query
        assert [x.score for x in hits] == pytest.approx(sorted(scores.values())[::-1][:k]), query
        assert [x.score for x in hits] == pytest.approx([scores[x.id] for x in hits]), query
        assert index.count(query, **options) == len(scores)
        years = Counter(documents[id]["year"] for id in scores)
        assert index.count_by("year", query, **options) == years
        for hit in hits[:1]:
            explained = index.explain(query, hit.id, syntax=options["syntax"])
            assert explained[:3] == pytest.approx((hit.score, hit.relevance, hit.quality))
            assert hit.text == " ".join(documents[hit.id]["text"])


@pytest.fixture
def small_pieces(monkeypatch):
    """A few documents then make many chunks, ranges of terms and segments."""
    monkeypatch.setattr(building, "_CHUNK_BYTES", 500)
    monkeypatch.setattr(inverted, "_AT_A_TIME", 320)
    monkeypatch.setattr(segments, "FULL_SIZE", 2500)
    monkeypatch.setattr(segments, "_LEAST_SIZE", 1)


@pytest.mark.parametrize("scoring", ["bm25", "cosine", "sublinear", "textbook"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.filterwarnings("ignore:.*no document has one")
def test_random_histories(scoring, seed, tmp_path, request):
    if seed % 2:
        request.getfixturevalue("small_pieces")
    rng, index, documents = random.Random(f"{scoring} {seed}"), new_index(scoring), {}
    for step in range(48):
        index = change(index, documents, rng, tmp_path / f"{step}.nlpc")
        if step % 4 == 0:
            check(index, documents, rng)


def test_a_large_segment_whose_statistics_have_drifted():
    rng = random.Random(0)
    texts = [" ".join(some_words(rng, 12)) for _ in range(40_000)]
    longer = [" ".join(some_words(rng, 60)) for _ in range(120)]
    index = nc.SearchIndex().fit(texts)
    impacts = index.snapshot().parts[0].readers[0].impacts
    index.add(longer)
    index.delete(range(0, 40_000, 100))
    assert index.snapshot().parts[0].readers[0].impacts is impacts
    fresh = nc.SearchIndex().fit(map([*texts, *longer].__getitem__, index.ids_), index.ids_)
    queries = [" ".join(typed(*some_clause(rng)) for _ in range(3)) for _ in range(150)]
    for syntax in False, True:
        found = index.search_batch(queries, syntax=syntax)
        assert found == fresh.search_batch(queries, syntax=syntax)
        assert found[:9] == [fresh.search(x, 50_000, syntax=syntax)[:10] for x in queries[:9]]


def test_segments_stay_few_and_lose_their_deleted_rows():
    index = nc.SearchIndex()
    for number in range(300):
        index.add([f"word{number} " * 500])
    assert len(index.snapshot().segments) < 12
    index.delete(range(1, 299))
    assert sum(len(segment.documents) for segment in index.snapshot().segments) == 2


def test_a_saved_file_has_nothing_of_a_deleted_document(tmp_path):
    index = nc.SearchIndex(field_weights={"title": 2})
    index.add(
        ["fox"] * 50 + ["secret1"],
        [*range(50), "secret2"],
        fields={"title": ["a"] * 50 + ["secret3"]},
    )
    index.upsert(["hen"], ["secret2"])
    index.delete("secret2")
    index.metadata_["base"] = {"$array": 0}
    index.save(tmp_path / "index.nlpc")
    for saved in (tmp_path / "index.nlpc").read_bytes(), pickle.dumps(index):
        assert b"secret" not in saved
        assert b"terces" not in saved  # as a key would have it
    assert nc.load(tmp_path / "index.nlpc").metadata_ == {"base": {"$array": 0}}


def test_a_search_sees_all_of_a_change_or_none_and_does_not_wait_for_it():
    index = nc.SearchIndex().fit(["old fox", "old hen"])
    seen = []

    def texts():
        yield "new fox"
        searcher = threading.Thread(target=lambda: seen.extend(index.search("fox hen")))
        searcher.start()
        searcher.join()
        yield "new hen"

    index.upsert(texts(), [0, 1])
    assert [hit.text for hit in seen] == ["old fox", "old hen"]
    assert [hit.text for hit in index.search("fox hen")] == ["new fox", "new hen"]


def test_a_failed_change_changes_nothing():
    index = nc.SearchIndex()
    assert (len(index), "a" in index) == (0, False)
    with pytest.raises(nc.InputError, match="twice"):
        index.add(["x", "y"], ["a", "a"])
    assert index.add(["fox"], ["a"]) == ["a"]
    with pytest.raises(nc.InputError, match="quality"):
        index.upsert(["hen"], ["a"], quality=[-1])
    assert (index.document("a"), None in index, "\ud800" in index) == (("fox", {}), False, False)


def test_ids_do_not_count_past_64_bits():
    index = nc.SearchIndex().fit(["fox"], [2**63 - 2])
    assert index.add(["hen"]) == [2**63 - 1]
    with pytest.raises(nc.InputError, match="give the ids"):
        index.add(["owl"])


def test_phrases_keep_to_a_document_and_leave_gaps_for_stop_words():
    texts = ["state of art", "state art", "the state", "art", "fox " * 300 + "hen"]
    index = nc.SearchIndex(stop_words=["of", "in"]).fit(texts)
    found = index.search_batch(['"state in art"', '"state art"', '"fox fox hen"'], syntax=True)
    assert [[hit.id for hit in hits] for hits in found] == [[0], [1], [4]]
    assert index.explain('"fox fox"', 4, syntax=True).terms[0][:2] == ('"fox fox"', 299)


def test_an_index_of_0_1_0_goes_on_without_positions():
    index = nc.load(STORED / "v1" / "search.nlpc")
    [id] = index.add(["zebra yak", "zebra"])[:1]
    with pytest.warns(nc.DataWarning, match="no positions"):
        assert [hit.id for hit in index.search('"yak zebra"', syntax=True)] == [id]


def test_a_forged_file_is_refused_or_harmless(tmp_path):
    rng = random.Random(0)
    put(new_index("cosine").fit, {n: some_document(rng) for n in range(70)}).save(
        tmp_path / "a.nlpc"
    )
    metadata, arrays = modelfile.read(tmp_path / "a.nlpc")
    for at, array in enumerate(arrays):
        noisy = array.copy()
        raw = noisy.reshape(-1).view(np.uint8)
        raw[rng.choices(range(len(raw)), k=min(len(raw), 4))] = 0xEE
        for forged in noisy, array[:-1], array[::-1]:
            path = tmp_path / "forged.nlpc"
            modelfile.write(path, metadata, [*arrays[:at], forged, *arrays[at + 1 :]])
            with suppress(ValueError):
                index = nc.load(path)
                for _ in range(2):
                    for query in "a wb", '"a b"', 'ab* -"b a*"':
                        index.search(query, 99, syntax=True)
                        index.count(query, syntax=True)
                    index.delete(set(index.ids_[:20]))

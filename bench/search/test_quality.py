"""Whether search finds the right page: in real manuals, and in collections with judgements."""

import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import opencc
import pytest

import nlpcore as nc

from support import data_lines

# Debian's packages of these manuals are installed, or are unpacked in this folder.
SHARE = Path(os.environ.get("NLPCORE_MANUALS", "/")) / "usr" / "share"
MANUALS = {
    "PostgreSQL": ("postgresql-doc-15", "doc/postgresql-doc-15/html"),
    "Python": ("python3.11-doc", "doc/python3.11/html"),
    "LibreOffice, English": ("libreoffice-help-en-us", "libreoffice/help/en-US"),
    "LibreOffice, Chinese": ("libreoffice-help-zh-cn", "libreoffice/help/zh-CN"),
}
SETTING = re.compile(r'<dt id="GUC-[^>]*><span class="term"><code class="varname">([\w.]+)<')


def folder_of(manual):
    package, path = MANUALS[manual]
    if not (SHARE / path).is_dir():
        pytest.skip(f"needs Debian's {package} (see docs/benchmarks.md)")
    return SHARE / path


@cache
def indexed(manual):
    site = nc.read_site(folder_of(manual))
    return site, site.index()


def reciprocal_ranks(index, queries, answers):
    """For each query, 1 / the rank of its first right hit in the top 10, or else 0."""
    found = zip(index.search_batch(queries), answers, strict=True)
    return np.array(
        [
            next((1 / rank for rank, hit in enumerate(hits, 1) if hit.id in right), 0)
            for hits, right in found
        ]
    )


def test_settings(record):
    site, index = indexed("PostgreSQL")
    pages = {
        name: page.name
        for page in folder_of("PostgreSQL").glob("runtime-config-*.html")
        for name in SETTING.findall(page.read_text("utf-8"))
    }
    ranks = reciprocal_ranks(index, list(pages), [{page} for page in pages.values()])
    texts = dict(zip(site.ids, site.texts, strict=True))
    named = [name.lower() in texts[index.search(name, 1)[0].id].lower() for name in pages]
    case = f"PostgreSQL's {len(pages)} settings"
    record("The setting's page is in the top 10", case, f"{np.mean(ranks > 0):.1%}")
    record("The setting's page is first", case, f"{np.mean(ranks == 1):.1%}")
    record("The first hit has the name", case, f"{np.mean(named):.1%}")


def title_ranks(site, index):
    """The titles of a site's pages, and the reciprocal rank of each page under its own."""
    pages = zip(site.titles, site.ids, strict=True)
    # Python's manual also has each page's source as a text file, which should not come first.
    titled = [(title, id) for title, id in pages if title and id.endswith(".html")]
    titles = [title for title, _ in titled]
    return titles, reciprocal_ranks(index, titles, [{id} for _, id in titled])


@pytest.mark.parametrize("manual", MANUALS)
def test_titles(record, manual):
    """Pages that share a title count as different, so no ranking reaches 1."""
    titles, ranks = title_ranks(*indexed(manual))
    copies = np.unique(titles, return_counts=True)[1]
    best = sum(1 / rank for count in copies for rank in range(1, min(count, 10) + 1)) / len(titles)
    record("MRR of titles / the most possible", manual, f"{ranks.mean():.3f} / {best:.3f}")


@pytest.mark.parametrize("manual", ["PostgreSQL", "LibreOffice, Chinese"])
def test_quality_weight(record, manual):
    site, _ = indexed(manual)
    for weight in 0, 0.005, 0.02, 0.05, 0.2, 1:
        _, ranks = title_ranks(site, site.index(quality_weight=weight))
        record(f"MRR of titles, {manual}", f"`quality_weight={weight}`", f"{ranks.mean():.3f}")


@cache
def collection(name):
    """The documents and the queries by id, and the ids of each query's relevant documents."""
    documents, queries, judged = (
        [line.split("\t") for line in data_lines(f"ir/{name}.{part}.tsv")]
        for part in ("docs", "queries", "qrels")
    )
    relevant = defaultdict(set)
    for query, document, _ in judged:
        relevant[query].add(document)
    return dict(documents), {id: text for id, text in queries if id in relevant}, relevant


@pytest.mark.parametrize(
    ("name", "is_stemmed"),
    [(name, False) for name in ("cranfield", "cisi", "cmrc2018", "drcd")]
    + [("cranfield", True), ("cisi", True)],
)
def test_ndcg(record, name, is_stemmed):
    documents, queries, relevant = collection(name)
    options = {"stop_words": "english", "stemmer": "english"} if is_stemmed else {}
    index = nc.SearchIndex(**options).fit(list(documents.values()), list(documents))
    gains = 1 / np.log2(np.arange(2, 12))
    scores = [
        gains[: len(hits)] @ [hit.id in right for hit in hits] / gains[: len(right)].sum()
        for hits, right in zip(
            index.search_batch(list(queries.values())), map(relevant.get, queries), strict=True
        )
    ]
    job = "nDCG@10, with stop words and stemming" if is_stemmed else "nDCG@10"
    record(job, name, f"{np.mean(scores):.4f}")


@pytest.mark.parametrize(
    ("name", "script", "conversion"),
    [("drcd", "Simplified", "tw2s"), ("cmrc2018", "Traditional", "s2tw")],
)
def test_the_other_script(record, name, script, conversion):
    documents, queries, relevant = collection(name)
    index = nc.SearchIndex().fit(list(documents.values()), list(documents))
    written, answers = list(queries.values()), [relevant[id] for id in queries]
    converted = list(map(opencc.OpenCC(conversion).convert, written))
    top = [np.mean(reciprocal_ranks(index, x, answers) == 1) for x in (converted, written)]
    record(f"Top 1, asked in {script} / as written", name, f"{top[0]:.1%} / {top[1]:.1%}")

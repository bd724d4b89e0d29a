"""Topics for people to read."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from nlpcore.topics.base import TopicModel, largest
from nlpcore.topics.mixtures import MixtureModel

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)) }
section { border: 1px solid #8885; border-radius: 8px; padding: 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem } small, p { opacity: .75; font-size: .85rem; font-weight: 400 }
.word { margin: 2px 0; padding: 0 .4rem;
  background: linear-gradient(90deg, #4a90d966 var(--share), transparent 0) }
"""


class Topic(NamedTuple):
    number: int
    share: float  # its share of the documents' mixes, or for LSA of their squared lengths
    words: list[tuple[str, float]]
    documents: list[int]  # the documents that have most of it


def describe_topics(model: TopicModel, words: int = 10, documents: int = 3) -> list[Topic]:
    """Describe each topic by its top words and documents, with the largest topic first."""
    weights = model._documents
    sizes = (weights if isinstance(model, MixtureModel) else weights**2).sum(0, np.float64)
    tops = model.top_words(words)
    return [
        Topic(
            number,
            sizes[number] / sizes.sum(),
            [(str(word), weight) for word, weight in tops[number]],
            largest(weights[:, number], documents).tolist(),
        )
        for number in np.argsort(-sizes, kind="stable").tolist()
    ]


def html_report(model: TopicModel, texts: Sequence[str], words: int = 10) -> str:
    """Make a self-contained HTML page. `texts` are those that the model was trained on."""
    sections = []
    for topic in describe_topics(model, words):
        heaviest = topic.words[0][1] or 1
        lines = [f"<section><h2>Topic {topic.number} <small>{topic.share:.1%}</small></h2>"]
        for word, weight in topic.words:
            style = f"--share: {weight / heaviest:.0%}"
            lines.append(f'<div class=word style="{style}" title={weight:.4f}>{escape(word)}</div>')
        lines += [f"<p>{row + 1}: {escape(texts[row][:160])}</p>" for row in topic.documents]
        sections.append("\n".join(lines) + "</section>")
    title = f"{len(sections):,} topics of {len(texts):,} texts, by {type(model).__name__}"
    return (
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>\n"
        f"<main>{''.join(sections)}</main>\n"
    )

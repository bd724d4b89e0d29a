"""Bar charts of topics and surprisal, and the Zipf curve."""

import math
from typing import Any

import numpy as np

from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.info.statistics import zipf
from nlpcore.lm.model import NgramModel
from nlpcore.plot.figures import label_style, new_figure
from nlpcore.text.corpus import Corpus
from nlpcore.text.sources import Text, Texts
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.topics.base import TopicModel
from nlpcore.topics.report import describe_topics

_MOST_BARS = 60


def topic_words(model: TopicModel, words: int = 10, topics: int = 12) -> Any:
    """Draw the heaviest words of the largest topics as bars."""
    shown = describe_topics(model, min(words, _MOST_BARS), 0)[: check_integer("topics", topics, 1)]
    columns, rows = min(len(shown), 4), math.ceil(len(shown) / 4)
    figure = new_figure(3 * columns, rows * (0.7 + 0.2 * len(shown[0].words)))
    for place, topic in enumerate(shown, 1):
        names, weights = zip(*topic.words[::-1], strict=True)
        axes = figure.add_subplot(rows, columns, place)
        axes.barh(range(len(names)), weights)
        axes.set_yticks(range(len(names)), names, **label_style(names))
        axes.set_title(f"Topic {topic.number}, {topic.share:.1%}")
    figure.supxlabel("a word's weight in its topic; each title has the topic's share of the texts")
    return figure


def zipf_curve(texts: Texts, tokenizer: TokenizerLike = None) -> Any:
    """Draw each word's count against its rank, and a line with the fitted slope."""
    counts = np.bincount(Corpus.from_texts(texts, tokenizer).ids)
    if not len(counts := np.sort(counts[counts > 0])[::-1]):
        raise InputError("there is no text to draw")
    ranks, exponent = np.arange(1.0, len(counts) + 1), zipf(counts)[0]
    scale = np.median(counts * ranks**exponent)
    figure = new_figure(7, 5)
    axes = figure.subplots()
    axes.loglog(ranks, counts, label="words")
    axes.loglog(ranks, scale / ranks**exponent, "--", label=f"slope {-exponent:.2f}")
    axes.set(xlabel="rank", ylabel="count")
    axes.legend()
    return figure


def surprisal(model: NgramModel, text: Text, bos: bool = True, eos: bool = True) -> Any:
    """Draw the bits that each of the first 60 words costs. Unknown words have their own colour."""
    scores = model.token_scores(text, bos, eos)[:_MOST_BARS]
    words, figure = [score.word for score in scores], new_figure(3.5 + 0.4 * len(scores), 4)
    axes = figure.subplots()
    bits = np.array([-score.logprob / math.log10(2) for score in scores])
    is_unknown = np.array([score.unknown for score in scores], np.bool_)
    for color, name, is_shown in ("C0", "known", ~is_unknown), ("C1", "unknown", is_unknown):
        if is_shown.any():
            axes.bar(np.flatnonzero(is_shown), bits[is_shown], color=color, label=f"{name} word")
    if scores:
        figure.legend(loc="outside upper center", ncols=2)
    axes.set_xticks(range(len(bits)), words, rotation=45, ha="right", **label_style(words))
    axes.set_ylabel("surprisal, bits")
    return figure

"""Train a trigram model on the language reference that comes with Python, and score sentences.

Sentences given as arguments are scored instead of the built-in ones.
"""

import re
import sys
from pydoc_data.topics import topics

import nlpcore as nc

SENTENCES = [
    "the expression is evaluated and the result is returned",
    "returned is result the and evaluated is expression the",
    "the walrus ate a marmalade sandwich",
]


def words_of(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.lower())


def main() -> None:
    text = " ".join(topics.values())
    sentences = [words for part in re.split(r"[.:]\s", text) if (words := words_of(part))]
    held_out = len(sentences) // 10
    training, test = sentences[held_out:], sentences[:held_out]

    model = nc.NgramModel(order=3).fit(training)
    print(f"Trained on {len(training):,} sentences: {sum(model.sizes_):,} n-grams")
    print(f"Perplexity of {held_out:,} others: {model.evaluate(test).perplexity:.1f}\n")

    queries = sys.argv[1:] or SENTENCES
    print(" log10 P  sentence")
    for score, query in zip(model.score_batch(map(words_of, queries)), queries, strict=True):
        print(f"{score:8.2f}  {query}")


if __name__ == "__main__":
    main()

"""Find the topics of some documents, choosing their number by coherence.

The file has a document on each line, in English or Chinese, or is a file of records.
"""

from argparse import ArgumentParser

import nlpcore as nc

TRIED = 5, 10, 20


def main(path: str) -> None:
    documents = list(nc.read_texts(path))
    coherences = {}
    for count in TRIED:
        model = nc.LDA(count).fit(documents)
        coherences[model] = model.coherence(documents)
        print(f"{count} topics: coherence {coherences[model]:.3f}")

    best = max(coherences, key=coherences.get)
    for words, shares in zip(best.top_words(8), best.document_topics_.T, strict=True):
        print(f"\n{shares.mean():.0%}  {' '.join(word for word, _ in words)}")
        print(f"     {documents[shares.argmax()][:100]}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("documents")
    main(*vars(parser.parse_args()).values())

"""Training text for models larger than the reference data can give. It is never scored."""

import numpy as np

import nlpcore as nc

from support import data

NOVELS = "lm/en.train.txt"
REPLACED = 0.15


def write_generated(path, copies):
    """Copies of the novels, each with some words replaced by others drawn by frequency."""
    corpus, rng = nc.Corpus.from_texts(data(NOVELS)), np.random.default_rng(0)
    words = [word + end for end in " \n" for word in corpus.vocabulary]
    words = np.array([word.encode() for word in words], object)
    with path.open("wb") as file:
        for _ in range(copies):
            ids = corpus.ids.copy()
            replaced = rng.random(len(ids)) < REPLACED
            ids[replaced] = rng.choice(corpus.ids, replaced.sum())
            ids[corpus.offsets[1:] - 1] += len(corpus.vocabulary)
            for piece in np.array_split(ids, 100):
                file.write(b"".join(words[piece]))

"""Checks on a model's conditional distributions."""

import itertools
import random

import numpy as np
import pytest

import reference


def words_of(model):
    return [word for word in model.vocabulary_ if word != "<s>"]


def contexts_of(model, corpus):
    """Seen contexts of every length, and some that are not."""
    rng, order = random.Random(0), len(model.sizes_)
    seen = sorted(reference.count_ngrams(corpus, order - 1))
    others = [tuple(rng.choices(list(model.vocabulary_), k=order - 1)) for _ in range(20)]
    return [(), *rng.sample(seen, min(len(seen), 60)), *others]


def distribution(model, context):
    words = words_of(model)
    return 10 ** model.logprob_batch(words, itertools.repeat(context, len(words)))


def assert_normalised(model, corpus):
    for context in contexts_of(model, corpus):
        probabilities = distribution(model, context)
        assert probabilities.min() > 0
        assert probabilities.sum() == pytest.approx(1, abs=1e-6), context


def assert_matches(model, corpus, probability):
    for context in contexts_of(model, corpus):
        expected = [probability(word, context) for word in words_of(model)]
        np.testing.assert_allclose(distribution(model, context), expected, rtol=1e-5)

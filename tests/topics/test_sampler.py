import math
from functools import reduce

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, poch
from scipy.stats import chisquare

import nlpcore as nc
from nlpcore.core.progress import Progress
from nlpcore.terms.matrices import as_matrix
from nlpcore.topics.gibbs import Sampler


def draws(counts, alpha, beta, size, sweeps):
    """Yields the sampler in states that are far enough apart to be independent."""
    sampler = Sampler(as_matrix(sparse.csr_array(counts)), alpha, beta, np.random.default_rng(0))
    for _ in range(size):
        sampler.sweep([beta] * sweeps, Progress("Sampling", "sweeps"))
        yield sampler


def assert_drawn_from(found, weights):
    """Pearson's test, with the cells that are too rare for it taken as one."""
    expected = weights * found.sum() / weights.sum()
    cells = np.where(expected < 5, expected.argmax(), np.arange(len(expected)))
    pooled = [np.bincount(cells, values)[np.unique(cells)] for values in (found, expected)]
    assert chisquare(*pooled).pvalue > 1e-4


@pytest.mark.parametrize(("topics", "beta"), [(2, 0.3), (3, 30.0), (43, 0.5)])
def test_the_sampler_has_the_exact_posterior(topics, beta):
    """Tokens a and b share a document, and a and c a word."""
    alpha = np.linspace(0.2, 1.5, topics) / topics
    a, b, c = np.indices((topics,) * 3).reshape(3, -1)
    documents = alpha[a] * (alpha[b] + (a == b)) * alpha[c]
    totals = (2 * beta + (a == b)) * (2 * beta + (a == c) + (b == c))
    weights, found = documents * (beta + (a == c)) / totals, np.zeros((topics,) * 3)
    for sampler in draws([[1, 1], [1, 0]], alpha, beta, 5000, 20):
        of_b, of_c = sampler.word_counts[1], sampler.document_counts[1]
        found[(sampler.word_counts[0] - of_c).argmax(), of_b.argmax(), of_c.argmax()] += 1
    for feature in a, b, c, (a == b) + 2 * (a == c) + 4 * (b == c):
        assert_drawn_from(np.bincount(feature, found.ravel()), np.bincount(feature, weights))


@pytest.mark.parametrize("topics", [2, 20, 43])
def test_tokens_drawn_in_groups_have_the_exact_posterior(topics):
    """Twelve documents of one word each, whose prior makes the totals large enough for groups."""
    alpha, sizes = np.linspace(1, 3, topics), np.arange(13)
    # The topics' sizes weigh the product of these, so a convolution sums over the other topics.
    factors = alpha[:, None] ** sizes / np.exp(gammaln(sizes + 1)) / poch(60, sizes)
    others = [reduce(np.convolve, np.delete(factors, k, 0))[12::-1] for k in range(topics)]
    weights = factors * others
    found = np.array([s.document_counts.sum(0) for s in draws(np.eye(12), alpha, 5.0, 4000, 3)])
    assert_drawn_from(found.sum(0, float), weights @ sizes)
    assert_drawn_from(np.bincount(found[:, -1].astype(int), minlength=13), weights[-1])


@pytest.mark.parametrize(
    ("shape", "tokens", "topics"),
    [((900, 700), 150_000, 7), ((40, 40), 70_000, 3), ((9, 300), 20_000, 4096)],
    ids=["twelve parts", "few parts", "a block of several chunks"],
)
def test_counts_stay_whole_and_the_same_on_any_threads(shape, tokens, topics):
    cells = np.random.default_rng(0).multinomial(tokens, [1 / math.prod(shape)] * math.prod(shape))
    counts, tables = cells.reshape(shape), []
    for threads in 1, 2, 32:
        with nc.config(threads=threads):
            *_, sampler = draws(counts, np.full(topics, 0.1), 0.01, 2, 3)
        tables.append(np.vstack([sampler.document_counts, sampler.word_counts]))
    np.testing.assert_array_equal(tables[1:], [tables[0]] * 2)
    assert tables[0].min() >= 0
    np.testing.assert_array_equal(tables[0].sum(1), [*counts.sum(1), *counts.sum(0)])
    for totals in sampler.word_counts.sum(0), sampler._totals.sum(0):
        np.testing.assert_array_equal(totals, sampler.document_counts.sum(0))

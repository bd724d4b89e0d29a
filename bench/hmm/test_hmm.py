from functools import cache, partial

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

import nlpcore as nc

SYMBOLS, ITERATIONS = 1000, 5
STEPS = {4: 1_000_000, 45: 100_000, 256: 5_000}

cases = pytest.mark.parametrize(
    ("states", "shape"), [(states, shape) for states in STEPS for shape in ("short", "long")]
)


@cache
def tables(states):
    rng = np.random.default_rng(states)
    return [rng.dirichlet(np.ones(size), rows) for size, rows in
            [(states, None), (states, states), (SYMBOLS, states)]]  # fmt: skip


def data(states, shape):
    """The same steps as one sequence, or as many of 5 to 45. Each side gets its own form."""
    symbols, _ = nc.HMM.from_parameters(*tables(states)).sample(STEPS[states], 0)
    cuts = np.random.default_rng(0).integers(5, 46, len(symbols)).cumsum()
    sequences = np.split(symbols, cuts[cuts < len(symbols)] if shape == "short" else [])
    return sequences, (symbols[:, None], list(map(len, sequences)))


def peer(states, **options):
    model = CategoricalHMM(states, n_features=SYMBOLS, implementation="scaling", **options)
    model.startprob_, model.transmat_, model.emissionprob_ = tables(states)
    return model


pytestmark = pytest.mark.usefixtures("one_thread")


@cases
def test_decode(race, states, shape):
    sequences, columns = data(states, shape)
    ours = partial(nc.HMM.from_parameters(*tables(states)).decode_batch, sequences)
    peers = {"hmmlearn": partial(peer(states).decode, *columns)}
    (paths, _), (_, path) = race(f"HMM decode, {shape}", f"{states} states", ours, peers, 5)
    np.testing.assert_array_equal(paths.values, path)


@cases
def test_score(race, states, shape):
    sequences, columns = data(states, shape)
    ours = partial(nc.HMM.from_parameters(*tables(states)).score_batch, sequences)
    peers = {"hmmlearn": partial(peer(states).score, *columns)}
    scores, total = race(f"HMM score, {shape}", f"{states} states", ours, peers, 5)
    assert scores.sum() == pytest.approx(total, 1e-10)


@cases
def test_fit(race, states, shape):
    sequences, columns = data(states, shape)
    model = nc.HMM.from_parameters(*tables(states), max_iter=ITERATIONS, tol=0)
    peers = {
        "hmmlearn": lambda: peer(states, n_iter=ITERATIONS, tol=0, init_params="").fit(*columns)
    }
    job = f"HMM fit, {shape}"
    ours, theirs = race(job, f"{states} states", partial(model.fit, sequences), peers, 2)
    np.testing.assert_allclose(ours.transitions_, theirs.transmat_, atol=1e-9)


@pytest.mark.parametrize("method", ["decode", "score"])
def test_single_calls(race, method):
    sequences = data(4, "short")[0][:2000]
    ours, theirs = nc.HMM.from_parameters(*tables(4)), peer(4)
    race(
        f"HMM {method}, a short sequence a call",
        "4 states",
        lambda: [getattr(ours, method)(row) for row in sequences],
        {"hmmlearn": lambda: [getattr(theirs, method)(row[:, None]) for row in sequences]},
    )

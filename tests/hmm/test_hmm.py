import itertools
import math
import pickle

import numpy as np
import pytest

import nlpcore as nc

WEATHER = [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]]


def random_tables(seed, states, symbols=5, zeros=0.0):
    rng = np.random.default_rng(seed)

    def rows(*shape):
        table = rng.random(shape)
        table[(rng.random(shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        return table / table.sum(-1, keepdims=True)

    return rows(states), rows(states, states), rows(states, symbols)


def every_path(tables, sequence):
    start, transitions, emissions = tables
    return {
        path: start[path[0]]
        * math.prod(transitions[a, b] for a, b in itertools.pairwise(path))
        * math.prod(emissions[state, symbol] for state, symbol in zip(path, sequence, strict=True))
        for path in itertools.product(range(len(start)), repeat=len(sequence))
    }


def peer(tables, implementation="log", **options):
    model = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(
        len(tables[0]),
        n_features=tables[2].shape[1],
        implementation=implementation,
        init_params="",
        **options,
    )
    model.startprob_, model.transmat_, model.emissionprob_ = tables
    return model


def test_worked_example():
    hmm = nc.HMM.from_parameters(*WEATHER)
    path, score = hmm.decode([0, 1, 2])
    assert path.tolist() == [0, 0, 1]
    assert math.exp(score) == pytest.approx(0.01512)
    assert math.exp(hmm.score([0, 1, 2])) == pytest.approx(0.03628)


@pytest.mark.parametrize("zeros", [0, 0.5])
@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 9])
def test_agrees_with_brute_force(states, zeros):
    for seed in range(8):
        tables = random_tables(seed, states, zeros=zeros)
        hmm = nc.HMM.from_parameters(*tables)
        sequence = np.random.default_rng(seed).integers(5, size=1 + seed % 4)
        paths = every_path(tables, sequence)
        total, (path, best) = sum(paths.values()), hmm.decode(sequence)
        assert math.exp(hmm.score(sequence)) == pytest.approx(total, 1e-12, 0)
        assert math.exp(best) == pytest.approx(max(paths.values()), 1e-12, 0)
        if not total:
            assert (path == -1).all()
            with pytest.raises(nc.InputError, match="impossible"):
                hmm.posteriors(sequence)
            continue
        assert paths[tuple(path)] == pytest.approx(math.exp(best), 1e-12, 0)
        expected = np.zeros((len(sequence), states))
        for path, probability in paths.items():
            expected[range(len(path)), path] += probability / total
        np.testing.assert_allclose(hmm.posteriors(sequence), expected, atol=1e-12)


@pytest.mark.parametrize("zeros", [0, 0.6])
@pytest.mark.parametrize(("states", "steps"), [(3, 40_000), (7, 20_000), (13, 17_000), (45, 2100)])
def test_long_sequences_agree_with_hmmlearn(states, steps, zeros):
    tables = random_tables(states, states, zeros=zeros)
    hmm, theirs = nc.HMM.from_parameters(*tables), peer(tables)
    sequence = hmm.sample(steps, 0)[0][:, None]
    path, score = hmm.decode(sequence)
    assert (score, path.tolist()) == (lambda s, p: (s, p.tolist()))(*theirs.decode(sequence))
    assert hmm.score(sequence) == pytest.approx(theirs.score(sequence), 1e-11)
    np.testing.assert_allclose(hmm.posteriors(sequence), theirs.predict_proba(sequence), atol=1e-7)


def test_the_last_symbol_can_change_the_whole_path():
    """Two chains that never meet. One falls behind by far more than a double can hold."""
    hmm = nc.HMM.from_parameters([0.5, 0.5], np.eye(2), [[1, 0], [0.1, 0.9]])
    sequence = [0] * 50_000 + [1]
    expected = math.log(0.5) + 50_000 * math.log(0.1) + math.log(0.9)
    path, score = hmm.decode(sequence)
    assert (path == 1).all()
    assert [score, hmm.score(sequence)] == pytest.approx([expected] * 2)
    np.testing.assert_allclose(hmm.posteriors(sequence), np.eye(2)[path])


def test_a_million_steps():
    hmm = nc.HMM.from_parameters([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.25, 0.75]] * 2)
    assert hmm.score(np.zeros(1_000_000, int)) == pytest.approx(1e6 * math.log(0.25), 1e-12)


def test_tiny_emissions():
    hmm = nc.HMM.from_parameters([1], [[1]], [[1, 1e-200, 5e-324]])
    assert hmm.score([1, 1, 2, 1]) == pytest.approx(3 * math.log(1e-200) + math.log(5e-324))


def test_batches_equal_single_calls():
    hmm = nc.HMM.from_parameters(*random_tables(0, 60))
    sequences = [hmm.sample(length % 90, length)[0].tolist() for length in range(900)]
    paths, scores = hmm.decode_batch(sequences)
    assert paths.tolist() == [hmm.decode(row)[0].tolist() for row in sequences]
    assert scores.tolist() == [hmm.decode(row)[1] for row in sequences]
    assert hmm.score_batch(iter(sequences)).tolist() == list(map(hmm.score, sequences))
    for rows, sequence in zip(hmm.posteriors_batch(sequences), sequences, strict=True):
        np.testing.assert_array_equal(rows, hmm.posteriors(sequence))
    assert hmm.score([]) == 0
    assert hmm.score_batch([]).shape == (0,)


LEFT_TO_RIGHT = (
    np.array([1.0, 0, 0]),
    np.array([[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]),
    np.array([[0.98, 0.01, 0.01], [0.01, 0.98, 0.01], [0.01, 0.01, 0.98]]),
)


@pytest.mark.parametrize("prior", [1, 1.5])
@pytest.mark.parametrize(
    "tables", [random_tables(0, 4), random_tables(1, 10, 900), LEFT_TO_RIGHT], ids=range(3)
)
def test_baum_welch_agrees_with_hmmlearn(tables, prior):
    source = nc.HMM.from_parameters(*tables)
    sequences = [source.sample(length, length)[0] for length in (1, 2, 30, 500, 17_000)]
    ours = nc.HMM.from_parameters(*tables, max_iter=4, tol=0, transition_prior=prior).fit(sequences)
    theirs = peer(tables, n_iter=4, tol=-1e9, transmat_prior=prior)
    theirs.fit(np.concatenate(sequences)[:, None], list(map(len, sequences)))
    np.testing.assert_allclose(ours.history_, theirs.monitor_.history, 1e-9)
    np.testing.assert_allclose(ours.start_, theirs.startprob_, atol=1e-7)
    np.testing.assert_allclose(ours.transitions_, theirs.transmat_, atol=1e-7)
    np.testing.assert_allclose(ours.emissions_, theirs.emissionprob_, atol=1e-7)


def test_training_from_random_tables_finds_the_source():
    emissions = [[0.8, 0.15, 0.05], [0.05, 0.15, 0.8]]
    source = nc.HMM.from_parameters([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], emissions)
    sequences = [source.sample(300, seed)[0] for seed in range(60)]
    for seed in range(5):
        hmm = nc.HMM(2, max_iter=500, random_state=seed).fit(sequences)
        assert hmm.converged_
        assert (np.diff(hmm.history_) > -1e-8).all()
        np.testing.assert_allclose(sorted(hmm.emissions_.tolist())[::-1], emissions, atol=0.03)


def test_training_does_not_depend_on_threads():
    sequences = np.random.default_rng(0).integers(30, size=(700, 40))
    found = []
    for threads in (1, 3):
        with nc.config(threads=threads):
            found.append(nc.HMM(100, max_iter=2).fit(sequences).emissions_)
    np.testing.assert_array_equal(*found)


def test_supervised_training_counts():
    hmm = nc.HMM(3).fit([[0, 1, 1], [], [1, 0]], [[0, 1, 1], [], [0, 0]])
    assert hmm.start_.tolist() == [1, 0, 0]
    np.testing.assert_allclose(hmm.transitions_, [[0.5, 0.5, 0], [0, 1, 0], [1 / 3] * 3])
    np.testing.assert_allclose(hmm.emissions_, [[2 / 3, 1 / 3], [0, 1], [0.5, 0.5]])
    smooth = nc.HMM(2, 3, emission_prior=2).fit([[0, 0]], [[0, 0]])
    np.testing.assert_allclose(smooth.emissions_[0], [0.6, 0.2, 0.2])


def test_a_partly_labelled_step_equals_brute_force():
    tables, sequence, labels = random_tables(3, 3), [0, 4, 4, 2, 4], [-1, 2, -1, -1, 0]
    paths = every_path(tables, sequence)
    paths = {path: p for path, p in paths.items() if path[1] == 2 and path[4] == 0}
    counts = np.zeros((3, 5))
    for path, probability in paths.items():
        np.add.at(counts, (path, sequence), probability)
    hmm = nc.HMM.from_parameters(*tables, max_iter=1).fit([sequence], [labels])
    assert hmm.history_ == pytest.approx([math.log(sum(paths.values()))])
    np.testing.assert_allclose(hmm.emissions_, counts / counts.sum(1, keepdims=True))


def test_a_few_labels_name_the_states():
    source = nc.HMM.from_parameters(*WEATHER[:2], [[0.9, 0.1, 0], [0, 0.1, 0.9]])
    sequences, states = zip(*(source.sample(50, seed) for seed in range(40)), strict=True)
    hmm = nc.HMM(2).fit(sequences, [states[0]] + [None] * 39)
    assert (hmm.decode_batch(sequences)[0].values == np.concatenate(states)).mean() > 0.9


def test_samples_follow_the_tables():
    tables = random_tables(0, 3, zeros=0.2)
    symbols, states = nc.HMM.from_parameters(*tables).sample(200_000, 1)
    counted = nc.HMM(3, 5).fit([symbols], [states])
    np.testing.assert_allclose(counted.transitions_, tables[1], atol=0.01)
    np.testing.assert_allclose(counted.emissions_, tables[2], atol=0.01)
    assert not counted.emissions_[tables[2] == 0].any()


def test_an_unreachable_state_keeps_its_rows():
    transitions = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]]
    hmm = nc.HMM.from_parameters([0.5, 0.5, 0], transitions, [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]])
    hmm.fit([[0, 1, 1, 0, 0]])
    assert hmm.transitions_[2].tolist() == transitions[2]
    assert math.isfinite(hmm.score([0, 1]))


def test_symbols_may_have_gaps():
    assert nc.HMM(2).fit([[1, 2, 4, 2], [4, 1, 1]]).emissions_.shape == (2, 5)
    assert nc.HMM(2, n_symbols=9).fit([[1, 2, 4, 2], [4, 1, 1]]).emissions_.shape == (2, 9)


def test_priors_below_one_and_the_iteration_limit():
    sequence = [0] * 5000 + [1] + [0] * 5000
    priors = {f"{name}_prior": 0.01 for name in ("start", "transition", "emission")}
    assert math.isfinite(nc.HMM(3, **priors).fit([sequence]).score(sequence))
    stopped = nc.HMM(3, max_iter=2).fit([sequence])
    assert (len(stopped.history_), stopped.converged_) == (2, False)


def test_saving_and_pickling(tmp_path):
    hmm = nc.HMM.from_parameters(*WEATHER)
    hmm.save(tmp_path / "hmm.nlpc")
    for copy in (nc.load(tmp_path / "hmm.nlpc"), pickle.loads(pickle.dumps(hmm))):
        assert copy.score([0, 2]) == hmm.score([0, 2])
        assert copy.fit([[0, 2]]).history_[0] == hmm.score([0, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hmm: hmm.score([3]), "from 0 to 2, not 3"),
        (lambda hmm: hmm.decode_batch([[0], [-1]]), "from 0 to 2, not -1"),
        (lambda hmm: hmm.score([2**32]), "from 0 to 2"),
        (lambda hmm: hmm.score([0.5]), "integers"),
        (lambda hmm: hmm.score_batch([0, 1]), r"\[sequence\]"),
        (lambda hmm: hmm.fit(np.zeros((5, 1), int)), "one sequence or 5"),
        (lambda hmm: hmm.fit([[]]), "no symbols"),
        (lambda hmm: hmm.fit([[0, 1]], [[0]]), "as many states"),
        (lambda hmm: nc.HMM(2).fit([[10**9]]), "emission probabilities"),
        (lambda hmm: nc.HMM(2).score([0]), "not trained"),
        (lambda hmm: nc.HMM.from_parameters([1], [[0.9]], [[1]]), "row 0 of transitions"),
        (lambda hmm: nc.HMM.from_parameters([1], [[1]], [[math.nan]]), "probabilities"),
        (lambda hmm: nc.HMM.from_parameters([1], [[1]], [1]), "shapes"),
        (lambda hmm: nc.HMM.from_parameters([1], [[1]], [[1, 0]]).fit([[1]]), "impossible"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(nc.HMM.from_parameters(*WEATHER))

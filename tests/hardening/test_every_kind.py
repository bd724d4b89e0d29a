"""What must hold for every model, whatever it does."""

import copy
import multiprocessing
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import nlpcore as nc

from kinds import KINDS, made, results

each_kind = pytest.mark.parametrize("name", KINDS)


@pytest.fixture
def path(name, tmp_path):
    made(name).save(tmp_path / "model.nlpc")
    return tmp_path / "model.nlpc"


@each_kind
def test_copies_give_the_same_results(name, path):
    model, loaded = made(name), nc.load(path)
    loaded.save(again := path.with_name("again.nlpc"))
    pickled = [pickle.loads(pickle.dumps(each)) for each in (model, loaded)]
    for other in [loaded, type(model).load(again), copy.deepcopy(model), *pickled]:
        assert type(other) is type(model)
        assert results(name, other) == results(name, model)


@pytest.fixture(scope="module", params=["fork", "spawn"])
def pool(request):
    if request.param not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs {request.param}")
    with multiprocessing.get_context(request.param).Pool(1) as started:
        yield started


@each_kind
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_other_processes_give_the_same_results(name, path, pool):
    for model in made(name), nc.load(path):
        assert pool.apply_async(results, (name, model)).get(300) == results(name, model)


@each_kind
def test_eight_threads_share_a_model_from_its_first_use(name, path):
    model, start = nc.load(path), threading.Barrier(8)

    def use(_):
        start.wait()
        return [results(name, model) for _ in range(5)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            found = list(threads.map(use, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [[results(name, made(name))] * 5] * 8


@each_kind
def test_a_file_that_is_cut_or_has_a_wrong_bit_is_refused(name, path):
    whole, rng = path.read_bytes(), random.Random(0)
    places = [0, 8, 16, 24, 40, len(whole) - 1, *rng.sample(range(len(whole)), 10)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in places]
    for index, content in enumerate([*flipped, *(whole[:at] for at in places), whole + b"\0"]):
        (damaged := path.with_name(f"{index}.nlpc")).write_bytes(content)
        with pytest.raises(nc.ModelFileError):
            nc.load(damaged)

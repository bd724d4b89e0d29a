import itertools
import threading
import weakref
from contextlib import closing, suppress
from itertools import islice

import pytest

import nlpcore as nc
from nlpcore.core import progress
from nlpcore.core.config import thread_count
from nlpcore.core.threads import (
    even_slices,
    map_ahead,
    map_all,
    map_chunks,
    read_ahead,
    shared_pool,
    side_by_side,
)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_results_keep_their_order(threads):
    with nc.config(threads=threads):
        assert list(map_chunks(lambda x: x * x, range(200))) == [x * x for x in range(200)]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_as_many_chunks_as_threads_run_at_once_and_one_on_the_caller(count):
    together = threading.Barrier(count, timeout=60)

    def work(_):
        together.wait()
        return threading.get_ident()

    with nc.config(threads=max(count, 2)):
        assert threading.get_ident() in map_chunks(work, range(count))


def test_an_error_on_the_calling_thread_waits_for_the_results_before_it():
    has_begun, has_failed = threading.Event(), threading.Event()

    def work(chunk):
        if chunk == 2:
            has_failed.set()
            raise ZeroDivisionError
        has_begun.set()
        return has_failed.wait(60)

    def chunks():
        yield from (0, 2)
        has_begun.wait(60)

    with nc.config(threads=2):
        results = map_chunks(work, chunks())
        assert next(results)
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_chunks_are_read_lazily_and_threads_end_with_the_call():
    source, before = itertools.count(), threading.active_count()
    with nc.config(threads=2):
        results = map_chunks(str, source)
        assert next(results) == "0"
        results.close()
    assert next(source) < 10
    assert threading.active_count() == before


def test_an_error_in_a_worker_reaches_the_caller():
    with nc.config(threads=2), pytest.raises(ZeroDivisionError):
        list(map_chunks(lambda x: 1 / (x - 50), itertools.count()))


def test_config_nests_and_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("NLPCORE_THREADS", "5")
    with nc.config(threads=3):
        with nc.config(progress=False):
            assert thread_count() == 3
        with nc.config(threads=1):
            assert thread_count() == 1
    assert thread_count() == 5


@pytest.mark.parametrize("setting", ["0", "many", "-1"])
def test_a_bad_thread_setting_is_named(monkeypatch, setting):
    monkeypatch.setenv("NLPCORE_THREADS", setting)
    with pytest.raises(ValueError, match="NLPCORE_THREADS"):
        thread_count()


@pytest.mark.parametrize(("setting", "is_shown"), [(True, True), (False, False), (None, False)])
def test_progress_is_drawn_on_request(monkeypatch, capsys, model, setting, is_shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with nc.config(progress=setting):
        model.score_batch(["w0 w1"] * 100_000)  # A job of one chunk has no progress to show.
    assert ("Scoring" in capsys.readouterr().err) == is_shown


def test_every_chunk_has_the_callers_settings():
    with nc.config(threads=3):
        assert set(map_chunks(lambda _: thread_count(), range(50))) == {3}


def test_an_error_does_not_keep_the_callers_memory(no_collections):
    def job(held):
        list(map_chunks(lambda x: len(held) / (x % 2), range(9)))

    for _ in range(10):
        reference = weakref.ref(held := set())
        with nc.config(threads=2), suppress(ZeroDivisionError):
            job(held)
        del held
        assert reference() is None


@pytest.mark.parametrize("threads", [1, 4])
def test_an_error_in_reading_comes_after_the_chunks_before_it(threads):
    found = []
    with nc.config(threads=threads), pytest.raises(ZeroDivisionError):
        found += map_chunks(abs, (6 // x for x in (-3, -2, -1, 0)))
    assert found == [2, 3, 6]


@pytest.mark.parametrize(("jobs", "chunks"), [(1, 4), (2, 2), (4, 1)])
def test_jobs_and_their_chunks_fill_one_pool(jobs, chunks):
    together, before = threading.Barrier(4, timeout=60), threading.active_count()

    def work(_):
        together.wait()
        return threading.get_ident()

    with nc.config(threads=4):
        found = side_by_side(lambda _: list(map_chunks(work, range(chunks))), range(jobs))
    assert len(set(itertools.chain(*found))) == 4
    assert threading.active_count() == before


def test_the_first_job_to_fail_in_order_gives_the_error_and_later_ones_stop():
    has_stopped = threading.Event()

    def job(number):
        if number == 0:
            has_stopped.wait(60)
            raise KeyError(sum(map_chunks(abs, range(4))))
        if number == 1:
            has_begun.wait(60)
            raise ZeroDivisionError
        try:
            has_begun.set()
            sum(map_chunks(abs, itertools.count()))
        finally:
            has_stopped.set()

    has_begun = threading.Event()
    with nc.config(threads=3), pytest.raises(KeyError, match="6"):
        side_by_side(job, range(3))


def test_a_job_reads_ahead_on_a_spare_thread():
    is_made = [threading.Event() for _ in range(4)]

    def items():
        for number, event in enumerate(is_made):
            event.set()
            yield number

    def job(_):
        return [n for n in read_ahead(items()) if n == 3 or is_made[n + 1].wait(60)]

    with nc.config(threads=4):
        assert side_by_side(job, [None]) == [[0, 1, 2, 3]]


def test_reading_ahead_raises_in_turn_and_stops_with_its_reader():
    def job(most):
        found, items = [], read_ahead(6 // n for n in (3, 2, 1, 0))
        with suppress(ZeroDivisionError), closing(items):
            found.extend(islice(items, most))
            return found, "stopped"
        return found, "failed"

    before = threading.active_count()
    with nc.config(threads=8):
        assert side_by_side(job, [1, 9]) == [([2], "stopped"), ([2, 3, 6], "failed")]
    assert threading.active_count() == before


def test_the_calls_in_a_block_share_their_threads():
    together, before = threading.Barrier(3, timeout=60), threading.active_count()

    def work(_):
        together.wait()
        return threading.current_thread()

    with nc.config(threads=3), shared_pool():
        assert len({thread for _ in range(4) for thread in map_chunks(work, range(3))}) == 3
    assert threading.active_count() == before


def test_preparing_borrows_the_threads_of_a_call_and_starts_none():
    together, before = threading.Barrier(2, timeout=60), threading.active_count()

    def prepare(number):
        together.wait()
        return number

    with nc.config(threads=5):
        assert set(map_ahead(lambda _: threading.active_count(), range(9))) == {before}
        found = map_chunks(lambda x: (x, threading.active_count()), map_ahead(prepare, range(2)))
        numbers, counts = zip(*found, strict=True)
    assert numbers == (0, 1)
    assert max(counts) <= before + 4
    assert threading.active_count() == before


def test_a_stream_outlives_another_that_shared_its_threads():
    before = threading.active_count()
    with nc.config(threads=3):
        first, second = map_chunks(abs, itertools.count()), map_chunks(abs, range(50))
        assert next(first) == next(second) == 0
        first.close()
        assert list(second) == list(range(1, 50))
    assert threading.active_count() == before


def test_short_chunks_keep_their_order_and_their_first_error():
    later_has_failed, before = threading.Event(), threading.active_count()

    def work(number):
        if number == 5:
            later_has_failed.wait(60)
            raise IndexError(number)
        if number == 9:
            later_has_failed.set()
            raise KeyError(number)

    with nc.config(threads=7):
        assert map_all(abs, range(-999, 0)) == list(range(999, 0, -1))
        with pytest.raises(IndexError):
            map_all(work, range(1000))
    assert threading.active_count() == before


def test_threads_that_start_each_other_all_come_and_go():
    together, before = threading.Barrier(21, timeout=60), threading.active_count()
    with nc.config(threads=21):
        assert sorted(map_all(lambda _: together.wait(), range(21))) == list(range(21))
        for size in range(40):
            map_all(abs, range(size))
            assert threading.active_count() == before


@pytest.mark.parametrize(("size", "count"), [(0, 0), (5, 1), (35, 3), (100, 4), (401, 8)])
def test_even_slices_give_each_thread_as_many(size, count):
    with nc.config(threads=4):
        pieces = [range(size)[piece] for piece in even_slices(size, 100, 10)]
    assert len(pieces) == count
    assert [*itertools.chain(*pieces)] == [*range(size)]

"""Forks in the middle of other threads' work, and limits on memory and threads."""

import gc
import os
import threading
import tracemalloc

import pytest

import nlpcore as nc
from nlpcore.chinese.segmentation import segmenter
from nlpcore.core.threads import map_chunks
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.search.snapshot import Snapshot

from support import measures_memory, posix_only, random_corpus, run, train

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def forked_during(monkeypatch, owner, name, work):
    """The exit status of a child that does `work`, forked while a thread of it is in a call."""
    import signal

    parent, original = os.getpid(), getattr(owner, name)
    is_inside, may_leave = threading.Event(), threading.Event()

    def held(*arguments):
        if os.getpid() == parent:
            is_inside.set()
            may_leave.wait(60)
        return original(*arguments)

    monkeypatch.setattr(owner, name, held)
    (thread := threading.Thread(target=work)).start()
    assert is_inside.wait(60)
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        try:
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    may_leave.set()
    thread.join()
    return os.waitpid(child, 0)[1]


@posix_only
def test_a_fork_during_a_first_score(monkeypatch, corpus):
    model = train(corpus)
    assert not forked_during(monkeypatch, HashedNgrams, "from_trie", lambda: model.score("w0") < 0)


@posix_only
def test_a_fork_while_an_index_changes(monkeypatch):
    index = nc.SearchIndex().fit(["red fox"])

    def add_and_search():
        return index.add(["red hen"])[0] in [hit.id for hit in index.search("hen")]

    assert not forked_during(monkeypatch, Snapshot, "changed", add_and_search)


@posix_only
def test_a_fork_while_a_word_is_added(monkeypatch):
    cutter = nc.Segmenter.pretrained()

    def add_and_cut():
        cutter.add_word("蓝瘦香菇")
        return cutter.cut("蓝瘦香菇") == ["蓝瘦香菇"]

    assert not forked_during(monkeypatch, segmenter, "Snapshot", add_and_cut)


def test_a_hit_does_not_keep_old_versions_of_its_index():
    texts = [f"fox {number} " + "word " * 50 for number in range(2000)]
    index, hits = nc.SearchIndex().fit(texts, fields={"n": range(2000)}), []
    tracemalloc.start()
    try:
        for number in range(20):
            index.add(["hen"])
            hits.append(index.search(f"fox {number}", k=2000)[0])
        del index
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < sum(map(len, texts))
    finally:
        tracemalloc.stop()
    assert [(h.id, h.text, h.fields) for h in hits] == [(n, texts[n], {"n": n}) for n in range(20)]
    assert hits[3].relevance == hits[3].score > hits[3].quality == 1


@pytest.mark.parametrize("line", ["", "ok", "one two three four five six seven"])
def test_deduplicating_takes_memory_in_step_with_the_text(line):
    texts = [line] * 200_000
    tracemalloc.start()
    try:
        assert len(nc.deduplicate(texts).kept) == (1 if line else len(texts))
        assert tracemalloc.get_traced_memory()[1] < len(texts) * (200 + 8 * len(line))
    finally:
        tracemalloc.stop()


def test_work_goes_on_with_the_threads_that_the_system_allows(monkeypatch):
    start, allowed = threading.Thread.start, [True]

    def start_just_one(thread):
        if not allowed:
            raise RuntimeError("can't start new thread")
        allowed.clear()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_just_one)
    with nc.config(threads=8):
        for _ in range(2):
            assert list(map_chunks(abs, range(-99, 0))) == list(range(99, 0, -1))


@measures_memory
def test_many_threads_in_little_address_space(model, model_file):
    import resource

    lines = random_corpus(0, 500_000)
    done = run(
        *("lm", "score", model_file, "--threads", 64),
        stdin="\n".join([*lines, ""]).encode(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400_000 << 10,) * 2),
    )
    assert (done.stderr, done.stdout.count("\n")) == ("", len(lines))

"""Running kernels over chunks of work on threads.

A chunk takes 1 to 50 ms, so Ctrl-C is seen promptly between chunks. Callers size chunks by the data
alone wherever the cuts matter, and results come back in order, so nothing depends on the thread
count, except in word2vec and `fit_stream`. The calls that one thread has open at a time share a
pool, which ends with the last of them, so that no threads are left over for a ``fork`` to lose.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import islice, pairwise
from queue import SimpleQueue
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from nlpcore.core.config import thread_count
from nlpcore.core.mapping import check_unspoilt
from nlpcore.core.memory import most_threads
from nlpcore.core.pool import Pool, Task

if TYPE_CHECKING:
    from nlpcore.core.arrays import Int64s

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# This queues enough work to cover a slow chunk, and little enough to keep memory constant.
_CHUNKS_PER_THREAD = 3
# A job has several stages, each with chunks of its own in hand.
_CHUNKS_PER_SPARE_THREAD = 2
# A job that may have this many chunks in hand gets a thread that reads ahead, by a few items.
_AMPLE_CHUNKS, _ITEMS_READ_AHEAD = 6, 3


def map_chunks(work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
    """Yield ``work(chunk)`` for each chunk, in order.

    `chunks` is read lazily and only on the calling thread, as database cursors require. That
    thread is one of those that work, so a short job does not wait for it to be woken. An error in
    reading comes in its turn, after the results and the errors of the chunks before it.
    """
    checked_work = partial(_checked, work)
    if _threads() == 1:
        yield from map(checked_work, chunks)
    else:
        yield from _in_order(InOrder(), checked_work, chunks)


def map_all(work: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> list[Result]:
    """``list(map_chunks(work, chunks))``, for chunks that are too short to hand out one by one.

    Each thread takes the next chunk itself. The error is that of the first chunk that has one.
    """
    if _job.get():
        return list(map_chunks(work, chunks))
    if len(chunks) < 2 or (threads := min(_threads(), len(chunks))) == 1:
        return [_checked(work, chunk) for chunk in chunks]
    pending, results, errors = deque(enumerate(chunks)), {}, {}

    def take_chunks() -> None:
        with suppress(IndexError):  # No chunk is left.
            while True:
                index, chunk = pending.popleft()
                try:
                    results[index] = _checked(work, chunk)
                except Exception as error:
                    errors[index] = error
                    pending.clear()

    with closing(InOrder[None]()) as line:
        try:
            for _ in range(threads):
                line.put(take_chunks)
            deque(line.rest(), maxlen=0)
            if errors:
                raise errors[min(errors)]
        finally:
            pending.clear()
            errors.clear()
    return [results[index] for index in range(len(chunks))]


def _checked(work: Callable[[Chunk], Result], chunk: Chunk) -> Result:
    check_unspoilt()
    result = work(chunk)
    check_unspoilt()
    return result


def map_ahead(
    work: Callable[[Chunk], Result], items: Iterable[Chunk]
) -> Generator[Result, None, None]:
    """As `map_chunks`, for quick work that prepares the chunks of a call that is under way.

    That call's threads do it before their other tasks. Without such a call, no thread is started.
    """
    if _is_within_call():
        yield from _in_order(InOrder(is_urgent=True), work, items)
    else:
        yield from map(work, items)


def _in_order(
    line: "InOrder[Result]", work: Callable[[Chunk], Result], chunks: Iterable[Chunk]
) -> Iterator[Result]:
    errors: list[Exception] = []

    def until_an_error() -> Iterator[Chunk]:
        try:
            for chunk in chunks:  # noqa: UP028 (`yield from` would close the caller's cursor)
                yield chunk
        except Exception as error:
            errors.append(error)

    try:
        with closing(line):
            for chunk in until_an_error():
                line.put(partial(work, chunk))
                yield from line.due()
            yield from line.rest()
        if errors:
            raise errors.pop()
    finally:
        errors.clear()


@contextmanager
def shared_pool() -> Iterator[None]:
    """Keep the threads between the calls within a block, for a job of many short passes."""
    with closing(InOrder[None]()):
        yield


def side_by_side(work: Callable[[Chunk], Result], jobs: Sequence[Chunk]) -> list[Result]:
    """``work(job)`` for each of some long jobs, whose calls of `map_chunks` share one pool.

    Each thread takes the next job and does its chunks alone. Once no job is left to begin, the
    spare threads help with the chunks of the others. If a job fails, the later ones stop at their
    next chunk and the earlier ones go on, so the error is that of the first job that has one.
    """
    threads = _threads()
    if threads == 1:
        return list(map(work, jobs))
    # With several jobs, the calling thread only waits, and so is free for Ctrl-C.
    crew = _Crew(Pool(threads - (len(jobs) == 1)), threads, len(jobs))
    tasks = [Task(partial(crew.run, index, partial(work, job))) for index, job in enumerate(jobs)]
    try:
        are_taken = len(jobs) > 1 and all(map(crew.pool.submit, tasks))
        results = []
        for task in tasks:
            if not are_taken:
                task.run(Exception)
            results.append(task.result())
        return results
    finally:
        crew.stop()
        crew.pool.close()
        for task in tasks:
            task.cancel()


def read_ahead(items: Iterator[Chunk]) -> Generator[Chunk, None, None]:
    """The items. Once a job has threads to spare, another one makes them, a few ahead of their use.

    It does nothing else, since making the items is then what all the other threads wait for.
    """
    made, permits = SimpleQueue[list[Chunk]](), SimpleQueue[bool]()

    def make_the_rest() -> None:
        try:
            while permits.get() and (found := list(islice(items, 1))):
                made.put(found)
        finally:
            made.put([])

    def has_threads_to_spare() -> bool:
        job = _job.get()
        room = job.crew.chunks_per_job() if job else _CHUNKS_PER_SPARE_THREAD * (_threads() - 1)
        return room >= _AMPLE_CHUNKS and _is_within_call()

    task = Task(make_the_rest)
    with closing(Pool(1)) as pool:
        try:
            while not (has_threads_to_spare() and pool.submit(task)):
                if not (found := list(islice(items, 1))):
                    return
                yield found.pop()
            for _ in range(_ITEMS_READ_AHEAD):
                permits.put(True)
            while found := made.get():
                permits.put(True)
                yield found.pop()
            task.result()
        finally:
            permits.put(False)


class InOrder(Generic[Result]):
    """Work that is handed to threads, and whose results are taken in the order of the work.

    Args:
        is_urgent: Whether it is quick work that other tasks wait for. It then goes before them.
    """

    def __init__(self, is_urgent: bool = False) -> None:
        self._threads, self._is_urgent = _threads(), is_urgent
        self._job = _job.get() if self._threads > 1 else None
        self._pool = self._job.crew.pool if self._job else _pools.shared(self._threads)
        self._tasks = deque[Task[Result]]()  # those whose results have not been taken

    def put(self, work: Callable[[], Result]) -> None:
        if self._job and self._job.number > self._job.crew.last_wanted:
            raise _Stopped
        self._tasks.append(Task(work))
        if not self._room():
            return
        if self._job:
            self._pool.submit(self._tasks[-1], self._is_urgent)
        elif len(self._tasks) > 1:  # A task alone is not worth starting a thread for.
            for task in self._tasks[-2], self._tasks[-1]:
                if not task.is_submitted:
                    self._pool.submit(task, self._is_urgent)

    def due(self) -> Iterator[Result]:
        """The results that must be taken before more is put, and any others that are ready."""
        while self._tasks and (len(self._tasks) > self._room() or self._tasks[0].is_finished):
            yield self._oldest_result()

    def rest(self) -> Iterator[Result]:
        while self._tasks:
            yield self._oldest_result()

    def close(self) -> None:
        """Wait for the work that has begun, and begin no other."""
        try:
            self._pool.withdraw(self._tasks)
        finally:
            self._tasks.clear()
            if not self._job:
                self._pool.close()

    def _room(self) -> int:
        """How many results may be left untaken."""
        if self._job:
            room = self._job.crew.chunks_per_job()
        else:
            room = _CHUNKS_PER_THREAD * self._threads if self._threads > 1 else 0
        return min(room, self._threads) if self._is_urgent else room

    def _oldest_result(self) -> Result:
        """Return the oldest task's result. Meanwhile, run tasks that no thread has begun."""
        for task in self._tasks:
            if self._tasks[0].is_finished:
                break
            task.run(Exception)
        result = self._tasks[0].result()  # If this is interrupted, `close` still has the task.
        self._tasks.popleft()
        return result


class Errands(InOrder[None]):
    """Work that stores results in place. It goes first, as each takes memory until it is stored."""

    def __init__(self) -> None:
        super().__init__(is_urgent=True)

    def do(self, work: Callable[[], None]) -> None:
        self.put(work)
        deque(self.due(), maxlen=0)

    def finish(self) -> None:
        deque(self.rest(), maxlen=0)


def _threads() -> int:
    return min(thread_count(), most_threads())


def _is_within_call() -> bool:
    """Whether this thread works for a call that has other threads."""
    threads = _threads()
    return threads > 1 and (_job.get() is not None or _pools.has_open(threads))


class _Pools(threading.local):
    """The pools of one thread's calls, by their number of threads, that one included."""

    def __init__(self) -> None:
        self._latest: dict[int, Pool] = {}

    def has_open(self, threads: int) -> bool:
        return threads in self._latest and self._latest[threads].is_open

    def shared(self, threads: int) -> Pool:
        """The open pool or a new one. The caller must close it, once."""
        if not (threads in self._latest and self._latest[threads].share()):
            self._latest[threads] = Pool(threads - 1)
        return self._latest[threads]


_pools = _Pools()


class _Crew:
    """What the jobs of one call of `side_by_side` share."""

    def __init__(self, pool: Pool, threads: int, jobs: int) -> None:
        self.pool, self._threads = pool, threads
        self.last_wanted = jobs  # The jobs after this one are to stop.
        self._unfinished, self._lock = jobs, threading.Lock()

    def run(self, index: int, work: Callable[[], Result]) -> Result:
        _job.set(_Job(self, index))
        try:
            if index > self.last_wanted:
                raise _Stopped
            return work()
        except BaseException:
            with self._lock:
                self.last_wanted = min(self.last_wanted, index)
            raise
        finally:
            with self._lock:
                self._unfinished -= 1

    def stop(self) -> None:
        with self._lock:
            self.last_wanted = -1

    def chunks_per_job(self) -> int:
        running = min(max(self._unfinished, 1), self._threads)
        return math.ceil(_CHUNKS_PER_SPARE_THREAD * (self._threads - running) / running)


class _Job(NamedTuple):
    crew: _Crew
    number: int


class _Stopped(BaseException):
    """It unwinds a job whose result is no longer wanted."""


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def run_chunks(work: Callable[[Chunk], object], chunks: Iterable[Chunk]) -> None:
    """`map_chunks` for work that writes its results in place."""

    def run(chunk: Chunk) -> None:
        work(chunk)

    deque(map_all(run, chunks) if isinstance(chunks, Sequence) else map_chunks(run, chunks), 0)


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into pieces of at most `step`."""
    return slices_between([*range(0, size, step), size])


def even_slices(size: int, most: int, least: int) -> list[slice]:
    """Cut ``range(size)`` into equal pieces of at most `most`.

    Their number is rounded up to a multiple of the threads, as far as each keeps `least` items.
    This is for work whose result does not depend on where it is cut.
    """
    count, threads = math.ceil(size / most), _threads()
    count = max(count, min(threads * math.ceil(count / threads), size // least), 1)
    return slices_between(size * piece // count for piece in range(count + 1))


def row_slices(offsets: "Int64s", step: int) -> list[slice]:
    """Cut ragged rows into runs that hold about `step` items each."""
    if offsets[-1] <= step:  # A short call would notice the search.
        return slices_between([0, len(offsets) - 1])
    cuts = offsets.searchsorted(range(0, offsets[-1], step))
    return slices_between([0, *cuts.tolist(), len(offsets) - 1])


def slices_between(cuts: Iterable[int]) -> list[slice]:
    """The non-empty pieces between ascending cut points."""
    return [slice(start, stop) for start, stop in pairwise(cuts) if start < stop]

"""Running kernels over chunks of work on threads.

A chunk takes 1 to 50 ms, so Ctrl-C is seen promptly between chunks. Callers size chunks by the
data alone and results come back in order, so nothing depends on the thread count, except
where LDA and word2vec say so. Each call has its own pool, because one that is inherited through
``fork`` hangs.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, TypeVar

from nlpcore.core.config import thread_count

if TYPE_CHECKING:
    from concurrent.futures import Future

    from nlpcore.core.arrays import Int64s

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# Enough queued work to cover a slow chunk, and little enough to keep memory constant.
_CHUNKS_PER_THREAD = 3


def map_chunks(work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
    """Yield ``work(chunk)`` for each chunk, in order.

    `chunks` is read lazily and only on the calling thread, as database cursors require. That
    thread is one of those that work, so a short job does not wait for it to be woken.
    """
    threads = thread_count()
    pending = iter(chunks)
    first = list(islice(pending, 2)) if threads > 1 else []
    if len(first) < 2:
        yield from map(work, chain(first, pending))
        return

    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads - 1, "nlpcore")
    running: deque[tuple[Future[Result], Chunk]] = deque()
    try:
        for chunk in chain(first, pending):
            running.append((pool.submit(copy_context().run, work, chunk), chunk))
            if len(running) > _CHUNKS_PER_THREAD * threads:
                yield _oldest_result(work, running)
        while running:
            yield _oldest_result(work, running)
    finally:
        pool.shutdown(cancel_futures=True)
        running.clear()


def _oldest_result(
    work: Callable[[Chunk], Result], running: "deque[tuple[Future[Result], Chunk]]"
) -> Result:
    """Rather than wait for it, this thread takes on chunks that no other has begun."""
    from concurrent import futures

    # No variable holds a future, or an error and its traceback would keep each other alive.
    for index in range(len(running)):
        if running[0][0].done():
            break
        if running[index][0].cancel():
            running[index] = futures.Future(), running[index][1]
            try:
                running[index][0].set_result(work(running[index][1]))
            except Exception as error:
                running[index][0].set_exception(error)  # to be raised in its turn
                break
    return running.popleft()[0].result()


def run_chunks(work: Callable[[Chunk], object], chunks: Iterable[Chunk]) -> None:
    """`map_chunks` for work that writes its results in place."""
    deque(map_chunks(work, chunks), maxlen=0)


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into pieces of at most `step`."""
    return slices_between([*range(0, size, step), size])


def row_slices(offsets: "Int64s", step: int) -> list[slice]:
    """Cut ragged rows into runs that hold about `step` items each."""
    cuts = offsets.searchsorted(range(0, offsets[-1], step))
    return slices_between([0, *cuts.tolist(), len(offsets) - 1])


def slices_between(cuts: Iterable[int]) -> list[slice]:
    """The non-empty pieces between ascending cut points."""
    return [slice(start, stop) for start, stop in pairwise(cuts) if start < stop]

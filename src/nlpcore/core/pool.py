"""The threads under `nlpcore.core.threads`, and the tasks that they take."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Task(Generic[Result]):
    """Work that is done once, by whichever thread claims it first, with its maker's settings."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._context, self._unclaimed = copy_context(), [work]  # popping from a list is atomic
        self._results: list[Result] = []
        self._errors: list[BaseException] = []
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self.is_submitted = False
        self.in_pool = threading.RLock()  # A pool's thread holds this while it runs the task.

    @property
    def is_finished(self) -> bool:
        return not self._unfinished.locked()

    def run(self, caught: type[BaseException]) -> None:
        """Errors of the class `caught` are kept, to be raised in their turn."""
        try:
            work = self._unclaimed.pop()
        except IndexError:
            return
        try:
            self._results.append(self._context.run(work))
        except caught as error:
            self._errors.append(error)
        finally:
            self._unfinished.release()

    def result(self) -> Result:
        # No variable holds an error, or it and its traceback would keep each other alive.
        with self._unfinished:
            if self._errors:
                raise self._errors.pop()
            return self._results.pop()

    def cancel(self) -> None:
        self._unclaimed.clear()
        self._errors.clear()


class Pool:
    """Up to `size` threads, or as many as the system will start.

    A task that finds no thread idle or on its way doubles their number. To start a thread is to
    wait for it, so the new ones start each other.

    The threads end when its maker and all who came to `share` it have closed it.
    """

    def __init__(self, size: int) -> None:
        self._size, self._users, self._process = size, 1, os.getpid()
        self._urgent, self._ordinary = deque[Task[Any]](), deque[Task[Any]]()
        self._threads: list[threading.Thread] = []
        self._ordered = 0  # the threads that have been asked for
        self._coming: list[None] = []  # an item for each of those that has yet to look for a task
        # Each thread sleeps on an alarm of its own. On a shared one, each would wake the next.
        self._idle: list[SimpleQueue[None]] = []
        # The garbage collector may close a stream on a thread that holds this lock, or `in_pool`.
        self._lock = threading.RLock()

    @property
    def is_open(self) -> bool:
        """A fork leaves the threads behind, and the interpreter's end stops them where they are."""
        return self._users > 0 and self._process == os.getpid() and not sys.is_finalizing()

    def share(self) -> bool:
        """Become one of its users, unless it is too late for that."""
        if not self.is_open:
            return False
        with self._lock:
            self._users += self._users > 0
            return self._users > 0

    def submit(self, task: Task[Any], is_urgent: bool = False) -> bool:
        """Returns False if there is no thread to take the task."""
        queue = self._urgent if is_urgent else self._ordinary
        task.is_submitted = True
        queue.append(task)
        if not self._wake_one():
            with self._lock:
                if len(self._urgent) + len(self._ordinary) > len(self._coming) and self._users:
                    more = min(max(self._ordered, 1), self._size - self._ordered)
                    self._ordered += more
                    self._coming += [None] * more
                    self._start(more)
                if not self._threads:
                    queue.clear()
        return bool(self._threads)

    def withdraw(self, tasks: Collection[Task[Any]]) -> None:
        """Wait for those of the tasks that have begun, and begin no others."""
        for task in tasks:
            task.cancel()
        if self.is_open:
            for task in tasks:
                with task.in_pool:
                    task.cancel()  # This drops the errors that have come since.

    def close(self) -> None:
        """The last user waits for the tasks that have begun, and no others begin."""
        if not self.is_open:
            return
        with self._lock:
            self._users -= 1
            if self._users:
                return
        while self._wake_one():
            pass
        for thread in self._threads:  # The list may yet grow, but only while one of it is running.
            thread.join()

    def _start(self, count: int) -> None:
        """Start a thread, which sees to the rest of the `count`."""
        if not (count and self._users):
            return
        # It is a daemon because nothing would close the pool of a stream that is left half read.
        thread = threading.Thread(target=self._help, args=[count - 1], name="nlpcore", daemon=True)
        with suppress(RuntimeError):  # a limit on threads or on address space
            thread.start()
            self._threads.append(thread)

    def _help(self, others: int) -> None:
        self._start(others // 2)
        self._start(others - others // 2)
        self._coming.pop()
        alarm = SimpleQueue[None]()
        while self._users:
            if not self._run_next():
                self._idle.append(alarm)
                # A task or the end may have come just now, while no thread seemed idle.
                if self._urgent or self._ordinary:
                    self._wake_one()
                if self._users:
                    alarm.get()

    def _wake_one(self) -> bool:
        """Returns False if no thread is idle."""
        try:
            self._idle.pop().put(None)
        except IndexError:
            return False
        return True

    def _run_next(self) -> bool:
        """Returns False if no task was waiting."""
        try:
            task = (self._urgent or self._ordinary).popleft()
        except IndexError:
            return False
        with task.in_pool:
            if self._users:
                task.run(BaseException)
        return True

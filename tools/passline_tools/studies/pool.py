"""Runs engines on many parts: in this process, on every core, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

import numpy as np
from typing_extensions import Self

from passline import Engine, SetupError, describe, silence_opencv

Task = TypeVar("Task")
Result = TypeVar("Result")
AHEAD = 6
"""Tasks for each worker that are sent before their results are wanted. This is what bounds the memory."""
PATIENCE = 15
_opened = threading.local()  # an engine serves one thread, and a Dask worker has several


class Pool:
    """Each worker opens its own copy of `engines`, once."""

    def __init__(self, engines: Sequence[Engine], workers: int, cluster: str | None = None) -> None:
        self.engines, self.workers, self._cluster = engines, workers, cluster
        self._executor: Executor | None = None
        self._key = uuid.uuid4().hex

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._cluster:
                self._executor = self._connect(stack)
            elif self.workers > 1:
                self._executor = self._start(stack)
            else:
                for engine in self.engines:
                    stack.enter_context(engine)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def map(self, work: Callable[[Sequence[Engine], Task], list[Result]], tasks: Iterable[Task]) -> Iterator[Result]:
        """All that `work` gives for each task, in the order of the tasks."""
        if self._executor is None:
            for task in tasks:
                yield from work(self.engines, task)
            return
        # As bytes, since Dask would search lists for tasks of its own, and rebuild whatever they hold.
        engines = pickle.dumps(self.engines)
        waiting: deque[Future[list[Result]]] = deque()
        try:
            for task in tasks:
                waiting.append(self._executor.submit(_run, self._key, engines, work, pickle.dumps(task)))
                if len(waiting) >= AHEAD * self.workers:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        except BrokenExecutor:
            raise SetupError("a worker process died, so there is no result") from None
        except Exception as error:
            if isinstance(error, SetupError) or not self._cluster:
                raise
            hint = "It must stay up, and each of its machines needs this Passline and the recipe's plugins"
            raise SetupError(f"the cluster failed, so there is no result. {hint}", describe(error)) from None

    def _start(self, stack: ExitStack) -> Executor:
        context, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))
        shares = context.SimpleQueue()
        for index in range(self.workers):
            shares.put(cores[index % len(cores) :: self.workers])
        executor = ProcessPoolExecutor(self.workers, context, _settle, (shares,))
        stack.callback(executor.shutdown, cancel_futures=True)
        for _ in range(self.workers):  # a task starts a worker, which then loads its modules while we load ours
            executor.submit(int)
        return executor

    def _connect(self, stack: ExitStack) -> Executor:
        """The scheduler gives the tasks of a lost worker to another."""
        import distributed

        for name in "distributed", "distributed.client":  # they log tracebacks for what we put into words
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            client = stack.enter_context(distributed.Client(self._cluster, timeout=PATIENCE, set_as_default=False))
        except (OSError, ValueError) as error:
            raise SetupError(f"no Dask scheduler answers at {self._cluster}: {error}") from None
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except distributed.TimeoutError:
            raise SetupError(f"the scheduler at {self._cluster} has no worker") from None
        self.workers = sum(client.nthreads().values())
        executor: Executor = client.get_executor(pure=False)
        return executor


def _run(key: str, engines: bytes, work: Callable[..., list[Result]], task: bytes) -> list[Result]:
    if getattr(_opened, "key", None) != key:
        getattr(_opened, "stack", ExitStack()).close()  # a cluster's worker outlives the command
        _opened.key, _opened.stack = None, ExitStack()
        _opened.engines = pickle.loads(engines)
        for engine in _opened.engines:
            engine.threads = getattr(_opened, "threads", None)
            _opened.stack.enter_context(engine)
        _opened.key = key
    return work(_opened.engines, pickle.loads(task))


def _settle(shares: "multiprocessing.SimpleQueue[list[int]]") -> None:
    cores = shares.get()
    os.sched_setaffinity(0, cores)  # libraries start a thread for each core that they may use
    _opened.threads = len(cores)
    silence_opencv()
    np.empty(30_000_000, np.uint8)  # once glibc has freed so much, it stops asking the kernel for each picture's memory
    os.nice(10)  # as a station's own analysis does, so that its link and cameras come first
    os.dup2(2, 1)  # whatever a plugin prints
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)

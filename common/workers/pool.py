"""Sharing jobs among workers: this process, local ones, or a Ray cluster's."""

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from ..errors import UsageError
from ..limits import available_cores
from ..options import Options, option
from .processes import NOBODY, Done, LocalWorker, Lost, Progress, Setup, Watch, one_torch_thread

ATTEMPTS = 3
_WORKERS_A_GPU = 4  # by default, since each takes some hundred MB there before it holds a tensor

OnProgress = Callable[[int, Any], None]


class Pool(Options):
    """Where jobs run."""

    workers: int | None = option(None, "how many at once; 0 is this process, none all", 0, 4096)
    ray: str | None = option(None, "the address of a Ray cluster")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ray is not None and self.workers == 0:
            raise UsageError("workers=0 stays in this process, so it cannot go with ray")

    def run(
        self,
        setup: Setup,
        job_at: Callable[[int], Any],
        count: int,
        on_progress: OnProgress = lambda index, progress: None,
        timeout: float = math.inf,
        device: str = "cpu",
    ) -> Generator[tuple[int, Any], None, None]:
        """Yield the index and result of each of `count` jobs as it finishes.

        A job whose worker dies is asked for again, and given to a new one. The result is `Lost` if
        a watched owner hangs for `timeout`, or keeps crashing. In this process nothing is watched.
        `device` is the setting that the jobs train under.
        """
        if self.workers == 0:
            watch = Watch([0.0, 0.0])
            work = setup(watch)
            for index in range(count):
                watch.report = partial(on_progress, index)
                with one_torch_thread():
                    result = work(job_at(index))
                yield index, result
            return
        with self._connected(device) as (cores, gpus):
            limit = self.workers or (min(cores, _WORKERS_A_GPU * gpus) if gpus else cores)
            if self.ray is None:  # CUDA does not survive a fork
                start: Any = partial(LocalWorker, setup, timeout, fork=not gpus)
            else:
                from .cluster import starter

                start = starter(setup, timeout, gpus and math.ceil(min(limit, count) / gpus))
            yield from _supervise(start, limit, job_at, count, on_progress)

    @contextmanager
    def _connected(self, device: str) -> Iterator[tuple[int, int]]:
        """Gives the cores, and the GPUs that jobs on this `device` will use."""
        if self.ray is None:
            yield available_cores(), int(device != "cpu")  # all jobs take the first
            return
        if find_spec("ray") is None:
            raise UsageError("a cluster needs Ray: install gridplay with its `ray` extra")
        from .cluster import connected

        with connected(self.ray) as (cores, gpus):
            if device == "cuda" and not gpus:
                raise UsageError(f"device is cuda, but the cluster at {self.ray} has no GPU")
            yield cores, gpus if device in ("auto", "cuda") else 0


def _supervise(
    start_worker: Callable[[], Any],
    limit: int,
    job_at: Callable[[int], Any],
    count: int,
    on_progress: OnProgress,
) -> Iterator[tuple[int, Any]]:
    waiting, deaths = deque(range(count)), Counter[int]()
    busy: dict[Any, int] = {}

    def give_next(worker: Any) -> None:
        busy[worker] = waiting.popleft()
        worker.give(job_at(busy[worker]))

    try:
        while waiting or busy:
            while waiting and len(busy) < limit:
                give_next(start_worker())
            next(iter(busy)).wait_for(list(busy))
            for worker, index in list(busy.items()):
                message = worker.collect()
                if isinstance(message, Exception):
                    raise message
                if isinstance(message, Progress):
                    on_progress(index, message.content)
                elif isinstance(message, Done) and waiting:
                    give_next(worker)
                elif message is not None:
                    del busy[worker]
                    worker.kill()
                if isinstance(message, Done):
                    yield index, message.result
                elif isinstance(message, Lost):
                    deaths[index] += 1
                    if not message.hung and deaths[index] < ATTEMPTS:
                        waiting.appendleft(index)
                    elif message.owner == NOBODY:
                        raise UsageError(f"a worker {message.reason}, {ATTEMPTS} times on one job")
                    else:
                        yield index, message
    except KeyboardInterrupt:
        local = [worker for worker in busy if isinstance(worker, LocalWorker)]
        for worker in local:
            worker.ask_to_stop()
        for worker in local:
            worker.wait_until_stopped()
        raise
    finally:
        for worker in busy:
            worker.kill()

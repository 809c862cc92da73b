"""Sends each job to where it can run, and names those that take long."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from functools import partial
from typing import Self

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.executors import DaskCluster, Executor, ThisMachine, cores
from hoverbench.evaluation.jobs import Job, Trial, perform
from hoverbench.evaluation.keys import Keys
from hoverbench.evaluation.transport import pack
from hoverbench.log import log

_FIRST_NOTICE_S, _NOTICE_EVERY_S = 5.0, 15.0


class Dispatcher:
    def __init__(
        self, registry: Registry, jobs: int | None, cluster: str | None, timeout_s: float | None
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {jobs}")
        if timeout_s is not None and not timeout_s > 0:
            raise InputError(f"--timeout must be a number of seconds above 0, not {timeout_s:g}")
        self.workers = jobs or cores()
        self._registry, self._cluster, self._timeout_s = registry, cluster, timeout_s
        self._executor: Executor | None = None

    def prepare(self, jobs: Sequence[Job]) -> None:
        """Refuses what cannot work, and lets a worker start while the store is being opened."""
        if self._timeout_s and not all(map(Keys(self._registry).is_portable, jobs)):
            raise InputError("timeout cannot stop a class that runs in your own process; load it as a plugin")
        if self._cluster or (self._registry.plugins and jobs):
            self._start()

    def perform(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Trial]]:
        """Each job's place and result, in the order that they finish."""
        # A plugin may have changed this process by being loaded, so then even built-in jobs leave it.
        spread = (
            self._cluster or self._timeout_s or self._registry.plugins or min(len(jobs), self.workers) > 1
        )
        away = {k for k, job in enumerate(jobs) if spread and Keys(self._registry).is_portable(job)}
        with _Watch(jobs) as watch:
            futures = {
                self._start().submit(pack(jobs[k], self._registry), partial(watch.report, k)): k
                for k in sorted(away)
            }
            for future, k in futures.items():
                future.add_done_callback(partial(watch.finish, k))
            for k in sorted(set(range(len(jobs))) - away):
                watch.report(k, 0.0)
                trial = perform(jobs[k], partial(watch.report, k))
                watch.finish(k)
                yield k, trial
            for future in as_completed(list(futures)):
                yield futures.pop(future), future.result()

    def close(self) -> None:
        if self._executor:
            self._executor.close()
            self._executor = None

    def _start(self) -> Executor:
        if self._executor is None:
            self._executor = (
                DaskCluster(self._cluster, self._timeout_s)
                if self._cluster
                else ThisMachine(self.workers, self._timeout_s)
            )
        return self._executor


class _Watch:
    """A thread that says which jobs are still running."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs, self._over = jobs, threading.Event()
        self._started: dict[int, float] = {}
        self._next_notice: dict[int, float] = {}
        self._shares: dict[int, float] = {}

    def report(self, k: int, share: float) -> None:
        self._shares[k] = share
        if k not in self._started:
            self._started[k] = time.monotonic()
            self._next_notice[k] = self._started[k] + _FIRST_NOTICE_S

    def finish(self, k: int, _: object = None) -> None:
        self._started.setdefault(k, 0.0)  # a report from a cluster can arrive after its result
        self._next_notice.pop(k, None)

    def __enter__(self) -> Self:
        threading.Thread(target=self._tell, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def _tell(self) -> None:
        while not self._over.wait(0.5):
            now = time.monotonic()
            for k, due in list(self._next_notice.items()):
                if now >= due and k in self._next_notice:
                    self._next_notice[k] = now + _NOTICE_EVERY_S
                    trained = f", {self._shares[k]:.0%} trained" if self._shares[k] else ""
                    log.info(
                        f"  {self._jobs[k].title}: still running after {now - self._started[k]:.0f} "
                        f"s{trained}"
                    )

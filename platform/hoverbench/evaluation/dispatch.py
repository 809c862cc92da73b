"""Sends each job to where it can run."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from functools import partial

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.executors import DaskCluster, Executor, ThisMachine, cores
from hoverbench.evaluation.jobs import Job, Trial, perform
from hoverbench.evaluation.keys import Keys
from hoverbench.evaluation.progress import Watch
from hoverbench.evaluation.transport import pack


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
        with Watch([job.title for job in jobs]) as watch:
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

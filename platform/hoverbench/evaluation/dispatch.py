"""Sends each job to where it can run."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, as_completed
from functools import partial

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.executors import DaskCluster, Executor, ThisMachine, cores
from hoverbench.evaluation.jobs import Job, Report, Trial, perform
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
        self._begun: dict[int, Future[Trial]] = {}  # by the identity of the job

    def prepare(self, jobs: Sequence[Job], certain: Sequence[Job] = ()) -> None:
        """Refuses what cannot work, and uses the time in which the caller opens its store.

        `certain` are those of the jobs that `perform` will be given, as the same objects, whatever the store
        holds. None of them may train, since a job that has begun early reports no progress.
        """
        if self._timeout_s and not all(map(Keys(self._registry).is_portable, jobs)):
            raise InputError("timeout cannot stop a class that runs in your own process; load it as a plugin")
        if self._cluster or (self._registry.plugins and jobs):
            self._start()
        # One core is left to the caller.
        leaving = [job for job in certain if self._leaves(job, len(certain))][: max(1, self.workers - 1)]
        self._begun = {id(job): self._submit(job, lambda share: None) for job in leaving}

    def perform(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Trial]]:
        """Each job's place and result, in the order that they finish."""
        with Watch([job.title for job in jobs]) as watch:
            futures = {}
            for k, job in enumerate(jobs):
                if begun := self._begun.pop(id(job), None):
                    watch.report(k, 0.0)
                    futures[begun] = k
                elif self._leaves(job, len(jobs)):
                    futures[self._submit(job, partial(watch.report, k))] = k
            for future, k in futures.items():
                future.add_done_callback(partial(watch.finish, k))
            for k in sorted(set(range(len(jobs))) - set(futures.values())):
                watch.report(k, 0.0)
                trial = perform(jobs[k], partial(watch.report, k))
                watch.finish(k)
                yield k, trial
            for future in as_completed(list(futures)):
                yield futures.pop(future), future.result()

    def _leaves(self, job: Job, count: int) -> bool:
        """Whether one of `count` jobs runs in another process."""
        # A plugin may have changed this process by being loaded, so then even built-in jobs leave it.
        spread = self._cluster or self._timeout_s or self._registry.plugins or min(count, self.workers) > 1
        return bool(spread) and Keys(self._registry).is_portable(job)

    def _submit(self, job: Job, report: Report) -> Future[Trial]:
        return self._start().submit(pack(job, self._registry), report)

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

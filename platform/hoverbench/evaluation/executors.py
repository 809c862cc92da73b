"""Where packed jobs run: on this machine or on a Dask cluster, behind one small interface."""

import logging
import os
import tempfile
import threading
import uuid
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Report, Trial
from hoverbench.evaluation.processes import Processes
from hoverbench.evaluation.transport import PackedJob

_UNDECLARED = (
    ". On a cluster, a plugin has only the files that it declares: name them in its class, "
    'as in data_files = ["weights.npy"], or make each a parameter of the type hb.File'
)


class Executor(Protocol):
    def submit(self, job: PackedJob, report: Report) -> Future[Trial]:
        """The future raises InputError if the executor itself is lost."""

    def close(self) -> None:
        """Stop at once, unfinished jobs included."""


def cores() -> int:
    from loky import cpu_count  # honours affinity and container quotas

    return int(cpu_count())


class ThisMachine:
    def __init__(self, count: int, timeout_s: float | None) -> None:
        self._threads, self._processes = ThreadPoolExecutor(count), Processes(2 * count)
        self._timeout_s, self._closed = timeout_s, threading.Event()
        self._processes.warm_up()

    def submit(self, job: PackedJob, report: Report) -> Future[Trial]:
        return self._threads.submit(
            self._processes.perform, job, report, self._timeout_s, self._closed.is_set
        )

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        self._processes.close()


class DaskCluster:
    def __init__(self, address: str, timeout_s: float | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: install hoverbench with its `cluster` extra") from None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # a loss gets one message of ours
        try:
            self._client = Client(address, timeout=5, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--cluster {address}: no Dask scheduler answers there ({error})") from None
        self._address, self._timeout_s, self._topic = address, timeout_s, f"hoverbench-{uuid.uuid4().hex}"
        self._contents: dict[Path, Any] = {}
        self._reports: list[Report] = []
        self._tasks: set[Any] = set()  # Dask cancels a task that nobody holds
        self._client.subscribe_topic(self._topic, self._on_progress)

    def _on_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        self._reports[message["job"]](message["share"])

    def submit(self, job: PackedJob, report: Report) -> Future[Trial]:
        self._reports.append(report)
        result: Future[Trial] = Future()
        try:
            for path in set(job.files()) - self._contents.keys():
                # A task, not scattered data: it is sent once, and survives the loss of a worker.
                self._contents[path] = self._client.submit(bytes, path.read_bytes())
            contents = {str(path): self._contents[path] for path in job.files()}
            task = self._client.submit(
                _on_dask_worker,
                job,
                contents,
                self._timeout_s,
                self._topic,
                len(self._reports) - 1,
                pure=False,
            )
        except Exception as error:
            raise self._lost(error) from None
        self._tasks.add(task)
        task.add_done_callback(lambda done: self._settle(done, job, result))
        return result

    def _settle(self, task: Any, job: PackedJob, result: Future[Trial]) -> None:
        from distributed import KilledWorker

        self._tasks.discard(task)
        try:
            trial = task.result()
        except KilledWorker:
            trial = job.failure("its Dask worker died several times, perhaps for lack of memory")
        except (Exception, CancelledError) as error:
            result.set_exception(self._lost(error))
            return
        if trial.error and job.plugin_files and (trial.traceback or "could not load" in trial.error):
            trial.error += _UNDECLARED
        result.set_result(trial)

    def _lost(self, error: BaseException) -> InputError:
        cause = f"{type(error).__name__}: {getattr(error, 'reason', error)!s:.200}"
        return InputError(
            f"--cluster {self._address}: the scheduler was lost, or cannot run jobs ({cause}). "
            "Results that had arrived are kept"
        )

    def close(self) -> None:
        self._client.close()


_processes_of_worker = Processes(os.cpu_count() or 1)
_last_topic = ""


def _on_dask_worker(
    job: PackedJob, contents: dict[str, bytes], timeout_s: float | None, topic: str, number: int
) -> Trial:
    from distributed import get_worker

    global _last_topic
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    if topic != _last_topic:  # a new command gets new processes, which load the code as it is now
        _last_topic = topic
        _processes_of_worker.close()

    def report(share: float) -> None:
        worker.log_event(topic, {"job": number, "share": share})

    with tempfile.TemporaryDirectory(dir=worker.local_directory) as root:
        laid_out = job.laid_out(contents, Path(root).resolve())
        # Dask cannot stop a running task. It only marks it, when the command has gone.
        return _processes_of_worker.perform(laid_out, report, timeout_s, lambda: task.state != "executing")

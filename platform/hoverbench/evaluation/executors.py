"""Where jobs run: local processes or a Dask cluster, behind one small interface."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.evaluation.parcel import Parcel, files_to_ship, perform_parcel, perform_shipped

_ATTEMPTS = 3  # a killed worker's job resumes from its checkpoint; one that keeps killing them fails
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # loky's default would take importing torch for a leak
}


class Executor(Protocol):
    def submit(self, parcel: Parcel) -> Future[Trial]: ...

    def close(self) -> None:
        """Stop at once, unfinished jobs included."""


def cores() -> int:
    from loky import cpu_count  # honours affinity and container quotas

    return int(cpu_count())


class LocalProcesses:
    """Each thread drives a process of its own, so that a death is known to belong to one job."""

    def __init__(self, count: int) -> None:
        self._threads, self._lock = ThreadPoolExecutor(count), threading.Lock()
        self._workers: dict[int, Any] = {}
        self._closed = False

    def submit(self, parcel: Parcel) -> Future[Trial]:
        return self._threads.submit(self._drive, parcel)

    def _drive(self, parcel: Parcel) -> Trial:
        # Unlike multiprocessing's spawn, loky does not run the caller's script again.
        from loky import ProcessPoolExecutor

        lane = threading.get_ident()
        for _ in range(_ATTEMPTS):
            try:
                with self._lock:
                    if self._closed:
                        raise CancelledError
                    if lane not in self._workers:
                        self._workers[lane] = ProcessPoolExecutor(
                            1, initializer=_follow_parent, initargs=(os.getpid(),), env=_ENVIRONMENT
                        )
                    future: Future[Trial] = self._workers[lane].submit(perform_parcel, parcel)
                return future.result()
            except BrokenExecutor:
                with self._lock:
                    del self._workers[lane]
        return Trial(parcel["seed"], error=f"its process died {_ATTEMPTS} times: a crash, or out of memory")

    def close(self) -> None:
        with self._lock:
            self._closed, workers = True, list(self._workers.values())
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.shutdown(kill_workers=True)


def _follow_parent(parent_id: int) -> None:
    """The parent handles Ctrl-C. If it is killed outright, this worker ends by itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class DaskCluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: install hoverbench with its `cluster` extra") from None
        try:
            self._client = Client(address, timeout=5, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--cluster {address}: no Dask scheduler answers there ({error})") from None
        self._executor = self._client.get_executor(pure=False)
        self._contents: dict[Path, Any] = {}

    def submit(self, parcel: Parcel) -> Future[Trial]:
        paths = files_to_ship(parcel)
        for path in set(paths) - self._contents.keys():
            # A task, not scattered data: it is sent once, and survives the loss of a worker.
            self._contents[path] = self._client.submit(bytes, path.read_bytes())
        contents = [self._contents[path] for path in paths]
        future: Future[Trial] = self._executor.submit(
            _on_dask_worker, parcel, list(map(str, paths)), contents
        )
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _on_dask_worker(parcel: Parcel, names: list[str], contents: list[bytes]) -> Trial:
    from distributed import get_worker

    return perform_shipped(parcel, names, contents, Path(get_worker().local_directory, "hoverbench"))

"""Worker processes on this machine. A job that crashes or hangs takes down nothing but itself."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from hoverbench.evaluation import worker
from hoverbench.evaluation.jobs import Report, Trial
from hoverbench.evaluation.transport import PackedJob

_ATTEMPTS = 3  # a killed worker's job resumes from its checkpoint; one that keeps being killed fails
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Process:
    def __init__(self) -> None:
        # -P keeps the working folder off the path, where a signal.py would shadow the standard one.
        # A session of its own keeps Ctrl-C away, and lets it be ended with all that it started.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", Path(worker.__file__)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
        )
        self.plugins: tuple[str, ...] | None = None  # those that it has loaded
        self._replies: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with self._process.stdout or contextlib.nullcontext():
            worker.forward(self._process.stdout, self._replies)

    def perform(
        self, job: PackedJob, report: Report, timeout_s: float | None, stop: Callable[[], bool]
    ) -> Trial:
        """Raises TimeoutError, CancelledError, or ChildProcessError with how the process ended."""
        self.plugins, started = job.plugins, None
        with contextlib.suppress(OSError):  # it has died, which the loop reports
            worker.send(self._process.stdin, job)
        while not stop():
            if timeout_s and started and time.monotonic() - started > timeout_s:
                raise TimeoutError
            try:
                reply = self._replies.get(timeout=0.1)
            except queue.Empty:
                if (code := self._process.poll()) is not None:
                    raise ChildProcessError(
                        signal.Signals(-code).name if code < 0 else f"exit {code}"
                    ) from None
                continue
            if isinstance(reply, Trial):
                return reply
            started = started or time.monotonic()
            report(reply)
        raise CancelledError

    def end(self) -> None:
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError), self._process.stdin or contextlib.nullcontext():
            pass


class Processes:
    """Any thread may call `perform`. A process is kept for further jobs of the same plugins."""

    def __init__(self, most_idle: int) -> None:
        self._most_idle, self._lock = most_idle, threading.Lock()
        self._idle: list[_Process] = []

    def warm_up(self) -> None:
        self._release(_Process())

    def perform(
        self, job: PackedJob, report: Report, timeout_s: float | None, stop: Callable[[], bool]
    ) -> Trial:
        for _ in range(_ATTEMPTS):
            process = self._acquire(job)
            try:
                trial = process.perform(job, report, timeout_s, stop)
            except TimeoutError:
                process.end()
                return job.failure(f"it was still running at the --timeout of {timeout_s:g} s")
            except ChildProcessError as ending:
                process.end()
                if str(ending) in _CRASHES or str(ending).startswith("exit"):
                    return job.failure(
                        f"its process died ({ending}): a crash in compiled code, or a call to exit"
                    )
            except BaseException:
                process.end()
                raise
            else:
                self._release(process)
                return trial
        return job.failure(f"its process died {_ATTEMPTS} times: it was killed, perhaps for lack of memory")

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().end()

    def _acquire(self, job: PackedJob) -> _Process:
        with self._lock:
            for wanted in (job.plugins, None):
                for process in self._idle:
                    if process.plugins == wanted:
                        self._idle.remove(process)
                        return process
        return _Process()

    def _release(self, process: _Process) -> None:
        with self._lock:
            self._idle.append(process)
            if len(self._idle) > self._most_idle:
                self._idle.pop(0).end()

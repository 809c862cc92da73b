"""Says which jobs are running: as bars on a terminal, and as a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from hoverbench.log import log

_FIRST_NOTICE_S, _NOTICE_EVERY_S, _TICK_S = 5.0, 15.0, 0.25


@dataclass
class _Running:
    started_s: float
    next_notice_s: float
    share: float = 0.0  # of its training


class Watch:
    """Any thread may report. A thread of its own does the telling, and only once the work has lasted."""

    def __init__(self, titles: Sequence[str]) -> None:
        self._titles, self._over = titles, threading.Event()
        self._running: dict[int, _Running] = {}
        self._finished: set[int] = set()
        self._teller = threading.Thread(
            target=self._draw_bars if sys.stderr.isatty() else self._write_lines, daemon=True
        )

    def report(self, k: int, share: float) -> None:
        now_s = time.monotonic()
        self._running.setdefault(k, _Running(now_s, now_s + _FIRST_NOTICE_S)).share = share

    def finish(self, k: int, _: object = None) -> None:
        self._finished.add(k)

    def __enter__(self) -> Self:
        self._teller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._teller.join()

    def _unfinished(self) -> dict[int, _Running]:
        """A report from a cluster can arrive after its result."""
        return {k: job for k, job in self._running.copy().items() if k not in self._finished}

    def _write_lines(self) -> None:
        while not self._over.wait(_TICK_S):
            now_s = time.monotonic()
            for k, job in self._unfinished().items():
                if now_s >= job.next_notice_s:
                    job.next_notice_s = now_s + _NOTICE_EVERY_S
                    trained = f", {job.share:.0%} trained" if job.share else ""
                    log.info(
                        f"  {self._titles[k]}: still running after {now_s - job.started_s:.0f} s{trained}"
                    )

    def _draw_bars(self) -> None:
        if self._over.wait(4 * _TICK_S):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description:.60}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as bars:
            whole, tasks = bars.add_task("", total=len(self._titles)), dict[int, TaskID]()
            while not self._over.wait(_TICK_S):
                running, done = self._unfinished(), len(self._finished)
                for k in tasks.keys() - running.keys():
                    bars.remove_task(tasks.pop(k))
                for k, job in running.items():
                    if k not in tasks:
                        tasks[k] = bars.add_task(
                            "".join(filter(str.isprintable, self._titles[k])), total=None
                        )
                    bars.update(tasks[k], total=1 if job.share else None, completed=job.share)
                bars.update(
                    whole,
                    description=f"{done} of {len(self._titles)} jobs done",
                    completed=done,
                    refresh=True,
                )

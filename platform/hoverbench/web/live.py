"""The site of a store that may change at any time. It is rebuilt only when its rows have."""

import threading
import time
from collections.abc import Callable
from functools import lru_cache

from hoverbench.errors import InputError
from hoverbench.reports.site.addresses import View
from hoverbench.reports.site.pages import Site
from hoverbench.reports.style import render
from hoverbench.store.reading import read_results, select_experiments
from hoverbench.store.runs import Store
from hoverbench.store.search import newest_ended

_SLOW_S, _TRUSTED_S = 0.5, 60.0


class LiveSite:
    def __init__(self, store: Store) -> None:
        self._store, self._reading, self._drawing = store, threading.Lock(), threading.Lock()
        self._site: Site | None = None
        self._runs: list[str] = []
        self._newest: list[str] = []
        self._trusted_until_s = 0.0
        self._figure: Callable[[Site, View | None, str, str], bytes] = lru_cache(200)(_draw)

    def current(self) -> Site:
        with self._reading:
            if self._has_changed() or self._site is None:
                self._site = None  # so that a failed reading is tried again
                self._site = Site(read_results(self._store), self._store.first_episode)
                self._figure = lru_cache(200)(_draw)
            return self._site

    def figure(self, view: View | None, name: str, suffix: str) -> bytes:
        site = self._site or self.current()  # its page has just read the store
        with self._drawing:  # matplotlib's settings are global
            return self._figure(site, view, name, suffix)

    def _has_changed(self) -> bool:
        connection = self._store.connection
        experiments = [experiment.experiment_id for experiment in select_experiments(connection, [])]
        if experiments and connection.database is None:
            # Listing a large remote store is slow. A new run shows at once, and a deletion within a minute.
            with connection.translated():
                before, self._newest = self._newest, [*experiments, *newest_ended(connection, experiments)]
            if before == self._newest and time.monotonic() < self._trusted_until_s:
                return False
        started_s, before = time.monotonic(), self._runs
        self._runs = self._store.current_runs(experiments)
        self._trusted_until_s = (
            time.monotonic() + _TRUSTED_S if time.monotonic() - started_s > _SLOW_S else 0.0
        )
        return before != self._runs


def _draw(site: Site, view: View | None, name: str, suffix: str) -> bytes:
    for plot in site.plots(view):
        if plot.name == name:
            return render(plot.draw(), suffix, dpi=220)
    raise InputError(f"There is no figure {name}.")

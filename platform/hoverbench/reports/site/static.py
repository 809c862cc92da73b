"""The site as files, which work offline and on any web host."""

import re
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from hoverbench.files import digest, write_atomic
from hoverbench.reports.document import save_plot
from hoverbench.reports.site.addresses import Addresses, View
from hoverbench.reports.site.pages import Site
from hoverbench.reports.site.plots import file_stem
from hoverbench.results.rows import Row

_MOST_COMPARED = 12  # every pair of them is a page
# The names that a report writes. Anything else in the folder is the user's, and stays.
_OURS = re.compile(
    r"figures/(.*-[0-9a-f]{12}-(intervals|pareto|mission|learning|speed)|sweep-.*-[0-9a-f]{6}-.*"
    r"|across-(iqm|gap|improvement|profiles))\.(png|pdf)|boards/(.*-)?[0-9a-f]{12}(-.*)?\.(html|js)"
)


@dataclass
class _Files(Addresses):
    site: Site
    root: str  # from the page's own folder
    most_compared = _MOST_COMPARED

    def front(self) -> str:
        return f"{self.root}index.html"

    def board(self, view: View) -> str:
        # Metrics may differ in letter case alone, which some file systems ignore.
        metric = view.metric if view.metric.islower() else digest(view.metric)
        parts = [
            self._stem(view.fingerprint),
            None if view.metric == self.site.metric else f"by-{metric}",
            view.sees,
        ]
        return "-".join(filter(None, parts)) + ".html"

    def comparison(self, view: View) -> str:
        return f"{self._stem(view.fingerprint)}-{'-'.join(sorted(view.rows)) or 'PAIR'}.html"

    def figure(self, view: View | None, name: str, suffix: str) -> str:
        return f"{self.root}figures/{name}.{suffix}"

    def replay(self, row: Row) -> str:
        return f"{self._stem(row.fingerprint)}-{row.key}.js"

    def drawn(self, view: View) -> View:
        return View(view.fingerprint, self.site.metric)

    def _stem(self, fingerprint: str) -> str:
        return f"{self.root}boards/{file_stem(self.site.boards[fingerprint])}"


def write_site(site: Site, folder: Path) -> Path:
    """Returns the front page's path."""
    top, inner, written = _Files(site, ""), _Files(site, "../"), set()

    def write(name: str, content: str) -> None:
        write_atomic(folder / name, content, durable=False)
        written.add(name)

    plots = {plot.name: plot for plot in site.plots(None)}
    for fingerprint, board in site.boards.items():
        plots |= {plot.name: plot for plot in site.plots(View(fingerprint, site.metric))}
        for metric in {site.metric, *board.columns}:
            for sees in {None, *(row.sees for row in board.rows)}:
                view = View(fingerprint, metric, sees)
                write(top.board(view), site.board_page(view, inner))
        compared = board.scored[:_MOST_COMPARED]
        for row in compared:
            if script := site.replay(fingerprint, row.key):
                write(top.replay(row), script)
        for first, second in combinations(compared, 2):
            view = View(fingerprint, site.metric, rows=(first.key, second.key))
            write(top.comparison(view), site.comparison_page(view, inner))
    for plot in plots.values():
        save_plot(plot, folder / "figures")
        written |= {top.figure(None, plot.name, suffix) for suffix in ("png", "pdf")}
    write(top.front(), site.front_page(top))
    for path in [*folder.glob("figures/*"), *folder.glob("boards/*")]:
        name = path.relative_to(folder).as_posix()
        if name not in written and _OURS.fullmatch(name):
            path.unlink()
    return folder / top.front()

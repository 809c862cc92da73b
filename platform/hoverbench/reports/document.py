"""A page of sections, written as one offline HTML file beside its figures in PDF and PNG."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from hoverbench.files import write_atomic
from hoverbench.reports.pages import render_page
from hoverbench.reports.style import render
from hoverbench.reports.text import Cells, one_line
from hoverbench.results.rows import Row


@dataclass
class Plot:
    name: str  # of its files
    caption: str
    draw: Callable[[], Figure]  # deferred, so that only one figure is in memory at a time


@dataclass
class Section:
    title: str
    text: str = ""
    table: Cells = ()
    note: str = ""
    code: str = ""
    plots: list[Plot] = field(default_factory=list)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:80] or "unnamed"


def save_plot(plot: Plot, folder: Path) -> bytes:
    """Returns the PNG."""
    figure = plot.draw()
    png = render(figure, "png")
    write_atomic(folder / f"{slug(plot.name)}.png", png)
    write_atomic(folder / f"{slug(plot.name)}.pdf", render(figure, "pdf"))
    return png


def write_document(folder: Path, title: str, sections: Sequence[Section]) -> Path:
    plots = [plot for section in sections for plot in section.plots]
    images = {plot.name: base64.b64encode(save_plot(plot, folder / "figures")).decode() for plot in plots}
    write_atomic(
        folder / "index.html", render_page("document.html", title=title, sections=sections, images=images)
    )
    return folder / "index.html"


def provenance_section(rows: Sequence[Row]) -> Section:
    commands = dict.fromkeys(
        f"# {one_line(row.controller)} was run from Python"
        if row.command.startswith("the call")
        else row.provenance["command"]
        for row in rows
    )
    versions = dict.fromkeys(
        ", ".join(f"{name} {version}" for name, version in row.provenance["versions"].items())
        + (f"; git commit {row.provenance['git_commit']}" if row.provenance["git_commit"] else "")
        for row in rows
    )
    return Section("Commands and versions", code="\n".join([*commands, *(f"# {line}" for line in versions)]))

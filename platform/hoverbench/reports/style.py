"""The look of every figure: one column wide, and one colour-blind-safe colour for each controller."""

import io
import re
import textwrap
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from hoverbench.reports import fonts
from hoverbench.reports.text import one_line

Arguments = ParamSpec("Arguments")
COLUMN_IN = 3.4
MOST_SERIES = 12  # beyond the best of these, a figure is unreadable
# Okabe and Ito's colours, less yellow, then darker ones from Paul Tol's muted scheme.
_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#888888",
)
_MARKERS = "osD^vPX"
_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.handlelength": 3,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # users' names stay text
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


class Palette:
    def __init__(self, names: Iterable[str]) -> None:
        self._index = {name: k for k, name in enumerate(sorted(set(names)))}

    @property
    def is_distinct(self) -> bool:
        return len(self._index) <= len(_COLOURS)

    def colour(self, name: str) -> str:
        return _COLOURS[self._index[name] % len(_COLOURS)]

    def marks(self, name: str) -> dict[str, Any]:
        """Markers differ too, for print in grey."""
        return {"color": self.colour(name), "marker": _MARKERS[self._index[name] % len(_MARKERS)]}


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return drawn


def wrapped(text: str, width: int = 30) -> str:
    """For every label that holds users' text. A long one keeps its end, where variants differ."""
    lines = textwrap.wrap(re.sub(r",(?=\S)", ", ", fonts.drawable(one_line(text))), width)
    return "\n".join(lines if len(lines) <= 3 else [lines[0], f"{lines[1]:.{width - 3}}...", lines[-1]])


def add_legend(figure: Figure) -> None:
    """Below the axes, where it hides no data. The figure grows to make room."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    labels = [wrapped(label, 50) for label in labels]
    columns = max(1, min(3, 50 // (max(map(len, labels), default=1) + 8)))
    lines = -(-len(labels) // columns) + "".join(labels).count("\n")
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=columns,
        columnspacing=1,
    )
    figure.set_figheight(figure.get_figheight() + 0.15 * lines)


def render(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    out = io.BytesIO()
    for text in figure.findobj(Text):
        text.set_fontfamily(fonts.families())
    with matplotlib.rc_context(_SETTINGS | {"font.family": fonts.families()}):
        figure.savefig(out, format=kind, dpi=dpi)
    figure.set_layout_engine("none")  # the next format keeps this layout, which halves its cost
    return out.getvalue()

"""Figures of scores. Bars and bands are 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from hoverbench.reports.style import COLUMN_IN, MOST_SERIES, Palette, add_legend, styled, wrapped
from hoverbench.results.aggregate import Aggregate, Interval
from hoverbench.results.rows import Row
from hoverbench.scenario.options import spell

_DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Series:
    """A row under the name that a legend gives it. `colour_of` is its key in the palette."""

    label: str
    row: Row
    colour_of: str
    x: Any = None  # its place along a swept key


def by_controller(rows: Sequence[Row]) -> list[Series]:
    return [Series(row.controller, row, row.controller) for row in rows[:MOST_SERIES]]


def _axes(x_label: str, y_label: str, height_in: float = 2.2) -> tuple[Figure, Axes]:
    figure = Figure((COLUMN_IN, height_in))
    axes = figure.subplots()
    axes.set(xlabel=wrapped(x_label, 50), ylabel=wrapped(y_label, 36))
    axes.grid(alpha=0.25, linewidth=0.5)
    return figure, axes


def _styles(series: Sequence[Series], palette: Palette) -> dict[str, dict[str, Any]]:
    """By label. Variants of one controller keep its colour, and differ in dashes and marker fill."""
    styles = {}
    used: list[str] = []
    for label, name in {one.label: one.colour_of for one in series}.items():
        variant = used.count(name) % len(_DASHES)
        styles[label] = (
            palette.marks(name)
            | {"ls": _DASHES[variant], "label": label}
            | ({"mfc": "white"} if variant % 2 else {})
        )
        used.append(name)
    return styles


def _interval(row: Row, metric: str) -> Interval:
    found = row.estimate(metric)
    return found.mean, *(found.bounds or (found.mean, found.mean))


def _errors(intervals: Sequence[Interval]) -> Any:
    middle, low, high = np.array(intervals).T
    return np.array([middle - low, high - middle]).clip(0)


@dataclass(frozen=True)
class _Bar:
    label: str
    interval: Interval
    marks: dict[str, Any]

    @property
    def height_in(self) -> float:
        return 0.1 + 0.12 * len(wrapped(self.label, 26).splitlines())


def _forest(x_label: str, bars: Sequence[_Bar], *, enlarge: bool = True) -> Figure:
    """Best first. A close race at the top gets a second panel, where far-off rows cannot squeeze it."""
    groups = [bars, leaders] if enlarge and (leaders := _close_leaders(bars)) else [bars]
    heights_in = [len(group) * max(bar.height_in for bar in group) for group in groups]
    figure = Figure((COLUMN_IN, sum(heights_in) + 0.55 * len(groups)))
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights_in)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        for k, bar in enumerate(group):
            axes.errorbar(bar.interval[0], k, xerr=_errors([bar.interval]), capsize=2, **bar.marks)
        axes.set_yticks(range(len(group)), [wrapped(bar.label, 26) for bar in group])
        axes.set_ylim(len(group) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(alpha=0.25, linewidth=0.5)
        axes.set_xlabel(wrapped(x_label if group is bars else "the leaders, enlarged", 36))
    return figure


def _close_leaders(bars: Sequence[_Bar]) -> Sequence[_Bar]:
    gaps = np.abs([bar.interval[0] - bars[0].interval[0] for bar in bars])
    close = int((gaps < 0.2 * gaps.max()).sum())
    return bars[:close] if close > 1 else ()


@styled
def intervals(series: Sequence[Series], metric: str, palette: Palette) -> Figure:
    bars = [_Bar(one.label, _interval(one.row, metric), palette.marks(one.colour_of)) for one in series]
    return _forest(series[0].row.columns[metric].title, bars)


@styled
def pareto(series: Sequence[Series], palette: Palette) -> Figure:
    figure, axes = _axes(series[0].row.columns["energy_kj"].title, "coverage")
    front: list[tuple[float, float]] = []
    for one in sorted(
        series, key=lambda s: (s.row.estimate("energy_kj").mean, -s.row.estimate("coverage").mean)
    ):
        x, y = _interval(one.row, "energy_kj"), _interval(one.row, "coverage")
        axes.errorbar(
            x[0], y[0], _errors([y]), _errors([x]), ls="", label=one.label, **palette.marks(one.colour_of)
        )
        if one.row.is_ranked and (not front or y[0] > front[-1][1]):
            front.append((x[0], y[0]))
    axes.step(
        [x for x, _ in front],
        [y for _, y in front],
        where="post",
        color="grey",
        lw=0.7,
        zorder=0,
        label="Pareto front",
    )
    axes.xaxis.set_major_locator(MaxNLocator(5))
    add_legend(figure)
    return figure


@styled
def speed(series: Sequence[Series], metric: str, palette: Palette) -> Figure:
    figure, axes = _axes("time to decide one step (ms)", series[0].row.columns[metric].title)
    for one in series:
        found = _interval(one.row, metric)
        axes.errorbar(
            one.row.decide_ms or 0,
            found[0],
            _errors([found]),
            ls="",
            label=one.label,
            **palette.marks(one.colour_of),
        )
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    low_ms, high_ms = np.log10(axes.get_xlim())
    axes.set_xlim(10 ** np.floor(low_ms), 10 ** np.ceil(high_ms))  # so that it has two labels at least
    add_legend(figure)
    return figure


@styled
def mission(series: Sequence[Series], metric: str, palette: Palette) -> Figure:
    figure, axes = _axes("minutes into the mission", series[0].row.columns[metric].title)
    styles = _styles(series, palette)
    for k, one in enumerate(series):
        values = np.mean([trial.timeline[metric] for trial in one.row.trials], axis=0)
        minutes = np.arange(1, len(values) + 1) * one.row.identity["step_s"] / 60
        axes.plot(minutes, values, markevery=(0.04 * k, 0.25), **styles[one.label])
    add_legend(figure)
    return figure


@styled
def learning(series: Sequence[Series], palette: Palette) -> Figure:
    """The mean over seeds. The band is their range, as few seeds give an interval too wide to draw."""
    figure, axes = _axes("training steps", "validation reward")
    styles = _styles(series, palette)
    for one in series:
        length = min(len(trial.curve) for trial in one.row.trials)
        steps = [point["step"] for point in one.row.trials[0].curve[:length]]
        rewards = np.array(
            [[p["validation_reward"] for p in trial.curve[:length]] for trial in one.row.trials]
        )
        colour = palette.colour(one.colour_of)
        axes.plot(steps, rewards.mean(0), markevery=max(1, length // 4), **styles[one.label])
        axes.fill_between(steps, rewards.min(0), rewards.max(0), color=colour, alpha=0.15, lw=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure)
    return figure


@styled
def sweep(series: Sequence[Series], key: str, metric: str, palette: Palette) -> Figure:
    """One line for each label."""
    figure, axes = _axes(key, series[0].row.columns[metric].title)
    numeric = all(isinstance(one.x, int | float) for one in series)
    for label, style in list(_styles(series, palette).items())[:MOST_SERIES]:
        line = sorted(
            (one for one in series if one.label == label), key=lambda one: one.x if numeric else spell(one.x)
        )
        places = [one.x if numeric else wrapped(spell(one.x), 12) for one in line]
        found = [_interval(one.row, metric) for one in line]
        style["ls"] = style["ls"] if numeric else ""  # no line joins names
        axes.errorbar(places, [f[0] for f in found], _errors(found), capsize=2, **style)
    if numeric and all(float(one.x).is_integer() for one in series):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure)
    return figure


@dataclass(frozen=True)
class Share:
    """Of the missions of one fleet that met a target."""

    label: str
    drones: int
    mean: float
    low: float
    high: float


@styled
def missions_met(searched: Sequence[Share], confirmed: Sequence[Share], needed: float) -> Figure:
    figure, axes = _axes("drones on station", "missions that meet it (%)")
    palette = Palette(share.label for share in searched)
    stages: list[tuple[Sequence[Share], str, dict[str, Any]]] = [
        (searched, "search", {"mfc": "white", "alpha": 0.6, "lw": 0.7}),
        (confirmed, "fresh missions", {"ls": "", "capsize": 2}),
    ]
    for label in list(dict.fromkeys(share.label for share in searched))[:MOST_SERIES]:
        for shares, stage, style in stages:
            if own := [share for share in shares if share.label == label]:
                errors = 100 * _errors([(share.mean, share.low, share.high) for share in own])
                drones, percents = [share.drones for share in own], [100 * share.mean for share in own]
                axes.errorbar(
                    drones,
                    percents,
                    errors,
                    label=", ".join(filter(None, [label, stage])),
                    **palette.marks(label),
                    **style,
                )
    axes.axhline(100 * needed, color="grey", ls="--", lw=0.8, label="needed")
    axes.set_ylim(-4, 104)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(figure)
    return figure


@styled
def across(aggregate: Aggregate, statistic: str, palette: Palette) -> Figure:
    """`statistic` is `interquartile_mean` or `optimality_gap`."""
    best = list(aggregate.runs.items())[:MOST_SERIES]
    entries = [_Bar(name, getattr(runs, statistic)(), palette.marks(name)) for name, runs in best]
    return _forest(statistic.replace("_", " "), entries)


@styled
def improvement(aggregate: Aggregate, palette: Palette) -> Figure:
    """Each controller against the next best."""
    names = list(aggregate.runs)[:MOST_SERIES]
    entries = [
        _Bar(
            f"{first} > {second}",
            aggregate.runs[first].improvement_over(aggregate.runs[second]),
            palette.marks(first),
        )
        for first, second in pairwise(names)
    ]
    figure = _forest("probability of improvement", entries, enlarge=False)
    figure.axes[0].axvline(0.5, color="grey", lw=0.8, ls="--")
    figure.axes[0].set(xlim=(-0.04, 1.04), xticks=[0, 0.5, 1])
    return figure


@styled
def profiles(aggregate: Aggregate, palette: Palette) -> Figure:
    figure, axes = _axes("normalised score", "share of runs above it")
    thresholds = np.linspace(0, 1, 201)
    for k, (name, runs) in enumerate(list(aggregate.runs.items())[:MOST_SERIES]):
        share, low, high = runs.profile(thresholds)
        axes.plot(thresholds, share, label=name, markevery=(0.03 * k, 0.3), **palette.marks(name))
        axes.fill_between(thresholds, low, high, color=palette.colour(name), alpha=0.15, lw=0)
    add_legend(figure)
    return figure

"""Runs a study file as one grid, and writes its page."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hoverbench.components.learner import Learner
from hoverbench.errors import InputError, suggest
from hoverbench.files import write_atomic
from hoverbench.log import log
from hoverbench.reports import figures, maps
from hoverbench.reports.document import Plot, Section, provenance_section, write_document
from hoverbench.reports.figures import Series
from hoverbench.reports.style import Palette
from hoverbench.reports.text import markdown_table, markdown_text
from hoverbench.results.claims import combine, verdict
from hoverbench.results.rows import Row, counted
from hoverbench.results.statistics import Estimate, quotient
from hoverbench.running.grid import Cell, distinct, make_cells
from hoverbench.running.runner import Runner
from hoverbench.scenario.loading import BUNDLED, locate
from hoverbench.scenario.options import parse_controller, spell
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.simulation.frames import Backdrop
from hoverbench.simulation.training_ground import TrainingGround
from hoverbench.workflows.studies.study_file import LEARNER, Claim, Measure, Side, Study, StudyFigure

STUDIES = BUNDLED / "studies"
_RULE = (
    "A claim holds if each 95% interval lies inside its range, does not hold if any lies wholly outside, "
    "and is otherwise inconclusive. The ranges are fixed in the study file."
)


def _having(metric: str, cells: list[Cell]) -> list[Cell]:
    for cell in cells:
        if metric not in cell.world.columns:
            raise InputError(f"unknown metric '{metric}'; {suggest(metric, cell.world.columns)}")
    return cells


class StudyRun:
    def __init__(
        self, reference: str, runner: Runner, learner: str | None, settings: Mapping[str, Any]
    ) -> None:
        path = locate(reference, bundled=STUDIES)
        self._sourced = SourcedValues.read(path)
        self._folder = Path() if path.parent == STUDIES else path.parent
        self.study = self._sourced.validate(Study, self._sourced.values)
        self._runner = runner
        self._settings = settings
        self._learner = parse_controller(learner or self.study.learner)
        self._rows: dict[tuple[str, str], Row] = {}

    def run(self, seeds: int | None, out: Path) -> list[Section]:
        """Returns the tables of verdicts."""
        cells, seeds = self._all_cells(), self.study.seeds if seeds is None else seeds
        self._state_cost([cell for cell in cells if cell.trains], seeds)
        rows = self._runner.run_or_stop(cells, seeds)
        self._rows = {(row.fingerprint, row.controller): row for row in rows}
        palette = Palette(row.controller for row in rows)
        plots = [
            Plot(f"{k:02} {f.title}", f.title, self._drawing(f, palette))
            for k, f in enumerate(self.study.figures, 1)
        ]
        tables = self._tables(seeds)
        write_document(
            out, self.study.title, [*tables, Section("Figures", plots=plots), provenance_section(rows)]
        )
        parts = (f"## {markdown_text(table.title)}\n\n{markdown_table(table.table)}\n" for table in tables)
        write_atomic(out / "verdicts.md", "\n".join(parts))
        return tables

    def _cells(
        self, controllers: Sequence[str], settings: Mapping[str, Any], sweep: Any = None
    ) -> list[Cell]:
        specs = [parse_controller(text) for text in controllers]
        specs = [
            spec | self._learner | {k: v for k, v in spec.items() if k != "name"}
            if spec["name"] == LEARNER
            else spec
            for spec in specs
        ]
        settings = {
            key: value for key, value in {**self._settings, **settings}.items() if key not in (sweep or {})
        }
        return make_cells(self._runner.registry, [self.study.scenario], specs, settings, sweep, self._folder)

    def _side(self, measure: Measure, side: Side, variation: Mapping[str, Any]) -> Cell:
        return _having(
            measure.metric, self._cells([side.controller], {**variation, **measure.set, **side.set})
        )[0]

    def _all_cells(self) -> list[Cell]:
        cells, place = [], ("figures", "0")
        try:
            for k, figure in enumerate(self.study.figures):
                place = "figures", str(k)
                cells += _having(figure.metric, self._cells(figure.controllers, figure.set, figure.sweep))
            for k, claim in enumerate(self.study.claims):
                place = "claims", str(k)
                variations: list[dict[str, Any]] = [
                    {},
                    *(self.study.variations.values() if claim.vary else ()),
                ]
                for variation in variations:
                    cells += [
                        self._side(m, side, variation)
                        for m in claim.measures
                        for side in (m.of, m.over)
                        if side
                    ]
        except InputError as error:
            raise self._sourced.error(place, str(error)) from None
        if not cells:
            raise self._sourced.error((), "a study needs figures or claims")
        return distinct(cells)

    def _state_cost(self, cells: list[Cell], seeds: int) -> None:
        """From the time of one update on this machine."""
        learners = [cell.controller for cell in cells if isinstance(cell.controller, Learner)]
        if not learners:
            return
        trainer = learners[0].trainer(TrainingGround(cells[0].world, 0))
        trainer.update(0, 0.0)  # compiles and warms up
        started = time.perf_counter()
        trainer.update(1, 0.0)
        steps = seeds * sum(learner.train_steps for learner in learners)
        workers = self._runner.workers
        minutes = (time.perf_counter() - started) / trainer.steps_per_update * steps / workers / 60
        duration = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{math.ceil(minutes)} min"
        log.info(
            f"This study trains {len(cells) * seeds} policies for {steps:,} steps in all: about "
            f"{duration} on {workers} cores, "
            "less whatever the store holds. Ctrl-C loses nothing.",
        )

    def _row(self, cell: Cell) -> Row:
        return self._rows[cell.world.fingerprint, cell.label]

    def _drawing(self, figure: StudyFigure, palette: Palette) -> Callable[[], Any]:
        cells, keys = self._cells(figure.controllers, figure.set, figure.sweep), list(figure.sweep)
        axis = keys.pop(0) if figure.kind == "sweep" else ""
        series = []
        for cell in cells:
            words = [cell.label] if len(figure.controllers) > 1 or not keys else []
            words += [
                f"{key.removesuffix('.count').rpartition('.')[2]}={spell(cell.settings[key])}" for key in keys
            ]
            series.append(Series(", ".join(words), self._row(cell), cell.label, cell.settings.get(axis)))
        if figure.kind in ("users", "paths"):
            flights = {
                one.label if figure.kind == "paths" else "": one.row.trials[0].frames for one in series
            }
            return partial(maps.paths, flights, Backdrop.of(cells[0].world), drones=figure.kind == "paths")
        if figure.kind == "learning":
            return partial(figures.learning, [one for one in series if one.row.trials[0].curve], palette)
        if figure.kind == "sweep":
            return partial(figures.sweep, series, axis, figure.metric, palette)
        return partial(
            figures.mission if figure.kind == "mission" else figures.intervals, series, figure.metric, palette
        )

    def _estimate(self, measure: Measure, variation: Mapping[str, Any]) -> Estimate:
        row, *base = (
            self._row(self._side(measure, side, variation)) for side in (measure.of, measure.over) if side
        )
        return row.compare(base[0], measure.metric, quotient) if base else row.estimate(measure.metric)

    def _judged(self, claim: Claim, variation: Mapping[str, Any]) -> tuple[str, str, str]:
        """The ranges, our figures and the verdict."""
        estimates = [self._estimate(measure, variation) for measure in claim.measures]
        ranges, ours = [], []
        for measure, found in zip(claim.measures, estimates, strict=True):
            low, high = measure.within
            digits = (
                3
                if measure.over
                else self._side(measure, measure.of, variation).world.columns[measure.metric].digits
            )
            ranges.append(
                f"at most {math.inf if high is None else high:g}"
                if low is None
                else f"at least {low:g}"
                if high is None
                else f"{low:g} to {high:g}"
            )
            bounds = f" [{found.bounds[0]:.{digits}f}, {found.bounds[1]:.{digits}f}]" if found.bounds else ""
            ours.append(f"{measure.label} {found.mean:.{digits}f}{bounds}")
        verdicts = [
            verdict(found, *measure.within) for measure, found in zip(claim.measures, estimates, strict=True)
        ]
        return "; ".join(dict.fromkeys(ranges)), "; ".join(ours), combine(verdicts)

    def _tables(self, seeds: int) -> list[Section]:
        claims, header = self.study.claims, ["claim", "reported", "holds if", "ours", "verdict"]
        main = [header, *([claim.claim, claim.reported, *self._judged(claim, {})] for claim in claims)]
        varied = [
            [claim.claim, name, *self._judged(claim, variation)[1:]]
            for claim in claims
            for name, variation in (self.study.variations.items() if claim.vary else ())
        ]
        note = f"{_RULE} The learner is {self._learner['name']}, with {counted(seeds, 'training seed')}."
        sections = [Section("Verdicts", self.study.description, main, note)] if claims else []
        if varied:
            sections.append(Section("Variations", table=[["claim", "variation", "ours", "verdict"], *varied]))
        return sections

"""`hoverbench tune`: Optuna's search over a controller's parameters, on validation episodes only."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hoverbench import limits
from hoverbench.components.learner import Learner
from hoverbench.components.registry import PluginSource, Registry
from hoverbench.errors import ContractError, InputError
from hoverbench.evaluation.dispatch import Dispatcher
from hoverbench.evaluation.jobs import Job, Trial
from hoverbench.evaluation.keys import Keys, settings_key, subject_key
from hoverbench.files import digest
from hoverbench.log import log
from hoverbench.reports.text import one_line
from hoverbench.results.rows import counted, titled
from hoverbench.results.tuning import Attempt, Tuning
from hoverbench.running.grid import Cell, Choice, make_cells, with_parameters
from hoverbench.simulation.seeding import Episodes
from hoverbench.store.connection import Connection
from hoverbench.store.tuning import TuningLog
from hoverbench.workflows.tuning.search_space import Space, search_space

_ROUND = 4  # trials that are proposed together, whatever the number of workers
_RANDOM_TRIALS = 8


def tune(
    scenario: str | Path,
    controller: Choice,
    *,
    search: Mapping[str, Any] | None = None,
    trials: int = 20,
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[PluginSource] = (),
    episodes: int | None = None,
    seeds: int = 1,
    jobs: int | None = None,
    store: str | Path | None = None,
    cluster: str | None = None,
    timeout: float | None = None,
) -> Tuning:
    """Searches for the settings with the highest mean reward, until the store holds `trials` of this search.

    `search` maps a parameter to a range such as "0.5..2", or to a list of values.
    """
    for name, count, most in [("trials", trials, limits.TRIALS), ("seeds", seeds, limits.SEEDS)]:
        if not 1 <= count <= most:
            raise InputError(f"--{name} must be from 1 to the limit of {most:,}, not {count}")
    registry = Registry(plugins)
    chosen = {**(settings or {})} | ({} if episodes is None else {"evaluation.episodes": episodes})
    base, *others = make_cells(registry, [scenario], [controller], chosen)
    if others:
        raise InputError("tune takes one scenario")
    if isinstance(base.controller, Learner) and not base.trains:
        raise InputError("a saved policy cannot be tuned; leave out its checkpoint")
    space = search_space(base.controller, search or {})
    for key, values in space.items():
        for end in values.ends:
            with_parameters(base, {key: end}, f"--search {key}")
    with contextlib.closing(Dispatcher(registry, jobs, cluster, timeout)) as dispatcher:
        found = _Search(base, space, seeds, registry, dispatcher, TuningLog(Connection(store, write=True)))
        return found.run(trials, max(_ROUND, dispatcher.workers // seeds))


@dataclass
class _Search:
    base: Cell
    space: Space
    seeds: int
    registry: Registry
    dispatcher: Dispatcher
    history: TuningLog

    def __post_init__(self) -> None:
        base, job = self.base, self._jobs(self.base)[0]
        self._scenario = titled(
            base.world.scenario.name, {k: v for k, v in base.settings.items() if k != "evaluation.episodes"}
        )
        self._subject = subject_key(job)
        self._key = digest([base.world.fingerprint, Keys(self.registry).flier(job), self.space, self.seeds])

    def run(self, trials: int, round_size: int) -> Tuning:
        self.dispatcher.prepare(self._jobs(self.base))
        found = Tuning(self._scenario, len(self.base.episodes), self._resumed())
        while len(found.attempts) < trials:
            proposals = _propose(
                self.space, self.base, found.attempts, min(round_size, trials - len(found.attempts))
            )
            if not proposals:
                log.info("Every setting has been tried.")
                break
            for attempt in self._score(proposals, max((one.number + 1 for one in found.attempts), default=0)):
                self.history.add(attempt, self._scenario, self._key, self._subject)
                found.attempts.append(attempt)
                outcome = f"failed: {attempt.error}" if attempt.error else f"reward {attempt.reward:.6g}"
                log.info(one_line(f"[{len(found.attempts)}/{trials}] {attempt.controller}: {outcome}"))
            found.attempts.sort(key=lambda attempt: attempt.number)
        if found.best.error:
            raise ContractError(f"every trial failed; the first with: {found.best.error}")
        winner = with_parameters(self.base, found.best.parameters, "the winner").controller
        self.history.crown(self._key, found.best, settings_key(winner))
        return found

    def _resumed(self) -> list[Attempt]:
        """Someone else's code can depend on anything, so its best trial must first repeat."""
        stored = self.history.attempts(self._key)
        if stored and not self._jobs(self.base)[0].is_built_in:
            best = Tuning("", 0, stored).best
            (again,) = self._score([best.parameters], 0)
            if (
                best.reward is None
                or again.reward is None
                or not math.isclose(again.reward, best.reward, rel_tol=1e-9)
            ):
                log.info("The best stored trial does not repeat, so the search starts afresh.")
                self.history.abandon(self._key)
                return []
        if stored:
            log.info(f"Carrying on from {counted(len(stored), 'trial')} in the store.")
        return stored

    def _jobs(self, cell: Cell) -> list[Job]:
        """On episodes that choose no checkpoint, and with training seeds that no leaderboard uses."""
        episodes = Episodes("validation", range(limits.EPISODES, limits.EPISODES + len(cell.episodes)))
        seeds = range(limits.SEEDS, limits.SEEDS + self.seeds) if cell.trains else [0]
        return [
            Job(cell.title, cell.world.without_metrics, cell.controller, episodes, seed) for seed in seeds
        ]

    def _score(self, proposals: list[dict[str, Any]], first_number: int) -> Iterator[Attempt]:
        planned: list[tuple[Attempt, Job]] = []
        for number, parameters in enumerate(proposals, first_number):
            try:
                cell = with_parameters(self.base, parameters, "these values")
            except InputError as error:  # each is allowed alone, but not all together
                yield Attempt(number, titled(self.base.choice, parameters), parameters, None, str(error))
            else:
                attempt = Attempt(number, cell.choice, parameters, None)
                planned += [(attempt, job) for job in self._jobs(cell)]
        arrived: dict[int, list[Trial]] = {}
        for index, trial in self.dispatcher.perform([job for _, job in planned]):
            if trial.refusal:
                raise InputError(trial.refusal)
            attempt, _ = planned[index]
            arrived.setdefault(attempt.number, []).append(trial)
            if len(arrived[attempt.number]) == (self.seeds if self.base.trains else 1):
                yield _scored(attempt, sorted(arrived.pop(attempt.number), key=lambda trial: trial.seed))


def _scored(attempt: Attempt, trials: list[Trial]) -> Attempt:
    error = next((trial.error for trial in trials if trial.error), None)
    reward = None if error else float(np.mean([trial.episodes["reward"] for trial in trials]))
    return replace(
        attempt,
        reward=reward,
        error=error and error[:1000],
        train_steps=sum(trial.train_steps for trial in trials),
    )


def _propose(space: Space, base: Cell, attempts: list[Attempt], count: int) -> list[dict[str, Any]]:
    """Untried settings, which depend only on the trials so far. The defaults come first, to be beaten."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {key: values.distribution() for key, values in space.items()}
    sampler = optuna.samplers.TPESampler(seed=len(attempts), n_startup_trials=_RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for attempt in attempts:
        drawn = {key: space[key].drawn(value) for key, value in attempt.parameters.items()}
        if None not in drawn.values():
            reward = -math.inf if attempt.reward is None else attempt.reward
            study.add_trial(
                optuna.trial.create_trial(params=drawn, distributions=distributions, value=reward)
            )
    defaults = base.controller.model_dump(include=set(space))
    fits = all(space[key].drawn(value) is not None for key, value in defaults.items())
    proposals = [defaults] if fits and not attempts else []
    tried = [attempt.parameters for attempt in attempts]
    for draw in range(50 * count):
        if len(proposals) == count:
            break
        if draw == 3 * count:  # the model keeps suggesting what has been tried
            study.sampler = optuna.samplers.RandomSampler(len(attempts))
        parameters = {key: space[key].value(drawn) for key, drawn in study.ask(distributions).params.items()}
        if parameters not in tried + proposals:
            proposals.append(parameters)
    return proposals

"""`checkpoint=PATH_OR_RUN`: finding saved policies, and refusing unfit ones before anything runs."""

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hoverbench.components.failures import describe_failure
from hoverbench.components.learner import Learner
from hoverbench.components.registry import PluginSource, Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.rollout import Pilot
from hoverbench.evaluation.survey import disagreement, survey
from hoverbench.files import digest
from hoverbench.results.rows import SAME_TRACKS, counted, titled
from hoverbench.running.grid import Cell
from hoverbench.scenario.sourced import Origin, SourcedValues
from hoverbench.simulation.world import World

if TYPE_CHECKING:
    from hoverbench.store.runs import Store


@dataclass(frozen=True)
class SavedPolicy:
    learner: Learner  # as it was trained
    path: Path
    seed: int
    caveats: list[str]


def saved_policies(cell: Cell, asked: Learner, store: Callable[[], "Store"]) -> list[SavedPolicy]:
    return [_fit(cell, asked, path) for path in _locate(str(asked.checkpoint), cell.folder, store)]


def load_policy(
    checkpoint: str | Path,
    *,
    store: str | Path | None = None,
    plugins: Sequence[PluginSource] = (),
    seed: int = 0,
) -> Learner:
    """A trained controller, from a checkpoint file or the id of an MLflow run.

    Its `start(mission, rngs)` flies the policy, features included. `seed` chooses among a summary run's
    seeds.
    """

    @cache  # a store keeps its downloads for as long as it lives
    def open_store() -> "Store":
        from hoverbench.store.runs import Store

        return Store(store, write=False)

    paths = _locate(str(checkpoint), Path(), open_store)
    if not 0 <= seed < len(paths):
        raise InputError(f"{checkpoint} has {counted(len(paths), 'seed')}, numbered from 0")
    saved, known = Checkpoint.load(paths[seed]), Registry(plugins).of_kind("controller")
    kind = known.get(saved.learner)
    if kind is None or not issubclass(kind, Learner):
        raise InputError(
            f"{checkpoint} is a policy of '{saved.learner}'; give that learner's file or class in `plugins`"
        )
    learner = restored(kind.model_construct(checkpoint=str(checkpoint)), saved, paths[seed])
    learner._start = lambda mission, rngs: learner.policy(mission, copy.deepcopy(saved.weights), rngs)
    return learner


def _locate(reference: str, folder: Path, store: Callable[[], "Store"]) -> list[Path]:
    path = (folder / Path(reference).expanduser()).resolve()
    if path.is_file():
        return [path]
    if re.fullmatch(r"[0-9a-f]{32}", reference):
        return store().checkpoints(reference)
    raise InputError(f"the checkpoint {reference} is neither a file nor the id of an MLflow run")


def restored(asked: Learner, saved: Checkpoint, path: Path) -> Learner:
    """The learner as it was trained, with any parameters that were given."""
    if saved.learner != asked.name:
        raise InputError(f"{path}: this is a checkpoint of {saved.learner}, not of {asked.name}")
    if saved.features_version != asked.features_version:
        raise InputError(
            f"{path}: it was trained on version {saved.features_version} of the features of {asked.name}, "
            f"which now has version {asked.features_version}; train it again"
        )
    # The network's shape comes from the checkpoint, so it need not be typed again.
    parameters = asked.added_parameters | saved.parameters | asked.model_dump(exclude_unset=True)
    if unknown := sorted(type(asked).model_fields.keys() - parameters.keys()):
        raise InputError(
            f"{path}: it was saved before {asked.name} had the parameter {unknown[0]}, whose default may not "
            f"suit it. Give {unknown[0]}=VALUE, or declare that value in the learner's added_parameters"
        )
    return SourcedValues({}, {(): Origin(str(path))}).validate(type(asked), parameters)


def _fit(cell: Cell, asked: Learner, path: Path) -> SavedPolicy:
    saved = Checkpoint.load(path)
    learner = restored(asked, saved, path)
    try:
        Pilot(learner, saved.weights).start(cell.world, next(cell.episodes.batches(1)))
    except Exception as error:
        raise InputError(f"{path}: {describe_failure(error)[0]}") from None
    return SavedPolicy(learner, path, saved.seed, _caveats(saved, cell.world))


def _caveats(saved: Checkpoint, world: World) -> list[str]:
    def tracks(setting: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in setting.items() if key.startswith("users.mobility.")}

    same_tracks = world.mobility.same_every_episode and (
        not saved.setting or tracks(saved.setting) == tracks(world.setting)
    )
    caveats = [SAME_TRACKS] if same_tracks else []
    if not saved.setting:  # format 1 has only the fingerprint, which also covers the number of episodes
        counts = (world.scenario.evaluation.episodes, *range(1, 1001))
        if all(digest(world.identity | {"evaluation.episodes": n})[:12] != saved.fingerprint for n in counts):
            caveats.append(f"trained on another scenario, with the fingerprint {saved.fingerprint}")
    elif digest(saved.setting) != digest(world.setting):
        # An option that was unset then counts as a change.
        then = dict.fromkeys(world.setting) | saved.setting
        changes = {key: value for key, value in then.items() if value != world.setting.get(key)}
        shown = dict(list(changes.items())[:3]) if saved.scenario == world.scenario.name else {}
        caveats.append(f"trained on another scenario: {titled(saved.scenario, shown):.100}")
    elif stage := disagreement(saved.physics, survey(world.without_metrics)):
        caveats.append(f"trained before this scenario's {stage} changed")
    return caveats

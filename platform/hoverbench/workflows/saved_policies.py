"""`checkpoint=PATH_OR_RUN`: finding saved policies, and refusing unfit ones before anything runs."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hoverbench.components.failures import describe_failure
from hoverbench.components.learner import Learner
from hoverbench.errors import InputError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.rollout import Pilot
from hoverbench.scenario.draft import Draft, Origin
from hoverbench.workflows.grid import Cell

if TYPE_CHECKING:
    from hoverbench.store.runs import Store


def saved_policies(
    cell: Cell, asked: Learner, store: Callable[[], "Store"]
) -> list[tuple[Learner, Path, int]]:
    """For each checkpoint: the learner as it was trained, the file, and its training seed."""
    reference = str(asked.checkpoint)
    path = (cell.folder / Path(reference).expanduser()).resolve()
    if path.is_file():
        paths = [path]
    elif re.fullmatch(r"[0-9a-f]{32}", reference):
        paths = store().checkpoints(reference)
    else:
        raise InputError(
            f"{asked.name}: checkpoint {reference} is neither a file nor the id of an MLflow run"
        )
    return [_fit(cell, asked, path) for path in paths]


def _fit(cell: Cell, asked: Learner, path: Path) -> tuple[Learner, Path, int]:
    saved = Checkpoint.load(path)
    if saved.learner != asked.name:
        raise InputError(f"{path}: this is a checkpoint of {saved.learner}, not of {asked.name}")
    # The network's shape comes from the checkpoint, so it need not be typed again.
    parameters = saved.parameters | asked.model_dump(exclude_unset=True)
    learner = Draft({}, {(): Origin(str(path))}).validate(type(asked), parameters)
    try:
        Pilot(learner, saved.weights).start(cell.world, next(cell.episodes.batches(1)))
    except Exception as error:
        raise InputError(f"{path}: {describe_failure(error)[0]}") from None
    return learner, path, saved.seed

"""A job as plain data, for another process or machine to rebuild and perform."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from hoverbench.components import reads
from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Job, Trial, perform
from hoverbench.files import digest, map_paths, paths_in, write_atomic
from hoverbench.scenario.draft import Draft
from hoverbench.simulation.world import build_world

Parcel = dict[str, Any]
_one_at_a_time = threading.Lock()  # jobs use process-wide state: imports, and torch's threads and generator


def pack(job: Job, registry: Registry) -> Parcel:
    """Every file that the job needs is a Path somewhere inside."""
    loose = {file for code in registry.loose_code() for file in code.files}
    return vars(job) | {
        "world": job.world.resolved(),
        "controller": {"name": job.controller.name, **job.controller.model_dump()},
        "plugins": registry.plugin_files,
        "helpers": sorted(loose.union(reads.files_read(loose))),
        "fingerprint": job.world.fingerprint,
        "code": job.code_digest(registry),
    }


def perform_parcel(parcel: Parcel) -> Trial:
    fields = {key: value for key, value in parcel.items() if key in Job.__dataclass_fields__}
    try:
        registry = Registry(parcel["plugins"], quiet=True)
        world = build_world(Draft(parcel["world"]), registry)
        controller = registry.create("controller", parcel["controller"], Draft({}))
    except InputError as error:
        return Trial(parcel["seed"], error=f"the worker could not load the job: {error}")
    job = replace(Job(**fields), world=world, controller=controller)
    if job.code_digest(registry) != parcel["code"] or world.fingerprint != parcel["fingerprint"]:
        cause = "a file changed during the run, or the worker has another version of hoverbench or a plugin"
        return Trial(job.seed, error=f"the worker's code or data differs from this command's: {cause}")
    return perform(job, registry)


def files_to_ship(parcel: Parcel) -> list[Path]:
    return sorted(path for path in paths_in(parcel) if path.is_file())


def perform_shipped(parcel: Parcel, names: list[str], contents: list[bytes], scratch: Path) -> Trial:
    """For a worker with no shared disk: the files are laid out again under its scratch folder."""
    with _one_at_a_time:
        root = scratch.resolve() / digest([parcel["code"], parcel["fingerprint"], names])

        def moved(path: Path) -> Path:
            return root / path.relative_to(path.anchor)

        for path, content in zip(map(Path, names), contents, strict=True):
            write_atomic(moved(path), content)
        parcel = map_paths(parcel, moved)
        trial = perform_parcel(parcel)
        if parcel["resume_path"]:
            parcel["resume_path"].unlink(missing_ok=True)
        return trial

"""A job as plain data, for another process or machine to rebuild and perform."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Job, Report, Trial, perform
from hoverbench.evaluation.keys import Keys
from hoverbench.files import companions, map_paths, paths_in, write_atomic
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.simulation.world import build_world


@dataclass(frozen=True)
class PackedJob:
    """Every file that the job needs is a Path somewhere inside."""

    fields: dict[str, Any]  # of the job, with its world and controller as a scenario file has them
    plugin_files: list[Path]
    entry_points: list[str]
    other_files: list[Path]  # helper modules and declared data
    folder: Path  # the working folder
    import_path: list[str] | None  # None on another machine, which has its own
    code: str
    fingerprint: str

    @property
    def plugins(self) -> tuple[str, ...]:
        """Jobs share a process only if this is equal, so that no plugin can disturb another's."""
        return *map(str, self.plugin_files), *self.entry_points

    def files(self) -> list[Path]:
        return sorted(
            part for path in paths_in(vars(self)) if path.is_file() for part in [path, *companions(path)]
        )

    def failure(self, cause: str) -> Trial:
        return Trial(self.fields["seed"], error=cause)

    def laid_out(self, contents: dict[str, bytes], root: Path) -> "PackedJob":
        """For a machine with no shared disk: the same job, with its files written again under `root`."""

        def moved(path: Path) -> Path:
            return root / path.relative_to(path.anchor)

        moved(self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            write_atomic(moved(Path(name)), content)
        return replace(PackedJob(**map_paths(vars(self), moved)), import_path=None)


def pack(job: Job, registry: Registry) -> PackedJob:
    keys = Keys(registry)
    loose = [plugin for plugin in keys.plugins(job) if plugin.file]
    declared = [
        file
        for part in job.components
        if registry.plugins.get(type(part)) in loose
        for file in registry.data_files(part)
    ]
    controller = {"name": job.controller.name, **job.controller.model_dump()}
    return PackedJob(
        fields=vars(job) | {"world": job.world.resolved(), "controller": controller},
        plugin_files=[plugin.file for plugin in loose if plugin.file],
        entry_points=[plugin.entry_point for plugin in keys.plugins(job) if plugin.entry_point],
        other_files=[*declared, *(file for plugin in loose for file in plugin.source.files)],
        folder=Path.cwd(),
        import_path=list(sys.path),
        code=keys.code(job),
        fingerprint=job.world.fingerprint,
    )


def perform_packed(packed: PackedJob, report: Report) -> Trial:
    """Only for a worker, as it takes over the process's folder and import path."""
    os.chdir(packed.folder)
    sys.path[:] = packed.import_path or sys.path
    try:
        registry = Registry(packed.plugin_files, only_installed=packed.entry_points, quiet=True)
        for origin, cause in registry.failures.items():
            raise InputError(f"{Path(origin).name}: {cause}")
        world = build_world(SourcedValues(packed.fields["world"]), registry)
        controller = registry.create("controller", packed.fields["controller"], SourcedValues({}))
        job = replace(Job(**packed.fields), world=world, controller=controller)
        code = Keys(registry).code(job)
    except InputError as error:
        return packed.failure(f"the worker could not load the job: {error}")
    if code != packed.code or world.fingerprint != packed.fingerprint:
        return packed.failure(
            "the worker's code or data differs from this command's: a file changed after the command or "
            "notebook had loaded it, or the worker has another version of hoverbench or a plugin"
        )
    return perform(job, report)

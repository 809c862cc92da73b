"""When two jobs count as the same. A key covers only what a job declares, and guesses at nothing."""

from dataclasses import replace
from functools import cache

from hoverbench.components.kinds import Controller
from hoverbench.components.learner import Learner
from hoverbench.components.registry import Plugin, Registry
from hoverbench.components.source import library_versions, own_digest, own_libraries
from hoverbench.evaluation.jobs import Job
from hoverbench.files import digest


def settings_key(controller: Controller) -> str:
    """Names a controller's settings, whatever its training budget."""
    return digest([controller.name, controller.model_dump(exclude={*Learner.model_fields, "device"})])


def subject_key(job: Job) -> str:
    """Names a controller on a scenario, whatever its settings."""
    return digest([job.world.setting, job.controller.name])


class Keys:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._versions = cache(library_versions)

    def is_portable(self, job: Job) -> bool:
        """A class handed over in Python has no source that another process could load or compare."""
        return not any(type(part) in self._registry.in_memory for part in job.components)

    def plugins(self, job: Job) -> list[Plugin]:
        found = (self._registry.plugins.get(type(part)) for part in job.components)
        return list(dict.fromkeys(filter(None, found)))

    def code(self, job: Job) -> str:
        """Equal on every machine that has the same source and declared files."""
        sources = [plugin.source.digest for plugin in self.plugins(job)]
        return digest([own_digest(), sources, [self._registry.data_files(part) for part in job.components]])

    def training(self, job: Job) -> str | None:
        if not (job.trains and self.is_portable(job)):
            return None
        job = replace(job, world=job.world.without_metrics)
        libraries = [self._versions(plugin.source.libraries) for plugin in self.plugins(job)]
        return digest([job.world.setting, self.flier(job), libraries])

    def score(self, job: Job) -> str | None:
        """Someone else's code can depend on anything, so its scores have no key and are never reused."""
        if not job.is_built_in:
            return None
        metrics = job.world.resolved()["metrics"]
        return digest([job.world.fingerprint, metrics, self.flier(job), job.saved_policy, job.episodes])

    def flier(self, job: Job) -> list[object]:
        return [job.controller.name, job.controller.model_dump(), job.seed, self.code(job), own_libraries()]

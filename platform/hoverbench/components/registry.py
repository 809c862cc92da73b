"""Finds components through entry points and loose files."""

import glob
import inspect
import os
import re
import sys
import traceback
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from hoverbench.components import hooks
from hoverbench.components.columns import is_reserved
from hoverbench.components.kinds import HISTORY, Component, Controller, Metric
from hoverbench.components.namespace import Namespace
from hoverbench.components.source import BUILT_IN, Source, find_source, package_source
from hoverbench.errors import InputError, suggest
from hoverbench.log import log
from hoverbench.scenario.levels import LEVELS
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.scenario.yaml_reader import KeyPath

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
PluginSource = str | Path | type[Component] | Component  # a file, or a component handed over in Python


@dataclass(frozen=True)
class Plugin:
    """Someone else's code: an installed package, or a loose file."""

    folder: Path  # where its components' data files start
    source: Source
    entry_point: str | None = None
    file: Path | None = None


class Registry:
    """A plugin that fails to load is named in a warning and in `failures`; the rest still works."""

    def __init__(
        self,
        sources: PluginSource | Iterable[PluginSource] = (),
        *,
        only_installed: Collection[str] | None = None,
        quiet: bool = False,
    ) -> None:
        """`only_installed` names the entry points to load beside the built-in ones. By default, all load."""
        given = [sources] if isinstance(sources, str | Path | type | Component) else list(sources)
        plugin_files = [source for source in given if isinstance(source, str | Path)]
        self.plugin_files = tuple(dict.fromkeys(Path(file).resolve() for file in plugin_files))
        self.origins: dict[type[Component], str] = {}
        self.plugins: dict[type[Component], Plugin] = {}  # of the components that are not built in
        self.in_memory: set[type[Component]] = set()  # handed over in Python, with no file to load or compare
        self.failures: dict[str, str] = {}
        self._by_name: dict[tuple[str, str], type[Component]] = {}
        # pluggy's own loader would skip a second entry point of the same name without a word.
        for point in entry_points(group="hoverbench"):
            if only_installed is None or point.value in only_installed or point.module.startswith(BUILT_IN):
                self._load(f"{point.dist.name if point.dist else point.name} ({point.value})", point)
        for file in self.plugin_files:
            if not file.is_file():
                raise InputError(f"--plugin {file}: there is no such file")
            if not self.defined_in(file):  # unless it is installed too
                self._load(str(file), file)
        for source in given:
            if not isinstance(source, str | Path):
                self.adopt(source)
        for origin, cause in () if quiet else self.failures.items():
            log.warning(f"skipped the plugin {origin}: {cause}")

    def _load(self, origin: str, place: EntryPoint | Path) -> None:
        try:
            found, plugin = _load_file(place) if isinstance(place, Path) else _load_installed(place)
        except (Exception, SystemExit) as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
            line = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
            if frames and isinstance(error, RuntimeError) and "@dataclass" in str(frames[-1].line):
                line += "; remove @dataclass, as a component's annotated fields are parameters already"
            self.failures[origin] = f"{type(error).__name__}: {error}{line}"
            return
        self._register(found, origin, plugin)

    def adopt(self, given: object) -> type[Component]:
        """Registers a class, or the class of an instance, that was handed over in Python."""
        try:
            component = require_component(given if isinstance(given, type) else type(given), Component)
        except TypeError as error:
            raise InputError(str(error)) from None
        if component not in self.origins:
            self._register([component], component.__qualname__, None)
            self.in_memory.add(component)
        return component

    def plain(self, value: Any) -> Any:
        """Settings from Python as YAML would give them. A component among them is adopted, and named."""
        if isinstance(value, type):
            return self.adopt(value).name
        if isinstance(value, Component):
            return {"name": self.adopt(value).name, **self.plain(value.model_dump(exclude_unset=True))}
        if isinstance(value, Mapping):
            return {key: self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [self.plain(item) for item in value]
        return value.tolist() if hasattr(value, "tolist") else value

    def _register(self, found: list[type[Component]], origin: str, plugin: Plugin | None) -> None:
        for component in (component for component in found if component not in self.origins):
            rival = self._by_name.setdefault((component.kind, component.name), component)
            if rival is not component:
                raise InputError(
                    f"the {component.kind} name '{component.name}' is taken twice: "
                    f"by {self.origins[rival]} and by {origin}. Rename or remove one"
                )
            self.origins[component] = origin
            if plugin:
                self.plugins[component] = plugin

    def defined_in(self, file: Path) -> list[type[Component]]:
        """The components that this file registers, or that it defines for an installed package."""
        return [
            component
            for component, plugin in self.plugins.items()
            if file == (plugin.file or Path(inspect.getfile(component)))
        ]

    def data_files(self, component: Component) -> list[Path]:
        """The files that the component declares beside its parameters."""
        plugin, declared = self.plugins.get(type(component)), component.data_files
        if plugin is None:
            return []
        files = []
        for pattern in [declared] if isinstance(declared, str) else declared:
            matches = glob.glob(str(pattern), root_dir=plugin.folder, recursive=True)  # noqa: PTH207
            if not matches:
                raise InputError(f"{component.name}: data_files: there is no {pattern} in {plugin.folder}")
            for match in (Path(os.path.normpath(plugin.folder / name)) for name in sorted(matches)):
                files += sorted(filter(Path.is_file, match.rglob("*"))) if match.is_dir() else [match]
        return files

    def of_kind(self, kind: str) -> dict[str, type[Component]]:
        return {name: found for (its, name), found in sorted(self._by_name.items()) if its == kind}

    def named(self, name: str) -> list[type[Component]]:
        """Components of any kind that have this name."""
        return [component for component in self.origins if component.name == name]

    def create(self, kind: str, spec: dict[str, Any], sourced: SourcedValues, path: KeyPath = ()) -> Any:
        """The component that `spec` describes. Errors blame `path` and where it was set."""
        known, parameters = self.of_kind(kind), dict(spec)
        name = parameters.pop("name")
        if name not in known:
            hint = suggest(name, known)
            hint += "" if hint.endswith("?") else ", or load its file with --plugin"
            raise sourced.error(path, f"unknown {kind} '{name}'; {hint}")
        return sourced.validate(known[name], parameters, path)


def _load_installed(point: EntryPoint) -> tuple[list[type[Component]], Plugin | None]:
    found, top = _components(point.load()), point.module.partition(".")[0]
    if top == BUILT_IN:
        return found, None
    folder = Path(inspect.getfile(sys.modules[point.module])).parent
    return found, Plugin(folder, package_source(top), entry_point=point.value)


def _load_file(file: Path) -> tuple[list[type[Component]], Plugin]:
    namespace = Namespace(file)
    with namespace:
        found, source = _components(namespace.load()), find_source([file])
    for component in found:
        namespace.adopt(component)
    return found, Plugin(file.parent, source, file=file)


def _components(plugin: object) -> list[type[Component]]:
    manager = pluggy.PluginManager("hoverbench")
    manager.add_hookspecs(hooks.SPECS)
    manager.register(plugin)
    for hook in manager.get_hookcallers(plugin) or ():
        if not hook.has_spec():
            raise TypeError(f"unknown hook {hook.name}; {suggest(hook.name, hooks.BASES)}")
    found = [
        require_component(component, base)
        for hook_name, base in hooks.BASES.items()
        for components in getattr(manager.hook, hook_name)()
        for component in components
    ]
    if not found:
        raise TypeError("it registers nothing; return its classes from a function marked @hb.hookimpl")
    return found


def require_component(found: object, base: type[Component]) -> type[Component]:
    if isinstance(found, base):
        raise TypeError(f"return the class {type(found).__name__} from the hook, not an instance")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise TypeError(f"{found!r} is not a subclass of hb.{base.__name__}")
    if "name" in found.model_fields:
        raise TypeError(
            f'{found.__name__} needs name = "..." with no annotation, which would make it a parameter'
        )
    name = getattr(found, "name", None)
    if not (isinstance(name, str) and SLUG.fullmatch(name)):
        raise TypeError(f'{found.__name__} needs name = "..." of letters, digits, - and _, not {name!r}')
    if inspect.isabstract(found):
        raise TypeError(f"{found.__name__} lacks {' and '.join(sorted(found.__abstractmethods__))}()")
    if not hasattr(found, "kind"):
        raise TypeError(f"{found.__name__} must subclass one kind of component, such as hb.Controller")
    _require_declarations(found)
    found.model_rebuild()
    return found


def _require_declarations(found: type[Component]) -> None:
    def require(key: str, known: Iterable[str]) -> None:
        if key in found.model_fields or getattr(found, key) not in known:
            choices = " or ".join(f'"{choice}"' for choice in known)
            raise TypeError(f"{found.__name__} needs {key} = {choices}, with no annotation")

    if issubclass(found, Controller):
        require("sees", LEVELS)
    if issubclass(found, Metric):
        require("over_steps", ("mean", "sum", "last"))
        if is_reserved(found.name):
            raise TypeError(
                f"the results have a column '{found.name}' of their own; give the metric another name"
            )
    if not set(getattr(found, "history", ())) <= set(HISTORY):
        raise TypeError(f"{found.__name__}: history must be a list of some of {', '.join(HISTORY)}")

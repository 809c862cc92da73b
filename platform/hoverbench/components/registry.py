"""Finds components through entry points and loose files."""

import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_args

import pluggy

from hoverbench.components import hooks
from hoverbench.components.kinds import Component, Controller
from hoverbench.components.observation import Level
from hoverbench.components.source import Code, import_file, package_code
from hoverbench.errors import InputError, suggest
from hoverbench.scenario.draft import Draft
from hoverbench.scenario.yaml_reader import KeyPath

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Registry:
    """A plugin that fails to load is named in a warning and in `failures`; the rest still works."""

    def __init__(self, plugin_files: str | Path | Iterable[str | Path] = (), *, quiet: bool = False) -> None:
        plugin_files = [plugin_files] if isinstance(plugin_files, str | Path) else plugin_files
        self.plugin_files = tuple(dict.fromkeys(Path(file).resolve() for file in plugin_files))
        self.origins: dict[type[Component], str] = {}
        self.failures: dict[str, str] = {}
        self._by_name: dict[tuple[str, str], type[Component]] = {}
        self._code: dict[str, Code] = {}  # by origin
        # pluggy's own loader would skip a second entry point of the same name without a word.
        for point in entry_points(group="hoverbench"):
            origin = f"{point.dist.name if point.dist else point.name} ({point.value})"
            self._code[origin] = package_code(point.module.partition(".")[0])
            self._load(origin, point.load)
        for file in self.plugin_files:
            if not file.is_file():
                raise InputError(f"--plugin {file}: there is no such file")
            if not self.defined_in(file):  # unless it is installed too
                self._load(str(file), partial(self._import, file))
        for origin, cause in () if quiet else self.failures.items():
            print(f"warning: skipped the plugin {origin}: {cause}", file=sys.stderr)

    def _import(self, file: Path) -> object:
        module, self._code[str(file)] = import_file(file)
        return module

    def _load(self, origin: str, load: Callable[[], object]) -> None:
        try:
            with contextlib.redirect_stdout(sys.stderr):  # stdout is kept for results
                found = _components(load())
        except (Exception, SystemExit) as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
            line = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
            if frames and isinstance(error, RuntimeError) and "@dataclass" in str(frames[-1].line):
                line += "; remove @dataclass, as a component's annotated fields are parameters already"
            self.failures[origin] = f"{type(error).__name__}: {error}{line}"
            return
        for component in found:
            rival = self._by_name.setdefault((component.kind, component.name), component)
            if rival is not component:
                raise InputError(
                    f"the {component.kind} name '{component.name}' is taken twice: "
                    f"by {self.origins[rival]} and by {origin}. Rename or remove one"
                )
            self.origins[component] = origin

    def defined_in(self, file: Path) -> list[type[Component]]:
        """The components that this file registers, or that it defines for an installed package."""
        return [
            component
            for component, origin in self.origins.items()
            if origin == str(file)
            or (
                Path(origin) not in self.plugin_files
                and sys.modules[component.__module__].__file__ == str(file)
            )
        ]

    def code(self, component: type[Component]) -> Code:
        return self._code[self.origins[component]]

    def loose_code(self) -> list[Code]:
        return [self._code[str(file)] for file in self.plugin_files if str(file) in self._code]

    def of_kind(self, kind: str) -> dict[str, type[Component]]:
        return {name: found for (its, name), found in sorted(self._by_name.items()) if its == kind}

    def named(self, name: str) -> list[type[Component]]:
        """Components of any kind that have this name."""
        return [component for component in self.origins if component.name == name]

    def create(self, kind: str, spec: dict[str, Any], draft: Draft, path: KeyPath = ()) -> Any:
        """The component that `spec` describes. Errors blame `path` in the draft."""
        known, parameters = self.of_kind(kind), dict(spec)
        name = parameters.pop("name")
        if name not in known:
            raise draft.error(path, f"unknown {kind} '{name}'; {suggest(name, known)}")
        return draft.validate(known[name], parameters, path)


def _components(plugin: object) -> list[type[Component]]:
    manager = pluggy.PluginManager("hoverbench")
    manager.add_hookspecs(hooks)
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
    if issubclass(found, Controller) and ("sees" in found.model_fields or found.sees not in get_args(Level)):
        raise TypeError(f'{found.__name__} needs sees = "local", "global" or "oracle", with no annotation')
    found.model_rebuild()
    return found

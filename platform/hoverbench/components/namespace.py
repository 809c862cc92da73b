"""Each loose plugin's own view of `sys.path` and `sys.modules`, in force only while its code runs.

So two plugins can each have a model.py, however late they import it, and either may change `sys.path`.
"""

import functools
import hashlib
import importlib
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from hoverbench.components.kinds import Component
from hoverbench.components.learner import Trainer
from hoverbench.files import is_installed

_entered: list["Namespace"] = []
HOMES: WeakKeyDictionary[type[Component], "Namespace"] = WeakKeyDictionary()


class Namespace:
    def __init__(self, file: Path) -> None:
        self.file = file
        # After the libraries, so that a neighbour called random.py shadows nothing; before the caller's
        # folders.
        libraries = [entry for entry in sys.path if is_installed(f"{entry}{os.sep}")]
        self._path = [*libraries, str(file.parent), *(entry for entry in sys.path if entry not in libraries)]
        self._namesakes = _namesakes(file.parent)
        self._modules: dict[str, ModuleType] = {}
        self._sorted: set[str] = set()  # modules known to be ours or everyone's
        self._hidden: dict[str, ModuleType] = {}

    def load(self) -> ModuleType:
        """Runs the plugin file afresh. Call it inside `with`."""
        importlib.invalidate_caches()
        name = f"hoverbench_loose_{hashlib.sha256(bytes(self.file)).hexdigest()[:12]}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(self.file)
        exec(compile(self.file.read_bytes(), self.file, "exec"), vars(module))
        return module

    def adopt(self, component: type[Component]) -> None:
        """From now on, the methods that hoverbench calls on this class run in this namespace."""
        HOMES[component] = self
        interfaces = [
            base for base in component.__mro__ if base.__module__.startswith("hoverbench.components")
        ]
        for name in {
            name for base in interfaces for name, value in vars(base).items() if inspect.isfunction(value)
        }:
            setattr(component, name, self._bound(getattr(component, name)))

    def module_files(self) -> list[Path]:
        """Of the plugin's own modules that it has imported so far."""
        return [Path(file) for module in self._modules.values() if (file := vars(module).get("__file__"))]

    def _bound(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                result = function(*args, **kwargs)
            if isinstance(result, Trainer):
                for name in Trainer.__abstractmethods__:
                    setattr(result, name, self._bound(getattr(result, name)))
            return self._bound(result) if callable(result) else result

        return call

    def __enter__(self) -> None:
        _switch(_entered[-1] if _entered else None, self)
        _entered.append(self)

    def __exit__(self, *_: object) -> None:
        _entered.pop()
        _switch(self, _entered[-1] if _entered else None)

    def _arrive(self) -> None:
        self._outer_path, sys.path = sys.path, self._path
        # Bytecode is trusted by size and whole second, which a quick edit can leave unchanged.
        self._outer_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        self._hidden = {
            name: sys.modules.pop(name) for name in {*self._modules, *self._namesakes} if name in sys.modules
        }
        sys.modules.update(self._modules)
        if self._namesakes or len(sys.modules) != len(self._sorted):
            self._sorted = set(sys.modules)

    def _leave(self) -> None:
        self._path, sys.path = sys.path, self._outer_path
        sys.dont_write_bytecode = self._outer_bytecode
        if len(sys.modules) != len(self._sorted):
            new = sys.modules.keys() - self._sorted
            tops = {name for name in new if "." not in name and self._is_own(name)} | self._modules.keys()
            self._modules |= {name: sys.modules[name] for name in new if name.partition(".")[0] in tops}
            self._sorted = set(sys.modules)
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)

    def _is_own(self, name: str) -> bool:
        """A module beside the plugin, or one that only the plugin's changes to the path could find."""
        place = location(getattr(sys.modules[name], "__dict__", {}).get("__spec__"))
        if place is None or is_installed(place):
            return False
        outside = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
        return place.parent == self.file.parent or place != location(outside)


def _namesakes(folder: Path) -> list[str]:
    """Modules that the caller has imported from its own folders, under the name of a plugin's neighbour."""
    tops = set()
    for neighbour in pkgutil.iter_modules([str(folder)]):
        place = location(getattr(sys.modules.get(neighbour.name), "__spec__", None))
        if (
            place
            and place.parent != folder
            and not is_installed(place)
            and not neighbour.name.startswith(("hoverbench", "__"))
        ):
            tops.add(neighbour.name)
    return [name for name in sys.modules if name.partition(".")[0] in tops] if tops else []


def _switch(old: Namespace | None, new: Namespace | None) -> None:
    if old is not new:
        if old:
            old._leave()
        if new:
            new._arrive()


def location(spec: ModuleSpec | None) -> Path | None:
    """The file of a module, or the folder of a package."""
    if spec is None:
        return None
    places = spec.submodule_search_locations or [spec.origin or ""]
    return next((Path(place) for place in places if place and Path(place).exists()), None)

"""YAML with the 1.2 scalars, no duplicate keys, bounded size, and the line of every key."""

import re
from typing import Any

import yaml

from hoverbench import limits
from hoverbench.errors import InputError

KeyPath = tuple[str, ...]
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """YAML 1.1 would read 2e6 as text, 010 as 8, 1:30 as 90 and `no` as false."""


_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]{0,30}",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))


def parse_yaml(content: bytes | str, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """The document, and the line on which each key or list item stands."""
    lines: dict[KeyPath, int] = {}
    try:
        _enforce_limits(content, source)
        loader = _Loader(content)
        root = loader.get_single_node()
        if root is None:
            return None, lines
        _index(root, (), lines, source)
        return loader.construct_document(root), lines
    except yaml.MarkedYAMLError as error:
        tab = "; indent with spaces, not tabs" if "cannot start any token" in str(error.problem) else ""
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line}: not valid YAML: {error.problem} {error.context or ''}{tab}"
        ) from None
    except (yaml.reader.ReaderError, UnicodeEncodeError) as error:
        raise InputError(f"{source}: not plain UTF-8 text ({error.reason}); save it as UTF-8") from None


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers  # quotes what the loader would not read as text


def dump_yaml(values: Any) -> str:
    return yaml.dump(
        values, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )


def _enforce_limits(content: bytes | str, source: str) -> None:
    """Works on the flat stream of events, before anything recursive or expanded is built."""
    anchored: dict[str | None, tuple[int, int]] = {}  # values and levels that an alias brings
    open_nodes: list[list[Any]] = []  # anchor, values before it, deepest level inside
    values = 0
    for event in yaml.parse(content, _Loader):
        where = f"{source}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        size, levels = int(isinstance(event, yaml.NodeEvent)), 0
        if getattr(event, "tag", None):
            raise InputError(f"{where}: YAML tags such as !!str are not supported; quote text instead")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise InputError(f"{where}: the alias *{event.anchor} has no finished anchor before it")
            size, levels = anchored[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = (1, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([event.anchor, values, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inside = open_nodes.pop()
            levels = inside + 1
            anchored[anchor] = (values - before, levels)
        if open_nodes:
            open_nodes[-1][2] = max(open_nodes[-1][2], levels)
        values += size
        limits.enforce(f"{where}: the depth of nesting", len(open_nodes) + levels, limits.YAML_DEPTH)
        limits.enforce(f"{where}: the number of values, with aliases expanded,", values, limits.YAML_VALUES)


def _index(node: yaml.Node, path: KeyPath, lines: dict[KeyPath, int], source: str) -> None:
    if isinstance(node, yaml.SequenceNode):
        entries = [(str(index), item, item) for index, item in enumerate(node.value)]
    elif isinstance(node, yaml.MappingNode):
        entries = [(str(key.value), key, value) for key, value in node.value]
    else:
        return
    for name, key, value in entries:
        inner, line = (*path, name), key.start_mark.line + 1
        if inner in lines:
            raise InputError(
                f"{source}, line {line}: {'.'.join(inner)}: duplicate key, first given on line {lines[inner]}"
            )
        lines[inner] = line
        _index(value, inner, lines, source)

"""A workload's TOML file."""

from pathlib import Path
from typing import Any

from wormcast.errors import InputError, unknown
from wormcast.files.toml import TomlFile, plain_keys

_KEYS = ("steps", "inputs", "dtype", "count", "flits")
#: The keys of a step, or of a flow, whose values are nodes.
_NODES = ("root", "to", "each", "on", "selected", "source")


def read_workload(path: Path) -> dict[str, Any]:
    """The file's keys, which are options of `Workload`."""
    file = TomlFile(path)
    for key in file.values:
        with file.at(key):
            if key not in _KEYS:
                raise unknown("key of a workload", key, _KEYS)
    try:
        keys: dict[str, Any] = _plain(file.values)
    except RecursionError:
        raise InputError(f"{path} has tables that are nested too deeply") from None
    steps = keys.get("steps")
    if not (steps and isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
        raise InputError(f"{path} has no steps: begin each with a line [[steps]]")
    for step in steps:
        if isinstance(step.get("flows"), str):
            step["flows"] = file.beside(step["flows"])
    return keys


def _plain(value: Any, nodes: bool = False) -> Any:
    """Keys ignore case. As in a network's file, a node's number is a name like any other."""
    if isinstance(value, dict):
        return {key: _plain(each, key in _NODES) for key, each in plain_keys(value).items()}
    if isinstance(value, list):
        return [_plain(each, nodes) for each in value]
    return str(value) if nodes and type(value) is int else value

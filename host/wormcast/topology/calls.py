"""Reading the `calls` option. `wormcast.calls` says what the calls mean."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.options import CallOptions

_KEYS = [each.name for each in fields(CallOptions)]
_AT_RUN_TIME = "the length is given when the call is made"
#: Keys that one might expect of a call, and why it does not have them.
_NOT_KEYS = {
    "flits": _AT_RUN_TIME,
    "count": _AT_RUN_TIME,
    "algorithm": "a call has wires of its own, and one way through them",
    "members": "list them under the key `to`",
    "signed": "dtype says so, as in int32",
}

#: Gives the endpoints' numbers for a user's list of nodes.
Finder = Callable[[Any], tuple[int, ...]]
#: The endpoints of each of several groups.
GroupList = tuple[tuple[int, ...], ...]


def read_calls(entries: Any, endpoints: Finder) -> tuple[CallOptions, ...]:
    if not isinstance(entries, list | tuple):
        raise InputError(f"calls must be a list, with a table for each call, not {entries!r}")
    limits.within("the number of calls", len(entries), limits.CALLS, 0)
    calls = tuple(read_call(entry, endpoints) for entry in entries)
    for index, call in enumerate(calls):
        if any(call.name == earlier.name for earlier in calls[:index]):
            raise InputError(f"two calls are named {call.name!r}")
    return calls


def read_call(entry: Any, endpoints: Finder) -> CallOptions:
    entry = vars(entry) if isinstance(entry, CallOptions) else entry
    if not isinstance(entry, Mapping):
        raise InputError(f"a call is a table with a name and a collective, not {entry!r}")
    given = {key: value for key, value in entry.items() if value is not None}
    for key in given:
        if key in _NOT_KEYS:
            raise InputError(f"a call has no {key}: {_NOT_KEYS[key]}")
        if key not in _KEYS:
            raise unknown("key of a call", str(key), _KEYS)
    for key in ("name", "collective"):
        if key not in given:
            raise InputError(f"a call needs a {key}")
    if not isinstance(dtype := given.get("dtype", ""), str):
        # NumPy's types, and its dtypes, know their names.
        given["dtype"] = getattr(dtype, "__name__", str(dtype))
    for key in ("name", "collective", "dtype", "op", "via"):
        if not isinstance(given.get(key, ""), str):
            raise InputError(f"a call's {key} must be text, not {given[key]!r}")
    if not isinstance(given.get("control", False), bool):
        raise InputError(f"a call's control is true or false, not {given['control']!r}")
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,63}", given["name"]):
        raise InputError(
            f"{given['name']!r} cannot name a call: use up to 64 letters and digits, a letter"
            " first, with single _ between them"
        )
    if given.get("via") == "stream" and re.fullmatch(r"(lane|circuit)\d+", given["name"]):
        raise InputError(f"{given['name']!r} cannot name a call: stream ports have that name")
    if given.get("via", "memory") not in ("memory", "stream"):
        raise unknown("via", given["via"], ("memory", "stream"))
    return CallOptions(**given | _nodes(given, endpoints))


def read_each(each: Any, endpoints: Finder) -> str | GroupList:
    """The option `each` of a call or a collective: "rows", "columns", or lists of endpoints."""
    if isinstance(each, str) and each in ("rows", "columns"):
        return each
    if isinstance(each, str) or not isinstance(each, Iterable) or not (each := list(each)):
        raise InputError(f'each is "rows", "columns" or a list of groups, not {each!r}')
    return tuple(_group(nodes, endpoints) for nodes in each)


def _group(nodes: Any, endpoints: Finder) -> tuple[int, ...]:
    if not (found := endpoints(nodes)):
        raise InputError("a group needs at least one node")
    return found


def _nodes(given: Mapping[str, Any], endpoints: Finder) -> dict[str, Any]:
    found: dict[str, Any] = {"to": _group(given["to"], endpoints)} if "to" in given else {}
    each, root = given.get("each"), given.get("root")
    if each is not None:
        found["each"] = read_each(each, endpoints)
    if root is not None and each is not None:
        found["root"] = limits.within("with each, root is a place, and", root, limits.NODES, 0)
    elif root is not None:
        if len(roots := endpoints(root)) != 1:
            raise InputError(f"root is one node, not {root!r}")
        found["root"] = roots[0]
    return found

"""An application's tasks and the traffic between them, from a table, a graph or its file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wormcast import limits
from wormcast.errors import InputError
from wormcast.files import rows
from wormcast.files.columns import square
from wormcast.files.weights import PAIRS, WEIGHT, counted_rows, weight_in, weighted
from wormcast.routing.wiring import Array
from wormcast.topology import formats
from wormcast.topology.draft import ordered_names
from wormcast.topology.formats import dot, gml, graphml
from wormcast.topology.formats.edges import note_lookalikes
from wormcast.topology.graphs import node_names

#: A source task, a target task and a weight.
TaskEdge = tuple[str, str, float]

_UNIT = r"(?P<prefix>[kKmMgGtT]i?)?(?P<unit>B|[bB]ytes?|b|[bB]its?)(/s|ps)"
_RATE, _WITH_RATE = re.compile(rf"\b{_UNIT}"), re.compile(rf"(?P<number>.*[\d.])\s*{_UNIT}")
_PREFIXES = {"": 1e-6, "k": 1e-3, "m": 1.0, "g": 1e3, "t": 1e6}
_PREFIXES |= {f"{letter}i": 1024**power / 1e6 for power, letter in enumerate("kmgt", 1)}


@dataclass(frozen=True)
class TaskGraph:
    tasks: tuple[str, ...]
    #: The weight from one task to another, by their positions in `tasks`.
    weights: Mapping[tuple[int, int], float]
    #: The MB/s that a weight of 1 stands for. A table's heading may name another unit.
    unit: float = 1.0

    @cached_property
    def ends(self) -> Array:
        """A row for each of the `weights`, with its source and its target."""
        return np.array(list(self.weights))


def task_graph(given: Any) -> TaskGraph:
    """The tasks of a file, a NetworkX graph, or a list of (source, target, weight)."""
    if isinstance(given, TaskGraph):
        return given
    if isinstance(given, str | PathLike):
        graph = _read(Path(given))
        note_lookalikes(Path(given), graph.tasks, "tasks")
        return graph
    if hasattr(given, "is_directed"):
        return _from_graph(given, "the task graph", labelled=False)
    try:
        edges = [(str(a), str(b), str(weight)) for a, b, weight in given]
    except (TypeError, ValueError):
        kinds = "a file, a NetworkX graph or a list of (source, target, weight)"
        raise InputError(f"a task graph is {kinds}, not {given!r}") from None
    return _collected((), ((a, b, weight_in(weight)) for a, b, weight in edges))


def _read(path: Path) -> TaskGraph:
    reader = formats.READERS.get(path.suffix.lower())
    if reader is graphml.read_graphml:
        return _from_graph(graphml.parse(path), path.name, labelled=True)
    if reader is gml.read_gml:
        return _from_graph(gml.parse(path), path.name, labelled=True)
    if reader is dot.read_dot:
        graph = dot.parse(path)
        return _collected(map(str, graph.nodes()), _weighed(path.name, dot.edges(graph)))
    if path.suffix.lower() in (".toml", ".anynet"):
        # These formats have no weights, so each one-way link counts 1.
        network = formats.read(path)
        names = network.nodes
        return _collected(names, ((names[x.source], names[x.target], 1.0) for x in network.links))
    return _from_table(path)


def _from_table(path: Path) -> TaskGraph:
    count, found = counted_rows(path)
    header = PAIRS.header(found)
    size, names, cells = (square(path, found) if header is None else None) or (0, (), [])
    # Three rows of three numbers are more likely a list than a square.
    if not (names or size > 3):
        size, cells = count, list(PAIRS.read(path, found))
    edges = [
        (rows.node_in(source, ()), rows.node_in(target, ()), weight)
        for _, source, target, weight in weighted(path, cells)
    ]
    named = {name for edge in edges for name in edge[:2]}
    numbers = set(map(str, range(limits.within("the number of tasks", size, limits.TASKS, 0))))
    graph = _collected(names or (numbers if named <= numbers else ()), edges)
    heading = " ".join(found[header].cells).replace("_", " ") if header is not None else ""
    rate = _RATE.search(heading)
    return replace(graph, unit=_megabytes(rate)) if rate else graph


def _megabytes(rate: re.Match[str]) -> float:
    """A unit that `_RATE` has matched, in MB/s."""
    bits = rate["unit"] == "b" or rate["unit"].lower().startswith("bit")
    return _PREFIXES[(rate["prefix"] or "").lower()] / (8 if bits else 1)


def _from_graph(graph: Any, name: str, labelled: bool) -> TaskGraph:
    names = node_names(graph, name, labelled)
    undirected = not graph.is_directed()
    edges = (
        (names[source], names[target], attributes, undirected or attributes.get(graphml.TWO_WAY))
        for source, target, attributes in graph.edges(data=True)
        if not attributes.get(graphml.WAY_BACK)
    )
    return _collected(names.values(), _weighed(name, edges))


def _weighed(name: str, edges: Iterable[tuple[Any, ...]]) -> Iterator[TaskEdge]:
    """From (source, target, attributes, two-way). The two ways of an edge share its weight."""
    found = [(a, b, _weight_of(attributes), two_way) for a, b, attributes, two_way in edges]
    given = any(text for _, _, text, _ in found)
    for source, target, text, two_way in found:
        try:
            weight = _weight_with_unit(text) if given else 1.0
        except InputError as error:
            raise InputError(f"{name}, the edge from {source} to {target}: {error}") from None
        if two_way:
            yield from ((source, target, weight / 2), (target, source, weight / 2))
        else:
            yield source, target, weight


def _weight_with_unit(text: str) -> float:
    """A number, or a bandwidth such as `1.5 GB/s`, which is given in MB/s."""
    rate = _WITH_RATE.fullmatch(text.strip())
    return (
        weight_in(rate["number"], commas="," in text) * _megabytes(rate)
        if rate
        else weight_in(text)
    )


def _weight_of(attributes: Mapping[str, Any]) -> str:
    """An edge's `bandwidth`, its `weight` or the like, or else a label that may be a weight."""
    given = {str(key).lower(): str(value) for key, value in attributes.items() if value != ""}
    for key in ("bandwidth", *WEIGHT.headings):
        if key in given:
            return given[key]
    label = given.get("label", "")
    return label if rows.is_number(label) or _WITH_RATE.fullmatch(label.strip()) else ""


def _collected(tasks: Iterable[str], edges: Iterable[TaskEdge]) -> TaskGraph:
    """Repeated edges add up. What a task sends to itself never enters the network."""
    edges = list(edges)
    names = ordered_names(dict.fromkeys([*tasks, *(name for edge in edges for name in edge[:2])]))
    limits.within("the number of tasks", len(names), limits.TASKS, 0)
    position = {name: number for number, name in enumerate(names)}
    weights = defaultdict[tuple[int, int], float](float)
    for source, target, weight in edges:
        if weight and source != target:
            weights[position[source], position[target]] += weight
    if not weights:
        raise InputError("the task graph has no traffic between two tasks")
    return TaskGraph(tuple(names), dict(sorted(weights.items())))

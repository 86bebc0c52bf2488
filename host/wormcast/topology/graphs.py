"""Networks from NetworkX graphs."""

import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

from wormcast.topology.draft import Draft
from wormcast.topology.names import name_of
from wormcast.topology.network import Network


def from_graph(graph: Any) -> Network:
    """A directed graph's links are one-way. Edges may have a `latency`, and nodes `endpoints`."""
    draft = Draft(str(graph.name or "graph"))
    names = dict(zip(graph, distinct(draft.name, map(name_of, graph)), strict=True))
    for node, endpoints in graph.nodes(data="endpoints"):
        draft.router(names[node], endpoints)
    for source, target, latency in graph.edges(data="latency", default=1):
        draft.link(names[source], names[target], latency, two_way=not graph.is_directed())
    return draft.finish()


def distinct(owner: str, labels: Iterable[str]) -> list[str]:
    """The labels, with `#2`, `#3` and so on after those that repeat."""
    names = list(labels)
    taken, renamed = set(names), []
    uses: Counter[str] = Counter()
    for position, label in enumerate(names):
        uses[label] += 1
        if uses[label] > 1:
            while (name := f"{label}#{uses[label]}") in taken:
                uses[label] += 1
            taken.add(name)
            names[position] = name
            renamed.append(name)
    if renamed:
        shown = ", ".join(renamed[:5]) + (", ..." if len(renamed) > 5 else "")
        warnings.warn(f"{owner}: repeated names became {shown}", stacklevel=2)
    return names

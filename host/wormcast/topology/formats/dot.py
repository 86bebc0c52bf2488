"""DOT, read by Graphviz."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from wormcast import limits
from wormcast.errors import InputError
from wormcast.rows import read_text
from wormcast.topology.draft import Draft
from wormcast.topology.graphviz import messages
from wormcast.topology.network import Network


def read_dot(path: Path) -> Network:
    """An arrow is a one-way link, unless it has `dir=both` or `dir=none`."""
    graph = _parse(path)
    draft = Draft(path.name)
    try:
        nodes = graph.nodes()
    except TypeError:
        # Graphviz takes such nodes to be anonymous.
        raise InputError(f"{path}: a node needs a name, which does not start with %") from None
    for node in nodes:
        draft.router(str(node), node.attr.get("endpoints") or None)
        if (label := node.attr.get("label")) and "\\" not in label:
            draft.aliases[str(node)] = label
    for edge in graph.edges_iter():
        direction = edge.attr.get("dir") or ("forward" if graph.directed else "none")
        source, target = map(str, edge[::-1] if direction == "back" else edge)
        two_way = direction in ("both", "none")
        draft.link(source, target, edge.attr.get("latency") or 1, two_way=two_way)
    return draft.finish()


def _parse(path: Path) -> Any:
    from pygraphviz import AGraph

    # The text has been decoded, so its `charset` no longer applies.
    text, graph = re.sub(r'\bcharset(?="?\s*=)', "Charset", read_text(path)), None
    with messages() as printed, suppress(ValueError):
        graph = AGraph(string=text)
    errors = [line.removeprefix("Error: ") for line in printed if line.startswith("Error: ")]
    if errors or graph is None:
        raise InputError(f"{path} is not valid DOT: {errors[0] if errors else 'it has no graph'}")
    if printed:
        warnings.warn(f"{path.name}: {printed[0].removeprefix('Warning: ')}", stacklevel=2)
    limits.within("the number of routers", graph.number_of_nodes(), limits.NODES, 0)
    return graph

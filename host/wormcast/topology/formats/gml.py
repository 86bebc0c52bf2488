"""GML, read by NetworkX."""

import re
from pathlib import Path

from wormcast.errors import InputError
from wormcast.rows import captured, read_text
from wormcast.topology.formats.census import require_few_links, require_few_routers
from wormcast.topology.graphs import PARSE_ERRORS, from_graph
from wormcast.topology.network import Network

#: Strings and comments come first, so that nothing inside them matches.
_TOKEN = re.compile(r'"[^"]*"|#.*|(?P<graph>\bgraph\s*\[)|(?P<key>\bkey\b)')
_ENTRY = r'"[^"]*"|#.*|%s\s*(\[)[^]"#]*'


def read_gml(path: Path) -> Network:
    text = read_text(path)
    require_few_routers(path, captured(_ENTRY % "node", text))
    require_few_links(path, (1 for _ in captured(_ENTRY % "edge", text)))
    text = _TOKEN.sub(_allow_repeats, text)
    import networkx as nx

    try:
        graph = nx.parse_gml(text.split("\n"), label=None)
    except (nx.NetworkXError, *PARSE_ERRORS) as error:
        reason = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise InputError(f"{path} is not valid GML: {reason}") from None
    return from_graph(graph, path.name, labelled=True)


def _allow_repeats(match: re.Match[str]) -> str:
    """NetworkX takes a repeated edge only in a multigraph, and only if its key is new."""
    if match.lastgroup == "graph":
        return f"{match[0]} multigraph 1 "
    return "Key" if match.lastgroup == "key" else match[0]

"""`wormcast route`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import islice
from typing import Any

from wormcast.cli import options, output_file
from wormcast.cli.output import print_facts, print_json, working
from wormcast.routing import routing_for
from wormcast.routing.parker import shortest_paths
from wormcast.topology.names import counted, printable
from wormcast.topology.network import Network

#: `--all` counts every path, and lists about this many routers' worth of them.
_LISTED = 500_000


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    parser.add_argument("source", metavar="FROM")
    parser.add_argument("target", metavar="TO")
    parser.add_argument("--all", action="store_true", help="list every shortest path too")
    parser.add_argument(
        "-o", "--output", type=output_file, metavar="FILE", help="draw: .svg, .png, .pdf"
    )


def main(arguments: Namespace) -> int:
    network = options.network_from(arguments)
    source, target = network.endpoint(arguments.source), network.endpoint(arguments.target)
    network.require_reachable([source], [target])
    with working("routing"):
        routing = routing_for(network)
        channels = routing.path(source, target)
    path = [network.endpoints[source], *(link.target for link, _ in channels)]
    facts: dict[str, Any] = {
        "routing": routing.name,
        "adaptive": routing.adaptive,
        "path": path,
        "vcs": [vc for _, vc in channels],
        "parallel": [link.parallel for link, _ in channels],
        "hops": len(channels),
        "link_cycles": sum(network.cycles(link) for link, _ in channels),
    }
    if arguments.all:
        count, paths = shortest_paths(network, source, target)
        listed = list(islice(paths, 1 + _LISTED // len(path)))
        facts |= {"path_count": count, "paths": listed}
    if arguments.output:
        from wormcast.report.drawing import draw

        draw(network, arguments.output, route=path)
    if arguments.json:
        print_json(facts)
    else:
        _print(network, _ends(network, source, target), facts, routing.vcs)
    return 0


def _ends(network: Network, source: int, target: int) -> dict[str, str]:
    """The routers of the two nodes, unless all nodes have their routers' names."""
    if network.nodes == network.endpoint_names:
        return {}
    names, routers = network.endpoint_names, network.endpoints
    return {
        end: f"node {names[node]}, at router {network.nodes[routers[node]]}"
        for end, node in (("from", source), ("to", target))
    }


def _print(network: Network, ends: dict[str, str], facts: dict[str, Any], vcs: int) -> None:
    lines = ends | {
        "routers" if ends else "path": _spelled(network, facts["path"]),
        "routing": facts["routing"]
        + ", which may also take others: packets may overtake" * facts["adaptive"],
        "hops": facts["hops"],
    }
    if facts["link_cycles"] != facts["hops"]:
        lines["link_cycles"] = facts["link_cycles"]
    if vcs > 1 and facts["vcs"]:
        lines["VCs"] = facts["vcs"]
    if any(facts["parallel"]):
        lines["parallel_links"] = facts["parallel"]
    print_facts(lines)
    if "paths" in facts:
        count, listed = facts["path_count"], facts["paths"]
        first = f", of which the first {len(listed):,}" * (len(listed) < count)
        print(f"\n{counted(count, 'shortest path')}{first}:")
        print(*(_spelled(network, path) for path in listed), sep="\n")


def _spelled(network: Network, path: Sequence[int]) -> str:
    """The routers' names, with their addresses on a hypercube."""
    names = " -> ".join(printable(network.nodes[router]) for router in path)
    if network.family != "hypercube":
        return names
    return f"{names}  ({' '.join(f'{router:0{network.sizes[0]}b}' for router in path)})"

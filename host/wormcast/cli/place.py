"""`wormcast place`"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import wormcast
from wormcast.cli import options, output_file, size
from wormcast.cli.output import print_facts, print_json, print_table, working
from wormcast.errors import InputError
from wormcast.topology.names import printable

if TYPE_CHECKING:
    from wormcast.tasks.placed import Busiest, Placed


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser, several=True)
    add = parser.add_argument_group("tasks").add_argument
    add("--graph", required=True, metavar="FILE", help="source, destination and weight, or a graph")
    add("--pin", action="append", default=[], metavar="TASK=NODE", help="fix a task; repeatable")
    add("--clock", type=float, metavar="MHZ", help="take weights as MB/s, and tell if they fit")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")
    add("--effort", type=float, default=1.0, metavar="X", help="search X times as long")
    add = parser.add_argument_group("traffic between the nodes, of the best network").add_argument
    add("-o", "--output", type=output_file, metavar="FILE", help="for sweep --traffic matrix:FILE")
    add("--flows", type=output_file, metavar="FILE", help="for run NETWORK flows --flows FILE")
    add("--flits", type=int, default=64, metavar="N", help="of the heaviest flow (default: 64)")
    add = parser.add_argument_group("ranking several networks").add_argument
    add("--size", action=BooleanOptionalAction, default=True, help="also by LUTs (default: yes)")
    size.add_target(parser, "also place a tile of each, and show MHz and nanoseconds (slow)")


def main(arguments: Namespace) -> int:
    from wormcast.tasks.graph import task_graph

    hardware, graph = options.hardware_from(arguments), task_graph(arguments.graph)
    networks = [wormcast.network(spec, **hardware) for spec in arguments.network]
    sized = len(networks) > 1 and size.asked(arguments)
    settings = {name: getattr(arguments, name) for name in ("clock", "seed", "effort")}
    with working("placing"):
        pins = _pins(arguments.pin)
        placements = [wormcast.place(each, graph, pin=pins, **settings) for each in networks]
    if len(placements) > 1:
        best = _print_ranking(placements, arguments, sized)
    elif (best := placements[0]) and arguments.json:
        print_json(best.summary())
    else:
        _print_placement(best)
    if arguments.flows:
        best.save_flows(arguments.flows, arguments.flits)
    if arguments.output:
        best.save_traffic(arguments.output)
    return int(best.fits is False)


def _pins(given: Sequence[str]) -> dict[str, str]:
    pins: dict[str, str] = {}
    for text in given:
        for entry in text.split(",") if text.count("=") > 1 else [text]:
            task, _, node = (part.strip() for part in entry.partition("="))
            if not task or not node:
                raise InputError(f"a pin is TASK=NODE, such as cpu=5, not {entry!r}")
            if pins.setdefault(task, node) != node:
                raise InputError(f"task {task} is pinned to both {pins[task]} and {node}")
    return pins


def _print_placement(placed: Placed) -> None:
    def described(busiest: Busiest | None) -> str:
        if busiest is None:
            return "none: the tasks share a router"
        if not placed.clock:
            return f"{busiest.name} carries a weight of {busiest.load:,.6g}"
        rate, share = busiest.load * placed.graph.unit, placed.mhz_for(busiest) / placed.clock
        return f"{busiest.name} carries {rate:,.6g} MB/s, {share:.0%} of what it can"

    network = placed.network
    facts = {
        "network": network.title,
        "cost": f"{round(placed.cost, 3):,.12g} (the sum of weight times route latency)",
        "busiest link": described(placed.busiest_link),
        "busiest port": described(placed.busiest_port),
    }
    if placed.clock:
        verdict = f"{'fit' if placed.fits else 'do not fit'} at {placed.clock:g} MHz"
        needed = f"{placed.least_mhz:.4g} MHz at {network.options.width} bits"
        facts["bandwidths"] = f"{verdict}: they need {needed}"
        if placed.fits:
            facts["as a sweep"] = f"--loads {placed.load_at(placed.clock):.4g}"
    print_facts(facts)
    print()
    nodes = network.endpoint_names
    print_table(["task", "node"], [(task, nodes[at]) for task, at in placed.placement.items()])


def _print_ranking(placements: Sequence[Placed], arguments: Namespace, sized: bool) -> Placed:
    """Run each placement's traffic, and print the networks in order. Gives the best placement."""
    from wormcast.tasks.place import rank

    with working("running the traffic on each network"):
        ranked = rank(placements, seed=arguments.seed)
    records: list[dict[str, Any]] = [
        placed.summary() | {"latency_mean": point.latency_mean, "saturated": point.saturated}
        for placed, _, point in ranked
    ]
    sizes = [size.beside(arguments, each.placed.network) for each in ranked if sized]
    for record, found in zip(records, sizes, strict=False):
        record |= size.keys(found, latency_ns=record["latency_mean"])
        record["size_rank"] = 1 + sum(other.luts < found.luts for other in sizes)
    best = ranked[0].placed
    if arguments.json:
        print_json(best.summary() | {"ranking": records})
        return best
    for rank_, record in enumerate(records, 1):
        record["rank"] = rank_
        if record["saturated"]:
            record["latency_mean"] = record["latency_ns"] = None
    headings = {"rank": "rank", "network": "network", "cost": "cost", "least_mhz": "needs MHz"}
    headings |= {"latency_mean": "latency (cycles)"}
    headings |= {"luts": "LUTs", "size_rank": "rank by LUTs"} if sizes else {}
    headings |= {"mhz": "reaches MHz", "latency_ns": "latency (ns)"} if arguments.place else {}
    print(f"Packets of 4 flits on the RTL, with the weights as MB/s at {ranked[0].mhz:.4g} MHz.")
    print_table(list(headings.values()), [[record[key] for key in headings] for record in records])
    for record in records:
        if record["saturated"]:
            print(f"{printable(record['network'])} is saturated: try a higher --clock or --width.")
    print()
    _print_placement(best)
    return best

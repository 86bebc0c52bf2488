"""`wormcast place`"""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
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
    add(
        "--clock", type=_megahertz, metavar="MHZ", help="take weights as MB/s, and tell if they fit"
    )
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


def _megahertz(text: str) -> float:
    try:
        return float(text.lower().removesuffix("mhz"))
    except ValueError:
        raise ArgumentTypeError(f"give a number of MHz, such as 150, not {text!r}") from None


def _figure(value: float) -> str:
    """Four digits or more, and no exponent on a large number."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _print_placement(placed: Placed) -> None:
    def described(busiest: Busiest | None, prefix: str = "") -> str:
        if busiest is None:
            return "none: the tasks share a router"
        if not placed.clock:
            return f"{prefix}{busiest.name} carries a weight of {_figure(busiest.load)}"
        rate, share = busiest.load * placed.graph.unit, placed.mhz_for(busiest) / placed.clock
        return f"{prefix}{busiest.name} carries {_figure(rate)} MB/s, {share:.0%} of what it can"

    network = placed.network
    routers_differ = network.nodes != network.endpoint_names
    facts = {
        "network": network.title,
        "cost": f"{round(placed.cost, 3):,.12g} (the sum of weight times route latency)",
        "busiest link": described(placed.busiest_link, "between routers " * routers_differ),
        "busiest port": described(placed.busiest_port),
    }
    if placed.clock:
        verdict = f"{'fit' if placed.fits else 'do not fit'} at {placed.clock:,.12g} MHz"
        needed = f"{_figure(placed.least_mhz)} MHz at {network.options.width} bits"
        facts["bandwidths"] = f"{verdict}: they need {needed}"
        if placed.fits:
            facts["as a sweep"] = f"--loads {placed.load_at(placed.clock):.4g}"
    print_facts(facts)
    print()
    rows = [
        (task, network.endpoint_names[at], network.nodes[network.endpoints[at]])
        for task, at in placed.placement.items()
    ]
    print_table(["task", "node", "router"] if routers_differ else ["task", "node"], rows)


def _print_ranking(cheapest: Sequence[Placed], arguments: Namespace, sized: bool) -> Placed:
    """Run each placement's traffic, and print the networks in order. Gives the best placement."""
    from wormcast.tasks.ranking import FLITS, measure, ranks

    with working("running the traffic on each network"):
        results = measure(cheapest, arguments.seed, arguments.effort)
    sizes = [size.beside(arguments, placed.network) for placed in cheapest if sized]
    ranked = ranks(results, [found.luts for found in sizes])
    records: list[dict[str, Any]] = []
    for at, rank in ranked.items():
        placed, _, point, least_cost = results[at]
        record = placed.summary() | {"rank": rank, "least_cost": least_cost}
        record |= {key: getattr(point, key) for key in ("latency_mean", "latency_ci", "saturated")}
        if sizes:
            record |= size.keys(sizes[at], latency_ns=point.latency_mean)
            record["size_rank"] = 1 + sum(other.luts < sizes[at].luts for other in sizes)
        records.append(record)
    best, mhz, *_ = results[next(iter(ranked))]
    if arguments.json:
        print_json(best.summary() | {"ranking": records})
        return best
    print(f"Packets of {FLITS} flits on the RTL, with the weights as MB/s at {_figure(mhz)} MHz.")
    _print_records(records, sized, arguments.place)
    print()
    _print_placement(best)
    return best


def _print_records(records: Sequence[dict[str, Any]], sized: bool, timed: bool) -> None:
    """The ranking's table, and what a reader must know about it."""

    def shown(record: dict[str, Any], key: str) -> Any:
        value = None if record["saturated"] and key.startswith("latency") else record[key]
        if key == "latency_ci" and value:
            return float(f"{value:.2g}")
        return size.plain(value) if isinstance(value, float) else value

    headings = {"rank": "rank", "network": "network", "cost": "cost", "least_mhz": "needs MHz"}
    headings |= {"latency_mean": "latency (cycles)", "latency_ci": "+/- (95%)"}
    headings |= {"luts": "LUTs", "size_rank": "rank by LUTs"} if sized else {}
    headings |= {"mhz": "reaches MHz", "latency_ns": "latency (ns)"} if timed else {}
    print_table(list(headings.values()), [[shown(x, key) for key in headings] for x in records])
    shared = [record["rank"] for record in records if not record["saturated"]]
    if len(set(shared)) < len(shared):
        order = f"{'LUTs, then ' * sized}least cost, then router ports"
        print(f"Networks whose latencies overlap share a rank, in order of {order}.")
    for record in records:
        name = printable(record["network"])
        if record["saturated"]:
            print(f"{name} is saturated: try a higher --clock or --width.")
        elif record["cost"] > record["least_cost"]:
            least = _figure(record["least_cost"])
            print(f"{name} can have a cost of {least}, but is then slower: flows share links.")

"""`wormcast sweep`"""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wormcast
from wormcast import devices
from wormcast.cli import reports, size
from wormcast.cli.hardware import how_to_parse
from wormcast.cli.options import ROUTER_OPTIONS, add_changes, code_or_name
from wormcast.cli.output import print_json, print_table, working
from wormcast.files import note_input
from wormcast.options import flag
from wormcast.report.cells import cell
from wormcast.usercode import names_code

if TYPE_CHECKING:
    from wormcast.export.size import Size
    from wormcast.sweeps.results import Curve, Sweep
    from wormcast.topology.network import Network

_TRAFFIC = (
    "uniform (the default), transpose, bit-complement, bit-reverse, shuffle, tornado, neighbour,"
    " hotspot[:NODES], permutation[:TARGETS], matrix:FILE.csv or trace:FILE.csv; repeatable"
)
_COLUMNS = {
    "offered": "offered",
    "accepted": "accepted",
    "latency_mean": "latency",
    "latency_ci": "+-",
    "latency_p50": "p50",
    "latency_p90": "p90",
    "latency_p99": "p99",
    "latency_max": "max",
    "packets": "packets",
}
_BUSIEST = 8
_IN_THE_NAME = ("network", "failed_nodes", "failed_links")


def list_of(kind: Callable[[str], Any]) -> dict[str, Any]:
    """The arguments for an option that takes several values, at once or by being repeated."""

    def values(text: str) -> list[Any]:
        return [kind(part.strip()) for part in text.split(",")]

    values.__name__ = f"list of {kind.__name__}"
    return {"type": values, "action": "extend"}


def _names(text: str) -> list[str]:
    """Commas separate plain names, but not the nodes or the path that follow one."""
    return [text] if set(text) & set(":./") else text.split(",")


def _routings(text: str) -> list[str]:
    """Commas separate names and `module:Name`s, but not the parts of a path."""
    parts = text.split(",")
    return parts if any(map(names_code, parts)) else _names(text)


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    parser.argument_default = SUPPRESS
    parser.epilog = "Several networks, or values such as 2,4, give a curve for each combination."
    parser.add_argument("network", metavar="NETWORK", nargs="+", help="a family or a file")
    group = parser.add_argument_group("hardware")
    names: dict[str, Any] = {"type": _names, "action": "extend"}
    lists = {name: list_of(int) for name in ("depth", "vcs", "planes")}
    lists["routing"] = names | {"type": _routings}
    for name in ROUTER_OPTIONS:
        how = how_to_parse(name) | lists.get(name, {})
        how["metavar"] += ",..." * (name in lists)
        group.add_argument(flag(name), **how)
    add_changes(group)

    add = parser.add_argument_group("traffic").add_argument
    add("--traffic", **names, metavar="NAME,...", help=_TRAFFIC)
    add("--flits", **list_of(str), metavar="N,...", help="in a packet (4), or a mix: 1:3+5:1")
    add("--burst", **list_of(float), metavar="N,...", help="mean packets back to back (1)")
    add("--hotspot-share", type=float, metavar="X", help="of packets that go to hotspots (0.1)")
    add("--seed", **list_of(int), metavar="N,...", help="default: 0")

    add = parser.add_argument_group("measuring").add_argument
    text = "flits a node a cycle (default: search for saturation)"
    add("--loads", **list_of(float), metavar="X,...", help=text)
    add("--cycles", type=int, metavar="N", help="to measure at each load (default: 10000)")
    add("--warmup", type=int, metavar="N", help="cycles before those (default: a fifth as many)")
    add("--links", action="store_true", help="count each link's flits and stalls")
    add("--device", help="engine (the default), icarus, verilator, serial:PORT")
    add("--jobs", type=int, metavar="N", help="processes (default: as many cores as help)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("-o", "--output", type=Path, metavar="FILE", help=".csv or .json to save to, and resume")
    reports.add_report(parser)
    size.add_beside(parser)


def main(arguments: Namespace) -> int:
    sized, own = size.asked(arguments), ("json", "report", *size.BESIDE)
    given = {name: value for name, value in vars(arguments).items() if name not in own}
    if "routing" in given:
        given["routing"] = [code_or_name("routing", each) for each in given["routing"]]
    # Counting links would measure saved points again, and a board may have no counters.
    if arguments.report and "output" not in given and not devices.is_board(given.get("device")):
        given["links"] = True
    # The file of points is read too, and the sweep refuses one that holds anything else.
    if "output" in given:
        note_input(given["output"])
    with working("sweeping"):
        result = wormcast.sweep(**given)
    sizes = [size.beside(arguments, curve.network) for curve in result.curves * sized]
    if arguments.json:
        print_json(_summary(result, sizes))
    elif len(result.curves) == 1 or "loads" in given:
        for place, curve in enumerate(result.curves):
            print(end="\n" * bool(place))
            _print_curve(curve, sizes[place] if sizes else None)
    else:
        from wormcast.report.curves import table

        faulty = (curve.network for curve in result.curves if curve.network.faults)
        for line in dict.fromkeys(network.title for network in faulty):
            print(line)
        cycles = [curve.zero_load_latency for curve in result.curves]
        print_table(*size.widened(table(result.curves), sizes, "zero-load latency", cycles))
        unordered = (c.settings["routing"] for c in result.curves if _overtakes(c.network))
        if names := ", ".join(map(cell, dict.fromkeys(unordered))):
            print(f"packets may overtake with {names}")
    reports.write_reports(result, arguments)
    return 0


def _summary(result: Sweep, sizes: Sequence[Size]) -> dict[str, Any]:
    summary = result.summary()
    for curve, found in zip(summary.get("curves", [summary]), sizes, strict=False):
        curve |= size.keys(found, zero_load_ns=curve["zero_load_latency"])
        for point in curve["points"]:
            point["latency_mean_ns"] = found.nanoseconds(point["latency_mean"])
    return summary


def _overtakes(network: Network) -> bool:
    from wormcast.routing.choice import may_overtake

    return may_overtake(network)


def print_settings(network: Network, settings: Mapping[str, Any]) -> None:
    shown = {k: v for k, v in settings.items() if v is not None and k not in _IN_THE_NAME}
    shown["routing"] = str(shown["routing"]) + " (packets may overtake)" * _overtakes(network)
    print(f"{network.title}:", ", ".join(f"{k} {cell(v)}" for k, v in shown.items()))


def _print_curve(curve: Curve, hardware: Size | None) -> None:
    print_settings(curve.network, curve.settings)
    print("loads in flits a node a cycle, latencies in cycles")
    header = list(_COLUMNS.values())
    rows = [[getattr(point, key) for key in _COLUMNS] for point in curve.points]
    if hardware and hardware.mhz:
        header.append("latency (ns)")
        rows = [
            [*row, size.plain(hardware.nanoseconds(p.latency_mean))]
            for row, p in zip(rows, curve.points, strict=True)
        ]
    notes = ("saturated" * point.saturated for point in curve.points)
    print_table([*header, ""], [[*row, note] for row, note in zip(rows, notes, strict=True)])
    print(f"zero-load latency {cell(curve.zero_load_latency)} cycles")
    found = "" if curve.saturation is None else f"saturation at {cell(curve.saturation)}, "
    print(f"{found}ideal bound {cell(curve.ideal)} flits a node a cycle")
    if hardware:
        print()
        cycles = [curve.zero_load_latency]
        print_table(
            *size.widened((["FPGA"], [[hardware.fpga]]), [hardware], "zero-load latency", cycles)
        )
    if links := curve.points[-1].links:
        print(f"\nthe busiest links at load {cell(curve.points[-1].offered)} (--json has all)")
        busiest = sorted(links, key=lambda link: -link["flits"])[:_BUSIEST]
        print_table(list(links[0]), [list(link.values()) for link in busiest])

"""`wormcast size`, and the sizes that `compare` and `sweep` can show beside their cycles."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import wormcast
from wormcast.cli.design import add_design, design_from
from wormcast.cli.output import print_json, print_table, working
from wormcast.sizing.families import FAMILIES, Area, family_named
from wormcast.topology.names import printable

if TYPE_CHECKING:
    from wormcast.export.size import Size

#: The names under which `add_beside` parses its options.
BESIDE = ("size", "fpga", "place")
#: The heading of each figure that other commands show, by its key.
_HEADINGS = {"luts": "LUTs", "flip_flops": "flip-flops", "block_rams": "block RAMs", "mhz": "MHz"}


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    add_target(parser, "also place and route the largest tile, for the clock rate")
    add_design(parser)
    parser.epilog = "NETWORK may be the NAME.json of an export."


def main(arguments: Namespace) -> int:
    design = design_from(arguments)
    found = _measure(arguments, **design)
    if arguments.json:
        print_json(found.summary())
        return 0
    family, network = family_named(found.fpga), design["network"]
    what = f"router {arguments.router} of " * (arguments.router is not None)
    print(
        f"{printable(what + network.title)} on {family.title}: LUTs of"
        f" {family.lut_inputs} inputs, block RAMs of {family.block_ram_kbits} kbit"
    )
    whole = Area(*(getattr(found, figure) for figure in Area._fields))
    print_table(
        ["part", "LUTs", "flip-flops", "block RAMs", "LUTs that are RAM"],
        [(part, *area) for part, area in (*found.parts.items(), ("total", whole))],
    )
    if found.mhz is not None and family.placer:
        tile = f"the tile of router {printable(found.placed)}" if found.placed else "all of it"
        print(f"{found.mhz:g} MHz: {tile}, placed alone on an {family.placer.device}")
    return 0


def add_beside(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("size, as `wormcast size` tells it")
    group.add_argument("--size", action="store_true", default=False, help="show LUTs and RAM")
    add_target(group, "also place a tile of each, and show MHz and nanoseconds (slow)")


def asked(arguments: Namespace) -> bool:
    """Whether sizes are to be shown. It refuses bad options, so call it before any long work."""
    if not any(getattr(arguments, name) for name in BESIDE):
        return False
    from wormcast.export.size import flow_for

    flow_for(arguments.fpga or "ecp5", arguments.place)
    return True


def beside(arguments: Namespace, network: Any, **options: Any) -> Size:
    """The size of a network's export with one stream port at each node."""
    one_port = replace(network, options=replace(network.options, ports=None))
    return _measure(arguments, one_port, **options)


def keys(found: Size, **cycles: float | None) -> dict[str, Any]:
    """What a size adds to a JSON record, with the nanoseconds of each of the `cycles`."""
    figures = {key: getattr(found, key) for key in ("fpga", *_HEADINGS)}
    return figures | {key: found.nanoseconds(value) for key, value in cycles.items()}


def widened(
    table: tuple[list[str], list[list[Any]]],
    sizes: Sequence[Size],
    time: str,
    cycles: Sequence[float],
) -> tuple[list[str], list[list[Any]]]:
    """A table with each row's size and, if it was placed, its `cycles` as a `time` in ns."""
    header, rows = table
    if not sizes:
        return table
    records = [keys(found, ns=count) for found, count in zip(sizes, cycles, strict=True)]
    headings = _HEADINGS | {"ns": f"{time} (ns)"}
    shown = [key for key in headings if records[0][key] is not None]
    more = ([plain(record[key]) for key in shown] for record in records)
    rows = [row + cells for row, cells in zip(rows, more, strict=True)]
    return header + [headings[key] for key in shown], rows


def plain(figure: float | None) -> float | None:
    """A table would give a long time an exponent."""
    return round(figure) if figure and figure >= 1000 else figure


def add_target(group: Any, placing: str) -> None:
    text = f"{', '.join(FAMILIES)} (default: ecp5)"
    group.add_argument("--fpga", default=None, metavar="FAMILY", help=text)
    group.add_argument("--place", action="store_true", default=False, help=placing)


def _measure(arguments: Namespace, network: Any, **options: Any) -> Size:
    with working("synthesising" + ", and placing" * arguments.place):
        fpga = arguments.fpga or "ecp5"
        return wormcast.size(network, fpga=fpga, place=arguments.place, **options)

"""`wormcast build`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from wormcast.cli import options
from wormcast.cli.hardware import add_parts, parts_from
from wormcast.cli.output import print_facts, print_json, print_table, working
from wormcast.errors import InputError


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    parser.add_argument(
        "--board", required=True, help="ulx3s, icebreaker, tangnano9k, arty-a7, or module:Class"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", required=True)
    parser.add_argument("--program", action="store_true", help="load it with openFPGALoader")
    parser.add_argument(
        "--clock",
        type=float,
        metavar="MHZ",
        help="default: the board's own, or a lower one if need be",
    )
    parser.add_argument("--baud", type=int, help="default: the rate that serial:PORT uses")
    parser.add_argument("--seed", type=int, default=1, help="of the placer")
    parser.add_argument("--dry-run", action="store_true", help="describe it for `wormcast board`")
    add_parts(parser, "sequencer", "traffic", "probes", always="collectives")
    parser.epilog = "The board chooses the width, and each size that is left out."


def main(arguments: Namespace) -> int:
    from wormcast.boards import build
    from wormcast_boards.protocol import BAUD

    folder = arguments.output
    sizes = parts_from(arguments) | {"width": arguments.width}
    network = options.network_from(arguments)
    baud = BAUD if arguments.baud is None else arguments.baud
    design = build.design(network, arguments.board, mhz=arguments.clock, baud=baud, **sizes)
    loader = build.loader_for(design) if arguments.program else None
    if not arguments.json:
        print(f"{network.name} on {arguments.board}, with these options (see --help):")
        print_facts({name: value for name, value in design.choices.items() if value != ()})
    with _stages() as progress:
        report = build.build(
            design, folder, seed=arguments.seed, dry=arguments.dry_run, progress=progress
        )
    report |= {k: str(folder / report[k]) for k in ("bitstream", "project") if report.get(k)}
    if arguments.json:
        print_json(report)
    else:
        _print(report)
    if loader:
        if not report["bitstream"]:
            raise InputError("this build makes no bitstream, so there is nothing to program")
        build.program(loader, Path(report["bitstream"]))
    return 0


@contextmanager
def _stages() -> Iterator[Callable[[str], None]]:
    """Show the stage that the build is at."""
    shown = [""]
    with ExitStack() as stack:

        def show(stage: str) -> None:
            if stage != shown[0]:
                shown[0] = stage
                stack.close()
                stack.enter_context(working(stage))

        yield show


def _print(report: dict[str, Any]) -> None:
    if "project" in report:
        print(f"\nno open tool builds for this FPGA: run {report['project']} in its folder")
    if not report["bitstream"]:
        return
    print()
    rows = [
        (name.replace("_", " "), use["used"], use["available"])
        for name, use in report["resources"].items()
    ]
    print_table(["resource", "used", "available"], rows)
    print(f"\nmeets {report['clock_mhz']:g} MHz, and would reach {report['fmax_mhz']:g} MHz")
    if "missed_mhz" in report:
        print(
            f"a first try missed {report['missed_mhz']:g} MHz:"
            f" give --clock {report['clock_mhz']:g} to skip it next time"
        )
    print(report["bitstream"] + " (from the cache)" * report["cached"])

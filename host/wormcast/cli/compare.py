"""`wormcast compare`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

import wormcast
from wormcast.cli import options, reports, size
from wormcast.cli.output import print_json, print_table, working
from wormcast.cli.results import print_results, status
from wormcast.report.runs import labels, runs_of
from wormcast.sizing.families import family_named

if TYPE_CHECKING:
    from wormcast.export.size import Size
    from wormcast.runs.result import Result


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser, several=True)
    options.add_collective(parser, argv)
    options.add_device(parser)
    reports.add_report_and_trace(parser)
    size.add_beside(parser)


def main(arguments: Namespace) -> int:
    sized = size.asked(arguments)
    with working(f"planning, and running on {arguments.device}"):
        results = wormcast.compare(
            arguments.network,
            options.collective_from(arguments),
            options.data_from(arguments),
            device=arguments.device,
            trace=reports.tracing(arguments),
            effort=arguments.effort,
            seed=arguments.seed,
            **options.hardware_from(arguments),
        )
    schedules = [result.schedule for result in results] * sized
    sizes = [size.beside(arguments, each.network, schedules=[each]) for each in schedules]
    if arguments.json:
        runs = [result.summary() for result in results]
        for run, found in zip(runs, sizes, strict=False):
            run |= size.keys(found, measured_ns=run["measured_cycles"])
        print_json({"runs": runs})
    else:
        print_results(results)
        if sizes:
            _print_sizes(results, sizes)
    outcome = status(results)
    reports.write_reports(results, arguments)
    return outcome


def _print_sizes(results: Sequence[Result], sizes: Sequence[Size]) -> None:
    names, cycles = labels(runs_of(list(results))), [result.measured_cycles for result in results]
    rows = [[name, count] for name, count in zip(names, cycles, strict=True)]
    print(f"\nthe least export that runs each, on {family_named(sizes[0].fpga).title}")
    print_table(
        *size.widened((["algorithm", "measured (cycles)"], rows), sizes, "measured", cycles)
    )

"""`wormcast compare`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import wormcast
from wormcast.cli import options, reports
from wormcast.cli.output import print_json, working
from wormcast.cli.run import print_results, status


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser, several=True)
    options.add_collective(parser, argv)
    options.add_device(parser)
    reports.add_report_and_trace(parser)


def main(arguments: Namespace) -> int:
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
    if arguments.json:
        print_json({"runs": [result.summary() for result in results]})
    else:
        print_results(results)
    outcome = status(results)
    reports.write_reports(results, arguments)
    return outcome

"""`wormcast compare`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import wormcast
from wormcast.cli import options
from wormcast.cli.output import print_json, working
from wormcast.cli.run import print_results, status


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    options.add_collective(parser, argv)
    options.add_device(parser)


def main(arguments: Namespace) -> int:
    with working(f"planning, and running on {arguments.device}"):
        results = wormcast.compare(
            arguments.network,
            options.collective_from(arguments),
            options.data_from(arguments),
            device=arguments.device,
            effort=arguments.effort,
            seed=arguments.seed,
            **options.hardware_from(arguments),
        )
    if arguments.json:
        print_json({"runs": [result.summary() for result in results]})
    else:
        print_results(results)
    return status(results)

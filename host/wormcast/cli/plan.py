"""`wormcast plan`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from wormcast.cli import options
from wormcast.cli.output import print_facts, working


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    options.add_collective(parser, argv)
    options.add_algorithm(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.json", help="save the schedule")


def main(arguments: Namespace) -> int:
    with working("planning"):
        schedule = options.schedule_from(arguments)
    if arguments.output:
        schedule.save(arguments.output)
    if arguments.json:
        print(schedule.to_json())
        return 0
    print(f"{schedule.collective} on {schedule.network.name}: {schedule.verdict}")
    keys = ("algorithm", "model", "ports", "bound_steps", "steps")
    facts = {key: getattr(schedule, key) for key in keys} | {"transfers": len(schedule.transfers)}
    print_facts(facts | schedule.task.facts(schedule))
    return 0

"""`wormcast plan`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import wormcast
from wormcast.cli import options, output_file, reports
from wormcast.cli.output import print_facts, working
from wormcast.cli.results import print_bounds
from wormcast.errors import InputError
from wormcast.options import flag
from wormcast.report.runs import runs_of

if TYPE_CHECKING:
    from wormcast.schedule.model import Schedule


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    options.add_collective(parser, argv, optional=True)
    options.add_algorithm(parser)
    parser.add_argument(
        "-o", "--output", type=output_file, metavar="FILE.json", help="save the schedule"
    )
    reports.add_report_and_trace(parser)
    group = parser.add_argument_group("for exported Verilog")
    group.add_argument(
        "--export",
        type=Path,
        metavar="FILE.json",
        help="plan for this export's sequencers, and write memory files and a C header",
    )
    group.add_argument(
        "--image", type=Path, metavar="DIR/NAME", help="default: COLLECTIVE, beside the export"
    )


def main(arguments: Namespace) -> int:
    if arguments.image and not arguments.export:
        raise InputError("an image is for one export: name its .json file with --export")
    with working("planning"):
        schedule, files = (
            _for_export(arguments) if arguments.export else (options.schedule_from(arguments), [])
        )
    if arguments.output:
        schedule.save(arguments.output)
    reports.write_reports(schedule, arguments)
    if arguments.json:
        print(schedule.to_json())
        return 0
    print(f"{schedule.collective} on {schedule.network.title}")
    keys = ("algorithm", "model", "ports", "bound_steps", "steps", "predicted_cycles")
    facts = {key: getattr(schedule, key) for key in keys} | {"transfers": len(schedule.transfers)}
    print_facts(facts | schedule.task.facts(schedule) | ({"files": files} if files else {}))
    print_bounds(runs_of(schedule))
    return 0


def _for_export(arguments: Namespace) -> tuple[Schedule, list[Path]]:
    from wormcast.export.firmware import claim_image

    design = wormcast.Design.load(arguments.export)
    options.note_routing_table(design.network)
    schedule = None if arguments.collective else options.schedule_from(arguments)
    name = schedule.collective if schedule else options.class_of(arguments.collective).name
    prefix = arguments.image or arguments.export.with_name(name)
    claim_image(prefix.parent, prefix.name, design.name)
    if schedule is None:
        if given := options.hardware_from(arguments):
            raise InputError(f"an export has its own {flag(min(given))}: leave it out")
        design.require_network(options.network_from(arguments))
        task = options.collective_from(arguments)
        schedule = design.plan(task, **options.planning_from(arguments))
    return schedule, design.image(schedule).write(prefix)

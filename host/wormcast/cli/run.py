"""`wormcast run`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import wormcast
from wormcast import devices
from wormcast.cli import options, output_file, reports
from wormcast.cli.output import print_facts, print_json, working
from wormcast.cli.results import print_results, status
from wormcast.files import replacing

if TYPE_CHECKING:
    from wormcast.devices.base import Device
    from wormcast.runs.result import Result
    from wormcast.schedule.model import Schedule


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    options.add_collective(parser, argv, optional=True)
    options.add_algorithm(parser)
    options.add_device(parser)
    parser.add_argument(
        "--save", type=output_file, metavar="FILE.npy", help="write the result (a workload's: .npz)"
    )
    parser.add_argument("--vcd", type=output_file, metavar="FILE", help="write a waveform")
    reports.add_report_and_trace(parser)
    text = "run beside uniform traffic of so many flits a node a cycle"
    parser.add_argument("--background", type=float, metavar="LOAD", help=text)


def main(arguments: Namespace) -> int:
    data = options.data_from(arguments)
    with ExitStack() as stack:
        with working("planning"):
            schedule, device = _plan(arguments, stack)
        with working(f"running on {arguments.device}"):
            result = wormcast.run(
                schedule,
                data,
                device=device,
                vcd=arguments.vcd,
                trace=reports.tracing(arguments),
                seed=arguments.seed,
                background=arguments.background,
            )
    if arguments.save and result.data_ok:
        _save(result, arguments.save)
    if arguments.json:
        print_json(result.summary())
    else:
        print_results([result])
        print_facts(result.facts)
    outcome = status([result])
    reports.write_reports(result, arguments)
    return outcome


def _plan(arguments: Namespace, stack: ExitStack) -> tuple[Schedule, str | Device]:
    """The schedule and its device. A board is asked first what it is."""
    if not (arguments.collective and devices.is_board(arguments.device)):
        return options.schedule_from(arguments, to_run=True), arguments.device
    task, given = options.collective_from(arguments), options.hardware_from(arguments)
    board = stack.enter_context(devices.connect(arguments.device))
    choice = options.planning_from(arguments)
    return next(board.plans(arguments.network, task, **choice, **given)), board


def _save(result: Result, path: Path) -> None:
    import numpy as np

    several = isinstance(result.data, dict)
    if several and path.suffix.lower() == ".npy":
        raise wormcast.InputError(f"a workload has several buffers: name {path.stem}.npz instead")
    if any(array.dtype == object for array in (result.data.values() if several else [result.data])):
        raise wormcast.InputError(
            "a .npy file holds no words over 64 bits: give --data, or --width"
        )
    with replacing(path) as scratch, scratch.open("wb") as file:
        if several:
            _save_each(result.data, file)
        else:
            np.save(file, result.data, allow_pickle=False)


def _save_each(arrays: dict[str, Any], file: BinaryIO) -> None:
    """A .npz file. `np.savez` would take a buffer that is named `file` for its own argument."""
    from zipfile import ZipFile

    import numpy as np

    with ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)

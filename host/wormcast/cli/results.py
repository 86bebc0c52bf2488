"""What `run`, `compare` and `plan` print of schedules and their results."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wormcast.cli.output import print_table
from wormcast.report.runs import Run, bounds, fastest, heading, labels, runs_of, table
from wormcast.topology.names import printable

if TYPE_CHECKING:
    from wormcast.runs.result import Result


def print_results(results: Sequence[Result]) -> None:
    runs = runs_of(list(results))
    print(f"{heading(runs)}, device {results[0].device}")
    print_table(*table(runs))
    if best := fastest(runs):
        print(f"fastest: {printable(best)}")
    print_bounds(runs)


def print_bounds(runs: Sequence[Run]) -> None:
    for cause, gaps in bounds(runs):
        print(f"{printable(cause)}\n  {printable(gaps)}.")


def status(results: Sequence[Result]) -> int:
    """Say what is amiss, and give the exit status."""
    for label, result in zip(labels(runs_of(list(results))), results, strict=True):
        where = result.off_plan and result.difference
        for line in result.problems + [f"first difference: {where}"] * bool(where):
            print(f"wormcast: {label}: {line}", file=sys.stderr)
    return int(any(result.problems for result in results))

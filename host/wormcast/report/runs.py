"""Schedules and their results, as the terminal, the page and the trace file all show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wormcast.errors import InputError
from wormcast.schedule.model import Schedule

if TYPE_CHECKING:
    from wormcast.result import Result
    from wormcast.trace import Trace


class Run(NamedTuple):
    """A schedule, and its result if it has been run."""

    schedule: Schedule
    result: Result | None

    @property
    def trace(self) -> Trace | None:
        return self.result.trace if self.result else None


def runs_of(subject: Any) -> list[Run]:
    """A schedule, a result or a list of results, as a list."""
    if isinstance(subject, Schedule):
        return [Run(subject, None)]
    results = subject if isinstance(subject, list) else [subject]
    if not results:
        raise InputError("there is no result to show")
    return [Run(result.schedule, result) for result in results]


def table(runs: Sequence[Run]) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of the comparison."""
    from wormcast.schedule.timing import timing

    header = ["algorithm", "model", "ports", "bound (steps)", "plan (steps)", "predicted (cycles)"]
    rows = [
        [s.algorithm, s.model, str(s.ports), s.bound_steps, s.steps, timing(s).cycles]
        + ([r.measured_cycles, "ok" if r.data_ok else "WRONG"] if r else [])
        for s, r in runs
    ]
    return header + ["measured (cycles)", "data"] * bool(runs[0].result), rows

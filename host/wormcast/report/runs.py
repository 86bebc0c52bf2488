"""Schedules and their results, as the terminal, the page and the trace file all show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wormcast.errors import InputError
from wormcast.schedule.model import Schedule
from wormcast.schedule.timing import timing
from wormcast.topology.names import counted, first_few

if TYPE_CHECKING:
    from wormcast.runs.result import Result
    from wormcast.schedule.trace import Trace

#: What a step is, in each model.
_STEPS = {
    "all-port": "A step is the time that one block takes on a link",
    "streaming": "A step is the time that one flit takes on a link",
    "wormhole": "A step is a round, in which a packet may cross any number of free links",
}


class Run(NamedTuple):
    """A schedule, and its result if it has been run."""

    schedule: Schedule
    result: Result | None

    @property
    def trace(self) -> Trace | None:
        return self.result.trace if self.result else None

    @property
    def merit(self) -> tuple[bool, int]:
        """Runs are ranked by this, the lowest first: by their cycles, but with wrong data last."""
        result = self.result
        return (not result.data_ok, result.measured_cycles) if result else (False, 0)


def runs_of(subject: Any) -> list[Run]:
    """A schedule, a result or a list of results, as a list."""
    if isinstance(subject, Schedule):
        return [Run(subject, None)]
    results = subject if isinstance(subject, list) else [subject]
    if not results:
        raise InputError("there is no result to show")
    return [Run(result.schedule, result) for result in results]


def _networks(runs: Sequence[Run]) -> list[str]:
    """The name of each run's network. Different networks of one name are numbered."""
    networks = [run.schedule.network for run in runs]
    alike: dict[str, list[Any]] = {network.name: [] for network in networks}
    for network in networks:
        if network.links not in alike[network.name]:
            alike[network.name].append(network.links)
    return [
        f"{n.name} #{alike[n.name].index(n.links) + 1}" if alike[n.name][1:] else n.name
        for n in networks
    ]


def heading(runs: Sequence[Run]) -> str:
    each = by_network(runs).items()
    names = first_few([name + run.schedule.network.fault_note for name, run in each])
    return f"{runs[0].schedule.collective} on {', '.join(names)}"


def labels(runs: Sequence[Run]) -> list[str]:
    """Each run's algorithm and, if there are several, its network."""
    names = _networks(runs)
    several = len(set(names)) > 1
    pairs = zip(runs, names, strict=True)
    return [run.schedule.algorithm + f" on {name}" * several for run, name in pairs]


def winners(runs: Sequence[Run]) -> list[int]:
    """The positions of those of several runs that gave the right data in the fewest cycles."""
    right = [at for at, (_, result) in enumerate(runs) if result and result.data_ok]
    best = min(run.merit for run in runs)
    return [at for at in right if runs[at].merit == best] if len(right) > 1 else []


def ranked(runs: Sequence[Run]) -> list[int]:
    """The positions of the runs, the best first."""
    return sorted(range(len(runs)), key=lambda at: runs[at].merit)


def fastest(runs: Sequence[Run]) -> str | None:
    """The winners and their margin, in words."""
    names, best = labels(runs), winners(runs)
    if not best or not (result := runs[best[0]].result):
        return None
    least = result.measured_cycles
    said = f"{', '.join(first_few([names[at] for at in best]))}, in {least:,} cycles"
    for at in ranked(runs)[len(best) : len(best) + 1]:
        if (second := runs[at].result) and second.data_ok:
            more = second.measured_cycles - least
            said += f"; {names[at]} is next, with {more:,} more ({more / max(1, least):.0%})"
    return said


def bounds(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """What sets the bound of the fastest run on each network, and how it stands to that."""
    names, said = _networks(runs), []
    first = {names[at]: runs[at].schedule for at in reversed(ranked(runs))}
    for name in dict.fromkeys(names):
        schedule, where = first[name], f" on {name}" * (len(first) > 1)
        if len(runs) > 1 and (least := getattr(schedule, "bound_cycles", None)):
            cause = f"no algorithm can take under {counted(least, 'cycle')}{where}"
            ratio = f"{schedule.algorithm} takes {schedule.predicted_cycles / least:.2f} times that"
            # A workload has one bound, in both units.
            reason = getattr(schedule, "bound_cycles_reason", schedule.bound_reason)
            said.append((f"{cause}: {reason}", ratio))
            continue
        steps = counted(schedule.bound_steps, "step")
        cause = f"what sets the bound of {steps}{where}: {schedule.bound_reason}"
        step = _STEPS[schedule.model]
        if schedule.network.narrow_links:
            step = "Steps may leave out the time that narrow links take, so go by the cycles"
        said.append((cause, f"{schedule.algorithm}: {schedule.standing}. {step}"))
    return said


def by_network(runs: Sequence[Run]) -> dict[str, Run]:
    """A run on each network, by the network's name."""
    return dict(zip(_networks(runs), runs, strict=True))


def table(runs: Sequence[Run]) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of the comparison, the fastest first.

    Steps are shown only if they can be compared, which is when all count the same thing.
    """
    schedules, results = [run.schedule for run in runs], [r for _, r in runs if r]
    columns: dict[str, list[Any]] = {}
    if len(results) > 1:
        columns["rank"] = [1 + sum(other.merit < run.merit for other in runs) for run in runs]
    if len(set(names := _networks(runs))) > 1:
        columns |= {"network": names, "one-way links": [len(s.network.links) for s in schedules]}
    columns["algorithm"] = [s.algorithm for s in schedules]
    columns["ports"] = [str(s.ports) for s in schedules]
    if len({s.model for s in schedules}) == 1:
        columns["bound (steps)"] = [s.bound_steps for s in schedules]
        columns["plan (steps)"] = [s.steps for s in schedules]
    columns["predicted (cycles)"] = [timing(s).cycles for s in schedules]
    if results:
        columns["measured (cycles)"] = [result.measured_cycles for result in results]
        columns["data"] = ["ok" if result.data_ok else "WRONG" for result in results]
    return list(columns), [[column[at] for column in columns.values()] for at in ranked(runs)]

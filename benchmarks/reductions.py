"""Run the reductions and the barrier by each algorithm, and time their planning.

Run `python benchmarks/reductions.py [cycles] [planning] [FILE...]`. It prints a table for
each part, and for each network file, how far the plans are from their bounds.
"""

import sys
import warnings

import wormcast as wc
from rows import header, row, timed
from schedules import cycles, steps
from wormcast.collectives import planner

NAMES = ["trees", "ring", "recursive-doubling", "join", "flood", "mirrored"]
FAMILIES = ["mesh:8x8", "mesh:16x16", "torus:8x8", "hypercube:6", "omega:16"]


def measured() -> None:
    header("`mesh:8x8`", "Flits", "Ports", *(f"`{name}`" for name in NAMES))
    for task, ports in [
        (wc.Barrier(), "all"),
        (wc.Reduce(), "all"),
        (wc.Reduce(flits=256), "all"),
        (wc.ReduceScatter(), "all"),
        (wc.AllReduce(), "all"),
        (wc.AllReduce(flits=256), "all"),
        (wc.AllReduce(flits=256), 1),
    ]:
        plans = planner.algorithms("mesh:8x8", task, ports=ports)
        found = {name: cycles(plan()) for name, plan in plans.items()}
        default = next(iter(plans))
        found[default] = f"**{found[default]}**"
        row(task.name, task.flits, ports, *(found.get(name) for name in NAMES))


def planning(specs: list[str]) -> None:
    tasks = [wc.Barrier(), wc.AllReduce(), wc.AllReduce(flits=256), wc.ReduceScatter()]
    header("Network", *(f"{task.name}, {task.flits}" for task in tasks), "Most CPU seconds")
    for spec in specs:
        network = wc.network(spec)
        schedules, seconds = zip(*(timed(wc.plan, network, task) for task in tasks), strict=True)
        row(f"`{spec}`", *map(steps, schedules), f"{max(seconds):.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    asked = sys.argv[1:] or ["cycles", "planning"]
    if "cycles" in asked:
        measured()
    files = [name for name in asked if name not in ("cycles", "planning")]
    if specs := FAMILIES * ("planning" in asked) + files:
        planning(specs)

"""Plan the exchanges, and set their steps beside their bounds.

Run `python benchmarks/collectives.py [TABLE...] [--files FILE...]`. The main rows are in
docs/collectives.md.
"""

import argparse
import warnings
from collections.abc import Iterable
from pathlib import Path

import wormcast as wc
from rows import header, row
from schedules import cycles, largest_part, steps

SIDES = range(3, 11)


def allgather() -> None:
    header("Network", "Steps", "Cycles, 1 flit", "Cycles, 16 flits")
    grids = [f"{family}:{k}x{k}" for family in ("mesh", "torus") for k in (7, 8, 16)]
    for spec in [*grids, "hypercube:6", "star-graph:4", "omega:16"]:
        network = wc.network(spec)
        short = wc.plan(network, wc.AllGather())
        long = wc.plan(network, wc.AllGather(flits=16))
        row(f"`{spec}`", steps(short), cycles(short), cycles(long))


def alltoall() -> None:
    header("k x k", *SIDES)
    for ports, label in ("all", "all ports"), (1, "one port"):
        for family in "torus", "mesh":
            plans = (wc.plan(f"{family}:{k}x{k}", wc.AllToAll(), ports=ports) for k in SIDES)
            row(f"{family.title()}, {label}", *map(steps, plans))


def others() -> None:
    header("Collective", "Network", "Steps, 1 flit")
    for name, specs in {
        "alltoall": ["torus:16x16", "mesh:16x16", "mesh:15x17", "omega:256"],
        "gather": ["mesh:64x64", "hypercube:12"],
        "permute": ["mesh:16x16"],
    }.items():
        for spec in specs:
            row(name, f"`{spec}`", steps(wc.plan(spec, name)))


def files(paths: Iterable[Path]) -> None:
    """Each file's largest connected part."""
    header("File", "Nodes", "allgather", "alltoall", "gather")
    for path in paths:
        with warnings.catch_warnings(action="ignore"):
            network = wc.network(path)
        to = largest_part(network)
        tasks = wc.AllGather(to=to), wc.AllToAll(to=to), wc.Gather(root=to[0], to=to)
        row(path.name, len(to), *(steps(wc.plan(network, task)) for task in tasks))


def main() -> None:
    tables = {table.__name__: table for table in (allgather, alltoall, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(tables))
    parser.add_argument("--files", nargs="+", type=Path, default=[], help="network files")
    arguments = parser.parse_args()
    for name in arguments.tables or (() if arguments.files else tables):
        tables[name]()
    if arguments.files:
        files(arguments.files)


if __name__ == "__main__":
    main()

"""How near long blocks come to the bound in cycles.

Run `python benchmarks/long.py [cases] [chiplets] [families] [FILE...]`. The main rows are in
docs/collectives.md. The cases are run on the RTL. The other tables are predicted cycles.
"""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

import wormcast as wc
from rows import header, row
from schedules import cycles, largest_part
from wormcast.topology.draft import assemble

FAMILIES = ["mesh:8x8", "mesh:5x5", "torus:8x8", "torus:6x3", "hypercube:5", "fat-tree:4x3"]
ROOTED = [wc.Broadcast, wc.Gather, wc.Scatter, wc.Reduce]
COLUMNS = [
    *((kind, 256) for kind in (wc.AllGather, wc.ReduceScatter, wc.AllToAll, *ROOTED, wc.AllReduce)),
    (wc.Reduce, 8192),
    (wc.AllReduce, 8192),
]


def ratio(schedule: wc.Schedule) -> str:
    """The cycles over the bound, in bold if they are more than 15% above it."""
    times = schedule.predicted_cycles / schedule.bound_cycles
    return f"**{times:.2f}**" if times > 1.15 else f"{times:.2f}"


def cases() -> None:
    header("Network", "Collective", "Flits", "Algorithm", "Cycles", "Bound", "Ratio")
    for spec, task in [
        ("mesh:8x8", wc.AllGather(to="0-7", flits=1024)),
        ("mesh:8x8", wc.AllReduce(flits=8192)),
        ("hypercube:5", wc.ReduceScatter(flits=256)),
        ("torus:6x3", wc.ReduceScatter(flits=256)),
        ("torus:8x8", wc.AllToAll(flits=16)),
    ]:
        schedule = wc.plan(spec, task)
        name = task.name + f" among {task.to}" * bool(task.to)
        figures = cycles(schedule), f"{schedule.bound_cycles:,}", ratio(schedule)
        row(f"`{spec}`", name, f"{task.flits:,}", f"`{schedule.algorithm}`", *figures)


def four_chiplets(rows: Iterable[int]) -> wc.Network:
    """Four 4x4 meshes in a square, with links a quarter as wide between these rows of each."""
    mesh, links = wc.network("mesh:8x8"), []
    for a, b, _, latency in mesh.links:
        (ay, ax), (by, bx) = divmod(a, 8), divmod(b, 8)
        if (ax // 4, ay // 4) == (bx // 4, by // 4):
            links.append((a, b, latency))
        elif (ay if ay == by else ax) % 4 in rows:
            links.append((a, b, latency, mesh.options.width // 4))
    return assemble("chiplets", list(mesh.nodes), links, list(range(64)), list(mesh.nodes))


def chiplets() -> None:
    tasks = [wc.AllGather(flits=256), *(wc.AllReduce(flits=flits) for flits in (256, 1024, 8192))]
    header("Links between two meshes", *(f"{task.name}, {task.flits:,}" for task in tasks))
    for rows in [1], [1, 2], range(4):
        row(len(rows), *(ratio(wc.plan(four_chiplets(rows), task)) for task in tasks))


def networks(specs: list[str]) -> None:
    """Each network's largest connected part, with its first node as the root."""
    header("Network", *(kind.name + f", {flits:,}" * (flits > 256) for kind, flits in COLUMNS))
    for spec in specs:
        network = wc.network(spec)
        to = largest_part(network)
        tasks = (
            kind(flits=flits, to=to, **({"root": to[0]} if kind in ROOTED else {}))
            for kind, flits in COLUMNS
        )
        row(f"`{Path(spec).name}`", *(ratio(wc.plan(network, task)) for task in tasks))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    asked = sys.argv[1:] or ["cases", "chiplets", "families"]
    for table in cases, chiplets:
        if table.__name__ in asked:
            table()
    files = [name for name in asked if name not in ("cases", "chiplets", "families")]
    if specs := FAMILIES * ("families" in asked) + files:
        networks(specs)

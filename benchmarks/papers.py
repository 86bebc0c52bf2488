"""Run the periodic updates and the data movements on the RTL.

Run `python benchmarks/papers.py`. Its cases are larger than those of docs/papers.md.
"""

import wormcast as wc
from rows import row

PERIODIC = [
    ("line:16", "e1", wc.Periodic()),
    ("line:16", "l1", wc.Periodic()),
    ("line:16", "p1", wc.Periodic()),
    ("line:16", "e1", wc.Periodic(steps=1024, bandwidth=2)),
    ("line:16", "e1", wc.Periodic(steps=512, bandwidth=2, transform="beta")),
    ("line:256", "e1", wc.Periodic(steps=32)),
    *(("mesh:8x8", name, wc.Periodic(steps=64)) for name in ("e2", "l2", "q2", "p2")),
]
MOVEMENTS = {
    **{kind.name: kind() for kind in (wc.Sort, wc.Rank, wc.Concentrate, wc.Distribute)},
    **{kind.name: kind() for kind in (wc.Generalize, wc.Read, wc.Write)},
    "write --op sum": wc.Write(op="sum"),
    "read --flits 16": wc.Read(flits=16),
}
MACHINES = ["mesh:8x8", "hypercube:6", "shuffle-exchange:6"]


def main() -> None:
    keys = (
        "protocol_steps passes step_cycles bandwidth_bound peak_bandwidth measured_peak_bandwidth"
    )
    for spec, name, task in PERIODIC:
        result = wc.run(wc.plan(spec, task, algorithm=name))
        assert not result.problems, result.problems
        fitted = f", {task.transform} to {task.bandwidth}" if task.bandwidth else ""
        facts = [result.facts[key] for key in keys.split()]
        row(f"`{spec}`", f"`{name}`{fitted}", *facts)
    for label, movement in MOVEMENTS.items():
        cells = []
        for spec in MACHINES:
            direct, paper = wc.compare(spec, movement)
            assert not direct.problems + paper.problems
            slow, fast = paper.measured_cycles, direct.measured_cycles
            cells += [paper.facts["unit_routes"], f"{slow} / {fast} = {slow / fast:.1f}"]
        row(f"`{label}`", *cells)


if __name__ == "__main__":
    main()

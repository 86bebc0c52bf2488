"""The cycles of some workloads against their bounds, and the CPU time to plan them.

Run it with `python benchmarks/workloads.py`. All cycles are predicted; examples/ runs on the RTL.
"""

import numpy as np

import wormcast as wc
from rows import header, row, timed
from wormcast import Compute, Step, Workload


def layers(count, flits, cycles, pieces, algorithm=None, each=None):
    """Tensor-parallel layers: allgather, compute, reducescatter."""
    steps, how = [], {"pieces": pieces, "algorithm": algorithm}
    for n in range(count):
        steps += [
            Step(wc.AllGather(flits=flits, each=each), reads=f"x{n}", writes=f"all{n}", **how),
            Compute(cycles, reads=f"all{n}", writes=f"terms{n}", pieces=pieces),
            Step(
                wc.ReduceScatter(flits=flits, each=each), reads=f"terms{n}", name=f"x{n + 1}", **how
            ),
        ]
    return Workload(steps, inputs="x0")


def backward_pass(count, flits, cycles, algorithm=None):
    """Data-parallel training: a layer's gradients are summed while the next layer's are made."""
    steps = []
    for n in range(count):
        steps += [
            Compute(cycles, writes=f"own{n}", after=[f"own{n - 1}"] * (n > 0)),
            Step(wc.AllReduce(flits=flits), reads=f"own{n}", name=f"sum{n}", algorithm=algorithm),
        ]
    return Workload(steps)


def pipeline(stages, batches, flits, cycles):
    """Pipeline-parallel: each batch passes from node to node."""
    steps = []
    for batch in range(batches):
        arrived = []
        for stage in range(stages):
            name = f"b{batch}s{stage}"
            steps += [Compute(cycles, on=stage, reads=arrived, writes=name)]
            if stage + 1 < stages:
                flow = wc.Flows(flows=[(stage, stage + 1, flits)])
                steps += [Step(flow, reads=name, writes=f"{name}_sent")]
                arrived = [f"{name}_sent"]
    return Workload(steps)


def experts(nodes, flits, cycles_a_flit):
    """A mixture of experts: unequal blocks go to the experts, and come back."""
    counts = np.random.default_rng(0).poisson(flits * np.linspace(0.2, 1.8, nodes), (nodes, nodes))
    steps = [
        Step(wc.AllToAll(counts=counts), reads="x", writes="tokens"),
        Compute(cycles_a_flit * counts.sum(axis=0), reads="tokens", writes="z"),
        Step(wc.AllToAll(counts=counts.T), reads="z", writes="y"),
    ]
    return Workload(steps, inputs="x")


#: A network, a title, the workload, and the same with ring collectives if it has them.
CASES = [
    ("mesh:4x4", "a layer, much compute", layers(1, 128, 4000, 8), layers(1, 128, 4000, 1, "ring")),
    ("mesh:4x4", "a layer, little compute", layers(1, 128, 500, 4), layers(1, 128, 500, 1, "ring")),
    ("torus:4x4", "4 layers", layers(4, 256, 2000, 4), layers(4, 256, 2000, 1, "ring")),
    (
        "mesh:8x8",
        "a layer in each row, 1 MB a node",
        layers(1, 2**18, 4_000_000, 8, each="rows"),
        layers(1, 2**18, 4_000_000, 1, "ring", "rows"),
    ),
    (
        "torus:4x4",
        "backward pass",
        backward_pass(6, 1024, 900),
        backward_pass(6, 1024, 900, "ring"),
    ),
    ("line:8", "pipeline of 16 batches", pipeline(8, 16, 200, 300), None),
    ("torus:4x4", "mixture of experts", experts(16, 12, 1), None),
]


def main() -> None:
    header("Network", "Workload", "Rings, serial", "Serial", "Overlapped", "Bound", "CPU seconds")
    for network, title, workload, rings in CASES:
        best, seconds = timed(wc.plan, network, workload)
        serial = [each and wc.plan(network, each, algorithm="serial") for each in (rings, workload)]
        cycles = [f"{each.predicted_cycles:,}" if each else "-" for each in (*serial, best)]
        row(network, title, *cycles, f"{best.bound_cycles:,}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()

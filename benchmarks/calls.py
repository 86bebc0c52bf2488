"""The figures behind docs/calls.md: `python benchmarks/calls.py cycles`, or `size`."""

import sys

import numpy as np

import wormcast as wc
from rows import row
from wormcast.calls import formula, settled, trees_of
from wormcast.calls.rounds import COLLECTIVES

FLITS = 16


def listed(*collectives, **options):
    return [{"name": each, "collective": each, **options} for each in collectives]


def cycles():
    """Each formula, once the RTL has borne it out for blocks of `FLITS`."""
    for collective in COLLECTIVES:
        cells = []
        for name, via in (("mesh:2x2", "memory"), ("mesh:4x4", "memory"), ("mesh:4x4", "stream")):
            network = wc.network(name, calls=listed(collective, via=via))
            (call,) = settled(network, dict(network.options.parts)["calls"])
            ((tree, pattern),) = call.laid_in(trees_of(network, [call]))
            shape = len(network.endpoints), pattern.share(0).blocks_sent * FLITS
            data = None if collective == "barrier" else np.ones(shape, np.uint32)
            result = wc.call(network, collective, data)
            assert result.measured_cycles == result.predicted_cycles
            cells.append(formula(tree, pattern))
        row(f"`{collective}`", *cells)
    for via in ("stream", "memory"):
        calls = listed("allreduce", dtype="float32", via=via)
        result = wc.call("mesh:4x3", "allreduce", np.ones((12, 500), np.float32), calls=calls)
        print(f"500 flits of float32 on mesh:4x3, {via}: {result.measured_cycles}")


def size():
    three = listed("barrier", "broadcast", "allreduce")
    floats = listed("allreduce", dtype="float32", via="stream")
    designs = [
        ("mesh:2x2", "`allreduce` by stream", {"calls": listed("allreduce", via="stream")}),
        ("mesh:2x2", "no calls: routers with one group", {"groups": ["0-3"], "tid": False}),
        ("mesh:2x2", "`barrier`", {"calls": listed("barrier")}),
        ("mesh:2x2", "`barrier`, `broadcast`, `allreduce`", {"calls": three}),
        ("mesh:2x2", "all eleven", {"calls": listed(*COLLECTIVES)}),
        ("mesh:2x2", "`allreduce` of `float32` by stream", {"calls": floats}),
        ("mesh:4x3", "`allreduce` of `float32` by stream", {"calls": floats}),
        ("mesh:4x4", "`barrier`, `broadcast`, `allreduce`", {"calls": three}),
        ("mesh:4x4", "`alltoall` by stream", {"calls": listed("alltoall", via="stream")}),
    ]
    for network, title, options in designs:
        found = wc.size(network, place=network == "mesh:2x2" and "calls" in options, **options)
        figures = f"{found.luts:,}", f"{found.flip_flops:,}", found.block_rams, found.mhz
        row(f"`{network}`", title, *figures)


if __name__ == "__main__":
    tables = {"cycles": cycles, "size": size}
    for name in sys.argv[1:] or tables:
        tables[name]()

"""The engine's start-up time and speed on one core, under uniform traffic.

    python benchmarks/engine.py [NETWORK,VCS,DEPTH ...]

Each case runs in a new process. Times are CPU seconds, and a speed is the best of ten.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import process_time

from rows import header, row, timed

CASES = [
    *(f"mesh:{side}x{side},1,{depth}" for depth in (2, 4) for side in (16, 64)),
    "random:1000,1,4",
    "mesh:16x16,2,4",
    "mesh:16x16,4,4",
    "torus:16x16,2,4",
]
ROUTER_CYCLES = 2_000_000


def measure(case: str) -> tuple[object, ...]:
    import networkx as nx

    from wormcast.devices import simulate
    from wormcast.sweeps import bench
    from wormcast.sweeps.grid import cases

    name, vcs, depth = case.split(",")
    family, size = name.split(":")
    spec = (
        nx.connected_watts_strogatz_graph(int(size), 4, 0.5, seed=1) if family == "random" else name
    )
    began = process_time()
    (one,) = cases(spec, vcs=int(vcs), depth=int(depth))
    routers = len(one.network.nodes)
    cycles = ROUTER_CYCLES // routers
    with simulate("engine", one.hardware()) as device:
        device.load_routes()
        bench.start(device, one.network, one.traffic, load := 0.4 * one.ideal, seed=0)
        start = process_time() - began
        times = [timed(device.idle, length)[1] for length in [4 * cycles] + [cycles] * 10]
    speed = cycles * routers / min(times[1:]) / 1e6
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    compiling = max(0, times[0] - 4 * min(times[1:]))
    figures = f"{load:.3f}", f"{start:.2f}", f"{compiling:.2f}", f"{speed:.0f}"
    return name, vcs, depth, *figures, megabytes


if __name__ == "__main__":
    header("Network", "VCs", "Depth", "Load", "Start (s)", "Compile (s)", "M router-cycles/s", "MB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for cells in pool.map(measure, sys.argv[1:] or CASES):
            row(*cells)

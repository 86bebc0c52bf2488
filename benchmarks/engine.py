"""The engine's start-up time and speed on one core, under uniform traffic.

    python benchmarks/engine.py [NETWORK,VCS,DEPTH ...]

Each case runs in a new process. Times are CPU seconds, and a speed is the best of ten.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import process_time

CASES = [
    "mesh:16x16,1,2",
    "mesh:64x64,1,2",
    *(f"mesh:{side}x{side},{vcs},4" for vcs in (1, 2, 4) for side in (8, 16, 32)),
    "mesh:64x64,1,4",
    "torus:16x16,2,4",
    "hypercube:8,1,4",
    "random:1000,1,4",
]
ROUTER_CYCLES = 2_000_000
FLITS = 4


def measure(case: str) -> str:
    import networkx as nx

    import wormcast as wc
    from wormcast.devices import simulate
    from wormcast.devices.base import Span
    from wormcast.hardware import build
    from wormcast_hdl.codec import Codec
    from wormcast_hdl.registers import Region
    from wormcast_hdl.traffic import traffic_layout

    name, vcs, depth = case.split(",")
    family, size = name.split(":")
    spec = (
        nx.connected_watts_strogatz_graph(int(size), 4, 0.5, seed=1) if family == "random" else name
    )
    began = process_time()
    network = wc.network(spec, vcs=int(vcs), depth=int(depth))
    hardware = build(network, streams=0, traffic=True)
    routers, port = range(len(network.nodes)), hardware.config.port(0, 0)
    load = 1.6 / len(routers) ** 0.5  # 40% of a square mesh's limit
    pack, rate = Codec(traffic_layout(hardware.config)).pack, int(65536 * load / FLITS)
    with simulate("engine", hardware) as device:
        device.load_routes()
        device.write(
            (Span(r, port, Region.TRAFFIC), [pack(seed=r * 7919 + 1, rate=rate, more=FLITS - 1)])
            for r in routers
        )
        start = process_time() - began
        cycles, times = ROUTER_CYCLES // len(routers), []
        for length in [4 * cycles] + [cycles] * 10:
            began = process_time()
            device.idle(length)
            times.append(process_time() - began)
        counts = device.records([Span(r, port, Region.TRAFFIC_COUNTS) for r in routers])
    accepted = sum(count["received"] for count in counts) / (14 * cycles * len(routers))
    speed = cycles * len(routers) / min(times[1:]) / 1e6
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return (
        f"| {name} | {vcs} | {depth} | {accepted:.3f} | {start:.2f} "
        f"| {times[0] - 4 * min(times[1:]):.2f} | {speed:.0f} | {megabytes} |"
    )


if __name__ == "__main__":
    print("| Network | VCs | Depth | Load | Start (s) | Compile (s) | M router-cycles/s | MB |")
    print("|---" * 8 + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, sys.argv[1:] or CASES):
            print(line, flush=True)

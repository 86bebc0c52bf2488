"""The routings that give a pair several routes, and families and routings against BookSim 2.

python benchmarks/choices.py [PATH/TO/booksim]

With a path, it makes only the comparison.
"""

import re
import subprocess
import sys
from collections import Counter
from math import inf, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import wormcast as wc
from peers import BOOKSIM
from rows import header, row

PATTERNS = ["uniform", "transpose", "bit-reverse", "shuffle", "bit-complement"]
ON_ONE_VC = ["xy", "negative-first", "west-first", "odd-even"]
ON_TWO_VCS = ["xy", "o1turn", "adaptive", "valiant"]

MESH = {"topology": "mesh", "k": 8}
FLATTENED = {"topology": "flatfly", "k": 4, "c": 4, "x": 4, "y": 4, "xr": 2, "yr": 2}
#: Our network, routing and traffic; and BookSim's network and routing.
COMPARED = [
    ("mesh:8x8", "o1turn", "transpose", MESH, "xy_yx"),
    ("mesh:8x8", "valiant", "transpose", MESH, "valiant"),
    ("fat-tree:4x3", None, "uniform", {"topology": "fattree", "k": 4, "n": 3}, "nca"),
    ("flattened-butterfly:4x4c4", None, "uniform", FLATTENED, "ran_min"),
    ("dragonfly:2x4x2", None, "uniform", {"topology": "dragonflynew", "k": 2, "n": 1}, "min"),
]
#: Hops and loads are counted at this load, in packets of one flit, for so many cycles.
LIGHT, CYCLES = 0.03, 150_000


def routings():
    header("Routing", "VCs", *PATTERNS)
    for vcs, names in ((1, ON_ONE_VC), (2, ON_TWO_VCS)):
        for name in names:
            curves = wc.sweep("mesh:8x8", routing=name, vcs=vcs, traffic=PATTERNS, jobs=1).curves
            row(f"`{name}`", vcs, *(f"{c.saturation:.3f} ({c.ideal:.3f})" for c in curves))


def booksim(program, settings):
    with TemporaryDirectory() as folder:
        file = Path(folder, "settings")
        file.write_text("".join(f"{name} = {value};\n" for name, value in settings.items()))
        return subprocess.run([program, file], capture_output=True, text=True, timeout=600).stdout


def last(name, output):
    """BookSim's final figure, or infinity if it gave up."""
    found = re.findall(rf"{name} average = (\S+) \(1 samples\)", output)
    return float(found[-1]) if found else inf


def counted(program, settings, nodes):
    """BookSim's mean hops, and the load at which its busiest output would always be in use."""
    run = {"packet_size": 1, "injection_rate": LIGHT, "sample_period": CYCLES // 3}
    run |= {"max_samples": 3, "print_activity": 1, "latency_thres": "1e9", "stopping_thres": "0.0"}
    output, flits = booksim(program, settings | run), Counter()
    for router, text in enumerate(output.split(".switchMonitor:")[1:]):
        for port, count in re.findall(r"-> (\d+)\] 0:(\d+)", text):
            flits[router, port] += int(count)
    # BookSim counts routers, and so the way out to the endpoint too.
    routers = last("Hops", output)
    return routers - 1, flits.total() / routers / nodes / max(flits.values())


def saturation(program, settings, ideal):
    """The highest load at which BookSim's mean latency is at most three times a lone packet's."""

    def latency(load):
        run = {"packet_size": 4, "injection_rate": f"{load:.6f}", "sample_period": 2000}
        run |= {"max_samples": 3, "latency_thres": "1000.0"}
        return last("Packet latency", booksim(program, settings | run))

    low, high, most = 0, ideal, 3 * latency(0.005)
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (middle, high) if latency(middle) <= most else (low, middle)
    return low


def compare(program):
    figures = ("Hops", "Ideal bound", "Saturation")
    header(
        "Network",
        "Routing",
        "Traffic",
        *(x for f in figures for x in (f"{f}: BookSim", "Wormcast")),
    )
    for spec, routing, traffic, network, function in COMPARED:
        options = {"routing": routing, "traffic": traffic, "vcs": 2, "depth": 4, "jobs": 1}
        ours = wc.sweep(spec, **options).curve
        light = wc.sweep(spec, flits=1, loads=LIGHT, cycles=CYCLES, links=True, **options).points[0]
        hops = sum(link["flits"] for link in light.links) / light.packets
        settings = BOOKSIM | network | {"routing_function": function, "traffic": traffic}
        settings["num_vcs"] = 2
        their_hops, ideal = counted(program, settings, len(ours.network.endpoints))
        # BookSim's dragonfly has links of 10 and 100 cycles, which four credits cannot fill.
        carried = nan if "dragonfly" in spec else saturation(program, settings, ours.ideal)
        loads = ideal, ours.ideal, carried, ours.saturation
        names = f"`{spec}`", f"`{ours.settings['routing']}`", traffic
        row(*names, f"{their_hops:.2f}", f"{hops:.2f}", *(f"{load:.3f}" for load in loads))


if __name__ == "__main__":
    compare(sys.argv[1]) if sys.argv[1:] else routings()

"""Sweeps against BookSim 2 and against Verilator, on one core, in CPU time.

python benchmarks/peers.py [PATH/TO/booksim] [--only speed latency verilator start intervals]

Without BookSim, its columns are "nan".
"""

import argparse
import re
import resource
import subprocess
import sys
from math import nan
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import wormcast as wc
from rows import header, row, timed
from wormcast.devices import simulate
from wormcast.devices.base import Device
from wormcast.sweeps.grid import cases
from wormcast_hdl.bus.registers import READ_LATENCY
from wormcast_hdl.emit.verilog import network_verilog

#: BookSim's shortest pipeline with no faster internal clock: three cycles a hop.
BOOKSIM = {
    "n": 2,
    "routing_function": "dim_order",
    "use_noc_latency": 0,
    "routing_delay": 0,
    "speculative": 1,
    "vc_alloc_delay": 1,
    "sw_alloc_delay": 1,
    "st_prepare_delay": 0,
    "st_final_delay": 1,
    "credit_delay": 0,
    "wait_for_tail_credit": 0,
    "vc_allocator": "separable_input_first",
    "sw_allocator": "separable_input_first",
    "vc_buf_size": 4,
    "injection_rate_uses_flits": 1,
    "sim_type": "latency",
    "warmup_periods": 1,
    "seed": 1,
}
#: On 8x8: the family, VCs and flits, and the load at which BookSim's latency has tripled.
SATURATIONS = [
    ("mesh", 1, 1, 0.270),
    ("mesh", 1, 4, 0.211),
    ("mesh", 2, 4, 0.342),
    ("mesh", 4, 4, 0.386),
    ("torus", 2, 4, 0.333),
]
#: Light and heavy load, as shares of the ideal bound. One VC saturates BookSim at 0.42.
SHARES = 0.1, 0.4
CYCLES = 50_000
INTERVALS = [
    ("mesh:8x8", {"loads": 0.02, "flits": 64}),
    ("mesh:4x4", {"loads": 0.002}),
    ("mesh:4x4", {"loads": 0.3}),
    ("mesh:4x4", {"loads": 0.1, "burst": 8}),
    ("mesh:4x4", {"loads": 0.2, "cycles": 20}),
    ("line:2", {"loads": 0.8, "flits": 8, "traffic": "neighbour"}),
]


def run_timed(command):
    """A program's output and CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, text=True, timeout=600).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def booksim(program, family, side, vcs, flits, load, period, samples=2):
    """Its cycles, mean latency and seconds."""
    if not program:
        return nan, nan, nan
    settings = BOOKSIM | {"topology": family, "k": side, "num_vcs": vcs, "packet_size": flits}
    settings |= {"injection_rate": f"{load:.6f}", "sample_period": period, "max_samples": samples}
    with TemporaryDirectory() as folder:
        file = Path(folder, "settings")
        file.write_text("".join(f"{name} = {value};\n" for name, value in settings.items()))
        output, seconds = run_timed([program, file])
    if not (cycles := re.search(r"Time taken is (\d+) cycles", output)):
        sys.exit(f"BookSim did not finish:\n{output[-500:]}")
    latency = re.findall(r"Packet latency average = (\S+)", output)[-1]
    return int(cycles[1]), float(latency), seconds


def measured(case, device, load):
    """A point, and its cycles a second with loading and reading back: the best of three."""
    points, times = zip(*(timed(case.measure, device, load) for _ in range(3)), strict=True)
    return points[-1], (case.settings["warmup"] + case.settings["cycles"]) / min(times)


def speed(program):
    """Neither side's start-up counts."""
    header("Mesh", "VCs", "Load", "BookSim (cycles/s)", "Wormcast (cycles/s)", "Ratio")
    ratios = []
    for side in (8, 16, 32):
        for case in cases(f"mesh:{side}x{side}", depth=4, vcs=[1, 2, 4], cycles=CYCLES):
            vcs, period = case.settings["vcs"], max(300, 200_000 // side**2)
            *_, start = booksim(program, "mesh", side, vcs, 4, 0.0, 1)
            with simulate("engine", case.hardware()) as device:
                for load in (share * case.ideal for share in SHARES):
                    cycles, _, seconds = booksim(program, "mesh", side, vcs, 4, load, period)
                    theirs, ours = cycles / (seconds - start), measured(case, device, load)[1]
                    ratios.append(ours / theirs)
                    figures = f"{theirs:,.0f}", f"{ours:,.0f}", f"{ratios[-1]:.0f}"
                    row(f"{side}x{side}", vcs, f"{load:.3g}", *figures)
    if program:
        print(f"\nGeometric mean {geometric_mean(ratios):.0f}, worst {min(ratios):.0f}")


def latency(program):
    names = "Zero-load: BookSim", "Wormcast", "At that load: BookSim", "Wormcast"
    header("8x8", "VCs", "Flits", "Load", *names)
    for family, vcs, flits, load in SATURATIONS:
        theirs = [booksim(program, family, 8, vcs, flits, x, 3000, 4)[1] for x in (0.005, load)]
        ours = wc.sweep(f"{family}:8x8", depth=4, vcs=vcs, flits=flits, loads=load, cycles=100_000)
        figures = theirs[0], ours.zero_load_latency, theirs[1], ours.points[0].latency_mean
        cells = [f"{figure:.4g}" for figure in figures]
        row(family, vcs, flits, load, *cells[:-1], f"{cells[-1]} ± {ours.points[0].latency_ci:.2g}")


class Verilated(Device):
    """Our Verilog, fully optimised, under a C++ loop. It times its own idling."""

    name = "verilator"

    def __init__(self, hardware, folder):
        self.hardware, self.seconds = hardware, 0.0
        Path(folder, "noc.v").write_text(network_verilog(hardware.params, "noc"))
        command = "verilator --cc --exe --build -O3 --x-assign fast --x-initial fast --top noc"
        flags = ["-MAKEFLAGS", "OPT_FAST=-O3", "-CFLAGS", "-march=native"]
        # The C++ compiler takes many minutes over one long function.
        flags += ["--output-split-cfuncs", "2000"]
        files = ["noc.v", Path(__file__).with_name("bus.cpp").resolve()]
        subprocess.run(
            [*command.split(), *flags, *files], cwd=folder, check=True, stdout=sys.stderr
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(Path(folder, "obj_dir/Vnoc"), text=True, **pipes)

    def _ask(self, *words):
        print(*words, file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def _access(self, command, span, values):
        first = self.hardware.address(span)
        return [self._ask(command, span.tile, first + n, value) for n, value in enumerate(values)]

    def reset(self):
        self._ask("z", 0, 0, 0)

    def write(self, writes):
        for span, rows in writes:
            self._access("w", span, rows)

    def read(self, spans):
        return [self._access("r", span, [READ_LATENCY] * span.rows) for span in spans]

    def idle(self, cycles):
        self.seconds = self._ask("i", 0, 0, cycles) / 1e6

    def run(self, limit):
        raise NotImplementedError("a sweep's hardware has no sequencers")

    def close(self):
        self._process.communicate()


def verilator(spec, vcs):
    header(
        "Network", "VCs", "Load", "Verilator (cycles/s)", "Wormcast (cycles/s)", "Ratio", "Equal"
    )
    for case in cases(spec, depth=4, vcs=vcs, cycles=CYCLES):
        hardware, cycles = case.hardware(), case.settings["warmup"] + case.settings["cycles"]
        with (
            TemporaryDirectory() as folder,
            Verilated(hardware, folder) as peer,
            simulate("engine", hardware) as engine,
        ):
            for load in (share * case.ideal for share in SHARES):
                point, ours = measured(case, engine, load)
                equal, theirs = case.measure(peer, load) == point, cycles / peer.seconds
                figures = f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.0f}"
                row(spec, case.settings["vcs"], f"{load:.3g}", *figures, "yes" if equal else "NO")


def intervals(seeds=400):
    """How often an interval holds the truth. For latency, that is the mean over all seeds."""
    header("Network", "Options", "Accepted / offered", "`accepted_ci` holds", "`latency_ci` holds")
    for network, options in INTERVALS:
        curves = wc.sweep(network, seed=range(seeds), jobs=1, **options).curves
        points = [curve.points[0] for curve in curves]
        latency = fmean([p.latency_mean or 0 for p in points], [p.packets for p in points])
        loads = [abs(p.accepted - p.offered) <= p.accepted_ci for p in points]
        waits = [abs(p.latency_mean - latency) <= p.latency_ci for p in points if p.latency_ci]
        words = " ".join(f"--{name} {value}" for name, value in options.items())
        shares = (f"{fmean(held):.0%}" if held else "no interval" for held in (loads, waits))
        ratio = fmean(p.accepted / p.offered for p in points)
        row(f"`{network}`", f"`{words}`", f"{ratio:.3f}", *shares)


def start():
    """Whole commands. The memory is the most that any has taken so far."""
    import networkx as nx

    header("wormcast sweep", "Seconds", "MB")
    with TemporaryDirectory() as folder:
        graph, file = nx.connected_watts_strogatz_graph(1000, 4, 0.5, seed=1), "random1000.edges"
        nx.write_edgelist(graph, Path(folder, file), data=False)
        short = "--loads 0.01 --cycles 1000"
        for words in ("mesh:8x8", f"mesh:64x64 {short}", "mesh:64x64", f"{file} {short}"):
            arguments = [f"{folder}/{file}" if word == file else word for word in words.split()]
            output, seconds = run_timed(
                [sys.executable, "-m", "wormcast", "sweep", *arguments, "--jobs=1"]
            )
            assert "zero-load" in output, words
            megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
            row(f"`{words}`", f"{seconds:.1f}", megabytes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("booksim", nargs="?", help="a BookSim 2 program")
    parser.add_argument(
        "--only", nargs="+", choices=["start", "speed", "latency", "verilator", "intervals"]
    )
    parser.add_argument("--network", default="mesh:8x4", help="for Verilator, which builds slowly")
    parser.add_argument("--vcs", type=int, nargs="+", default=[1], help="for Verilator")
    arguments = parser.parse_args()
    for name, part in {
        "start": start,
        "intervals": intervals,
        "speed": lambda: speed(arguments.booksim),
        "latency": lambda: latency(arguments.booksim),
        "verilator": lambda: verilator(arguments.network, arguments.vcs),
    }.items():
        if name in (arguments.only or [name]):
            part()

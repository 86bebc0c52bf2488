"""The rates, area, clock rate and merit of AXI4 networks, as Markdown rows.

    python benchmarks/interconnect.py [--keep DIR] [--seeds N] [CASE ...]

The rates are counted on the engine, by the testers of `tests/axi`. The area and the clock rate are
those of the whole export, placed as in `area.py`. The large cases take many minutes to place.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import wormcast as wc
from rows import header, row
from wormcast.sizing.families import ECP5
from wormcast.sizing.placing import measure

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from axi.rig import FOR_EVER, Rig  # noqa: E402

#: The network, the ECP5 that holds it with its harness, and the seeds to place it with.
CASES = {
    "4x4": ("crossbar:4", "--25k", 3),
    "8x8": (ROOT / "examples/axi/8x8.toml", "--45k", 3),
    "16x16": (ROOT / "examples/axi/16x16.toml", "--85k", 0),
    "crossbar8": ("crossbar:8", "--45k", 0),
    "mesh": ("mesh:4x4", "--85k", 0),
}
CYCLES = 30_000


def report(name: str, folder: Path, seeds: int | None) -> None:
    network, device, usual_seeds = CASES[name]
    rig = Rig(network, axi=True)
    reads, writes = rig.rates(CYCLES, reads=FOR_EVER, writes=FOR_EVER).sum(axis=1)
    places = range(len(rig.places) - 1)
    added = [max(rig.round_trip(kind, place) for place in places) for kind in ("reads", "writes")]
    family = ECP5._replace(placer=ECP5.placer._replace(arguments=(device, "--package", "CABGA381")))
    verilog = wc.verilog(network, folder, axi=True)
    built = measure(verilog, family, usual_seeds if seeds is None else seeds)
    merit = built.mhz and round((reads + writes) / 2 * built.mhz * 1000 / built.luts, 1)
    cells = [name, built.luts, built.flip_flops, built.mhz and round(built.mhz)]
    cells += [f"{reads:.2f} / {writes:.2f}", merit, "{} / {}".format(*added)]
    row(*cells)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, metavar="DIR")
    parser.add_argument("--seeds", type=int, metavar="N", help="0 only counts the area")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    header("Case", "LUTs", "FFs", "MHz", "Uniform, read / write", "Merit", "Added cycles")
    with TemporaryDirectory() as scratch:
        for name in arguments.cases or CASES:
            report(name, (arguments.keep or Path(scratch)) / name, arguments.seeds)


if __name__ == "__main__":
    main()

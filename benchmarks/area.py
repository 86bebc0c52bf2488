"""The LUTs, flip-flops and clock rates of exported routers and networks, as Markdown rows.

    python benchmarks/area.py [--keep DIR] [CASE ...]

`wormcast.sizing` has the harness and the tools' options. `--keep` keeps their logs, which name the
critical paths. A clock rate is the median of a case's seeds, and a case with none is only packed.
"""

from argparse import ArgumentParser
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wormcast.cli import main as wormcast
from wormcast.sizing.families import ECP5, ICE40, FpgaFamily
from wormcast.sizing.placing import TOP, measure

ROUTER = "mesh:4x4 --router 5"
FOUR_GROUPS = "--group 0-15 --group 4-7 --group 1,5,9,13 --group 0,5,10,15"


class Case(NamedTuple):
    options: str
    seeds: int = 1
    looped: bool = False
    family: FpgaFamily = ECP5


CASES = {
    "lean": Case(f"{ROUTER} --no-tid", 3, looped=True),
    "group": Case(f"{ROUTER} --no-tid --group 1,5,9", 3, looped=True),
    "groups": Case(f"{ROUTER} --no-tid {FOUR_GROUPS}"),
    "network": Case("mesh:4x4"),
    "default": Case(ROUTER, 3, looped=True),
    "torus": Case("torus:8x8 --router 27", 3, looped=True),
    "planes2": Case(f"{ROUTER} --planes 2", 3, looped=True),
    "classes2": Case(f"{ROUTER} --classes 2", 3, looped=True),
    **{
        f"width{w}": Case(f"{ROUTER} --width {w}", int(w <= 128))
        for w in (8, 16, 64, 128, 256, 512)
    },
    "depth4": Case(f"{ROUTER} --depth 4"),
    "vcs2": Case(f"{ROUTER} --vcs 2", 3, looped=True),
    "vcs4": Case(f"{ROUTER} --vcs 4", 0),
    "tables": Case(f"{ROUTER} --routing updown"),
    "large": Case("mesh:16x16 --router x7y7"),
    "counters": Case(f"{ROUTER} --counters"),
    "traffic": Case(f"{ROUTER} --traffic"),
    "circuit": Case(f"{ROUTER} --circuit 4:7"),
    "sequencer": Case(f"{ROUTER} --collectives --lanes 1", 3, looped=True),
    "sequencers": Case(f"{ROUTER} --collectives", 3, looped=True),
    "join": Case(f"{ROUTER} --collectives --join 4"),
    "odd": Case("mesh:6x6 --router 14"),
    "cube": Case("mesh:3x3x3 --router 13"),
    "irregular": Case("star-graph:4 --router 0"),
    **{f"crossbar{n}": Case(f"crossbar:{n}", int(n <= 8)) for n in (4, 8, 16)},
    "ice40": Case(ROUTER, family=ICE40),
}


def row(name: str, folder: Path) -> str:
    case = CASES[name]
    with redirect_stdout(StringIO()):
        if status := wormcast(["verilog", *case.options.split(), "-o", str(folder)]):
            raise SystemExit(status)
    verilog = folder / f"{TOP}.v"
    plain = measure(verilog, case.family, case.seeds)
    cells = [name, f"`{case.options}`", plain.luts, plain.flip_flops, plain.block_rams]
    cells.append(plain.mhz and round(plain.mhz))
    if case.looped:
        looped = measure(verilog, case.family, case.seeds, looped=True)
        cells += [round(looped.mhz), f"{5 * 32 * plain.mhz / plain.luts:.1f}"]
    return "| " + " | ".join("" if cell is None else str(cell) for cell in cells) + " |"


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print("| Case | Options | LUTs | FFs | Block RAMs | MHz | Looped MHz | Mb/s per LUT |")
    print("|---" * 8 + "|")
    with TemporaryDirectory() as scratch:
        for name in arguments.cases or CASES:
            print(row(name, (arguments.keep or Path(scratch)) / name), flush=True)


if __name__ == "__main__":
    main()

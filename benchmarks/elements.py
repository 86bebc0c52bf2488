"""The figures of docs/types.md, as Markdown rows: cycles on the RTL, then combiners on an ECP5.

python benchmarks/elements.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from amaranth.back import verilog

import wormcast as wc
from rows import row
from wormcast.sizing.families import ECP5
from wormcast.sizing.placing import TOP, measure
from wormcast_hdl.arithmetic.combiner import Combiner

COMBINERS = [
    (32, "float32", "sum"),
    (32, "bfloat16", "sum"),
    (32, "float16", "sum"),
    (32, "float32", "min"),
    (32, "int8", "sum"),
    (64, "int64", "min"),
]


def cycles() -> None:
    for dtype, count in ("uint32", 500), ("int8", 2000), ("bfloat16", 1000), ("float32", 500):
        cells = []
        for ports in None, 1:
            task = wc.AllReduce(dtype=dtype, count=count)
            result = wc.run(wc.plan("mesh:4x3", task, ports=ports))
            assert not result.problems
            cells.append(f"{result.measured_cycles} by `{result.algorithm}`")
        row(f"{count:,} `{dtype}`", *cells)


def combiners() -> None:
    for width, dtype, op in COMBINERS:
        with TemporaryDirectory() as folder:
            source = Path(folder, f"{TOP}.v")
            source.write_text(verilog.convert(Combiner(width, dtype, op), name=TOP, emit_src=False))
            found = measure(source, ECP5, seeds=1)
        row(f"`{dtype}` {op}", width, found.luts, found.flip_flops, f"{found.mhz:.0f}")


if __name__ == "__main__":
    cycles()
    combiners()

"""`wormcast example`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from shutil import copy, copytree

from wormcast.cli.output import print_json, print_table
from wormcast.errors import InputError, unknown

PURPOSES = {
    "amaranth": "a network inside an Amaranth design",
    "axi": "AXI4 networks of 8 and of 16 managers, through two ranks of switches",
    "cocotb": "cocotb tests of a network's stream ports",
    "heat_stencil": "heat on a plate that a mesh shares out, with halo exchange",
    "own_algorithm": "an algorithm of your own: a reduction along a chain",
    "own_collective": "a collective of your own: MPI's Scan",
    "own_routing": "a routing of your own: staircases on a mesh",
    "papers": "each paper's claims beside what the RTL measures",
    "riscv": "C programs that call collectives on PicoRV32 cores",
    "soc": "a system on AXI4, with two RISC-V cores and a DMA",
    "summa": "a matrix product whose broadcasts are hidden by compute",
    "tensor_parallel": "a tensor-parallel MLP layer whose collectives are hidden by compute",
    "training_step": "data-parallel training, with an all-reduce of float32 gradients",
    "verilog": "a Verilog design that sums four cores' vectors with a call by stream",
}


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="left out, all are listed")


def main(arguments: Namespace) -> int:
    examples = {path.stem: path for path in sorted(_folder().glob("[a-z]*"))}
    if arguments.name is None:
        names = list(examples)
    elif source := examples.get(arguments.name.removesuffix(".py")):
        if Path(source.name).exists():
            raise InputError(f"{source.name} is here already: remove it, or use another folder")
        (copytree if source.is_dir() else copy)(source, source.name)
        names = [source.name]
    else:
        raise unknown("example", arguments.name, examples)
    if arguments.json:
        print_json({"examples": names})
    elif arguments.name is None:
        print_table(["", ""], [(name, PURPOSES.get(name, "")) for name in names])
    else:
        print(*names)
    return 0


def _folder() -> Path:
    """A wheel has the examples inside the package, and a checkout has them at its top."""
    package = Path(__file__).parents[1]
    installed = package / "examples"
    return installed if installed.is_dir() else package.parents[1] / "examples"

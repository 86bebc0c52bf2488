"""From a network to a bitstream."""

import json
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from amaranth.build import ResourceError
from msgspec import structs

from wormcast import hardware, limits
from wormcast.boards import pinning, room, tools
from wormcast.boards.baud import divisor
from wormcast.boards.catalogue import board_named
from wormcast.boards.description import ROM, BoardDescription
from wormcast.boards.tools import NAME, Progress
from wormcast.errors import InputError
from wormcast.files.folder import claim, clear, write_all
from wormcast.options import PUBLIC, Options
from wormcast.sizing.tools import cached, from_pip
from wormcast.topology.network import Network
from wormcast_boards.board import FLATTEN, Board
from wormcast_boards.protocol import BAUD
from wormcast_boards.top import BridgedNetwork, Top

REPORT = "build.json"
#: A design that is placed anew may reach only this share of the rate that it reached before.
_MARGIN = 0.9
_PURPOSE = "the build"
_BITSTREAMS = tuple(f"{NAME}.{suffix}" for suffix in ("bit", "bin", "fs"))
_LOGS = (f"{NAME}.rpt", f"{NAME}.tim")
#: What the tools make that is kept: besides those, the synthesised netlist and the figures.
_KEPT = (*_BITSTREAMS, *_LOGS, f"{NAME}.json", f"{NAME}.syn.json", REPORT)


@dataclass(frozen=True)
class BoardDesign:
    """A network on a board, with everything chosen."""

    board: Board
    description: BoardDescription
    baud: int
    #: The cycles in a bit on the serial line.
    divisor: int
    #: The board's other rates, unless the user chose this one.
    other_rates: tuple[float, ...] = ()

    def slowed(self, reached: float) -> "BoardDesign | None":
        """The design at the highest of its other rates that is well below the MHz `reached`."""
        most = min(_MARGIN * reached, self.description.mhz)
        for mhz in sorted((float(rate) for rate in self.other_rates if rate < most), reverse=True):
            with suppress(InputError):
                cycles = divisor(self.baud, mhz, self.board.usb_chip)
                description = structs.replace(self.description, mhz=mhz)
                return replace(self, description=description, divisor=cycles)
        return None

    @property
    def choices(self) -> dict[str, Any]:
        built = self.description.hardware.description
        options = vars(built.sequencer) | {"traffic": bool(built.traffic)} | vars(built.probes)
        line = {"clock_mhz": self.description.mhz, "baud": self.baud}
        shown = {name: value for name, value in options.items() if name in PUBLIC}
        return line | {"width": built.network.options.width} | shown


def design(
    network: Network, board: str, *, mhz: float | None = None, baud: int = BAUD, **options: Any
) -> BoardDesign:
    """The board chooses each of the hardware's `options` that neither they nor the network give."""
    found, network = board_named(board), network.with_options(**options)
    wanted = dict(network.options.parts).get("lanes") or network.options.ports or "all"
    lanes = [network.lanes(endpoint, wanted) for endpoint in range(len(network.endpoints))]
    limits.within("the lanes on a board", sum(lanes), limits.BOARD_LANES)
    defaults = found.sizes(lanes)
    if options.get("width") is None and network.options.width == Options.width:
        network = network.with_options(width=defaults["width"])
    if dict(network.options.parts).get("calls"):
        network = network.with_options(host_calls=True)
    chosen = hardware.describe(network, defaults=defaults, streams=False, collectives=True)
    for name in ("words", "instructions", "labels"):
        limits.within(name, getattr(chosen.sequencer, name), limits.BOARD_ROWS, 0)

    try:
        platform = found.platform()
        platform.lookup("uart")
        rates = found.rates(lanes) or (platform.lookup(platform.default_clk).clock.frequency / 1e6,)
    except (AttributeError, TypeError, ResourceError) as error:
        raise InputError(f"{board} cannot be used: {error}") from None
    if mhz is not None and mhz not in rates:
        listed = ", ".join(f"{rate:g}" for rate in sorted(rates))
        raise InputError(f"{board} has no clock of {mhz:g} MHz: choose from {listed}")
    mhz, others = (float(mhz), ()) if mhz else (float(rates[0]), rates[1:])
    cycles = divisor(baud, mhz, found.usb_chip)
    description = BoardDescription.of(hardware.Hardware(chosen), board, mhz)
    return BoardDesign(found, description, baud, cycles, others)


def build(
    design: BoardDesign,
    folder: Path,
    *,
    seed: int = 1,
    dry: bool = False,
    progress: Progress = lambda _: None,
) -> dict[str, Any]:
    """Write the bitstream, or else a vendor's project, and give the report that lies beside it.

    A `dry` build writes only what a simulated board needs. A design that misses the board's default
    clock is built again at a lower one.
    """
    try:
        return _build(design, folder, seed, dry, progress)
    except tools.MissedClockError as error:
        if not (slower := design.slowed(error.reached)):
            raise
    report = build(slower, folder, seed=seed, progress=progress)
    return report | {"missed_mhz": design.description.mhz}


def _build(
    design: BoardDesign, folder: Path, seed: int, dry: bool, progress: Progress
) -> dict[str, Any]:
    description, rom = design.description, design.description.rom()
    limits.within("seed", seed, 2**31 - 1)
    report = {"network": description.network.name, "board": description.board, "bitstream": None}
    report |= design.choices
    files: Mapping[str, str | bytes] = {}
    if dry:
        _make_room(folder, (ROM, REPORT))
    else:
        if chip := room.chip_of(design.board):
            _make_room(folder, (*_KEPT, ROM))
            progress("estimating the size")
            room.require_likely_room(
                chip, room.estimated(design.board, chip, description, design.divisor)
            )
        progress("elaborating")
        plan = _plan(design)
        steps = tools.commands(plan.files, description.mhz, seed)
        _make_room(folder, (*(_KEPT if steps else plan.files), ROM, REPORT))
        if steps:
            files, figures = _implement(design, plan, steps, folder, progress)
            report |= figures
        else:
            files = plan.files
            report["project"] = f"{plan.script}.sh"
    write_all(folder, {_PURPOSE: {**files, ROM: rom, REPORT: json.dumps(report, indent=1)}})
    return report


def _make_room(folder: Path, names: Iterable[str]) -> None:
    """All that an earlier build left goes, so that it cannot pass for this one, should it fail."""
    claim(folder, names, _PURPOSE)
    clear(folder, _PURPOSE)


def _plan(design: BoardDesign) -> Any:
    board, description = design.board, design.description
    core = BridgedNetwork(
        description.hardware.params, description.rom(), design.divisor, board.by_kind
    )
    top = Top(core, board, description.mhz)
    platform, overrides = board.platform(), board.overrides
    if "yosys" in platform.required_tools:
        overrides = {"script_after_read": "\n".join(board.script)} | overrides
    if board.ram_sites:
        overrides = {"script_after_synth": FLATTEN} | overrides
    return platform.prepare(top, NAME, emit_src=False, **overrides)


def _implement(
    design: BoardDesign, plan: Any, steps: list[list[str]], folder: Path, progress: Progress
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files and the figures, from the tools or the cache. A failure leaves its logs."""
    board, description, built = design.board, design.description, []

    def make(scratch: Path) -> Path:
        plan.extract(scratch)
        built.append(scratch)
        try:
            tools.synthesise(steps[0], scratch, progress)
            if board.ram_sites:
                links = description.hardware.params.connections
                pinning.pin(scratch / f"{NAME}.json", board.ram_cell, board.ram_sites, links)
            report = tools.implement(steps[1:], scratch, description.mhz, progress)
        except InputError:
            logs = (scratch / name for name in _LOGS)
            write_all(folder, {_PURPOSE: {x.name: x.read_bytes() for x in logs if x.exists()}})
            raise
        (scratch / REPORT).write_text(json.dumps(report))
        with ZipFile(scratch / "products.zip", "w", ZIP_DEFLATED, compresslevel=1) as products:
            for name in _KEPT:
                if (scratch / name).exists():
                    products.write(scratch / name, name)
        return scratch / "products.zip"

    versions = [from_pip(step[0]).version for step in steps]
    with ZipFile(cached((plan.digest(), steps, versions), make)) as products:
        files = {name: products.read(name) for name in products.namelist()}
    bitstream = next(name for name in files if name in _BITSTREAMS)
    return files, json.loads(files.pop(REPORT)) | {"bitstream": bitstream, "cached": not built}


def loader_for(design: BoardDesign) -> list[str]:
    """The command that programs the board, less the bitstream's path."""
    if not design.board.loader:
        raise InputError(
            f"{design.description.board} names no `loader`, so it cannot be programmed"
        )
    if not (path := shutil.which("openFPGALoader")):
        raise InputError("openFPGALoader is not on the PATH: install it, or leave out --program")
    return [path, *design.board.loader]


def program(loader: list[str], bitstream: Path) -> None:
    if status := subprocess.run([*loader, bitstream.absolute()], stdout=2, check=False).returncode:
        raise InputError(f"openFPGALoader ended with status {status}: is the board plugged in?")

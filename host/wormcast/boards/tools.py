"""A build's steps, with the open FPGA tools that pip installs, and their reports."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wormcast.boards.room import LESS_LOGIC, require_none_over
from wormcast.errors import InputError
from wormcast.sizing.tools import from_pip
from wormcast_sim.process import read_log

#: The name of the design, and so of its files.
NAME = "wormcast"
Progress = Callable[[str], None]

#: What nextpnr calls each resource, in the three families.
_RESOURCES = {
    "luts": ("TRELLIS_COMB", "ICESTORM_LC", "LUT4"),
    "flip_flops": ("TRELLIS_FF", "DFF"),
    "block_rams": ("DP16KD", "ICESTORM_RAM", "BSRAM"),
    "sprams": ("ICESTORM_SPRAM",),
}
#: The lines of nextpnr's log that begin a stage.
_STAGES = {
    "Pack": "packing",
    "Creating initial": "placing",
    "Running Static": "placing",
    "Running simulated": "refining the placement",
    "Routing": "routing",
}


class MissedClockError(InputError):
    """The routed design is too slow for its clock. It `reached` so many MHz."""

    def __init__(self, reached: float, wanted: float) -> None:
        super().__init__(
            f"the design misses timing: it reaches {reached:g} MHz, not {wanted:g}."
            f" Try another --seed or a lower --clock, or {LESS_LOGIC}"
        )
        self.reached = reached


def commands(files: dict[str, Any], mhz: float, seed: int) -> list[list[str]] | None:
    """The commands of an Amaranth build plan, for the tools from pip. None if it needs others."""
    planned = json.loads(files[f"build_{NAME}.json"])["commands"]
    if [command[0] for command in planned[:1]] != ["yosys"] or len(planned) != 3:
        return None
    synthesis, placement, packing = planned
    if placement[0] == "nextpnr-gowin":
        at = placement.index("--family")
        placement[at : at + 2] = "--vopt", f"family={placement[at + 1]}"
        at = placement.index("--cst")
        placement[at : at + 2] = "--vopt", f"cst={placement[at + 1]}"
        placement[0] = "nextpnr-himbaechel-gowin"
    placement += ["--freq", f"{mhz:g}", "--timing-allow-fail", "--seed", str(seed)]
    return [synthesis, placement, packing]


def synthesise(command: list[str], folder: Path, progress: Progress) -> None:
    progress("synthesising")
    _run(command, folder)


def implement(steps: list[list[str]], folder: Path, mhz: float, progress: Progress) -> Any:
    """Place, route and pack. Gives the resources and the clock rate."""
    placement, packing = steps
    timing = folder / f"{NAME}.tim"
    timing.touch()

    def watch() -> None:
        log = read_log(timing)
        _require_room(log)
        for line in re.findall("|".join(_STAGES), log)[-1:]:
            progress(_STAGES[line])

    nextpnr = from_pip(placement[0])
    failure = nextpnr.attempt(placement[1:], folder, watch)
    log = read_log(timing)
    _require_room(log)
    if failure and re.search(r"(?i)unable to (place|find)|failed to (expand|route)", failure):
        raise InputError(f"the design is too dense to place and route: {LESS_LOGIC}\n{failure}")
    nextpnr.require_success(failure)
    fmax = require_timing(log, mhz)
    progress("writing the bitstream")
    _run(packing, folder)
    resources = {name: {"used": used, "available": there} for name, used, there in _usage(log)}
    if "flip_flops" not in resources:
        # An iCE40's cell is a LUT and a flip-flop.
        used = sum(map(int, re.findall(r"(\d+) LCs used as (?:LUT4 and DFF|DFF only)", log)))
        resources["flip_flops"] = resources["luts"] | {"used": used}
    return {"fmax_mhz": fmax, "resources": {k: resources[k] for k in _RESOURCES if k in resources}}


def require_timing(log: str, mhz: float) -> float:
    """The MHz that the routed design reaches, if nextpnr's log shows that it meets all its timing.

    `--timing-allow-fail` makes a warning of every violation, so that each can be explained here.
    """
    rates = dict(re.findall(r"Max frequency for clock +'(.*)': ([\d.]+) MHz", log))
    fmax = min(map(float, rates.values()))
    missed = re.findall(r"(?m)^Warning: Max frequency for .*: ([\d.]+) MHz \(FAIL at ([\d.]+)", log)
    for reached, wanted in [(fmax, mhz)] if fmax < mhz else missed:
        raise MissedClockError(float(reached), float(wanted))
    reported = sum(map(int, re.findall(r"(\d+) Hold/min time violations", log)[-1:]))
    if count := reported and reported - len(_FALSE_HOLD.findall(log)):
        raise InputError(
            f"the design misses hold time on {count:,} of its paths, which no lower clock mends:"
            f" see {NAME}.tim, and try another --seed"
        )
    return fmax


#: nextpnr counts the hold time of a Gowin single-port RAM's address four times. It then lists a
#: violation whose own last line, with the slack as its total, shows that there is none.
_FALSE_HOLD = re.compile(r"(?m)^Info: +hold +\S+ +\d+\.\d+ Source \S+\.ADB\d+$")


def _usage(log: str) -> Iterator[tuple[str, int, int]]:
    names = {cell: name for name, cells in _RESOURCES.items() for cell in cells}
    for cell, used, there in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log):
        if cell in names or int(used) > int(there):
            yield names.get(cell, cell), int(used), int(there)


def _require_room(log: str) -> None:
    require_none_over({name: (used, there) for name, used, there in _usage(log) if used > there})


def _run(command: list[str], folder: Path) -> None:
    from_pip(command[0]).run(command[1:], folder)

"""Wires between tiles, as masked copies of whole slots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import runtime
from .bank import Bank
from .circuit import LANES
from .netlist import EngineError
from .runtime import Call


class Wire(NamedTuple):
    """From an output of one tile to an input, as wide, of another or the same."""

    source_tile: int
    source_port: str
    target_tile: int
    target_port: str


def connect(banks: Sequence[Bank], wires: Iterable[Wire]) -> list[Call]:
    """Check the wires, tell the banks of them, and give the calls that carry their values.

    Wires between the same two slots, and the same number of lanes apart, share one copy.
    """
    place = {
        tile: (bank, group, lane)
        for bank in banks
        for tile, group, lane in zip(
            bank.tiles.tolist(), bank.group.tolist(), bank.lane.tolist(), strict=True
        )
    }
    copies: dict[tuple[Bank, int, str, Bank, int, str, int], int] = defaultdict(int)
    driven = set()
    for wire in wires:
        source_tile, output, target_tile, name = wire
        if source_tile not in place or target_tile not in place:
            raise EngineError(f"{wire} names a tile that does not exist")
        if (target_tile, name) in driven:
            raise EngineError(f"input {name} of tile {target_tile} has two wires")
        driven.add((target_tile, name))
        source, from_group, from_lane = place[source_tile]
        target, group, lane = place[target_tile]
        copies[source, from_group, output, target, group, name, from_lane - lane] |= 1 << lane

    bundles: dict[tuple[int, int, int], tuple[int, ...]] = defaultdict(tuple)
    outputs: dict[Bank, dict[str, None]] = defaultdict(dict)
    for (source, from_group, output, target, group, name, shift), lanes in copies.items():
        if output not in source.circuit.outputs:
            raise EngineError(f"a wire starts at {output}, which is not an output of its tile")
        if name not in target.circuit.inputs:
            raise EngineError(f"a wire ends at {name}, which is not an input of its tile")
        start, end = source.ports[output], target.ports[name]
        if start.width != end.width:
            raise EngineError(f"{output} has {start.width} bits, but {name} has {end.width}")
        outputs[source][output] = None
        target.wired_inputs.add(name)
        key = target.address(group), source.address(from_group) + shift, lanes
        for pair in zip(start.slots, end.slots, strict=True):
            bundles[key] += LANES * pair[0], LANES * pair[1]
    for bank in banks:
        bank.wired_outputs = tuple(outputs[bank])
        bank.check()
    return _calls(bundles)


def _calls(bundles: dict[tuple[int, int, int], tuple[int, ...]]) -> list[Call]:
    """From (target, source, lanes) -> offsets. Few masks and lists differ, so they are shared."""
    masks = {
        lanes: np.array([255 * (lanes >> lane & 1) for lane in range(LANES)], np.uint8)
        for lanes in {key[2] for key in bundles}
    }
    lists = {offsets: np.array(offsets, np.int64) for offsets in set(bundles.values())}
    tables = defaultdict(list)
    # Lists of one length go together, so that the processor foresees where each ends.
    for key in sorted(bundles, key=lambda key: (len(bundles[key]), key)):
        (target, source, lanes), offsets = key, lists[bundles[key]]
        alone = lanes.bit_count() == 1
        lane = lanes.bit_length() - 1 if alone else 0
        row = target + lane, source + lane, masks[lanes].ctypes.data, offsets.ctypes.data
        tables["move_one" if alone else "move"].append((*row, len(offsets) // 2))
    return [
        Call(runtime.address(name), 0, np.array(rows, np.int64), len(rows), owner=(masks, lists))
        for name, rows in tables.items()
    ]

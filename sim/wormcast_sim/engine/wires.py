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
    """Check the wires, tell the banks of them, and give the call that carries their values.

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

    bundles: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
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
        for a, b in zip(start.slots, end.slots, strict=True):
            pair = source.address(from_group, a) + shift, target.address(group, b)
            bundles[target.address(group, 0), lanes].append(pair)
    for bank in banks:
        bank.wired_outputs = tuple(outputs[bank])
        bank.check()
    if not bundles:
        return []

    keys = sorted(bundles)
    bits = np.array([lanes for _, lanes in keys])[:, None] >> np.arange(LANES) & 1
    masks = (255 * bits).astype(np.uint8)
    pairs = np.array([pair for key in keys for pair in bundles[key]], np.int64)
    lengths = np.array([len(bundles[key]) for key in keys])
    table = np.column_stack(
        [
            masks.ctypes.data + LANES * np.arange(len(keys)),
            pairs.ctypes.data + pairs.strides[0] * (np.cumsum(lengths) - lengths),
            lengths,
        ]
    )
    return [Call(runtime.address("move"), 0, table, len(keys), owner=(masks, pairs))]

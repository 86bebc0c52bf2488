"""A whole network on the engine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wormcast_hdl.link.plane import Kind
from wormcast_hdl.network.floorplan import PartKind, floorplan, part
from wormcast_hdl.network.params import Params
from wormcast_hdl.tile.config import Config
from wormcast_sim.engine import Engine, Wire
from wormcast_sim.tiles import large_tile

#: Up to so many routers, one large kind of tile is quicker to build than several that fit closely.
_FEW = 64
#: With more ports than this, or more bits in a flit, building each switch and lane takes too long.
_PORTS, _BITS = 14, 128


def network_engine(
    params: Params,
    names: Sequence[str],
    vcd: Path | None = None,
    *,
    exact: bool = False,
    host: Any = None,
    host_wires: Iterable[Wire] = (),
) -> Engine:
    """Tile `r` is router `r`, with the ports of `tile_pins`. The links' stages follow.

    Tiles of like size are built as one kind, unless each must be `exact`ly its own.
    A `host` component comes last, and is tile -1 in `host_wires`.
    """
    plan = floorplan(params if exact else replace(params, kinds=_widened(params.kinds)))
    kinds = {kind: index for index, kind in enumerate(dict.fromkeys(plan.parts))}
    hosts, last = [] if host is None else [host], len(plan.parts)
    stages = [f"stage_{index}" for index in range(len(names), last)]
    joins = [(a % (last + 1), start, b % (last + 1), end) for a, start, b, end in host_wires]
    engine = Engine(
        [part(params.config, kind) if vcd else _part(params.config, kind) for kind in kinds]
        + hosts,
        [kinds[kind] for kind in plan.parts] + [len(kinds)] * len(hosts),
        map(Wire._make, plan.wires + joins),
        names=[f"node_{name}" for name in names] + stages + ["host"] * len(hosts),
        vcd=vcd,
    )
    for port, values in plan.constants.items():
        by_tile = np.zeros(engine.tiles, object)
        by_tile[list(values)] = list(values.values())
        engine.set(port, by_tile)
    return engine


def _part(config: Config, kind: PartKind) -> Any:
    if isinstance(kind, Kind) and any(
        len(kind.links_out + kind.local_ports(plane)) > _PORTS or plane.width > _BITS
        for plane in config.planes
    ):
        return large_tile(config, kind)
    return part(config, kind)


def _widened(kinds: Sequence[Kind]) -> tuple[Kind, ...]:
    """Give tiles of like size the ports of them all. Nothing reaches a port that was added."""
    families = defaultdict(list)
    as_one = len(kinds) <= _FEW and all(len(kind.links_out) <= _PORTS for kind in kinds)
    for kind in dict.fromkeys(kinds):
        ports = [port for ends in (kind.inputs, kind.outputs) for port, e in enumerate(ends) if e]
        size = 0 if as_one else max([3, *ports]).bit_length()
        families[size, max(kind.seats - 1, 0).bit_length(), kind.central].append(kind)
    widest: dict[Kind, Kind] = {}
    for family in families.values():
        inputs = tuple(map(max, zip(*(kind.inputs for kind in family), strict=True)))
        outputs = tuple(map(any, zip(*(kind.outputs for kind in family), strict=True)))
        seats, lanes = max(kind.seats for kind in family), max(kind.lanes for kind in family)
        wide = Kind(inputs, outputs, seats, lanes, central=family[0].central)
        widest |= dict.fromkeys(family, wide)
    return tuple(widest[kind] for kind in kinds)

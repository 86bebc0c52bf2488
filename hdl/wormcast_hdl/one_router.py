"""One router of a network, with its links as ports."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from amaranth import C, ClockSignal, Instance, Module, ResetSignal, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from wormcast_hdl.flit import address_of, flit_layout
from wormcast_hdl.floorplan import floorplan
from wormcast_hdl.params import Config, Params
from wormcast_hdl.ports import stream_ports, trees
from wormcast_hdl.tile import tile_signature


class OneRouter(wiring.Component):
    """An instance of the Verilog `module` of a router's tile, with the constants that it has in the
    whole network. Its streams have the names that they have there, and all else the tile's."""

    def __init__(self, params: Params, router: int, module: str) -> None:
        config, self._module = params.config, module
        self._tile = tile_signature(config, params.kinds[router])
        constants = floorplan(params).constants.items()
        self._constants = {port: at[router] for port, at in constants if router in at}
        self._config, self._router = config, router
        #: The outer name of each of the tile's members that has one.
        self._names = {name: name for name in self._tile.members if name not in self._constants}
        for seat in range(params.kinds[router].seats):
            for lane in range(config.streams):
                for side in "sm":
                    del self._names[f"{side}{config.port(seat, lane)}"]
        for stream in stream_ports(params):
            there, seat = params.endpoints[stream.endpoint]
            if there == router:
                self._names[f"{stream.name[0]}{config.port(seat, stream.lane)}"] = stream.name
        super().__init__({outer: self._tile.members[name] for name, outer in self._names.items()})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wired = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
        for path, member in self._tile.members.flatten():
            if not member.is_port or not (width := Shape.cast(member.shape).width):
                continue
            name, *inner = path
            if name in self._names:
                value = getattr(self, self._names[name])
                for part in inner:
                    value = getattr(value, part)
                if name.startswith("out") and inner == ["flit"]:
                    value = self._drive_flit(m, int(name.removeprefix("out")), value)
            elif member.flow == In:
                # A constant, or the lane of a circuit that leads nowhere.
                value = C(self._constants.get(name, 0), width)
            else:
                value = Signal(width, name="_".join(path))
            wired.append(("i" if member.flow == In else "o", "_".join(path), value))
        m.submodules.node = Instance(self._module, *wired)
        return m

    def _drive_flit(self, m: Module, slot: int, outer: Any) -> Any:
        """Tie off the address bits that all flits on a link share, which the routers ahead do not
        need. In a whole network, synthesis removes the bits that nothing reads."""
        flit = Signal(flit_layout(self._config), name=f"flit{slot}")
        ones, varying = _addresses(self._config, self._router, slot)
        address = flit.route.to.target.address & varying | ones
        m.d.comb += [outer.eq(flit), outer.route.to.target.address.eq(address)]
        return flit


def _addresses(config: Config, router: int, slot: int) -> tuple[int, int]:
    """The bits that are high in every address that leaves by a slot, and those that vary."""
    grid, everyone = config.grid, np.arange(config.endpoints)
    if grid is None or config.labels or config.groups:
        return 0, -1
    moves = grid.moves(grid.coordinates(router), grid.coordinates(everyone), config.routed_vcs)
    taken = np.any([go for way, _, go in moves if way == slot], axis=0)
    addresses = address_of(config, everyone[taken])
    ones = int(np.bitwise_and.reduce(addresses))
    return ones, int(np.bitwise_or.reduce(addresses)) & ~ones


def wiring_notes(params: Params, router: int) -> Iterator[str]:
    """Where each of a router's links and trees leads, one line each."""
    for link in params.connections:
        if router in (link.source, link.target):
            yield (
                f"router {link.source} out{link.source_slot}"
                f" -> router {link.target} in{link.target_slot}"
            )
    for source, output, target, port in floorplan(params).wires:
        if router in (source, target) and output.partition("__")[0] in trees(params.config):
            yield f"router {source} {output} -> router {target} {port}".replace("__", "_")

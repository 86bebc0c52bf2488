"""A network's calls, with their ports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.bus.axi import axi_signature
from wormcast_hdl.bus.axil import axil_signature
from wormcast_hdl.bus.splitter import AxilSplitter
from wormcast_hdl.call.carrier import Carrier
from wormcast_hdl.call.commands import Caller
from wormcast_hdl.call.commands_port import REGISTER_ADDRESS_BITS
from wormcast_hdl.call.fabric import Fabric
from wormcast_hdl.call.overlap import OverlapCheck
from wormcast_hdl.call.plan import CallTree, call_count, members_of
from wormcast_hdl.call.port import Outcome
from wormcast_hdl.call.stream_control import StreamControl, control_signature
from wormcast_hdl.common.repeated import Repeated
from wormcast_hdl.tile.attachment import Attachment, Seats, Site, TopPort

CORE_PORT, _DMA, _IRQ = "s{}_axil", "dma{}_axi", "irq{}"


@dataclass(frozen=True, kw_only=True)
class Calls(Attachment):
    """Trees of registers with wires of their own. They differ from node to node, so they stand
    beside the tiles, and the `plane` only gives the width and the number of endpoints."""

    routed: ClassVar[bool] = False
    layout: tuple[CallTree, ...]
    #: The address bits of the sequencers' registers, if they are on the cores' ports too.
    beside: int = 0

    @cached_property
    def from_memory(self) -> list[CallTree]:
        return [tree for tree in self.layout if not tree.stream]

    @cached_property
    def by_stream(self) -> list[CallTree]:
        return [tree for tree in self.layout if tree.stream]

    @cached_property
    def callers(self) -> list[int]:
        """The endpoints that have a DMA."""
        return members_of(self.from_memory)

    @cached_property
    def count(self) -> int:
        """The number of calls from memory."""
        return call_count(self.layout)

    @property
    def base(self) -> int:
        """Where the calls' registers begin on a core's port: at 0, or above the sequencer's."""
        return 1 << max(self.beside, REGISTER_ADDRESS_BITS) if self.beside else 0

    @property
    def cores(self) -> list[int]:
        """The endpoints that have the calls' registers. Ports of one name are all alike."""
        return list(range(self.plane.endpoints)) if self.beside and self.callers else self.callers

    def attach(self, m: Module, tile: Site) -> None:
        """Nothing of it is in a tile."""

    def top_ports(self, seats: Seats) -> Iterator[TopPort]:
        def ports(pattern: str, member: Any, nodes: list[int]) -> Iterator[TopPort]:
            everywhere = len(nodes) == len(seats)
            for node in sorted(nodes):
                name = pattern if everywhere else pattern.format(node)
                yield TopPort(name, node, member, None, everywhere=everywhere)

        width, callers = self.plane.width, self.callers
        axil = In(axil_signature(self.base.bit_length() or REGISTER_ADDRESS_BITS))
        users = ("PROCESSORS",) * bool(self.beside)
        yield from (port._replace(users=users) for port in ports(CORE_PORT, axil, self.cores))
        if callers:
            yield from ports(_DMA, Out(axi_signature(width)), callers)
        yield from ports(_IRQ, Out(1), callers)
        for name in dict.fromkeys(tree.stream for tree in self.by_stream):
            trees = [tree for tree in self.by_stream if tree.stream == name]
            senders = [node for tree in trees for node in tree.senders]
            receivers = [node for tree in trees for node in tree.receivers]
            checked = any(tree.checks_lengths for tree in trees)
            yield from ports(f"s{{}}_{name}_axis", In(_axis(width, False)), senders)
            yield from ports(f"m{{}}_{name}_axis", Out(_axis(width, checked)), receivers)
            controlling = [node for tree in trees if tree.controlled for node in tree.members]
            yield from ports(f"control{{}}_{name}", In(control_signature(len(seats))), controlling)

    def adapt(self, m: Module, outer: Mapping[str, Any], seats: Seats) -> Mapping[str, Any]:
        """Gives, in place of a core's port, the sequencer's half of it."""
        m.submodules.calls = own = Module()
        inner = dict(outer)
        if self.from_memory:
            own.submodules.fabric = fabric = Fabric(self.from_memory, self.plane.endpoints)
        for node in self.cores:
            name = CORE_PORT.format(node)
            axil = wiring.flipped(outer[name])
            if self.beside:
                splitter = AxilSplitter(self.beside, REGISTER_ADDRESS_BITS)
                own.submodules[f"splitter{node}"] = Repeated(splitter, self.beside)
                wiring.connect(own, axil, splitter.axil)
                axil, inner[name] = splitter.upper, splitter.lower
            caller = self._caller(own, node)
            wiring.connect(own, axil, caller.axil)
            if node in self.callers:
                wiring.connect(own, caller.port, fabric.ports[node])
                wiring.connect(own, wiring.flipped(outer[_DMA.format(node)]), caller.axi)
                own.d.comb += outer[_IRQ.format(node)].eq(caller.irq)
            else:
                own.d.sync += caller.port.end.eq(caller.port.start.valid & ~caller.port.end)
                own.d.comb += caller.port.outcome.eq(Outcome.NOT_MEMBER)
        for tree in self.by_stream:
            _add_stream(own, outer, tree, self.plane.endpoints)
        return inner

    def _caller(self, m: Module, node: int) -> Caller:
        patterns = [p for tree in self.from_memory if node in tree.members for p in tree.patterns]
        shares = {pattern.number: pattern.share(node) for pattern in patterns}
        listed = [shares.get(number) for number in range(self.count)]
        caller = Caller(self.plane.width, listed, self.plane.endpoints)
        m.submodules[f"caller{node}"] = Repeated(caller, *listed)
        both = [n for n, share in shares.items() if share.blocks_sent and share.blocks_received]
        if in_place := {p.number: p.in_place(node) for p in patterns if p.number in both}:
            check = OverlapCheck(caller.arrays.signature, shares, in_place)
            m.submodules[f"overlap{node}"] = Repeated(check, *listed, *in_place.items())
            wiring.connect(m, caller.arrays, check.arrays)
        return caller


def _axis(width: int, tuser: bool) -> wiring.Signature:
    members = {"tdata": Out(width), "tvalid": Out(1), "tready": In(1), "tlast": Out(1)}
    return wiring.Signature(members | ({"tuser": Out(1)} if tuser else {}))


def _add_stream(m: Module, outer: Mapping[str, Any], tree: CallTree, nodes: int) -> None:
    whole = carrier = Carrier(tree)
    if tree.controlled:
        whole = StreamControl(tree, carrier, nodes)
        for node, control in whole.controls.items():
            wiring.connect(m, wiring.flipped(outer[f"control{node}_{tree.stream}"]), control)
    m.submodules[f"stream{tree.members[0]}_{tree.stream}"] = whole
    for node, flits in carrier.sends.items():
        axis = outer[f"s{node}_{tree.stream}_axis"]
        m.d.comb += [
            flits.p.data.eq(axis.tdata),
            flits.p.last.eq(axis.tlast),
            flits.valid.eq(axis.tvalid),
            axis.tready.eq(flits.ready),
        ]
    for node, flits in carrier.recvs.items():
        axis = outer[f"m{node}_{tree.stream}_axis"]
        m.d.comb += [
            axis.tdata.eq(flits.p.data),
            axis.tlast.eq(flits.p.last),
            axis.tvalid.eq(flits.valid),
            flits.ready.eq(axis.tready),
        ]
        if tree.checks_lengths:
            m.d.comb += axis.tuser.eq(flits.p.uneven)

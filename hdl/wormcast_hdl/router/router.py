"""The wormhole router."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.common.pins import Part, Pin, Pins, numbered
from wormcast_hdl.common.repeated import Repeated
from wormcast_hdl.link.buffer import Buffer
from wormcast_hdl.link.flit import (
    flit_layout,
    lane_signature,
    link_signature,
    request_bits,
    trailing_bits,
)
from wormcast_hdl.link.plane import Channel, Kind, Plane
from wormcast_hdl.router.adaptive import choosers
from wormcast_hdl.router.lookahead import Lookahead, setup_signature
from wormcast_hdl.router.switch import Switch
from wormcast_hdl.router.trailing import TrailingSwitch
from wormcast_hdl.router.turns import turns, wires


def link_pins(plane: Plane, kind: Kind) -> Pins:
    """A router's links, wire by wire. Where VCs share a wire, `credits` is the room at its end."""
    link, (entering, leaving) = link_signature(plane), wires(plane, kind)
    room = In(range(plane.buffer(plane.longest_link) + 1))
    return {
        "links_in": {wire: Pin(plane.pin("in", wire), In(link)) for wire in entering},
        "links_out": {wire: Pin(plane.pin("out", wire), Out(link)) for wire in leaving},
        "credits": {w: Pin(plane.pin("credits", w), room) for w in leaving if plane.wire_vcs > 1},
    }


def _stored(plane: Plane, kind: Kind, channel: Channel, outputs: Iterable[Channel]) -> int:
    """The flits in the buffer of an input channel."""
    if channel.port < plane.degree:
        return plane.buffer(kind.inputs[channel.port])
    return int(not plane.lean_lanes or any(output.port >= plane.degree for output in outputs))


class Router(Part):
    """One cycle a hop, and a flit a cycle on every wire and lane.

    `links_in` and `links_out` follow the rules in `link.flit`. Each of `lanes` has one register
    each way. `setups` tells each link out, and each lane in, about the router that it feeds.
    A lane that knows which outputs its flit wants says so in `requests`, beside the flit.
    """

    def __init__(self, plane: Plane, kind: Kind) -> None:
        self.plane, self.turns = plane, turns(plane, kind)
        local = kind.local_ports(plane)
        lanes = numbered("lane{}", In(lane_signature(plane)), local)
        setups = numbered("setup{}", In(setup_signature(plane)), kind.links_out + local)
        knowing = [port for port in local if plane.role(port).gives_request]
        requests = numbered("request{}", In(request_bits(plane)), knowing)
        pins = {"lanes": lanes, "setups": setups, "requests": requests}
        super().__init__(link_pins(plane, kind) | pins)

        self.buffers = {
            channel: Buffer(
                flit_layout(plane),
                len(outputs),
                _stored(plane, kind, channel, outputs),
                forks=plane.forks,
                trailing=trailing_bits(plane),
                delays=channel.port >= plane.degree,
            )
            for channel, outputs in self.turns.items()
        }
        #: For each wire and lane out: a flit leaves in this cycle, and a flit waits for it in vain.
        outputs = [*self.links_out, *map(Channel, local)]
        self.moves = {wire: Signal(name=plane.pin("moves", wire)) for wire in outputs}
        self.stalls = {wire: Signal(name=plane.pin("stalls", wire)) for wire in outputs}
        #: For each input and output, the bit by which a `TrailingSwitch` lets the input ask.
        self._allows: dict[tuple[Channel, Channel], Value] = {}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plane, inputs = self.plane, list(self.buffers)
        # The switches share these as their ports, since a wire to each would be slow to elaborate.
        offered = [Signal(flit_layout(plane).size, name="head") for _ in inputs]
        for channel, buffer in self.buffers.items():
            sizes = len(buffer.wants), buffer.size
            m.submodules[f"buffer{channel.port}_{channel.vc}"] = Repeated(
                buffer, plane, *sizes, channel.port < plane.degree
            )
            self._fill(m, channel, buffer)
        m.d.comb += (o.eq(b.head) for o, b in zip(offered, self.buffers.values(), strict=True))
        askers = choosers(m, plane, self.turns, self.buffers) if plane.offers else self.buffers

        taken: dict[tuple[Channel, Channel], Value] = {}
        for wire in self.moves:
            on_link = wire.port < plane.degree
            vcs = range(wire.vc, wire.vc + (plane.wire_vcs if on_link else 1))
            outputs = [Channel(wire.port, vc) for vc in vcs]
            rivals = [[i for i, c in enumerate(inputs) if o in self.turns[c]] for o in outputs]
            if not any(rivals):
                continue
            switch = self._switch(m, wire, rivals)
            pairs = [
                (inputs[i], o) for o, heads in zip(outputs, rivals, strict=True) for i in heads
            ]
            taken |= zip(pairs, switch.taken, strict=True)
            switch.heads = [offered[i] for i in switch.inputs]
            m.d.comb += [
                switch.wants.eq(Cat(askers[c].wants[self.turns[c][o]] for c, o in pairs)),
                self.moves[wire].eq((switch.valid & switch.room).any()),
                self.stalls[wire].eq((switch.wants & ~switch.taken).any()),
            ]
            (self._send if on_link else self._eject)(m, wire, switch)
        for channel, asker in askers.items():
            m.d.comb += asker.taken.eq(Cat(taken[channel, o] for o in self.turns[channel]))
        for channel, buffer in self.buffers.items() if plane.trailing else ():
            m.d.comb += buffer.allow.eq(Cat(self._allows[channel, o] for o in self.turns[channel]))
        return m

    def _switch(self, m: Module, wire: Channel, rivals: list[list[int]]) -> Switch | TrailingSwitch:
        """The switch of a wire or a lane. `rivals` has the inputs that can ask for each VC."""
        plane, name = self.plane, self.plane.pin("switch", wire)
        if not plane.trailing:
            contested = wire.port < plane.degree or not plane.one_sender
            switch = Switch(flit_layout(plane), rivals, plane.circuits, contested)
            shape = tuple(tuple(map(switch.inputs.index, heads)) for heads in rivals)
            m.submodules[name] = Repeated(switch, plane, shape, contested)
            return switch
        (heads,), onward, inputs = rivals, wire.port < plane.degree, list(self.buffers)
        trailing = TrailingSwitch(flit_layout(plane), heads, onward)
        m.submodules[name] = Repeated(trailing, plane, len(heads), onward)
        askers = [inputs[head] for head in heads]
        self._allows |= zip([(c, wire) for c in askers], trailing.allow, strict=True)
        allowed = (self.buffers[c].allowed[self.turns[c][wire]] for c in askers)
        m.d.comb += trailing.allowed.eq(Cat(allowed))
        return trailing

    def _lookahead(self, m: Module, wire: Channel) -> Lookahead:
        plane, like = self.plane, wire
        # All seats and ranks are alike, and so are all links that have no direction in a grid.
        if wire.port >= plane.degree:
            roles = [role._replace(rank=0) for role in (*plane.roles, plane.role(wire.port))]
            like = Channel(plane.port(0, roles.index(roles[-1])))
        elif plane.grid is None:
            like = Channel(0, wire.vc)
        ahead = Lookahead(plane, like)
        m.submodules[plane.pin("lookahead", wire)] = Repeated(ahead, plane, like)
        wiring.connect(m, wiring.flipped(self.setups[wire.port]), ahead.setup)
        return ahead

    def _fill(self, m: Module, channel: Channel, buffer: Buffer) -> None:
        """Feed a buffer from its link or its lane."""
        plane = self.plane
        if channel.port < plane.degree:
            link = self.links_in[plane.wire(channel)]
            flit, request = link.flit, link.request
        else:
            lane, ahead = self.lanes[channel.port].inject, self._lookahead(m, channel)
            flit, request = ahead.out, ahead.request
            m.d.comb += [
                ahead.flit.eq(lane.payload),
                ahead.valid.eq(lane.valid),
                ahead.given.eq(self.requests.get(channel.port, 0)),
                ahead.en.eq(buffer.ready),
                lane.ready.eq(buffer.ready),
            ]
        bits = [plane.channel(port, plane.plain_vc(vc)) for port, vc in self.turns[channel]]
        if bits != [*range(len(request))]:
            request = Cat(request[bit] for bit in bits)
        m.d.comb += [buffer.flit.eq(flit), buffer.request.eq(request)]
        if channel.port < plane.degree and plane.wire_vcs > 1:
            m.d.comb += buffer.valid.eq(link.valid[channel.vc])
            m.d.sync += link.credit[channel.vc].eq(buffer.leaves)
        else:
            m.d.comb += buffer.valid.eq(buffer.request.any())
            if channel.port < plane.degree:
                m.d.comb += link.ready.eq(buffer.ready)

    def _send(self, m: Module, wire: Channel, switch: Switch | TrailingSwitch) -> None:
        """Drive one wire of a link from its switch."""
        plane, link, ahead = self.plane, self.links_out[wire], self._lookahead(m, wire)
        m.d.comb += [
            ahead.flit.eq(switch.flit),
            ahead.valid.eq(switch.valid.any()),
            link.flit.eq(ahead.out),
            link.request.eq(ahead.request),
        ]
        if plane.wire_vcs == 1:
            m.d.comb += [switch.room.eq(link.ready), ahead.en.eq(link.ready)]
            return
        credits, room = self.credits[wire], []
        for vc in range(plane.vcs):
            spent = Signal.like(credits, name=f"spent{wire.port}_{vc}")
            m.d.sync += spent.eq(spent + switch.valid[vc] - link.credit[vc])
            # `spent` never passes `credits`, so it has reached them once it has all their bits.
            room.append((credits & ~spent).any() | link.credit[vc])
        routed = [vc for vc in range(plane.vcs) if plane.plain_vc(vc) < plane.routed_vcs]
        number = Cat(
            Cat(switch.valid[vc] for vc in routed if plane.plain_vc(vc) >> bit & 1).any()
            for bit in range(len(ahead.vc))
        )
        m.d.comb += [switch.room.eq(Cat(room)), ahead.en.eq(1), ahead.vc.eq(number)]
        m.d.sync += link.valid.eq(switch.valid)

    def _eject(self, m: Module, wire: Channel, switch: Switch | TrailingSwitch) -> None:
        """Drive a lane from its switch."""
        lane = self.lanes[wire.port].eject
        held = Signal.like(lane.payload, reset_less=True, name=f"ejected{wire.port}")
        m.d.comb += [switch.room.eq(lane.ready | ~lane.valid), lane.payload.eq(held)]
        m.d.sync += [
            lane.valid.eq(switch.valid | ~switch.room),
            held.eq(Mux(switch.room, switch.flit, held)),
        ]
        if cargo := trailing_bits(self.plane):
            m.d.comb += Value.cast(lane.payload)[:cargo].eq(Value.cast(switch.flit)[:cargo])

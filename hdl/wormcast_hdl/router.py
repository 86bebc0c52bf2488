"""The wormhole router."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adaptive import Chooser
from wormcast_hdl.buffer import Buffer
from wormcast_hdl.flit import flit_layout, link_signature
from wormcast_hdl.lookahead import Lookahead, setup_signature
from wormcast_hdl.params import Config, Kind
from wormcast_hdl.switch import Switch
from wormcast_hdl.turns import Channel, local_ports, turns


def link_members(config: Config, kind: Kind) -> dict[str, wiring.Member]:
    """A router's links. With VCs, `credits<slot>` is the room at the far end of each."""
    link = link_signature(config, config.vcs)
    members = {f"in{slot}": In(link) for slot, latency in enumerate(kind.inputs) if latency}
    for slot in kind.links_out:
        members[f"out{slot}"] = Out(link)
        if config.vcs > 1:
            members[f"credits{slot}"] = In(range(config.buffer(config.longest_link) + 1))
    return members


class Router(wiring.Component):
    """One cycle a hop, and a flit a cycle on every port.

    A link is `in<slot>` or `out<slot>`, and follows the rules in `flit`. A lane is a pair of
    streams, `inject<port>` and `eject<port>`, with one register each. `setup<port>` tells each
    link out, and each lane in, about the router that it feeds.
    """

    def __init__(self, config: Config, kind: Kind) -> None:
        self._config, self._kind = config, kind
        self.turns = turns(config, kind)
        self.links_out, self.lanes = kind.links_out, local_ports(config, kind)
        flits, members = stream.Signature(flit_layout(config)), link_members(config, kind)
        for port in self.lanes:
            members |= {f"inject{port}": In(flits), f"eject{port}": Out(flits)}
        for port in self.links_out + self.lanes:
            members[f"setup{port}"] = In(setup_signature(config))
        super().__init__(members)

        self.buffers = {
            channel: Buffer(
                flit_layout(config),
                len(outputs),
                config.buffer(kind.inputs[channel.port]) if channel.port < config.slots else 1,
                forks=config.forks,
            )
            for channel, outputs in self.turns.items()
        }
        #: For each output port: a flit leaves in this cycle, and a flit waits for it in vain.
        self.moves = {port: Signal(name=f"moves{port}") for port in self.links_out + self.lanes}
        self.stalls = {port: Signal(name=f"stalls{port}") for port in self.moves}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        inputs = list(self.buffers)
        for channel, buffer in self.buffers.items():
            m.submodules[f"buffer{channel.port}_{channel.vc}"] = buffer
            self._fill(m, channel, buffer)
        adaptive = config.grid is not None and config.grid.adaptive
        askers = self._choosers(m) if adaptive else self.buffers

        taken: dict[tuple[Channel, Channel], Value] = {}
        for port in self.moves:
            vcs = range(config.vcs if port < config.slots else 1)
            outputs = [Channel(port, vc) for vc in vcs]
            rivals = [[i for i, c in enumerate(inputs) if o in self.turns[c]] for o in outputs]
            if not any(rivals):
                continue
            m.submodules[f"switch{port}"] = switch = Switch(
                flit_layout(config), rivals, config.circuits
            )
            pairs = [
                (inputs[i], o) for o, heads in zip(outputs, rivals, strict=True) for i in heads
            ]
            taken |= zip(pairs, switch.taken, strict=True)
            for head, i in zip(switch.heads, switch.inputs, strict=True):
                m.d.comb += head.eq(self.buffers[inputs[i]].head)
            m.d.comb += [
                switch.wants.eq(Cat(askers[c].wants[self.turns[c][o]] for c, o in pairs)),
                self.moves[port].eq((switch.valid & switch.room).any()),
                self.stalls[port].eq((switch.wants & ~switch.taken).any()),
            ]
            (self._send if port < config.slots else self._eject)(m, port, switch)
        for channel, asker in askers.items():
            m.d.comb += asker.taken.eq(Cat(taken[channel, o] for o in self.turns[channel]))
        return m

    def _lookahead(self, m: Module, port: int) -> Lookahead:
        slot = port if port < self._config.slots else None
        m.submodules[f"lookahead{port}"] = ahead = Lookahead(self._config, slot)
        wiring.connect(m, wiring.flipped(getattr(self, f"setup{port}")), ahead.setup)
        return ahead

    def _fill(self, m: Module, channel: Channel, buffer: Buffer) -> None:
        """Feed a buffer from its link or its lane."""
        config = self._config
        if channel.port < config.slots:
            link = getattr(self, f"in{channel.port}")
            flit, request = link.flit, link.request
        else:
            lane, ahead = getattr(self, f"inject{channel.port}"), self._lookahead(m, channel.port)
            flit, request = ahead.out, ahead.request
            m.d.comb += [
                ahead.flit.eq(lane.payload),
                ahead.valid.eq(lane.valid),
                ahead.en.eq(buffer.ready),
                lane.ready.eq(buffer.ready),
            ]
        request = Cat(
            request[config.channel(port, config.plain_vc(vc))] for port, vc in self.turns[channel]
        )
        m.d.comb += [buffer.flit.eq(flit), buffer.request.eq(request)]
        if channel.port < config.slots and config.vcs > 1:
            m.d.comb += buffer.valid.eq(link.valid[channel.vc])
            m.d.sync += link.credit[channel.vc].eq(buffer.leaves)
        else:
            m.d.comb += buffer.valid.eq(buffer.request.any())
            if channel.port < config.slots:
                m.d.comb += link.ready.eq(buffer.ready)

    def _choosers(self, m: Module) -> dict[Channel, Chooser]:
        """Put the adaptive choice between the buffers and the switches."""
        busy = {port: Signal(name=f"busy{port}") for port in self.moves}
        m.d.sync += [busy[port].eq(self.moves[port] | self.stalls[port]) for port in busy]
        choosers = {}
        for channel, buffer in self.buffers.items():
            chooser = choosers[channel] = Chooser(len(buffer.wants))
            m.submodules[f"chooser{channel.port}_{channel.vc}"] = chooser
            m.d.comb += [
                chooser.offered.eq(buffer.wants),
                chooser.busy.eq(Cat(busy[output.port] for output in self.turns[channel])),
                chooser.labelled.eq(
                    Cat(buffer.head.route.labelled, buffer.head.route.grouped).any()
                ),
                chooser.last.eq(buffer.head.last),
                buffer.taken.eq(chooser.settled),
            ]
        return choosers

    def _send(self, m: Module, slot: int, switch: Switch) -> None:
        """Drive a link from its switch."""
        config, link, ahead = self._config, getattr(self, f"out{slot}"), self._lookahead(m, slot)
        m.d.comb += [
            ahead.flit.eq(switch.flit),
            ahead.valid.eq(switch.valid.any()),
            link.flit.eq(ahead.out),
            link.request.eq(ahead.request),
        ]
        if config.vcs == 1:
            m.d.comb += [switch.room.eq(link.ready), ahead.en.eq(link.ready)]
            return
        credits, room = getattr(self, f"credits{slot}"), []
        for vc in range(config.vcs):
            spent = Signal.like(credits, name=f"spent{slot}_{vc}")
            m.d.sync += spent.eq(spent + switch.valid[vc] - link.credit[vc])
            room.append((spent != credits) | link.credit[vc])
        routed = [vc for vc in range(config.vcs) if config.plain_vc(vc) < config.routed_vcs]
        number = Cat(
            Cat(switch.valid[vc] for vc in routed if config.plain_vc(vc) >> bit & 1).any()
            for bit in range(len(ahead.vc))
        )
        m.d.comb += [switch.room.eq(Cat(room)), ahead.en.eq(1), ahead.vc.eq(number)]
        m.d.sync += link.valid.eq(switch.valid)

    def _eject(self, m: Module, port: int, switch: Switch) -> None:
        """Drive a lane from its switch."""
        lane = getattr(self, f"eject{port}")
        held = Signal.like(lane.payload, reset_less=True, name=f"ejected{port}")
        m.d.comb += [switch.room.eq(lane.ready | ~lane.valid), lane.payload.eq(held)]
        m.d.sync += [
            lane.valid.eq(switch.valid | ~switch.room),
            held.eq(Mux(switch.room, switch.flit, held)),
        ]

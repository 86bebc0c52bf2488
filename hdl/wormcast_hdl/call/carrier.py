"""The data of one group's calls: up one tree and down another, or through an exchange."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.arithmetic.elements import ELEMENT_TYPES
from wormcast_hdl.call.cursor import Cursor
from wormcast_hdl.call.exchange import PairExchange, exchange_capacity
from wormcast_hdl.call.junction import Junction, tree_flit
from wormcast_hdl.call.plan import CallBranch, CallTree, depths, only, steps
from wormcast_hdl.call.stage import TreeStage, later
from wormcast_hdl.common.pins import Part, numbered


class Carrier(Part):
    """Takes each member's `sends`, and gives its `recvs`. Each moves a flit a cycle at the most.

    The senders' `calls` must all name the same call, from the start of their meeting until the
    last flit has arrived. Nothing is counted: blocks end with `last`.
    """

    sends: dict[int, Any]
    recvs: dict[int, Any]
    calls: dict[int, Signal]

    def __init__(self, tree: CallTree, call_bits: int = 0) -> None:
        self._flit, self._exchanges = tree_flit(tree), [p for p in tree.patterns if p.exchanges]
        self._members = tree.members
        #: With only the calls whose flits pass its top.
        self._tree = replace(tree, patterns=tuple(p for p in tree.patterns if not p.exchanges))
        flits = stream.Signature(self._flit)
        super().__init__(
            {
                "sends": numbered("send{}", In(flits), tree.senders),
                "calls": numbered("call{}", In(call_bits), tree.senders),
                "recvs": numbered("recv{}", Out(flits), tree.receivers),
            }
        )

    @property
    def capacity(self) -> int:
        """No more flits than this can be on their way from one sender."""
        if self._exchanges:
            return exchange_capacity(len(self._members), self._tree.link_cycles)
        combined = (each.combines for each in self._tree.patterns if each.combines)
        latency = max((ELEMENT_TYPES[dtype].latency(op) for dtype, op in combined), default=0)
        return 2 * max(depths(self._tree.up, latency).values())

    def elaborate(self, platform: Any) -> Module:
        m, tree = Module(), self._tree
        self._sends = {node: wiring.flipped(port) for node, port in self.sends.items()}
        self._recvs = {node: wiring.flipped(port) for node, port in self.recvs.items()}
        if self._exchanges:
            self._exchange(m)
        if tree.senders:
            top, call = self._up(m, only(tree.up, tree.senders), "up")
            self._down(m, only(tree.down, tree.receivers), top, call, "down")
        return m

    def _exchange(self, m: Module) -> None:
        """Where a member has flits on the trees too, they get new ports in place of its own."""
        tree, flits = self._tree, stream.Signature(self._flit)
        exchange = PairExchange(self._flit, len(self._members), tree.link_cycles, not tree.stream)
        m.submodules.exchange = exchange
        for node, into, out in zip(self._members, exchange.sends, exchange.recvs, strict=True):
            send, recv = self._sends[node], self._recvs[node]
            if node in tree.senders:
                up = self._sends[node] = flits.create(path=(f"up{node}",))
                chosen = Signal(name=f"exchanges{node}")
                m.d.sync += chosen.eq(
                    self.calls[node].matches(*(p.number for p in self._exchanges))
                )
                m.d.comb += [
                    *(each.payload.eq(send.payload) for each in (into, up)),
                    into.valid.eq(send.valid & chosen),
                    up.valid.eq(send.valid & ~chosen),
                    send.ready.eq(Mux(chosen, into.ready, up.ready)),
                ]
            else:
                wiring.connect(m, send, into)
            if node in tree.receivers:
                down = self._recvs[node] = flits.flip().create(path=(f"down{node}",))
                m.d.comb += [
                    recv.payload.eq(Mux(down.valid, down.payload, out.payload)),
                    recv.valid.eq(down.valid | out.valid),
                    *(each.ready.eq(recv.ready) for each in (out, down)),
                ]
            else:
                wiring.connect(m, out, recv)

    def _up(self, m: Module, branch: CallBranch, name: str) -> tuple[Any, Value]:
        """The flits that come from a branch, and its copy of the call's number."""
        if isinstance(branch, int):
            return self._sends[branch], self.calls[branch]
        below = [self._up(m, each, f"{name}{index}") for index, each in enumerate(branch)]
        flits, call = below[0][0], later(m, below[0][1], "call")
        if len(below) > 1:
            m.submodules[f"{name}_junction"] = junction = Junction(self._tree, branch, len(call))
            m.d.comb += junction.call.eq(call)
            for (each, _), port in zip(below, junction.inputs, strict=True):
                wiring.connect(m, each, port)
            flits = junction.output
        m.submodules[name] = stage = TreeStage(self._flit)
        wiring.connect(m, flits, stage.input)
        return stage.outputs[0], call

    def _down(self, m: Module, branch: CallBranch, flits: Any, call: Value, name: str) -> None:
        if isinstance(branch, int):
            wiring.connect(m, flits, self._recvs[branch])
            return
        m.submodules[name] = stage = TreeStage(self._flit, len(branch))
        wiring.connect(m, flits, stage.input)
        call = later(m, call, "call")
        if len(branch) > 1:
            cursor = Cursor(steps(self._tree.patterns, branch, up=False), len(branch), len(call))
            m.submodules[f"{name}_cursor"] = cursor
            m.d.comb += [
                cursor.call.eq(call),
                cursor.moves.eq(flits.valid & flits.ready),
                cursor.last.eq(flits.p.last),
                stage.wanted.eq(cursor.now),
            ]
        for index, (each, output) in enumerate(zip(branch, stage.outputs, strict=True)):
            self._down(m, each, output, call, f"{name}_{index}")

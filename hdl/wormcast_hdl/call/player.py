"""Calls that a host makes, on data that it has put in RAM."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, memory, stream
from amaranth.lib.wiring import In, Out

from wormcast_hdl.call.carrier import Carrier
from wormcast_hdl.call.fabric import Fabric
from wormcast_hdl.call.plan import CallTree, call_count, members_of
from wormcast_hdl.call.port import block_flit
from wormcast_hdl.common.multiplexer import select
from wormcast_hdl.common.pins import Part, numbered

CYCLE_BITS = 31


def load_layout(words: int) -> data.StructLayout:
    """Whether a node takes part in the call, and the flits that it sends and is owed."""
    return data.StructLayout({"member": 1, "sends": range(words + 1), "owed": range(words + 1)})


def stream_number(trees: Sequence[CallTree], name: str) -> int:
    """A player numbers the calls by stream after those from memory."""
    names = list(dict.fromkeys(tree.stream for tree in trees if tree.stream))
    return call_count(trees) + names.index(name)


class Player(Part):
    """Some `trees`, with two RAMs of `words` in place of each node's DMA or logic.

    After reset, a host `writes` the `flits` that each node sends, at `row`, and sets its `loads`.
    From two cycles later it may hold `go`. All members then make the `call` together, and never
    stall. `cycles` counts until all are `finished`. `results` shows a `row` a cycle later.
    """

    writes: dict[int, Signal]
    flits: dict[int, Signal]
    loads: dict[int, Any]
    results: dict[int, Signal]

    def __init__(self, trees: Sequence[CallTree], width: int, words: int) -> None:
        self._trees, self._flit, self._words = trees, block_flit(width), words
        nodes = members_of(trees)
        super().__init__(
            {
                "row": In(range(words)),
                "writes": numbered("write{}", In(1), nodes),
                "flits": numbered("flit{}", In(self._flit.size), nodes),
                "loads": numbered("load{}", In(load_layout(words)), nodes),
                "results": numbered("result{}", Out(width), nodes),
                "call": In(8),
                "go": In(1),
                "cycles": Out(CYCLE_BITS),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, calls = Module(), call_count(self._trees)
        sends, recvs, done = {}, {}, {}
        for node in self.loads:
            sends[node], recvs[node], done[node] = self._rams(m, node)
        #: For each node, the ports of its calls, each with whether the present call is one.
        inputs, outputs = defaultdict[int, list[Any]](list), defaultdict[int, list[Any]](list)
        over = list(done.values())
        for tree in (tree for tree in self._trees if tree.stream):
            m.submodules[f"stream{tree.members[0]}_{tree.stream}"] = carrier = Carrier(tree)
            chosen = self.call == stream_number(self._trees, str(tree.stream))
            for ports, own in ((inputs, carrier.sends), (outputs, carrier.recvs)):
                for node, port in own.items():
                    ports[node].append((chosen, port))
        if calls:
            from_memory = [tree for tree in self._trees if not tree.stream]
            m.submodules.fabric = fabric = Fabric(from_memory, max(self.loads) + 1)
            for node, port in fabric.ports.items():
                inputs[node].append((self.call < calls, port.send))
                outputs[node].append((self.call < calls, port.recv))
                ended = Signal(name=f"ended{node}")
                m.d.sync += ended.eq(ended | port.end)
                waits = self.loads[node].member & (self.call < calls) & ~ended
                m.d.comb += [
                    port.start.valid.eq(self.go & waits),
                    port.start.p.call.eq(self.call),
                    port.done.eq(done[node]),
                ]
                over.append(~waits)
        for node in self.loads:
            _steer(m, sends[node], inputs[node], recvs[node], outputs[node])
        # In a register, the news comes one cycle late. So does the first count.
        going = Signal()
        m.d.sync += [going.eq(self.go), self.finished.eq(self.go & Cat(over).all())]
        m.d.sync += self.cycles.eq(self.cycles + (going & ~self.finished))
        return m

    def _rams(self, m: Module, node: int) -> tuple[Any, Any, Value]:
        """The flits that a node sends and receives, and whether all have moved."""
        send, recv = (stream.Signature(self._flit).create(path=(f"{n}{node}",)) for n in "sr")
        load, ports = self.loads[node], []
        for name, bits in (("send", self._flit.size), ("recv", len(self.results[node]))):
            ram = m.submodules[f"{name}{node}"] = memory.Memory(
                shape=bits, depth=self._words, init=[]
            )
            ports += [ram.write_port(), ram.read_port()]
        fill, fetch, store, show = ports
        sent, received = Signal.like(load.sends), Signal.like(load.owed)
        after = sent + (send.valid & send.ready)
        m.d.sync += [sent.eq(after), received.eq(received + recv.valid)]
        m.d.comb += [
            Cat(fill.addr, fill.data, fill.en).eq(
                Cat(self.row, self.flits[node], self.writes[node])
            ),
            fetch.addr.eq(after),
            send.payload.eq(fetch.data),
            send.valid.eq(self.go & (sent != load.sends)),
            store.addr.eq(received),
            store.data.eq(recv.p.data),
            store.en.eq(recv.valid),
            show.addr.eq(self.row),
            self.results[node].eq(show.data),
        ]
        return send, recv, (sent == load.sends) & (received == load.owed)


def _steer(m: Module, send: Any, inputs: list[Any], recv: Any, outputs: list[Any]) -> None:
    for chosen, port in inputs:
        m.d.comb += [
            port.p.data.eq(send.p.data),
            port.p.last.eq(send.p.last),
            port.valid.eq(send.valid & chosen),
        ]
    m.d.comb += send.ready.eq(Cat(chosen & port.ready for chosen, port in inputs).any())
    m.d.comb += [port.ready.eq(1) for _, port in outputs]
    if outputs:
        valids = Cat(port.valid for _, port in outputs)
        m.d.comb += recv.valid.eq(valids.any())
        m.d.comb += recv.p.data.eq(select(valids, [port.p.data for _, port in outputs]))

"""All the trees of a network's calls, put together."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from wormcast_hdl.call.carrier import Carrier
from wormcast_hdl.call.meeting import MeetingTree
from wormcast_hdl.call.member import Member
from wormcast_hdl.call.plan import CallTree, call_count, members_of
from wormcast_hdl.call.port import CallPort
from wormcast_hdl.common.pins import Part, numbered


class Fabric(Part):
    """The trees of the calls from memory, with one of `ports` for each node that is in any.

    No two trees share a wire or a register, so one group never waits for another.
    """

    ports: dict[int, Any]

    def __init__(self, trees: Sequence[CallTree], nodes: int) -> None:
        self._trees, self._sizes = trees, (trees[0].width, call_count(trees), nodes)
        members = members_of(trees)
        super().__init__({"ports": numbered("port{}", In(CallPort(*self._sizes)), members)})

    def elaborate(self, platform: Any) -> Module:
        m, (_, calls, nodes) = Module(), self._sizes
        call_bits, members = (calls - 1).bit_length(), {}
        #: For a node and a tree, the tree's place among the node's.
        places: dict[tuple[int, int], int] = {}
        for node, port in self.ports.items():
            own = [index for index, tree in enumerate(self._trees) if node in tree.members]
            places |= {(node, index): place for place, index in enumerate(own)}
            members[node] = Member([self._trees[index] for index in own], *self._sizes)
            m.submodules[f"member{node}"] = members[node]
            wiring.connect(m, wiring.flipped(port), members[node].port)
        for index, tree in enumerate(self._trees):
            m.submodules[f"meeting{index}"] = meeting = MeetingTree(tree, call_bits, nodes)
            for node, seat in meeting.seats.items():
                wiring.connect(m, members[node].seats[places[node, index]], seat)
            if not tree.senders:
                continue
            m.submodules[f"carrier{index}"] = carrier = Carrier(tree, call_bits)
            for node, send in carrier.sends.items():
                wiring.connect(m, members[node].sends[places[node, index]], send)
                m.d.comb += carrier.calls[node].eq(self.ports[node].start.p.call)
            for node, recv in carrier.recvs.items():
                wiring.connect(m, recv, members[node].recvs[places[node, index]])
        return m

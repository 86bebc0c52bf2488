"""How the members of a call from memory find that all are there, and that they agree."""

from typing import Any

from amaranth import C, Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.call.plan import CallBranch, CallTree
from wormcast_hdl.call.port import COUNT_BITS
from wormcast_hdl.call.stage import later
from wormcast_hdl.common.pins import Part, numbered

#: All are there, and what is wrong. It is 0 in every other cycle.
VERDICT = data.StructLayout({"met": 1, "calls_differ": 1, "counts_differ": 1, "fault": 1})


def seat_signature(call_bits: int, nodes: int) -> wiring.Signature:
    """A member's place at a meeting, as the member sees it."""
    return wiring.Signature(
        {
            "present": Out(1),
            "call": Out(call_bits),
            "count": Out(COUNT_BITS),
            "fault": Out(1),
            "verdict": In(VERDICT),
            "absent": In(nodes),
        }
    )


class MeetingTree(Part):
    """Sends one `verdict` down the tree when all `seats` are `present`. A register takes a cycle.

    A member must stop being present in the cycle after a verdict, unless it wants another. The top
    ignores the members until that news has reached it.
    """

    seats: dict[int, Any]

    def __init__(self, tree: CallTree, call_bits: int, nodes: int) -> None:
        self._tree, self._nodes = tree, nodes
        seat = In(seat_signature(call_bits, nodes))
        super().__init__({"seats": numbered("seat{}", seat, tree.members)})

    def elaborate(self, platform: Any) -> Module:
        m, tree = Module(), self._tree
        found, _, _, absent = self._up(m, tree.up)
        deaf, verdict = Signal(range(tree.round_trip + 1)), Signal(VERDICT)
        with m.If(deaf.any()):
            m.d.sync += deaf.eq(deaf - 1)
        with m.Elif(found.met):
            m.d.comb += verdict.eq(found)
            m.d.sync += deaf.eq(tree.round_trip)
        self._down(m, tree.down, verdict, Cat(absent[member] for member in tree.members))
        return m

    def _up(self, m: Module, branch: CallBranch) -> tuple[Any, Value, Value, dict[int, Value]]:
        """A branch's own verdict, its first member's call and count, and who is absent from it."""
        found = Signal(VERDICT)
        if isinstance(branch, int):
            seat = self.seats[branch]
            m.d.comb += [found.met.eq(seat.present), found.fault.eq(seat.fault)]
            # Barriers have no count.
            count = seat.count if self._tree.senders else C(0, 0)
            return found, seat.call, count, {branch: ~seat.present}
        below = [self._up(m, each) for each in branch]
        (a, call, count, absent), (b, other_call, other_count, others) = below[0], below[-1]
        m.d.sync += [
            found.met.eq(a.met & b.met),
            found.calls_differ.eq(a.calls_differ | b.calls_differ | (call != other_call)),
            found.counts_differ.eq(a.counts_differ | b.counts_differ | (count != other_count)),
            found.fault.eq(a.fault | b.fault),
        ]
        absent = {member: later(m, bit, "absent") for member, bit in (absent | others).items()}
        return found, later(m, call, "call"), later(m, count, "count"), absent

    def _down(self, m: Module, branch: CallBranch, verdict: Any, absent: Value) -> None:
        if isinstance(branch, int):
            seat = self.seats[branch]
            m.d.comb += seat.verdict.eq(verdict)
            m.d.comb += Cat(seat.absent[member] for member in self._tree.members).eq(absent)
            return
        passed, absent = Signal(VERDICT), later(m, absent, "absent")
        m.d.sync += passed.eq(verdict)
        for each in branch:
            self._down(m, each, passed, absent)

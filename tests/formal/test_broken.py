"""For each rule, broken gateware on which the solver must find a run that breaks it."""

from functools import partial

import pytest

from formal import parts, sequencer, whole
from formal.memory_mapped import manager, rounds, subordinate_reads, subordinate_writes
from mutation.inject import Fault
from mutation.planted import FAULTS
from tools import slow
from wormcast_hdl.sequencer.program import Op

pytestmark = pytest.mark.formal

TYPED = partial(sequencer.typed_join, "int8", Op.MAX)
SKID, QUEUE = partial(parts.buffer, 1, True), partial(parts.buffer, 3, True)
SWITCH = partial(parts.switch, [range(3)])
SHARED = partial(parts.switch, [range(2), range(2)])
ROUTER = partial(whole.tile, "line:3", 0, bound=7)
WITH_VCS = partial(whole.tile, "line:4", 1, vcs=2)
ALU, JOIN = partial(sequencer.alu, 2), partial(sequencer.join, 5, 3)
LANE, ADDS = (partial(sequencer.lane, sequencer.PROGRAMS[name]) for name in ("trigger", "operands"))
READS, WRITES = partial(manager, "ar"), partial(manager, "aw")


def planted(name):
    """A fault that a simulation must catch too."""
    return FAULTS[name][0]


#: (bench, rule, fault)
BROKEN = [
    (QUEUE, "nothing_lost", planted("a full queue accepts")),
    (QUEUE, "nothing_doubled", Fault("link.buffer", "leaves.eq(there & ", "leaves.eq(")),
    (QUEUE, "in_order", planted("a pointer wraps late")),
    (QUEUE, "once_on_each_branch", planted("a fork repeats a branch")),
    (QUEUE, "no_idle_cycle", Fault("link.buffer", "next_level != size", "next_level == 0")),
    (SKID, "offer_holds", planted("the skid register is overwritten")),
    # Reset alone must make it right.
    (
        SKID,
        "in_order",
        Fault(
            "link.buffer", "pending = Signal.like(self.wants", "pending = Signal(2, reset_less=1"
        ),
    ),
    (SWITCH, "one_winner", Fault("router.arbiter", "allowed & ~behind", "allowed")),
    (SWITCH, "packets_not_mixed", planted("no wormhole lock")),
    (SWITCH, "served_in_a_round", planted("fixed priority")),
    (
        SHARED,
        "vcs_take_turns",
        Fault("router.sharing", "self.last | (sent == TURN - 1)", "self.last"),
    ),
    (parts.stage, "link_holds", planted("a stage ignores ready")),
    (ROUTER, "axi_holds", planted("a refused flit is withdrawn")),
    (ROUTER, "arrives_in_time", planted("fixed priority")),
    (ROUTER, "looks_ahead", planted("a flit leaves at every router")),
    (WITH_VCS, "credits_not_overrun", planted("a credit too many")),
    (WITH_VCS, "credits_not_invented", planted("credits for flits that stay")),
    (WITH_VCS, "one_vc_at_a_time", planted("two VCs send at once")),
    (sequencer.stage, "in_order", planted("trailing cargo is kept too soon")),
    (sequencer.router, "in_order", planted("trailing cargo passes a full buffer")),
    (ALU, "right_result", planted("the ALU ignores signs")),
    (JOIN, "takes_operands_together", planted("a join does not wait")),
    (JOIN, "keeps_time", Fault("sequencer.join", "used[apart] | (apart == 1)", "1")),
    (TYPED, "right_result", planted("typed stages ignore a stall")),
    (TYPED, "keeps_time", Fault("sequencer.typed", "latency >= stage", "latency > stage")),
    (LANE, "follows_its_program", Fault("sequencer.lane", " + status.at.count", "")),
    (LANE, "waits_for_its_words", planted("a lane does not wait for its trigger")),
    # Only a RAM that gives nonsense during a write shows this.
    (ADDS, "right_result", Fault("sequencer.lane", "(clash_a | (", "((")),
    (LANE, "done_when_all_is_stored", Fault("sequencer.lane", " & (status.owed == 0)", "")),
    (LANE, "keeps_time", planted("a lane misses a trigger that has just come")),
    (
        LANE,
        "recovers_in_time",
        Fault("sequencer.lane", "eq(fails | ", "eq(restart & going | fails | "),
    ),
]
BROKEN_AXI = [
    (
        READS,
        "in_order",
        Fault("axi.windows", "self.base + self.size\n", "self.base + self.size + 1\n"),
    ),
    (READS, "nothing_lost", Fault("axi.manager", "order.go & ar.ready", "order.go")),
    (READS, "nothing_doubled", Fault("axi.manager", "eq(waiting & order.go)", "eq(order.go)")),
    (READS, "one_place_at_a_time", Fault("axi.manager", "axi.rvalid & axi.rlast", "axi.rvalid")),
    (READS, "count_never_wraps", Fault("axi.order", "(few | ~top)", "1")),
    (READS, "never_idles", Fault("axi.order", "(~odd | self.ending)", "~odd")),
    (WRITES, "whole_packets", Fault("axi.manager", "Mux(in_data, data_to, to)", "to")),
    (subordinate_writes, "offer_holds", Fault("axi.subordinate", "axi.awready))", "1))")),
    (subordinate_writes, "requests_pass", Fault("axi.subordinate", "hole, ~held)", "hole, 1)")),
    (
        subordinate_writes,
        "holes_stay_inside",
        Fault("axi.subordinate", "in_data & ~hole", "in_data"),
    ),
    (subordinate_writes, "holes_get_decerr", Fault("axi.subordinate", "hole & ~in_data", "hole")),
    (subordinate_reads, "responses_pass", Fault("axi.subordinate", "ready & ~refusing", "ready")),
    (
        subordinate_writes,
        "errors_do_not_starve",
        Fault("axi.subordinate", "If(self.b.ready)", "If(self.b.ready | ~refusing)"),
    ),
    (rounds, "one_winner", Fault("router.rounds", "allowed & ~behind", "allowed")),
    (rounds, "packets_not_mixed", Fault("router.rounds", "Mux(ends, after, self.grant)", "after")),
    (rounds, "served_in_a_round", Fault("router.rounds", "(self.enable | between)", "self.enable")),
    (rounds, "rounds_are_closed", Fault("router.rounds", "unclosed.eq(1)", "unclosed.eq(0)")),
]


@pytest.mark.parametrize(
    ("bench", "rule", "fault"),
    [*BROKEN, *(slow(*each) for each in BROKEN_AXI)],
    ids=[rule for _, rule, _ in BROKEN] + [f"axi_{rule}" for _, rule, _ in BROKEN_AXI],
)
def test_a_fault_breaks_its_rule(bench, rule, fault, monkeypatch, tmp_path):
    fault.inject(monkeypatch, tmp_path)
    assert bench().refuted([rule], tmp_path, seconds=120, each=False)


@pytest.mark.parametrize("broken", [BROKEN, BROKEN_AXI], ids=["network", "axi"])
def test_every_rule_has_a_fault(broken):
    benches = [make() for make in {make for make, _, _ in broken}]
    assert all(bench.netlist for bench in benches)
    assert {rule for bench in benches for rule in bench.rules} == {rule for _, rule, _ in broken}

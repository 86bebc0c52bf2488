"""Deliberate faults in the gateware. Each names a test of the suite that must catch it."""

import runpy
from functools import cache
from pathlib import Path

from mutation.inject import Fault
from streams import slow_line


class Case:
    """A test, as `file::name`, and the values of its parameters."""

    def __init__(self, test, *values):
        (self._file, self._name), self._values = test.split("::"), values
        self.has_passed = False

    def run(self):
        _tests(self._file)[self._name](*self._values)
        self.has_passed = True


@cache
def _tests(file):
    return runpy.run_path(Path(__file__).parents[1] / file)


WHOLE = "rtl/test_streams.py::test_packets_arrive_whole_and_in_order"
PLAIN = Case(WHOLE, "torus:2x2", {})
DEEP = Case(WHOLE, "torus:2x2", {"depth": 4})
VCS = Case(WHOLE, "ring:8", {"vcs": 2})
PLANES = Case(WHOLE, "ring:8", {"routing": "balanced"})
TABLES = Case(WHOLE, "omega:8", {})
ADAPTIVE = Case(
    "rtl/test_streams.py::test_adaptive_routing_delivers_and_uses_other_links", "mesh:4x4", 1
)
FAIR = Case("rtl/test_streams.py::test_rivals_take_turns")
LONG = "rtl/test_streams.py::test_a_long_link_adds_its_latency_at_full_throughput"
FIRST_TDEST = Case("rtl/test_stream_options.py::test_a_packet_keeps_its_first_tdest")
DROPS = Case("rtl/test_stream_options.py::test_packets_for_nothing_are_dropped_and_counted")
STORED = Case("rtl/test_stream_options.py::test_the_cycles_of_buffered_packets", 4, 7)
GROUPS = "rtl/test_stream_groups.py::test_overlapping_groups_beside_unicast"
FORKS = Case(GROUPS, "mesh:4x4", {}, 1)
DEEP_FORKS = Case(GROUPS, "mesh:3x5", {"depth": 4}, 1)
SHARES = Case("rtl/test_stream_groups.py::test_senders_get_equal_shares_of_the_token")
POLL = Case("rtl/test_runs.py::test_a_poll_takes_its_optimum_plus_one_constant", "line:6", 0, 10)
REPEATS = Case("rtl/test_runs.py::test_a_repeated_schedule_takes_its_period_for_each_pass")
UPSET = Case("rtl/test_lanes.py::test_data_is_right_whatever_the_delays", "line:5", True)
OP = "collectives/test_reductions.py::test_each_op"
JOIN = Case(
    "hdl/test_join_handshake.py::test_a_join_waits_for_the_operands_in_use_and_ignores_the_rest"
)
JOINS = Case("soak/test_collectives.py::test_a_random_collective", 1)
TYPED = Case("collectives/test_types.py::test_other_traffic_changes_no_bit", "trees")
NARROW = "rtl/test_narrow_links.py::test_no_beat_is_lost_under_load_and_stalls"
CALLED = "calls/test_trees.py::test_streams_take_packets_back_to_back_under_stalls"

FAULTS = {
    "the skid register is overwritten": (
        Fault("link.buffer", "self.ready, late, ", "Value.cast(1), late, "),
        PLAIN,
    ),
    "a full queue accepts": (Fault("link.buffer", "next_level != size", "1"), DEEP),
    "a pointer wraps late": (Fault("link.buffer", "pointer == size - 1", "pointer == size"), DEEP),
    "a fork repeats a branch": (Fault("link.buffer", "request & ~served", "request"), DEEP_FORKS),
    "a fork ends with its first branch": (
        Fault(
            "link.buffer", "self.wants & ~self.taken\n", "Mux(self.taken.any(), 0, self.wants)\n"
        ),
        FORKS,
    ),
    "a pair offers its newer flit": (
        Fault("link.buffer", "newer, older), self", "newer, newer), self"),
        VCS,
    ),
    "a pair forgets its second request": (
        Fault("link.buffer", "Mux(self.ready, arriving, behind)", "arriving"),
        VCS,
    ),
    "a plane reads another's routes": (
        Fault("router.lookahead", "vc << len(row)", "0"),
        PLANES,
    ),
    "a turn that occurs is pruned": (
        Fault("network.pruning", "(coming & going).any()", "(coming & going).sum() > 1"),
        Case("hdl/test_planes.py::test_pruned_routers_take_the_same_cycles", "ring:6", {}),
    ),
    "no wormhole lock": (
        Fault("router.arbiter", "Mux(self.last, after, self.grant)", "after"),
        PLAIN,
    ),
    "fixed priority": (Fault("router.arbiter", "self.last, after", "self.last, allow.init"), FAIR),
    "two VCs send at once": (Fault("router.sharing", "pool & ~behind", "pool"), VCS),
    "a VC sends without room": (Fault("router.switch", "asking & self.room", "asking"), VCS),
    "a credit too many": (Fault("router.router", "credits & ~spent", "credits + 1 & ~spent"), VCS),
    "a credit is used a cycle late": (
        Fault("router.router", " | link.credit[vc])", ")"),
        Case(LONG, 2),
    ),
    "credits for flits that stay": (
        Fault("router.router", ".eq(buffer.leaves)", ".eq(buffer.wants.any())"),
        VCS,
    ),
    "a refused flit is withdrawn": (
        Fault("router.router", "switch.valid | ~switch.room", "switch.valid"),
        PLAIN,
    ),
    "an exit ignores TREADY": (
        Fault("router.router", "lane.ready | ~lane.valid", "1"),
        PLAIN,
    ),
    "a link ignores ready": (
        Fault("router.router", "ahead.en.eq(link.ready)", "ahead.en.eq(1)"),
        PLAIN,
    ),
    "a flit leaves at every router": (Fault("router.lookahead", "~onward.any()", "1"), PLAIN),
    "a stalled table is read again": (
        Fault("router.lookahead", "self.en & wanted", "wanted"),
        TABLES,
    ),
    "a choice changes inside a packet": (
        Fault("router.adaptive", "moved & self.last", "moved"),
        ADAPTIVE,
    ),
    "TDEST is followed inside a packet": (
        Fault("stream.endpoint", "Mux(settled, first, self.s.tdest)", "self.s.tdest"),
        FIRST_TDEST,
    ),
    "TID is always 0": (
        Fault("stream.endpoint", "sent.tag.sender.eq(self.number)", "sent.tag.sender.eq(0)"),
        PLAIN,
    ),
    "a TDEST of nothing is sent": (
        Fault("stream.endpoint", " & (dest < plane.endpoints)", ""),
        Case("soak/test_soak.py::test_a_tdest_of_nothing_reaches_no_port", "torus:3x3"),
    ),
    "a packet is not stored first": (
        Fault("stream.packet_buffer", " & (whole.any() | self.overlong)", ""),
        STORED,
    ),
    "a stage ignores ready": (
        Fault("link.stage", "with m.If(after.ready):", "with m.If(1):"),
        Case(WHOLE, slow_line(3), {}),
    ),
    "a stage loses credits": (
        Fault("link.stage", "credit.eq(after.credit)", "credit.eq(0)"),
        Case(LONG, 2),
    ),
    "the token moves on too soon": (
        Fault("stream.token", "with m.If(~behind.any()):", "with m.If(1):"),
        FORKS,
    ),
    "the token is unfair": (
        Fault("stream.token", " & (a.fresh | ~(b.valid & b.fresh))", ""),
        SHARES,
    ),
    "trailing cargo is kept too soon": (Fault("link.buffer", "late.eq(en)", "late.eq(1)"), UPSET),
    "trailing cargo passes a full buffer": (
        Fault("link.buffer", "Mux(was_ready, flit, held)", "flit"),
        UPSET,
    ),
    "trailing cargo is steered too soon": (
        Fault("common.multiplexer", "m.d.sync += control", "m.d.comb += control"),
        POLL,
    ),
    "a label is read from the wrong half": (
        Fault("router.lookahead", "low & ~third | high & third", "low"),
        Case("rtl/test_lanes.py::test_every_kind_of_label_table", 32),
    ),
    "a lane does not wait for its operand": (
        Fault("sequencer.lane", "(lacks_a | lacks_b)", "lacks_b"),
        UPSET,
    ),
    "a lane does not wait for its trigger": (
        Fault("sequencer.lane", "check.trigger & ", "0 & "),
        Case("rtl/test_lanes.py::test_a_late_trigger_costs_less_than_one_more_look", True),
    ),
    "a lane misses a trigger that has just come": (
        Fault("sequencer.lane", " & ~late", ""),
        POLL,
    ),
    "a lane tries again from its first flit": (
        Fault("sequencer.fetch", "count.eq(self.position.count)", "count.eq(current.delay)"),
        UPSET,
    ),
    "a lane sends what it fetched before a write": (
        Fault("sequencer.lane", " | self.poke.en | ", " | "),
        UPSET,
    ),
    "a lane ignores its delays": (Fault("sequencer.fetch", "(begun | first)", "1"), REPEATS),
    "a program does not wrap": (Fault("sequencer.fetch", "ram.row == end", "0"), REPEATS),
    "a lane ends after one pass": (Fault("sequencer.lane", "passes == end.again", "1"), REPEATS),
    "the ALU ignores signs": (
        Fault("sequencer.alu", "value[-1] ^ high", "value[-1]"),
        Case(OP, "min", True),
    ),
    "the ALU's sum is an OR": (
        Fault("sequencer.alu", "first + second", "first | second"),
        Case(OP, "sum", False),
    ),
    "a join does not wait": (Fault("sequencer.join", " & (there == used)", ""), JOIN),
    "a join adds an unused operand": (
        Fault("sequencer.join", "self.settings.used[second]", "1"),
        JOIN,
    ),
    "a join's result loses its tag": (
        Fault("sequencer.join", "held.eq(flit)", "held.eq(0)"),
        JOINS,
    ),
    "typed stages ignore a stall": (
        Fault("sequencer.typed", "unit.en.eq(self._en)", "unit.en.eq(1)"),
        TYPED,
    ),
    "a narrow link sends pieces into a stall": (
        Fault("link.narrow", "with m.If(pieces.ready):", "with m.If(1):"),
        Case(NARROW, {}),
    ),
    "a narrow link loses credits": (
        Fault("link.narrow", "before.credit.eq(credit)", "before.credit.eq(0)"),
        Case(NARROW, {"vcs": 2}),
    ),
    "a call's tree overwrites its spare flit": (
        Fault("call.stage", "with m.If(room):", "with m.If(1):"),
        Case(CALLED, "allreduce"),
    ),
    "a junction passes the wrong branch": (
        Fault("call.junction", "a.p.data, b.p.data", "b.p.data, a.p.data"),
        Case("calls/test_results.py::test_every_collective", "gather", "memory", 7),
    ),
    "the clock starts at 0": (Fault("sequencer.attachment", "now.eq(1)", "now.eq(0)"), POLL),
    "a link counts two for each flit": (
        Fault("probe.counters", "counts.flits + ", "counts.flits + 2 * "),
        Case("rtl/test_runs.py::test_adoc_takes_log_rounds_and_never_stalls", 1),
    ),
    "every flit counts as a stall": (
        Fault("router.router", "(switch.wants & ~switch.taken)", "switch.wants"),
        POLL,
    ),
    "drops are not counted": (Fault("stream.watch", "status.dropped + self.dropped", "0"), DROPS),
}

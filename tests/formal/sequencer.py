"""Benches for the parts of a sequencer, and for a router on a plane that sequencers have alone."""

from amaranth import Array, C, Cat, Module, Mux, Signal

from formal import rules
from formal.prover import Bench, implies
from wormcast_hdl.arithmetic.elements import ELEMENT_TYPES
from wormcast_hdl.common.codec import Codec
from wormcast_hdl.common.unbuilt import leave_unbuilt
from wormcast_hdl.latency import FORWARD, SETTLE, TRIGGER, join_cycles
from wormcast_hdl.link.flit import route_entry, trailing_bits
from wormcast_hdl.link.plane import Kind, Plane, Role
from wormcast_hdl.link.stage import Stage
from wormcast_hdl.params import SequencerSize
from wormcast_hdl.router.router import Router
from wormcast_hdl.sequencer.alu import Alu
from wormcast_hdl.sequencer.join import Join
from wormcast_hdl.sequencer.lane import RETRY, Lane
from wormcast_hdl.sequencer.program import Op, counted, instruction_layout
from wormcast_hdl.sequencer.typed import staged

STORE = (("store", (("word", 2), ("phase", 1))),)
STORING = Role("sequencer", stores=True, gives_request=True)
WORDS, COMING = 4, (2, 3)


def _instruction(op, delay=0, flits=1, a=0, b=0, store=1, **flags):
    # The count has reached `delay` at the first flit, and is added to each word.
    words = {name: (w - delay) % WORDS for name, w in {"a": a, "b": b, "store": store}.items()}
    return {"op": op.value, **counted(delay, flits, WORDS), **words, **flags}


def _end(delay):
    return {"op": Op.END.value, **counted(delay, 1, WORDS), "balance": -len(COMING) % (2 * WORDS)}


#: Between them they have every kind of instruction and of wait, with and without a delay.
PROGRAMS = {
    "trigger": [
        _instruction(Op.COPY, flits=2, worm=1),
        _instruction(Op.COPY, delay=1, flits=2, b=2, wait_b=1),
        _end(0),
    ],
    "operands": [_instruction(Op.SUM, delay=6, a=3, b=2, wait_a=1, wait_b=1), _end(1)],
    "stream": [
        _instruction(Op.WAIT, b=3, wait_b=1),
        _instruction(Op.MAX, flits=2, a=2, b=0, wait_a=1),
        _end(0),
    ],
}


def meaning(op, a, b):
    """What each operation gives."""
    less, signed_less = a < b, a.as_signed() < b.as_signed()
    results = {
        Op.SUM: a + b,
        Op.AND: a & b,
        Op.OR: a | b,
        Op.XOR: a ^ b,
        Op.MIN: Mux(less, a, b),
        Op.MAX: Mux(less, b, a),
        Op.SMIN: Mux(signed_less, a, b),
        Op.SMAX: Mux(signed_less, b, a),
    }
    result = a
    for each, value in results.items():
        result = Mux(op == each, value[: len(a)], result)
    return result


def alu(width):
    bench = Bench(it := Alu(width))
    bench.assume("an operation", it.op.matches(*Op))
    expected, known = Signal(width), Signal()
    with bench.m.If(it.en):
        bench.m.d.sync += [expected.eq(meaning(it.op, it.a, it.b)), known.eq(1)]
    bench.require("right_result", implies(known, it.result == expected))
    bench.cover("holds_a_result", known & ~bench.past(it.en) & it.result.all())
    return bench


def join(operands, used):
    """A join of so many operands, of which the first are `used`, and the others do as they like."""
    bench = Bench(it := Join(Plane(1, 1, degree=0, width=2), operands))
    bench.tie(it.settings, Cat(C(Op.SUM.value, 4), C((1 << used) - 1, operands)))
    ours, result = it.operands[:used], it.result
    for operand in it.operands[used:]:
        bench.assume("no flit comes to an unused operand", ~operand.valid)
    enters = Cat(operand.valid for operand in ours).all() & result.ready
    for operand in ours:
        bench.require("takes_operands_together", (operand.valid & operand.ready) == enters)
    total, cycles = sum(operand.payload.data for operand in ours)[:2], join_cycles(used)
    leaves = result.valid & result.ready
    level = rules.queue(bench, enters, total, leaves, result.payload.data, cycles)
    due = enters
    for _ in range(cycles):
        due = bench.past(due & result.ready)
    bench.require("keeps_time", implies(due, result.valid))
    bench.cover("drains", (level == cycles) & leaves)
    return bench


def typed_join(dtype, op):
    """A join of 16 bits that has three types, and so the typed stages that a lane has too.

    Under `bfloat16`, `op` must be bitwise: that passes all of a float sum's stages.
    """
    types = [ELEMENT_TYPES[name] for name in ("int8", "uint8", "bfloat16")]
    bench = Bench(it := Join(Plane(1, 1, degree=0, width=16), 2, types))
    element, result = ELEMENT_TYPES[dtype], it.result
    settings = {"op": op, "used": 0b11, "dtype": 1 + types.index(element)}
    bench.tie(it.settings, it.settings.shape().const(settings))
    first, second = (operand.payload for operand in it.operands)
    if element.signed:
        op = {Op.MIN: Op.SMIN, Op.MAX: Op.SMAX}.get(op, op)
    pairs = zip(*((flit.data[:8], flit.data[8:]) for flit in (first, second)), strict=True)
    valid = it.operands[0].valid & it.operands[1].valid
    flit = Cat(*(meaning(op, a, b) for a, b in pairs), first.last)
    for _ in range(join_cycles(2, element.longest_latency)):
        valid = staged(bench.m, valid, result.ready, reset=True)
        flit = staged(bench.m, flit, result.ready)
    bench.require("keeps_time", result.valid == valid)
    leaving = Cat(result.payload.data, result.payload.last)
    bench.require("right_result", implies(valid, leaving == flit))
    bench.cover("leaves_after_a_stall", result.ready & bench.past(valid & ~result.ready))
    return bench


class _UnsureRam:
    """A platform on which a word that is read while it is written can read as anything."""

    def __init__(self, bench, bits):
        self._noise = Cat(bench.free() for _ in range(bits))

    def get_memory(self, ram):
        leave_unbuilt(ram)
        m, (write,) = Module(), ram.write_ports
        rows = Array(Signal(len(write.data), reset_less=True) for _ in range(ram.depth))
        with m.If(write.en):
            m.d.sync += rows[write.addr].eq(write.data)
        for read in ram.read_ports:
            word, clash = Signal.like(rows[0], reset_less=True), write.addr == read.addr
            with m.If(read.en):
                m.d.sync += word.eq(Mux(write.en & clash, self._noise, rows[read.addr]))
            m.d.comb += read.data.eq(word)
        return m


def lane(instructions, pipelined=True, cycles=23):
    """A lane with four words and a program. The host writes both, with any data. Then it starts
    the lane whenever that is done, and may peek in between. In each run the words of `COMING`
    arrive, with any data, at any times and in any order. The router takes flits when it likes.
    """
    plane = Plane(1, 1, degree=0, width=1, roles=(Role("sequencer"),), tags=STORE)
    size = SequencerSize(1, WORDS, 4, labels=0, repeats=1, pipelined=pipelined)
    bench, layout = Bench(it := Lane(plane, size), cycles), instruction_layout(plane, size)
    bench.platform = _UnsureRam(bench, 2)
    m, at, sent, arrival = bench.m, it.status.at, it.inject.payload, it.eject.payload.tag.store

    # Loading takes a cycle for each row. The bench keeps its own copy of the words.
    step = Signal(range(WORDS + 2))
    loading, pack = step <= WORDS, Codec(layout).pack
    program = Array(C(pack(**fields), layout.size) for fields in instructions)
    words = Array(Signal() for _ in range(WORDS))
    bench.tie(it.program.en, step < len(program))
    bench.tie(it.program.row, step)
    bench.tie(it.program.data, program[step[:2]])
    bench.tie(it.poke.en, loading & (step != 0))
    bench.tie(it.poke.row, step)
    m.d.sync += step.eq(step + loading)
    with m.If(it.poke.en):
        m.d.sync += words[it.poke.row].eq(it.poke.data)

    # `awaited` has the words yet to come in this run, and `ages` the cycles since each did.
    awaited, phase, running = Signal(WORDS), Signal(init=1), it.status.running
    going, ages = running | it.start, Array(Signal(range(FORWARD + 1)) for _ in range(WORDS))
    bench.assume("start when done", implies(it.start, ~loading & it.done & ~it.peek))
    bench.assume("peek when done", implies(it.peek, it.done))
    legal = awaited.bit_select(arrival.word, 1) & (arrival.phase == phase)
    bench.assume("words come once", implies(it.eject.valid, legal))
    m.d.sync += [age.eq(age + ((age != 0) & (age != FORWARD))) for age in ages]
    with m.If(it.eject.valid):
        m.d.sync += [awaited.bit_select(arrival.word, 1).eq(0), ages[arrival.word].eq(1)]
        m.d.sync += words[arrival.word].eq(it.eject.payload.data)
    with m.If(it.start):
        m.d.sync += [awaited.eq(sum(1 << word for word in COMING)), phase.eq(~phase)]
        m.d.sync += [age.eq(0) for age in ages]

    # What the program says of the cycle that the lane is at.
    now = Signal(layout)
    m.d.comb += now.eq(program[at.instruction])
    op, send = now.op, now.args.send
    a, b, store = ((send[name] + at.count)[:2] for name in ("a", "b", "store"))
    due, combines = at.count >= now.delay, op > Op.COPY
    sends, final = due & (op >= Op.COPY), due & (at.count[:2] == now.until)

    def has_words(forward, trigger):
        age_a, age_b = (Mux(it.start, 0, ages[word]) for word in (a, b))
        triggers = now.wait_b & ~combines & (at.count == now.delay)
        there = implies(now.wait_a, age_a >= forward) & implies(triggers, age_b >= trigger)
        return ~due | there & implies(now.wait_b & combines, age_b >= forward)

    after = Signal(at.shape())
    m.d.comb += [after.eq(at), after.count.eq(at.count + 1)]
    with m.If(final):
        m.d.comb += [after.count.eq(0), after.instruction.eq(at.instruction + 1)]
    with m.If(final & (op == Op.END)):
        m.d.comb += [after.instruction.eq(0), after.phase.eq(~at.phase)]
    # The status shows a step a cycle after it is made, so the rules on steps look back.
    stepped = at.as_value() != bench.past(at)
    moves = it.inject.valid & it.inject.ready
    bench.require("follows_its_program", implies(stepped, at.as_value() == bench.past(after)))
    bench.require("follows_its_program", (stepped & bench.past(sends)) == bench.past(moves))
    bench.require("follows_its_program", implies(stepped, bench.past(going)))
    tag = sent.tag.store
    right = Cat(tag.word, tag.phase, sent.last) == Cat(store, phase ^ it.start, final | ~send.worm)
    bench.require("follows_its_program", implies(it.inject.valid, sends & right))
    bench.require("waits_for_its_words", implies(stepped, bench.past(has_words(1, 1))))
    result = meaning(op, words[a], words[b])
    bench.require("right_result", implies(it.inject.valid, sent.data == result))
    offer = Cat(it.inject.valid, sent)
    bench.require(
        "offer_holds", implies(bench.past(it.inject.valid & ~moves), offer == bench.past(offer))
    )
    bench.require("done_when_all_is_stored", it.done == (~running & (awaited == 0)))

    # From a start that is not too soon, it makes a step a cycle until something else is late.
    rested, punctual = Signal(range(SETTLE + 1)), Signal()
    helped = it.inject.ready & has_words(FORWARD, TRIGGER)
    on_time = Mux(it.start, rested == SETTLE, punctual & running) & helped
    m.d.sync += [punctual.eq(on_time), rested.eq(rested + (rested != SETTLE))]
    with m.If(loading | it.peek | running | ~it.inject.ready):
        m.d.sync += rested.eq(1)
    bench.require("keeps_time", implies(punctual, stepped))
    waiting = bench.past(running & helped) & ~stepped
    # A word that was read before a stall can take two cycles to reach the check, and fail there.
    rules.at_most(bench, "recovers_in_time", RETRY + 2, waiting)

    waits = moves & (now.wait_a | now.wait_b)
    bench.cover(
        "sends_after_looking_again", waits & bench.past(it.status.lacks_a | it.status.lacks_b)
    )
    if instructions[0]["op"] != Op.WAIT.value:
        bench.cover("sends_on_time", waits & on_time)
    return bench


class _InStep:
    """A link or a lane, with its cargo and the rest of it brought into the same cycle."""

    def __init__(self, bench, flit, cargo, request, ready, trails=True):
        flit = flit.as_value()
        self.cargo = flit[:cargo] if trails else bench.past(flit[:cargo])
        self.request, self.ready = bench.past(request), bench.past(ready)
        self.moves = self.request.any() & self.ready
        driven = Cat(self.cargo, bench.past(flit[cargo:]), self.request)
        #: It has kept all that it drives, if it was not ready.
        self.holds = implies(bench.past(bench.past(~ready)), driven == bench.past(driven))


def _trailing_plane():
    return Plane(1, 1, degree=1, width=2, roles=(STORING,), any_turn=True)


def _link(bench, plane, wires):
    return _InStep(bench, wires.flit, trailing_bits(plane), wires.request, wires.ready)


def stage():
    """One more cycle of a link on which the cargo trails."""
    bench = Bench(it := Stage(plane := _trailing_plane()))
    before, after = _link(bench, plane, it.in0), _link(bench, plane, it.out0)
    bench.assume("link_holds", before.holds)
    bench.require("link_holds", after.holds)
    level = rules.queue(bench, before.moves, before.cargo, after.moves, after.cargo, 2)
    bench.cover("drains", (level == 2) & after.moves)
    return bench


def router():
    """A router whose cargo trails, with a link each way and a lane. Flits fork, and contend.

    The low bit of a flit's data is free, and the high bit says whether it came by the lane.
    """
    plane = _trailing_plane()
    bench = Bench(it := Router(plane, Kind((1,), (True,), seats=1)))
    bench.tie(it.setups[0].routes, route_entry(plane, plane.degree))
    inject, eject, cargo = it.lanes[1].inject, it.lanes[1].eject, trailing_bits(plane)
    bench.tie(eject.ready, 1)
    request = Mux(inject.valid, it.requests[1], 0)
    inputs = (
        _link(bench, plane, it.in0),
        _InStep(bench, inject.payload, cargo, request, inject.ready, False),
    )
    link = _link(bench, plane, it.out0)
    bench.assume("link_holds", inputs[0].holds)
    bench.require("link_holds", link.holds)

    # What the lane is given is whole, and a cycle late like the other ends.
    outputs = (link.moves, link.cargo), (bench.past(eject.valid), bench.past(eject.payload.data))
    levels = []
    for number, end in enumerate(inputs):
        bench.assume("data names its input", implies(end.request.any(), end.cargo[1] == number))
        for wanted, (moves, got) in zip(end.request, outputs, strict=True):
            leaves = moves & (got[1] == number)
            levels.append(rules.queue(bench, end.moves & wanted, end.cargo, leaves, got, 3))
    bench.cover("all_fork_and_contend", Cat(level != 0 for level in levels).all())
    return bench

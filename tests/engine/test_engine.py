"""The engine's interface, and what it refuses."""

import signal
from contextlib import nullcontext

import numpy as np
import pytest
from amaranth.hdl import Assert, Cat, ClockSignal, Instance, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from llvmlite import binding
from vcd.reader import TokenKind, tokenize

from engine.circuits import Random
from wormcast_hdl.common.repeated import Repeated
from wormcast_sim.engine import Engine, EngineError, Wire, cohort, compiler, llvm, lowered, runtime
from wormcast_sim.engine.elaboration import elaborate
from wormcast_sim.engine.lower import lower

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


class Tile(wiring.Component):
    def __init__(self, body, **ports):
        self.body = body
        super().__init__(ports)

    def elaborate(self, platform):
        m = Module()
        self.body(m, self)
        return m


def counter():
    def body(m, t):
        age = Signal(8, reset_less=True)
        m.d.sync += [t.count.eq(t.count + t.by), age.eq(age + 1)]
        m.d.comb += [t.done.eq(t.count >= t.goal), t.age.eq(age)]

    return Tile(body, by=In(4, init=1), goal=In(20), count=Out(20, init=2), age=Out(8), done=Out(1))


def relay(width=8):
    def body(m, t):
        m.d.sync += t.q.eq(t.d)
        m.d.comb += t.now.eq(t.d + 1)

    return Tile(body, d=In(width), q=Out(width), now=Out(width))


def test_run_stops_when_every_tile_is_done(tier):
    engine = Engine([counter()], [0] * 70, [])
    engine.set("goal", np.arange(70) * 1000)
    assert engine.run(10, until="done") == 10
    assert engine.run(10**9, until="done") == 69_000 - 12
    assert engine.run(10, until="done") == 0
    assert set(engine.get("count")) == {69_000}


def test_reset_spares_reset_less_registers(tier):
    engine = Engine([counter()], [0, 0], [])
    engine.step(5)
    engine.reset()
    assert (engine.get("count").tolist(), engine.get("age").tolist()) == ([2, 2], [6, 6])


def test_code_that_assumed_an_idle_input_is_set_aside(monkeypatch):
    monkeypatch.setattr(cohort, "WORTH_COMPILING", 50)
    engine = Engine([counter()], [0, 0], [])
    total = 2
    for by, cycles in [(0, 200), (3, 5), (0, 200), (2, 200), (0, 7), (1, 7)]:
        engine.set("by", [0, by])
        engine.step(cycles)
        total += by * cycles
        assert engine.get("count").tolist() == [2, total]


@pytest.mark.parametrize("width", [1, 9, 64, 65, 520])
@pytest.mark.parametrize("tiles", [2, 33, 200])
def test_values_travel_along_any_wiring(width, tiles):
    order = np.random.default_rng(tiles).permutation(tiles).tolist()
    wires = [Wire(source, "q", tile, "d") for tile, source in enumerate(order) if tile]
    engine = Engine([relay(width)], [0] * tiles, wires)
    held = (1 << width) - 1
    engine.set("d", held)
    expected = [0] * tiles
    for _ in range(5):
        engine.step()
        expected = [held] + [expected[source] for source in order[1:]]
        assert engine.get("q").tolist() == expected
    assert engine.get("now").tolist() == [0] + [expected[s] + 1 & held for s in order[1:]]


def test_ports_that_only_some_kinds_have():
    engine = Engine([counter(), relay(data.StructLayout({"a": 3, "b": 5}).size)], [1, 0, 1], [])
    engine.set("d", [4, 5, 6])
    trace = engine.play({"by": [1, 2, 3]}, ["count", "q"])
    assert trace["count"].tolist() == [[0, 3, 0], [0, 5, 0], [0, 8, 0]]
    assert trace["q"].tolist() == [[4, 0, 6]] * 3
    assert engine.play({}, ["count"], cycles=2)["count"][:, 1].tolist() == [11, 14]


def test_a_deep_memory_holds_a_row_for_each_tile(tier):
    def body(m, t):
        m.submodules.ram = ram = Memory(shape=100, depth=70_000, init=[])
        write, read = ram.write_port(), ram.read_port()
        m.d.comb += [write.addr.eq(t.at), write.data.eq(t.d), write.en.eq(t.en)]
        m.d.comb += [read.addr.eq(t.at), t.q.eq(read.data)]

    engine = Engine([Tile(body, at=In(17), d=In(100), en=In(1), q=Out(100))], [0] * 40, [])
    rng = np.random.default_rng(0)
    at = rng.permutation(70_000)[:800].reshape(20, 40)
    at[:2] = [[5], [65_541]]
    rows = rng.integers(1 << 60, size=at.shape).astype(object) << 40
    engine.play({"at": at, "d": rows, "en": [1] * 20})
    engine.set("en", 0)
    assert (engine.play({"at": at}, ["q"])["q"] == rows).all()


def test_a_word_may_feed_itself_if_no_bit_does():
    def body(m, t):
        m.d.comb += t.before.eq(Cat(0, t.before | t.bits))

    engine = Engine([Tile(body, bits=In(6), before=Out(6))], [0] * 64, [])
    engine.set("bits", np.arange(64))
    assert engine.get("before").tolist() == [(-n ^ n) & 63 for n in range(64)]


def test_any_of_each_prefix_is_right_in_a_word_and_alone(tier):
    def body(m, t):
        m.d.sync += t.before.eq(Cat(t.bits[:length].any() for length in range(20)))
        m.d.sync += t.alone.eq(t.bits[:11].any())

    rng = np.random.default_rng(0)
    words = [0, *((2 * int(rng.integers(1 << 19)) + 1 << low) % (1 << 20) for low in range(20))]
    engine = Engine([Tile(body, bits=In(20), before=Out(20), alone=Out(1))], [0] * 21, [])
    engine.set("bits", words)
    engine.step()
    assert engine.get("before").tolist() == [(-n ^ n) % (1 << 20) for n in words]
    assert engine.get("alone").tolist() == [n % (1 << 11) != 0 for n in words]


def test_fused_operations_of_a_repeated_part(tier):
    ports = dict.fromkeys("abs", In(8)) | dict.fromkeys(("picked", "merged"), Out(8))

    def logic(m, t):
        m.d.sync += [t.picked.eq(t.a & ~t.s | t.b & t.s), t.merged.eq(t.a | t.b & t.s)]

    def body(m, t):
        part = Tile(logic, **ports)
        m.submodules.part = Repeated(part)
        wiring.connect(m, wiring.flipped(t), part)

    tile = lowered(Tile(body, **ports), copies=True)
    assert {"pick", "merge"} <= {node[0] for node in tile.graph.nodes}
    a, b, s = np.random.default_rng(0).integers(256, size=(3, 4, 20))
    seen = Engine([tile], [0] * 20, []).play({"a": a, "b": b, "s": s}, ["picked", "merged"])
    assert (seen["picked"] == a & ~s | b & s).all()
    assert (seen["merged"] == a | b & s).all()


def test_waveform(tmp_path):
    with Engine([counter()], [0, 0], [], names=["x0", "x 1"], vcd=tmp_path / "w.vcd") as engine:
        engine.set("by", [1, 3])
        engine.set("goal", 4)
        assert engine.run(9, until="done") == 2
    scope, codes, changes, time = None, {}, [], 0
    with (tmp_path / "w.vcd").open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.scope.ident
            elif token.kind is TokenKind.VAR:
                codes[token.var.id_code] = scope, token.var.reference
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind is TokenKind.CHANGE_VECTOR:
                changes.append((codes[token.data.id_code], time, token.data.value))
    assert [c[1:] for c in changes if c[0] == ("x_1", "count")] == [(0, 2), (10, 5), (20, 8)]


@pytest.mark.parametrize(
    ("wires", "message"),
    [
        ([Wire(0, "now", 1, "d")], "now has a combinational path"),
        ([Wire(0, "d", 1, "d")], "not an output"),
        ([Wire(0, "q", 1, "q")], "not an input"),
        ([Wire(0, "q", 2, "d")], "q has 8 bits, but d has 9"),
        ([Wire(0, "q", 3, "d")], "does not exist"),
        ([Wire(0, "q", 1, "d"), Wire(1, "q", 1, "d")], "two wires"),
    ],
)
def test_bad_wires_are_refused(wires, message):
    with pytest.raises(EngineError, match=message):
        Engine([relay(), relay(9)], [0, 0, 1], wires)


def adding(domain, statement):
    def body(m, t):
        m.d[domain] += statement(t)

    return body


def instance(m, t):
    m.submodules.cell = Instance("black_box", o_q=t.q)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (instance, "Instance"),
        (adding("sync", lambda t: Assert(t.q)), "SyncProperty"),
        (adding("fast", lambda t: t.q.eq(1)), "fast_clk"),
        (adding("comb", lambda t: t.q.eq(t.q + 1)), "loop"),
        (adding("comb", lambda t: t.q.eq(t.q)), "loop"),
        (adding("sync", lambda t: t.q.eq(ClockSignal())), "clock"),
    ],
)
def test_designs_that_cannot_run_are_refused(body, message):
    with pytest.raises(EngineError, match=message):
        Engine([Tile(body, q=Out(4))], [0], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.set("count", 1), "no tile has an input count"),
        (lambda e: e.get("missing"), "missing"),
        (lambda e: e.set("by", [1, 2, 3]), "one value or 2"),
        (lambda e: e.run(5, until="count"), "not one bit"),
        (lambda e: e.play({"by": [1, 2], "goal": [1]}), "goal needs shape"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(EngineError, match=message):
        call(Engine([counter()], [0, 0], []))


@pytest.mark.parametrize(
    ("triple", "machine"), [("aarch64-unknown-linux-gnu", 183), ("x86_64-unknown-linux-gnu", 62)]
)
def test_compiles_for_other_processors(triple, machine):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    circuit = lower(elaborate(Random(1)))
    for text in runtime.text(), compiler.text(circuit.graph, [r for r in circuit.edge if r], 32):
        elf = llvm.assemble(text, 32, (triple, "generic", ""))
        assert elf[:4] == b"\x7fELF"
        assert elf[18] == machine


def test_registers_may_swap(tier):
    def body(m, t):
        m.d.sync += [t.a.eq(t.b), t.b.eq(t.a)]

    engine = Engine([Tile(body, a=Out(8, init=1), b=Out(8, init=2))], [0], [])
    assert engine.play({}, ["a"], cycles=3)["a"].tolist() == [[2], [1], [2]]


def test_bits_that_share_a_byte_with_a_wired_input_may_be_wired():
    def body(m, t):
        both = Signal(8)
        m.d.comb += [both.eq(Cat(t.d, t.count) ^ t.key), t.q.eq(both[4:]), t.seen.eq(both[:4])]
        m.d.sync += t.count.eq(t.count + 1)

    tile = Tile(body, d=In(4), key=In(8), count=Out(4), q=Out(4), seen=Out(4))
    engine = Engine([tile], [0, 0], [Wire(0, "q", 1, "d")])
    engine.set("key", 0x81)
    engine.step(3)
    assert engine.get("seen").tolist() == [1, 3 ^ 8 ^ 1]


@pytest.mark.parametrize("length", [4, 5])
def test_a_prefix_of_a_byte_may_be_wired_only_if_it_stops_before_a_wired_input(length):
    def body(m, t):
        both = Cat(t.count, t.d) ^ t.key
        m.d.comb += t.q.eq(Cat(both[:end].any() for end in range(length - 3, length + 1)))
        m.d.sync += t.count.eq(t.count + 1)

    tile = Tile(body, d=In(4), key=In(8), count=Out(4), q=Out(4))
    with pytest.raises(EngineError, match="combinational path") if length > 4 else nullcontext():
        Engine([tile], [0, 0], [Wire(0, "q", 1, "d")])


def test_a_signal_ends_a_long_run():
    def interrupt(*_):
        raise TimeoutError

    engine = Engine([counter()], [0], [])
    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with pytest.raises(TimeoutError):
            engine.step(10**10)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert engine.cycle < 10**10

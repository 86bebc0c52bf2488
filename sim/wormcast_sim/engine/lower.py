"""From a netlist to a circuit of bytes."""

from functools import cache

from . import memory
from .circuit import FramePort, LoweredTile
from .copies import Stamp, Template
from .netlist import EngineError, Gate, Netlist, Nets, PartCopy, ordered
from .state import State
from .words import ONE, Word, WordLogic

_BITWISE = {"&": "and", "|": "or", "^": "xor"}


def lower(netlist: Netlist) -> LoweredTile:
    circuit = LoweredTile()
    words = WordLogic(circuit.graph)
    bits = {0: 0, 1: ONE}

    def lookup(nets: Nets) -> list[int]:
        try:
            return [bits[net] for net in nets]
        except KeyError:
            raise EngineError("the engine cannot simulate logic that reads the clock") from None

    def state(nets: Nets, init: int) -> State:
        made = State(circuit, words, len(nets), init)
        bits.update(zip(nets, made.value, strict=True))
        return made

    for name, nets in netlist.inputs.items():
        vectors = state(nets, netlist.inits[name]).vectors
        circuit.inputs[name] = FramePort(len(nets), name in netlist.signed, vectors, [])
    registers = [(state(each.out, each.init), each.data) for each in netlist.registers]
    reads = [
        (number, port, state(port.out, 0))
        for number, each in netlist.memories.items()
        for port in each.reads
    ]
    memories = {n: memory.build(circuit, words, each) for n, each in netlist.memories.items()}

    @cache
    def packed(nets: Nets) -> list[int]:
        return words.vectors(lookup(nets))

    def stamp(copy: PartCopy) -> Stamp:
        return Stamp(template(copy.netlist), circuit, copy.path, lambda x: packed(copy.inputs[x]))

    template = cache(lambda part: Template(lower(part)))
    stamps, ops = list(map(stamp, netlist.copies)), list(netlist.ops)
    for number, copy in enumerate(netlist.copies):
        for output, followed in template(copy.netlist).follows.items():
            given = [copy.inputs[name] for name in followed]
            ops.append(Gate("copy", copy.outputs[output], given, (number, output)))

    for op in ordered(ops):
        if op.kind == "copy":
            bits.update(zip(op.out, stamps[op.detail[0]].output(op.detail[1], words), strict=True))
            continue
        ins = [lookup(nets) for nets in op.ins]
        out = memories[op.detail].read(ins[0], ONE) if op.kind == "read" else _logic(words, op, ins)
        bits.update(zip(op.out, out, strict=True))

    for register, data in registers:
        register.take(lookup(data))
    for number, port, register in reads:
        address, enable = lookup(port.address), bits[port.enable]
        row = memories[number].read(address, enable)
        for write in port.transparent:
            hit = words.equal(address, lookup(write.address))
            row = memory.written(words, row, lookup(write.data), lookup(write.enable), hit)
        register.take(words.mux(enable, row, register.value))
    for each in memories.values():
        each.write(lookup)
    for made in stamps:
        made.finish()
    inputs = sum(len(port.vectors) for port in circuit.inputs.values())
    for name, nets in netlist.outputs.items():
        driven = circuit.outputs[name] = FramePort(len(nets), name in netlist.signed, [], [])
        _drive(circuit, driven, words.vectors(lookup(nets)), inputs)
    return circuit


def _drive(circuit: LoweredTile, port: FramePort, nodes: list[int], inputs: int) -> None:
    """A byte that is already in a register is read from there. The first vectors are `inputs`."""
    for node in nodes:
        name, vector, *operands = circuit.graph.nodes[node]
        if name != "load" or operands or vector < inputs:
            vector = circuit.allocate(1)
            port.stores.append(circuit.store(vector, node))
        port.vectors.append(vector)


def _logic(words: WordLogic, op: Gate, ins: list[list[int]]) -> Word:
    kind, a, b = op.kind, ins[0], ins[-1]
    signed = kind[0] == "s"
    match kind:
        case "&" | "|" | "^":
            return words.bitwise(_BITWISE[kind], a, b)
        case "assign":
            for (condition,), value in zip(ins[1::2], ins[2::2], strict=True):
                a = words.mux(condition, value, a)
            return a
        case "match":
            return [words.any([words.match(a, pattern) for pattern in op.detail])]
        case "~":
            return words.invert(a)
        case "b" | "r|":
            return [words.any(a)]
        case "r&":
            return [words.match(a, "1" * len(a))]
        case "r^":
            return [words.parity(a)]
        case "==":
            return [words.equal(a, b)]
        case "!=":
            return words.invert([words.equal(a, b)])
        case "u<" | "s<":
            return [words.less(a, b, signed)]
        case "u>" | "s>":
            return [words.less(b, a, signed)]
        case "u>=" | "s>=":
            return words.invert([words.less(a, b, signed)])
        case "u<=" | "s<=":
            return words.invert([words.less(b, a, signed)])
        case "+":
            return words.add(a, b)
        case "-":
            return words.subtract(a, b) if len(ins) == 2 else words.negate(a)
        case "*":
            return words.multiply(a, b)
        case "u//" | "s//":
            return words.divide(a, b, signed)[0]
        case "u%" | "s%":
            return words.divide(a, b, signed)[1]
        case "<<":
            return words.shift_left(a, b)
        case "u>>" | "s>>":
            return words.window(a, b, 1, len(a), a[-1] if signed else 0)
        case "part":
            stride, signed = op.detail
            return words.window(a, b, stride, len(op.out), a[-1] if signed else 0)
    raise EngineError(f"the engine cannot simulate the operator {kind}")

"""A component as plain operations, read from the cells of Amaranth's private netlist."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any, NamedTuple

Nets = Sequence[int]
"""Wires of one bit each, least significant first. Nets 0 and 1 are those constants."""

RESET = "$reset"
"""The input that stands for the sync domain's reset."""


class EngineError(ValueError):
    """The engine cannot run this design, or was asked for something that it lacks.

    It refuses a clock domain other than `sync`, an asynchronous reset, logic that reads the clock,
    an `Instance`, `Print`, `Assert` or I/O buffer, a combinational loop, a combinational path from
    a wired input to a wired output, and a tile with more than 256 MiB of state.
    """


class Gate(NamedTuple):
    """Combinational logic. `kind` is one of Amaranth's operators, or:

    assign  ins are a default, then condition and value in turn; the last that holds wins
    match   whether ins[0] fits any of the patterns in `detail`, least significant bit first
    part    ins[0] from bit ins[1] * stride on; `detail` is (stride, signed)
    copy    an output of one of the netlist's `copies`; `detail` is (its position, the port)
    read    the row at ins[0] of memory number `detail`
    """

    kind: str
    out: Nets
    ins: Sequence[Nets]
    detail: Any = None


class FlipFlops(NamedTuple):
    out: Nets
    data: Nets
    init: int


class WritePort(NamedTuple):
    address: Nets
    data: Nets
    enable: Nets  # one for each bit of data


class ReadPort(NamedTuple):
    """A synchronous one. It sees what the ports in `transparent` write at the same edge."""

    out: Nets
    address: Nets
    enable: int
    transparent: list[WritePort]


class Memory(NamedTuple):
    path: str
    width: int
    init: Sequence[int]  # one for each row
    writes: list[WritePort]
    reads: list[ReadPort]


class PartCopy(NamedTuple):
    """One of many equal parts, and the nets at each of its ports."""

    path: str
    netlist: "Netlist"
    inputs: dict[str, Nets]
    outputs: dict[str, Nets]


@dataclass(eq=False)
class Netlist:
    """A component with its hierarchy flattened: its ports, its state, and the logic between."""

    inputs: dict[str, Nets] = field(default_factory=dict)
    outputs: dict[str, Nets] = field(default_factory=dict)
    inits: dict[str, int] = field(default_factory=dict)
    signed: set[str] = field(default_factory=set)
    registers: list[FlipFlops] = field(default_factory=list)
    memories: dict[int, Memory] = field(default_factory=dict)
    ops: list[Gate] = field(default_factory=list)
    copies: list[PartCopy] = field(default_factory=list)


def read_cells(nir: Any, clock: int, netlist: Netlist) -> Iterator[Gate]:
    """Yield the logic, and add registers and memories to `netlist`."""
    fresh, cells = count(-2, -1), nir.cells
    writes: dict[int, WritePort] = {}
    for index, cell in enumerate(cells):
        kind, first = type(cell).__name__, index << 16
        if kind in ("FlipFlop", "SyncReadPort", "SyncWritePort") and (
            cell.clk != clock or cell.clk_edge != "pos" or getattr(cell, "arst", 0)
        ):
            raise EngineError(f"{kind} is not on the sync clock with a synchronous reset")
        if kind == "Operator":
            out = range(first, first + cell.width)
            if cell.operator == "m":
                select, high, low = cell.inputs
                yield Gate("assign", out, (low, select, high))
            else:
                yield Gate(cell.operator, out, cell.inputs)
        elif kind == "Matches":
            yield Gate("match", (first,), (cell.value,), [each[::-1] for each in cell.patterns])
        elif kind == "PriorityMatch":
            yield from _priority(cell, first, cells, fresh)
        elif kind == "AssignmentList":
            yield from _assignments(cell, first)
        elif kind == "Part":
            out = range(first, first + cell.width)
            yield Gate("part", out, (cell.value, cell.offset), (cell.stride, cell.value_signed))
        elif kind == "FlipFlop":
            out = range(first, first + len(cell.data))
            netlist.registers.append(FlipFlops(out, cell.data, cell.init))
        elif kind == "Memory":
            path = ".".join([*nir.modules[cell.module_idx].name[1:], cell.name])
            netlist.memories[index] = Memory(path, cell.width, cell.init, [], [])
        elif kind == "SyncWritePort":
            writes[index] = WritePort(cell.addr, cell.data, cell.en)
            netlist.memories[cell.memory].writes.append(writes[index])
        elif kind == "SyncReadPort":
            seen = [writes[port] for port in sorted(cell.transparent_for)]
            port = ReadPort(range(first, first + cell.width), cell.addr, cell.en, seen)
            netlist.memories[cell.memory].reads.append(port)
        elif kind == "AsyncReadPort":
            yield Gate("read", range(first, first + cell.width), (cell.addr,), cell.memory)
        elif kind != "Top":
            raise EngineError(f"the engine cannot simulate a cell of type {kind}")


def _priority(cell: Any, first: int, cells: list[Any], fresh: Iterator[int]) -> Iterator[Gate]:
    """A case holds if no earlier one does. Distinct constants exclude each other anyway."""
    free = cell.en
    subject, seen, distinct = None, set[str](), True
    for bit, net in enumerate(cell.inputs):
        test = cells[net >> 16]
        if distinct := distinct and type(test).__name__ == "Matches":
            subject = subject or test.value
            distinct = test.value == subject and seen.isdisjoint(test.patterns)
            distinct = distinct and "-" not in "".join(test.patterns)
            seen.update(test.patterns)
        yield Gate("&", (first + bit,), ((cell.en if distinct else free,), (net,)))
        if bit + 1 < len(cell.inputs):
            before, free = free, next(fresh)
            yield Gate("match", (free,), ((before, net),), ["10"])


def _assignments(cell: Any, first: int) -> Iterator[Gate]:
    """One operation for each run of bits that the same assignments cover."""
    width = len(cell.default)
    spans = [(a.start, a.start + len(a.value), a.cond, tuple(a.value)) for a in cell.assignments]
    cuts = {0, width} | {min(end, width) for span in spans for end in span[:2]}
    default = tuple(cell.default)
    for low, high in pairwise(sorted(cuts)):
        ins = [default[low:high]]
        for start, stop, condition, value in spans:
            if start <= low < stop:
                ins += [(condition,), value[low - start : high - start]]
        yield Gate("assign", range(first + low, first + high), ins)


def _bit_by_bit(op: Gate) -> list[Gate]:
    """The same logic as one operation a bit, where the bits are independent."""
    if op.kind not in ("assign", "~", "&", "|", "^"):
        return [op]
    whole = range(1, len(op.ins), 2) if op.kind == "assign" else ()
    return [
        Gate(op.kind, (net,), [x if i in whole else (x[bit],) for i, x in enumerate(op.ins)])
        for bit, net in enumerate(op.out)
    ]


def ordered(ops: list[Gate]) -> list[Gate]:
    """Sort by dependence. Words that feed themselves, though no bit does, are split."""
    waiting = {net: op for op in ops for net in op.out}
    order: list[Gate] = []
    for root in list(waiting):
        path: dict[int, tuple[Gate, Iterator[int]]] = {}
        wanted = iter((root,))
        while path or root in waiting:
            net = next(filter(waiting.__contains__, wanted), None) if path else root
            if net is None:
                op = path.popitem()[1][0]
                order.append(op)
                for done in op.out:
                    del waiting[done]
                wanted = path[next(reversed(path))][1] if path else wanted
            elif id(op := waiting[net]) not in path:
                wanted = iter([each for nets in op.ins for each in nets])
                path[id(op)] = op, wanted
            else:
                loop = [each for each, _ in path.values()][list(path).index(id(op)) :]
                pieces = [piece for each in loop for piece in _bit_by_bit(each)]
                if len(pieces) == len(loop):
                    raise EngineError("the design has a combinational loop")
                waiting.update((out, piece) for piece in pieces for out in piece.out)
                path.clear()
    return order

"""The fixed machine code: the cycle loop, wires, deep memories and the interpreter.

A cycle is a list of calls. Each is a function `i1 (ptr base, ptr table, i64 count, i64 stride)`
with its arguments, and ends the run by returning true.
"""

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import llvm
from .circuit import ADDRESS_BYTES, LANES
from .llvm import OPERATIONS, V

OPCODES = [*OPERATIONS, "load", "store", "read", "write"]
ARGUMENTS = "ptr %base, ptr %table, i64 %count, i64 %stride"
_B = f"<{LANES} x i1>"


class Call(NamedTuple):
    function: int
    base: int
    table: NDArray[Any]
    times: int
    stride: int = 0
    owner: object = None  # keeps alive what the addresses point to


class Cycle:
    """Calls, ready to be repeated."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        rows = [(c.function, c.base, c.table.ctypes.data, c.times, c.stride) for c in calls]
        self._rows = np.array(rows, np.uint64)
        self._address = self._rows.ctypes.data
        word = ctypes.c_int64
        self._repeat = ctypes.CFUNCTYPE(word, word, word, word)(address("repeat"))

    def __call__(self, times: int = 1) -> int:
        """Returns how many times all the calls were made."""
        return int(self._repeat(self._address, len(self._calls), times)) if self._calls else times


def aligned(slots: int) -> NDArray[np.uint8]:
    """Zeroed slots, with a spare one on each side for shifted loads."""
    raw = np.zeros((slots + 3) * LANES, np.uint8)
    start = -raw.ctypes.data % LANES + LANES
    return raw[start : start + slots * LANES].reshape(slots, LANES)


def address(function: str) -> int:
    return _library().address(function)


@cache
def _library() -> llvm.Library:
    return llvm.Library(text())


def text() -> str:
    return _REPEAT + _MOVES + _ALL_HIGH + _access("read") + _access("write") + _interpreter()


def loop(name: str, count: str, body: str) -> str:
    """`body` for `%name` from 0 to below `count`, which is at least 1."""
    return f"""
br label %{name}.before
{name}.before:
br label %{name}.top
{name}.top:
%{name} = phi i64 [0, %{name}.before], [%{name}.next, %{name}.bottom]
{body}
br label %{name}.bottom
{name}.bottom:
%{name}.next = add i64 %{name}, 1
%{name}.more = icmp ult i64 %{name}.next, {count}
br i1 %{name}.more, label %{name}.top, label %{name}.after
{name}.after:
"""


def row(table: str, index: str, kind: str, /, **columns: str) -> str:
    """Load the named columns of one row of a table."""
    return "".join(
        f"%{name}.at = getelementptr [{len(columns)} x {kind}], ptr {table}, i64 {index}, i64 {n}\n"
        f"%{name} = load {loaded}, ptr %{name}.at\n"
        for n, (name, loaded) in enumerate(columns.items())
    )


def _blend(name: str, mask: str, source: str, target: str) -> str:
    return f"""
%{name}.new = load {V}, ptr {source}, align 1
%{name}.old = load {V}, ptr {target}
{OPERATIONS["mux"].format(mask, f"%{name}.new", f"%{name}.old", r=f"%{name}")}
store {V} %{name}, ptr {target}
"""


_CALL = f"""
{row("%calls", "%call", "i64", f="ptr", base="ptr", table="ptr", count="i64", stride="i64")}
%stop = call i1 %f({ARGUMENTS})
br i1 %stop, label %stopped, label %go
go:"""
_REPEAT = f"""
define i64 @repeat(ptr %calls, i64 %length, i64 %times) nounwind {{
{loop("time", "%times", loop("call", "%length", _CALL))}
ret i64 %times
stopped:
ret i64 %time
}}"""


def _move(name: str, copy: str) -> str:
    """A row of the table is two frames, a mask of lanes, and a list of offsets in each frame."""
    pair = f"""
{row("%pairs", "%pair", "i64", start="i64", end="i64")}
%source = getelementptr i8, ptr %origin, i64 %start
%target = getelementptr i8, ptr %to, i64 %end
{copy}"""
    bundle = f"""
{row("%table", "%bundle", "i64", to="ptr", origin="ptr", lanes="ptr", pairs="ptr", length="i64")}
%mask = load {V}, ptr %lanes, align 1
{loop("pair", "%length", pair)}"""
    return f"""
define i1 @{name}({ARGUMENTS}) nounwind {{
{loop("bundle", "%count", bundle)}
ret i1 false
}}"""


_MOVES = _move("move", _blend("moved", "%mask", "%source", "%target")) + _move(
    "move_one", "%byte = load i8, ptr %source\nstore i8 %byte, ptr %target"
)

# A row of the table is a mask's address, and a bit for each lane that counts.
_HIGH = f"""
{row("%table", "%row", "i64", slot="ptr", used=f"i{LANES}")}
%mask = load {V}, ptr %slot
%flags = icmp sge {V} %mask, zeroinitializer
%bits = bitcast {_B} %flags to i{LANES}
%low = and i{LANES} %bits, %used
%some = icmp ne i{LANES} %low, 0
br i1 %some, label %no, label %yes
yes:"""
_ALL_HIGH = f"""
define i1 @all_high({ARGUMENTS}) nounwind {{
{loop("row", "%count", _HIGH)}
ret i1 true
no:
ret i1 false
}}"""


def _access(name: str) -> str:
    """Serve an `Access`: all lanes at once if they want one row, else lane by lane."""

    def find(tag: str, lanes: str) -> str:
        lines = f"""
%{tag}.low = call i{LANES} @llvm.cttz.i{LANES}(i{LANES} {lanes}, i1 true)
%{tag}.lane = zext i{LANES} %{tag}.low to i64
%{tag}.at = getelementptr i8, ptr %port, i64 %{tag}.lane
%{tag}.sum0 = add i64 0, 0"""
        for n in range(ADDRESS_BYTES):
            lines += f"""
%{tag}.p{n} = getelementptr {V}, ptr %{tag}.at, i64 {n + 1}
%{tag}.b{n} = load i8, ptr %{tag}.p{n}
%{tag}.w{n} = zext i8 %{tag}.b{n} to i64
%{tag}.s{n} = shl i64 %{tag}.w{n}, {8 * n}
%{tag}.sum{n + 1} = or i64 %{tag}.sum{n}, %{tag}.s{n}"""
        return f"""{lines}
%{tag}.offset = mul i64 %{tag}.sum{ADDRESS_BYTES}, %stride
%{tag}.row = getelementptr {V}, ptr %first, i64 %{tag}.offset"""

    def ends(tag: str, cells: str, data: str) -> str:
        source, target = (cells, data) if name == "read" else (data, cells)
        return f"""
%{tag}.source = getelementptr {V}, ptr {source}, i64 %{tag}
%{tag}.target = getelementptr {V}, ptr {target}, i64 %{tag}"""

    differ = "".join(
        f"""
%v{n}.at = getelementptr {V}, ptr %port, i64 {n + 1}
%v{n} = load {V}, ptr %v{n}.at
%one{n} = insertelement {V} poison, i8 %lead.b{n}, i64 0
%all{n} = shufflevector {V} %one{n}, {V} poison, <{LANES} x i32> zeroinitializer
%x{n} = xor {V} %v{n}, %all{n}
%differ{n + 1} = or {V} %x{n}, {f"%differ{n}" if n else "zeroinitializer"}"""
        for n in range(ADDRESS_BYTES)
    )
    whole = ends("k", "%lead.row", "%data") + _blend("both", "%enable", "%k.source", "%k.target")
    single = ends("j", "%each.cell", "%each.data")
    single += "\n%byte = load i8, ptr %j.source\nstore i8 %byte, ptr %j.target"
    return f"""
define void @{name}(ptr %frame, i32 %a, i32 %b, i32 %c, i32 %d) nounwind {{
%port = getelementptr {V}, ptr %frame, i32 %a
%enable = load {V}, ptr %port
%flags = icmp slt {V} %enable, zeroinitializer
%lanes = bitcast {_B} %flags to i{LANES}
%idle = icmp eq i{LANES} %lanes, 0
br i1 %idle, label %done, label %busy
busy:
%first = getelementptr {V}, ptr %frame, i32 %b
%stride = zext i32 %c to i64
%size = zext i32 %d to i64
%data = getelementptr {V}, ptr %port, i64 {1 + ADDRESS_BYTES}
{find("lead", "%lanes")}
{differ}
%others = icmp ne {V} %differ{ADDRESS_BYTES}, zeroinitializer
%other = bitcast {_B} %others to i{LANES}
%apart = and i{LANES} %other, %lanes
%together = icmp eq i{LANES} %apart, 0
br i1 %together, label %whole, label %single
whole:
{loop("k", "%size", whole)}
ret void
single:
%left = phi i{LANES} [%lanes, %busy], [%rest, %j.after]
{find("each", "%left")}
%each.cell = getelementptr i8, ptr %each.row, i64 %each.lane
%each.data = getelementptr i8, ptr %data, i64 %each.lane
{loop("j", "%size", single)}
%less = sub i{LANES} %left, 1
%rest = and i{LANES} %left, %less
%finished = icmp eq i{LANES} %rest, 0
br i1 %finished, label %done, label %single
done:
ret void
}}"""


def _handler(name: str) -> str:
    """A run of one operation. An instruction is four numbers: mostly a result and its operands."""
    fields = [f"{name}.{letter}" for letter in "rabc"]
    body = row("%code", f"%{name}", "i32", **dict.fromkeys(fields, "i32"))
    if name in ("read", "write"):
        body += f"call void @{name}(ptr %frame, {', '.join(f'i32 %{x}' for x in fields)})"
    else:
        for field in fields:
            framed = field in ("load.a", "store.r")
            body += f"%{field}.p = getelementptr i8, ptr {'%frame' if framed else '%scratch'}"
            body += f", i32 %{field}\n%{field}.v = load {V}, ptr %{field}.p\n"
        template = OPERATIONS.get(name, f"{{r}} = or {V} {{0}}, zeroinitializer")
        body += template.format(*(f"%{field}.v" for field in fields[1:]), r=f"%{name}.out")
        body += f"\nstore {V} %{name}.out, ptr %{name}.r.p"
    return f"do.{name}:\n{loop(name, '%length', body)}br label %next\n"


def _interpreter() -> str:
    """The table is the scratch's address, then runs: an opcode, a length, and the instructions."""
    cases = " ".join(f"i64 {code}, label %do.{name}" for code, name in enumerate(OPCODES))
    body = f"""
%offset = mul i64 %group, %stride
%frame = getelementptr i8, ptr %base, i64 %offset
br label %run
run:
%head = phi ptr [%start, %group.top], [%following, %next]
{row("%head", "0", "i64", opcode="i64", length="i64")}
%code = getelementptr [4 x i32], ptr %head, i64 1
switch i64 %opcode, label %end [{cases}]
{"".join(map(_handler, OPCODES))}
next:
%following = getelementptr [4 x i32], ptr %code, i64 %length
br label %run
end:"""
    return f"""
define i1 @interpret({ARGUMENTS}) nounwind {{
%scratch = load ptr, ptr %table
%start = getelementptr [4 x i32], ptr %table, i64 1
{loop("group", "%count", body)}
ret i1 false
}}
declare i{LANES} @llvm.cttz.i{LANES}(i{LANES}, i1)"""

"""LLVM: the text of each operation on a vector, and machine code from text."""

from functools import cache, lru_cache
from typing import Any

COLUMNS = "$columns"
"""Stands for the number of columns, until the text is assembled."""
V = f"<{COLUMNS} x i8>"
FLAGS = f"<{COLUMNS} x i1>"
_WIDE = f"<{COLUMNS} x i16>"
JUMP = "$jump"
"""Stands for assembly that jumps to the next instruction on x86, and for nothing elsewhere.

After one miss in its cache of decoded instructions, an AMD processor decodes all that follows until
a branch is taken. Without jumps, code a little too long for that cache runs at 60% of the speed.
"""


def _compare(test: str, operands: str = "{0}, {1}") -> str:
    return f"{{r}}.t = icmp {test} {V} {operands}\n{{r}} = sext {FLAGS} {{r}}.t to {V}"


def _shift(name: str) -> str:
    return (
        f"{{r}}.n = shufflevector {V} {{1}}, {V} poison, <{COLUMNS} x i32> zeroinitializer\n"
        f"{{r}} = {name} {V} {{0}}, {{r}}.n"
    )


OPERATIONS = {
    **{n: f"{{r}} = {n} {V} {{0}}, {{1}}" for n in ("and", "or", "xor", "add", "sub", "mul")},
    "mux": f"{{r}}.t = icmp slt {V} {{0}}, zeroinitializer\n"
    f"{{r}} = select {FLAGS} {{r}}.t, {V} {{1}}, {V} {{2}}",
    "merge": f"{{r}}.a = and {V} {{0}}, {{1}}\n{{r}} = or {V} {{r}}.a, {{2}}",
    "pick": f"{{r}}.d = xor {V} {{1}}, {{2}}\n{{r}}.a = and {V} {{0}}, {{r}}.d\n"
    f"{{r}} = xor {V} {{r}}.a, {{2}}",
    "eq": _compare("eq"),
    "test": f"{{r}}.a = and {V} {{0}}, {{1}}\n" + _compare("ne", "{r}.a, zeroinitializer"),
    "below": _compare("ult"),
    "less": _compare("slt"),
    "shl": _shift("shl"),
    "shr": _shift("lshr"),
    "mulhigh": f"{{r}}.a = zext {V} {{0}} to {_WIDE}\n{{r}}.b = zext {V} {{1}} to {_WIDE}\n"
    f"{{r}}.p = mul {_WIDE} {{r}}.a, {{r}}.b\n{{r}}.h = lshr {_WIDE} {{r}}.p, splat (i16 8)\n"
    f"{{r}} = trunc {_WIDE} {{r}}.h to {V}",
}
"""Templates that define `r` from numbered operands. The interpreter and compiler share them."""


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


def row(table: str, index: str, kind: str, /, **fields: str) -> str:
    """Load the named fields of one row of a table."""
    return "".join(
        f"%{name}.at = getelementptr [{len(fields)} x {kind}], ptr {table}, i64 {index}, i64 {n}\n"
        f"%{name} = load {loaded}, ptr %{name}.at\n"
        for n, (name, loaded) in enumerate(fields.items())
    )


def blend(name: str, mask: str, source: str, target: str) -> str:
    """Copy the columns in `mask`."""
    return f"""
%{name}.new = load {V}, ptr {source}, align 1
%{name}.old = load {V}, ptr {target}
{OPERATIONS["mux"].format(mask, f"%{name}.new", f"%{name}.old", r=f"%{name}")}
store {V} %{name}, ptr {target}
"""


@cache
def _binding() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    return binding


def host() -> tuple[str, str, str]:
    """This machine's triple, processor and features."""
    llvm = _binding()
    return (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
    )


def columns_for(tiles: int) -> int:
    """32 columns fill an AVX2 register, or two of NEON's, and 64 fill one of AVX-512."""
    return 64 if tiles > 32 and "+avx512bw" in host()[2].split(",") else 32


def machine(target: tuple[str, str, str]) -> Any:
    triple, cpu, features = target
    found = _binding().Target.from_triple(triple)
    return found.create_target_machine(
        cpu, features, opt=1, reloc="pic", codemodel="small", jit=True
    )


@lru_cache(maxsize=16)
def assemble(text: str, columns: int, target: tuple[str, str, str]) -> bytes:
    """An object file. No pass runs over the IR: the graph is simplified already."""
    jump = "jmp 1f; 1:" if target[0].startswith("x86_64") else ""
    module = _binding().parse_assembly(text.replace(COLUMNS, str(columns)).replace(JUMP, jump))
    module.triple = target[0]
    return bytes(machine(target).emit_object(module))


class Library:
    """Machine code in memory, for as long as this object lives."""

    def __init__(self, text: str, columns: int) -> None:
        llvm = _binding()
        self._jit = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine(host()))
        self._jit.add_object_file(llvm.ObjectFileRef.from_data(assemble(text, columns, host())))
        self._jit.finalize_object()

    def address(self, function: str) -> int:
        return int(self._jit.get_function_address(function))

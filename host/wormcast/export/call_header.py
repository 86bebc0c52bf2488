"""The C functions through which a program makes calls."""

import re
from collections.abc import Iterator, Sequence

from wormcast.calls import Call
from wormcast.errors import InputError
from wormcast.export.header import ACCESS, LOADING, RUNNING, field_macros, named
from wormcast_hdl.call.commands_port import CALL, COMMAND, REFUSED, STATUS, CallRegister
from wormcast_hdl.call.port import Outcome

# `@` stands for the top module's name, and `$` for the same in capitals.
_BEGINNING = """\
// The calls of @. Below, port is the base of the node's own s<node>_axil.
#ifndef $_CALLS_H
#define $_CALLS_H
"""

_COMMON = """
// Where the DMA finds what a pointer points to. Define it first if that is another address.
#ifndef $_DMA_ADDRESS
#define $_DMA_ADDRESS(pointer) ((uint32_t)(uintptr_t)(pointer))
#endif

// The register that starts a call, and gives its result.
#define $_CALL_REGISTER(call, irq) \\
  ($_CALL_CALL + 4u * ((call) << $_CALL_INDEX_CALL_LSB | !!(irq) << $_CALL_INDEX_IRQ_LSB))

static inline void @_call_point(uintptr_t port, const void *send, void *recv) {
  $_WRITE(port, $_CALL_SEND, $_DMA_ADDRESS(send));
  $_WRITE(port, $_CALL_RECV, $_DMA_ADDRESS(recv));
}

static inline int @_call_result(uintptr_t port, uint32_t address) {
  int32_t result;
  do result = (int32_t)$_READ(port, address);
  while (result < 0);
  $_FENCE();
  return result;
}

// No fence follows the write: a read of the same address cannot overtake it.
static inline int @_call_run(uintptr_t port, uint32_t address, uint32_t count) {
  $_FENCE();
  $_WRITE(port, address, count);
  return @_call_result(port, address);
}

static inline void @_call_write(uintptr_t port, uint32_t address, uint32_t value) {
  $_FENCE();
  $_WRITE(port, address, value);
  $_FENCE();
}

// Wait for the end of the call that was started, and give its result. Its arrays are then yours.
static inline int @_call_wait(uintptr_t port) { return @_call_result(port, $_CALL_CALL); }

// Whether the call is still going on.
static inline int @_call_busy(uintptr_t port) {
  return $_READ(port, $_CALL_STATUS) >> $_CALL_STATUS_BUSY_LSB & 1;
}

// Whether the call is waiting for that node, to arrive or to finish.
static inline int @_call_waits_for(uintptr_t port, uint32_t node) {
  return $_READ(port, $_CALL_WAITING + node / 32 * 4) >> node % 32 & 1;
}

// Withdraw, unless all members have arrived. @_call_wait then says which it was.
static inline void @_call_cancel(uintptr_t port) {
  @_call_write(port, $_CALL_STATUS, 1u << $_CALL_COMMAND_CANCEL_LSB);
}

// Lower irq<node>.
static inline void @_call_acknowledge(uintptr_t port) {
  @_call_write(port, $_CALL_STATUS, 1u << $_CALL_COMMAND_ACKNOWLEDGE_LSB);
}

// Each call has a function that waits, and gives $_CALL_OK or an error. Its twin returns at once,
// and with irq, raises irq<node> at the end. A count is of the elements in one block.
"""

_BARRIER = """
// A barrier.
static inline int @_{name}(uintptr_t port) {{
  return @_call_run(port, $_CALL_REGISTER({number}u, 0), 0);
}}
static inline void @_{name}_start(uintptr_t port, int irq) {{
  @_call_write(port, $_CALL_REGISTER({number}u, irq), 0);
}}
"""

_WITH_DATA = """
// {collective} of {dtype}.
static inline int @_{name}(uintptr_t port, const void *send, void *recv, uint32_t count) {{
  @_call_point(port, send, recv);
  return @_call_run(port, $_CALL_REGISTER({number}u, 0), count);
}}
static inline void @_{name}_start(uintptr_t port, const void *send, void *recv, uint32_t count,
    int irq) {{
  @_call_point(port, send, recv);
  @_call_write(port, $_CALL_REGISTER({number}u, irq), count);
}}
"""

_RESULTS = {name: each.value for name, each in Outcome.__members__.items()} | {"REFUSED": REFUSED}


def call_header(name: str, calls: Sequence[Call], base: int = 0) -> str:
    """A header for the `calls` that are not by stream, whose registers begin at `base` on a node's
    port. It stands alone, or after `header`."""
    require_free_names(name, calls)
    text = _BEGINNING + ACCESS + "\n".join(_definitions(base)) + "\n" + _COMMON
    for number, call in enumerate(calls):
        text += (_BARRIER if call.collective == "barrier" else _WITH_DATA).format(
            name=call.name, number=number, collective=call.collective.title(), dtype=call.dtype
        )
    return named(text + "\n#endif\n", name)


def _definitions(base: int) -> Iterator[str]:
    yield "\n// A call's result."
    yield from (f"#define $_CALL_{name} {value}" for name, value in _RESULTS.items())
    yield "\n// The registers' addresses in bytes, and their fields."
    yield from (f"#define $_CALL_{each.name} {base + each:#x}u" for each in CallRegister)
    for register, layout in {"INDEX": CALL, "STATUS": STATUS, "COMMAND": COMMAND}.items():
        yield from field_macros(f"CALL_{register}", layout)


def require_free_names(top: str, calls: Sequence[Call]) -> None:
    """Refuse calls from memory whose C functions would clash, or take a name of the header's."""
    taken = set(re.findall(r"@_(\w+)", _COMMON + LOADING + RUNNING))
    for call in calls:
        for function in (call.name, f"{call.name}_start"):
            if function in taken:
                raise InputError(
                    f"{top}.h would define {top}_{function} twice: rename the call {call.name!r}"
                )
            taken.add(function)

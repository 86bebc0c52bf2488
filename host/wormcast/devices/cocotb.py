"""The exported Verilog as a device, under cocotb on Icarus or Verilator."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import Any

from wormcast.devices.base import Device
from wormcast.errors import CheckError, InputError
from wormcast.hardware import Hardware, Span
from wormcast_hdl.bus.registers import READ_LATENCY
from wormcast_hdl.emit.verilog import network_verilog
from wormcast_hdl.latency import SETTLE
from wormcast_sim.process import SimulatorError

_TOP = "wormcast_noc"


class CocotbDevice(Device):
    """`name` is `icarus` or `verilator`. The one bus serves one tile at a time."""

    def __init__(self, name: str, hardware: Hardware, vcd: Path | None = None) -> None:
        _require_cocotb(name)
        from wormcast_sim.cocotb.remote import serving
        from wormcast_sim.cocotb.simulators import require

        self.name, self.hardware, self._stack = name, hardware, ExitStack()
        with _translated():
            require(name)
            verilog = network_verilog(hardware.params, _TOP)
            self._server = self._stack.enter_context(serving(name, verilog, _TOP, vcd))

    def reset(self) -> None:
        self._ask("pulse", "rst")

    def write(self, writes: Iterable[tuple[Span, Sequence[int]]]) -> None:
        accesses = [
            (span.tile, address, int(row))
            for span, rows in writes
            for address, row in zip(self._addresses(span), rows, strict=True)
        ]
        self._ask("write", accesses)

    def read(self, spans: Sequence[Span]) -> list[list[int]]:
        accesses = [(span.tile, address) for span in spans for address in self._addresses(span)]
        replies = iter(self._ask("read", accesses, READ_LATENCY))
        return [[self._known(bits, span) for bits in islice(replies, span.rows)] for span in spans]

    def run(self, limit: int) -> bool:
        self.idle(SETTLE)
        self._ask("pulse", "start")
        return bool(self._ask("until", "done", limit))

    def idle(self, cycles: int) -> None:
        self._ask("idle", cycles)

    def close(self) -> None:
        self._stack.close()

    def _ask(self, method: str, *arguments: Any) -> Any:
        with _translated():
            return self._server(method, *arguments)

    def _addresses(self, span: Span) -> range:
        first = self.hardware.address(span)
        return range(first, first + span.rows)

    def _known(self, bits: str, span: Span) -> int:
        if bits.strip("01"):
            node = self.hardware.network.nodes[span.tile]
            where = f"{span.region.name} at node {node}, port {span.port}"
            raise CheckError(f"{self.name} read unknown bits from {where}: {bits}")
        return int(bits, 2)


def _require_cocotb(device: str) -> None:
    found = next((package.version for package in distributions(name="cocotb")), None)
    if not found or [int(part) for part in found.split(".")[:2]] < [2, 1]:
        raise InputError(
            f"the {device} device needs cocotb 2.1 or later, and finds {found or 'none'}:"
            " in Wormcast's folder, pip install '.[cocotb]'"
        )


@contextmanager
def _translated() -> Iterator[None]:
    from wormcast_sim.cocotb.simulators import SimulatorMissing

    try:
        yield
    except SimulatorMissing as error:
        raise InputError(error) from None
    except SimulatorError as error:
        raise CheckError(error) from None

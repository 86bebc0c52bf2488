"""The devices that run the RTL, by name. Each is imported only when it is asked for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from wormcast.errors import unknown

if TYPE_CHECKING:
    from wormcast.devices.base import Device
    from wormcast.hardware import Hardware


def simulate(name: str, hardware: Hardware, vcd: Path | None = None) -> Device:
    """A simulator of the hardware, which writes its waveform to `vcd`."""
    if name == "engine":
        from wormcast.devices.engine import EngineDevice

        return EngineDevice(hardware, vcd)
    if name in ("icarus", "verilator"):
        from wormcast.devices.cocotb import CocotbDevice

        return CocotbDevice(name, hardware, vcd)
    raise unknown("device", name, ["engine", "icarus", "verilator", "serial:PORT"])

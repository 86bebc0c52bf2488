"""The devices that run the RTL, by name. Each is imported only when it is asked for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

from wormcast.errors import unknown

if TYPE_CHECKING:
    from wormcast.devices.base import Device
    from wormcast.devices.serial import SerialDevice
    from wormcast.hardware import Hardware


def is_board(device: object) -> TypeGuard[str]:
    """Whether a device's name is that of a serial port, where the hardware is already built."""
    return isinstance(device, str) and device.startswith("serial:")


def connect(port: str) -> SerialDevice:
    """The board on a serial port: `/dev/ttyUSB0`, or `/dev/ttyUSB0@3000000` for another baud."""
    from wormcast.devices.serial import SerialDevice
    from wormcast.devices.serial_port import SerialPort

    return SerialDevice(SerialPort(str(port).removeprefix("serial:")))


def simulate(name: str, hardware: Hardware, vcd: Path | None = None) -> Device:
    """A simulator of the hardware, which writes its waveform to `vcd`."""
    from wormcast.hardware.sizes import require_simulable

    require_simulable(hardware.network, hardware.config, hardware.kinds)
    if name == "engine":
        from wormcast.devices.engine import EngineDevice

        return EngineDevice(hardware, vcd)
    if name in ("icarus", "verilator"):
        from wormcast.devices.cocotb import CocotbDevice

        return CocotbDevice(name, hardware, vcd)
    raise unknown("device", name, ["engine", "icarus", "verilator", "serial:PORT"])

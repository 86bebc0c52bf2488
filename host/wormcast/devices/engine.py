"""The compiled engine as a device. It drives the bus of every tile at once."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wormcast.devices.base import Device, Span
from wormcast.hardware import Hardware
from wormcast_hdl.codec import Codec
from wormcast_hdl.registers import READ_LATENCY, SETTLE, address_layout, register_map
from wormcast_sim.network import network_engine


class EngineDevice(Device):
    name = "engine"

    def __init__(self, hardware: Hardware, vcd: Path | None = None) -> None:
        self.hardware = hardware
        self.engine = network_engine(hardware.params, hardware.network.nodes, vcd)
        self.engine.set("bus__tile", np.arange(self.engine.tiles) % hardware.config.routers)
        self._address = Codec(address_layout(hardware.config))

    def reset(self) -> None:
        self.engine.reset()

    def write(self, writes: Iterable[tuple[Span, Sequence[int]]]) -> None:
        writes = list(writes)
        if not writes:
            return
        spans, regions = [span for span, _ in writes], register_map(self.hardware.config)
        starts, addresses, strobes = self._accesses(spans, 0)
        wide = any(regions[region].bits > 64 for region in {span.region for span in spans})
        data = np.zeros(addresses.shape, object if wide else np.uint64)
        for (span, rows), start in zip(writes, starts, strict=True):
            data[start : start + span.rows, span.tile] = rows
        self.engine.play({"bus__address": addresses, "bus__write": strobes, "bus__data": data})
        self._rest("bus__write", "bus__data")

    def read(self, spans: Sequence[Span]) -> list[list[int]]:
        if not spans:
            return []
        late = READ_LATENCY - 1
        starts, addresses, strobes = self._accesses(spans, late)
        inputs = {"bus__address": addresses, "bus__read": strobes}
        replies = self.engine.play(inputs, ["bus__reply"])["bus__reply"][late:]
        self._rest("bus__read")
        return [
            replies[start : start + span.rows, span.tile].tolist()
            for span, start in zip(spans, starts, strict=True)
        ]

    def run(self, limit: int) -> bool:
        self.engine.step(SETTLE)
        self.engine.set("start", 1)
        self.engine.step()
        self.engine.set("start", 0)
        return self.engine.run(limit + 1, until="done") <= limit

    def idle(self, cycles: int) -> None:
        self.engine.step(cycles)

    def close(self) -> None:
        self.engine.close()

    def _accesses(self, spans: Sequence[Span], extra: int) -> tuple[list[int], Any, Any]:
        """The cycle in which each span begins, and the address and strobe by [cycle, tile]."""
        free, starts = [0] * self.engine.tiles, []
        for span in spans:
            starts.append(free[span.tile])
            free[span.tile] += span.rows
        addresses = np.zeros((max(free) + extra, len(free)), np.uint64)
        for span, start in zip(spans, starts, strict=True):
            first = self._address.pack(row=span.row, port=span.port, region=span.region)
            addresses[start : start + span.rows, span.tile] = np.arange(first, first + span.rows)
        return starts, addresses, (np.arange(len(addresses))[:, None] < free).astype(np.uint8)

    def _rest(self, *ports: str) -> None:
        for port in ("bus__address", *ports):
            self.engine.set(port, 0)

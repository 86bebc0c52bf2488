"""The compiled engine as a device. It drives the bus of every tile at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wormcast.devices.base import Device
from wormcast.devices.preload import RAMS, SpanRows, preload, read_banks
from wormcast.errors import InputError
from wormcast.hardware import Hardware, Span
from wormcast_hdl.bus.registers import READ_LATENCY, Region
from wormcast_hdl.latency import SETTLE
from wormcast_hdl.probe.trace import Tracer
from wormcast_sim.engine import EngineError
from wormcast_sim.network import network_engine

#: Cycles times tiles that are laid out in memory at once.
_CELLS = 1 << 19
#: If the bus would take more cycles than this, RAM is filled and read directly.
_BUS_CYCLES = 400


class EngineDevice(Device):
    name = "engine"

    def __init__(self, hardware: Hardware, vcd: Path | None = None) -> None:
        self.hardware = hardware
        try:
            self.engine = network_engine(hardware.params, hardware.network.nodes, vcd)
        except (EngineError, MemoryError) as error:
            raise InputError(f"the engine cannot hold this hardware: {error}") from error
        self.engine.set("bus__tile", np.arange(self.engine.tiles) % hardware.config.routers)
        # Blank data is marked as missing by an empty pass, which would be noise in a waveform.
        self.blank = frozenset({Region.ROUTES} if vcd else {Region.ROUTES, Region.DATA})
        self._has_waveform = vcd is not None
        #: The network is idle for as long as this is the engine's cycle.
        self._idle_at = 0

    def reset(self) -> None:
        self.engine.reset()
        self._idle_at = self.engine.cycle

    def write(self, writes: Iterable[tuple[Span, Sequence[int]]]) -> None:
        regions = self.hardware.config.regions
        kinds = {region: object if regions[region].bits > 64 else np.uint64 for region in regions}
        arrays = [(span, np.asarray(rows, kinds[span.region])) for span, rows in writes]
        written = {span.region for span, _ in arrays}
        # Other registers may set traffic going.
        idle = self._idle_at == self.engine.cycle and written <= {*RAMS, Region.JOIN}
        if idle and self._is_long(span for span, _ in arrays):
            arrays = preload(self.engine, self.hardware, arrays, self._over_bus)
        self._over_bus(arrays, Region.ROUTES in self.blank)
        self.blank -= written
        if idle:
            self._idle_at = self.engine.cycle

    def read(self, spans: Sequence[Span]) -> list[list[int]]:
        rows = [np.arange(span.rows) for span in spans]
        replies = self._access(spans, rows, "bus__read") if spans else []
        ends = accumulate(span.rows for span in spans)
        return [replies[end - span.rows : end] for span, end in zip(spans, ends, strict=True)]

    def read_words(self, spans: Sequence[Span]) -> list[NDArray[Any]]:
        found = self._is_long(spans) and read_banks(self.engine, self._width, spans)
        return found or super().read_words(spans)

    def run(self, limit: int) -> bool:
        self.blank -= {Region.DATA}
        idle = self._idle_at == self.engine.cycle
        if (finished := self._run(limit)) and idle:
            self._idle_at = self.engine.cycle
        return finished

    def _run(self, limit: int) -> bool:
        self.engine.step(SETTLE)
        if tracer := self.hardware.config.find(Tracer):
            return self._traced_run(tracer, limit)
        self.engine.set("start", 1)
        self.engine.step()
        self.engine.set("start", 0)
        return self.engine.run(limit + 1, until="done") <= limit

    def idle(self, cycles: int) -> None:
        self.engine.step(cycles)

    def close(self) -> None:
        self.engine.close()

    def _is_long(self, spans: Iterable[Span]) -> bool:
        rows = Counter[int]()
        for span in spans:
            rows[span.tile] += span.rows
        return max(rows.values(), default=0) > _BUS_CYCLES and not self._has_waveform

    def _over_bus(self, writes: list[SpanRows], blank: bool = False) -> None:
        """Most of a routing table is zeros, which one that is `blank` need not be given."""
        rows = [
            np.flatnonzero(values)
            if blank and s.region == Region.ROUTES
            else np.arange(len(values))
            for s, values in writes
        ]
        if any(map(len, rows)):
            kept = [values[chosen] for (_, values), chosen in zip(writes, rows, strict=True)]
            self._access([span for span, _ in writes], rows, "bus__write", np.concatenate(kept))

    def _traced_run(self, tracer: Tracer, limit: int) -> bool:
        """`run`, keeping what each port shows. It may go on for some cycles after the end."""
        config, engine, found = self.hardware.config, self.engine, []
        seen = (tracer.pins(kind)["seen"] for kind in set(self.hardware.kinds))
        outputs = {pin.name: wire.port for pins in seen for wire, pin in sorted(pins.items())}
        cycle, done = 0, False
        while cycle <= limit and not done:
            length = min(max(32, cycle // 8), _CELLS // engine.tiles + 1, limit + 1 - cycle)
            starts = np.arange(cycle, cycle + length) == 0
            shown = engine.play({"start": starts.astype(np.uint8)}, [*outputs, "done"])
            for name, port in outputs.items():
                # Background traffic has no mark.
                cycles, tiles = np.nonzero((shown[name] & 1 == 1) & (shown[name] > 1))
                marks = (shown[name][cycles, tiles] >> 1).astype(np.int64)
                found.append(np.column_stack([cycle + cycles, tiles, 0 * tiles + port, marks]))
            cycle, done = cycle + length, bool(shown["done"][-1, : config.routers].all())
        engine.set("start", 0)
        self.sightings = np.concatenate(found).astype(np.int64)
        return done

    def _access(
        self, spans: Sequence[Span], rows: Sequence[Any], strobe: str, data: Any = None
    ) -> list[int]:
        """Write `data` to these `rows` of each span, or read them. A tile takes a row a cycle."""
        engine, late = self.engine, READ_LATENCY - 1 if data is None else 0
        free, heads = [0] * engine.tiles, []
        for span, count in zip(spans, map(len, rows), strict=True):
            heads.append((span.tile, free[span.tile], self.hardware.address(span), count))
            free[span.tile] += count
        tiles, cycles, addresses, lengths = np.array(heads).T
        within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        tiles, cycles = np.repeat(tiles, lengths), np.repeat(cycles, lengths) + within
        columns = {"bus__address": np.repeat(addresses, lengths) + np.concatenate(rows)}
        columns[strobe] = np.ones(len(within), np.uint8)
        if data is not None:
            columns["bus__data"] = data

        replies = np.zeros(len(within) if data is None else 0, object)
        total, most = max(free) + late, max(1, _CELLS // engine.tiles)
        for start in range(0, total, most):
            length = min(most, total - start)
            now = np.flatnonzero((cycles >= start) & (cycles < start + length))
            inputs = {}
            for name, column in columns.items():
                inputs[name] = np.zeros((length, engine.tiles), column.dtype)
                inputs[name][cycles[now] - start, tiles[now]] = column[now]
            trace = engine.play(inputs, ["bus__reply"] if data is None else [])
            if trace:
                due = np.flatnonzero((cycles >= start - late) & (cycles < start + length - late))
                replies[due] = trace["bus__reply"][cycles[due] + late - start, tiles[due]]
        for name in columns:
            engine.set(name, 0)
        return list(replies)

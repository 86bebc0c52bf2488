"""A board's bridge and network on the engine, driven through the pins of its UART."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from wormcast.boards.description import Description
from wormcast_boards.bridge import Bridge
from wormcast_boards.uart import FASTEST
from wormcast_hdl.params import Config
from wormcast_hdl.tile import any_of
from wormcast_sim.engine import RESET, Wire
from wormcast_sim.network import network_engine

Levels = NDArray[np.uint8]
#: Start, data and stop.
BITS = 10
#: The cycles whose levels pass between Python and the engine at once.
_BATCH = 512
_IDLE = (1 << _BATCH) - 1


class Adapter:
    """The host's UART: between bytes and the level of a pin in each cycle."""

    def __init__(self, divisor: int) -> None:
        self.divisor, self._levels = divisor, b""

    def levels(self, data: bytes) -> Levels:
        words = np.frombuffer(data, np.uint8).astype(np.uint16) << 1 | 1 << BITS - 1
        return (words[:, None] >> np.arange(BITS) & 1).astype(np.uint8).repeat(self.divisor)

    def hear(self, levels: Levels) -> bytes:
        """The bytes that end among the next levels."""
        line, step, data = self._levels + levels.astype(np.uint8).tobytes(), self.divisor, []
        start = line.find(0)
        while start >= 0 and (stop := start + step // 2 + (BITS - 1) * step) < len(line):
            data.append(sum(bit << n for n, bit in enumerate(line[stop - 8 * step : stop : step])))
            start = line.find(0, stop)
        self._levels = line[start:] if start >= 0 else b""
        return bytes(data)


class SimulatedBoard:
    """Time passes only in its calls. A bit lasts `divisor` cycles: by default, the fewest."""

    def __init__(self, description: Description, divisor: int = FASTEST) -> None:
        hardware = description.hardware
        config, self.adapter = hardware.config, Adapter(divisor)
        bus = [f"bus__{name}" for name in ("tile", "address", "write", "data", "read")]
        wires = []
        for tile in range(config.routers):
            wires += [Wire(-1, port, tile, port) for port in (*bus, "start")]
            wires += [
                Wire(tile, port, -1, f"{port}{tile}".removeprefix("bus__"))
                for port in ("bus__reply", "done")
            ]
        stages = sum(link.latency - 1 for link in hardware.network.links)
        wires += [Wire(-1, "clear", part, RESET) for part in range(config.routers + stages)]
        self.engine = network_engine(
            hardware.params,
            hardware.network.nodes,
            host=_Hub(config, Bridge(config, description.rom(), divisor)),
            host_wires=wires,
        )
        self.engine.set("levels", _IDLE)

    @property
    def busy(self) -> bool:
        """Whether it has more to do or to say without a further byte."""
        return bool(self.engine.get("busy")[-1])

    def drive(self, levels: Levels) -> bytes:
        """Give `rx` a level in each cycle. The bytes that `tx` finishes meanwhile."""
        engine, said = self.engine, b""
        for start in range(0, len(levels), _BATCH):
            batch, ring = levels[start : start + _BATCH], np.ones(_BATCH, np.uint8)
            ring[(engine.cycle + np.arange(len(batch))) % _BATCH] = batch
            engine.set("levels", int.from_bytes(np.packbits(ring, bitorder="little"), "little"))
            engine.step(len(batch))
            heard = np.frombuffer(engine.get("heard")[-1].to_bytes(_BATCH // 8, "little"), np.uint8)
            said += self.adapter.hear(np.unpackbits(heard, bitorder="little")[-len(batch) :])
        engine.set("levels", _IDLE)
        return said

    def exchange(self, data: bytes) -> bytes:
        """Send some bytes, and a bit's pause."""
        pause = np.ones(2 * self.adapter.divisor, np.uint8)
        return self.drive(np.concatenate([self.adapter.levels(data), pause]))

    def listen(self, count: int) -> bytes:
        """Leave `rx` idle for the time of so many bytes."""
        return self.drive(np.ones(count * BITS * self.adapter.divisor, np.uint8))

    def skip(self, cycles: int) -> None:
        """Let up to so many cycles pass quickly, for as long as it only waits."""
        self.engine.run(cycles, until="stirring")

    def reset(self) -> None:
        """Press the button."""
        self.engine.reset()


class _Hub(wiring.Component):
    """The bridge, with the gates by which `Noc` joins the tiles' replies.

    In cycle `c`, `rx` is bit `c % _BATCH` of `levels`. `heard` ends with the latest levels of `tx`.
    """

    def __init__(self, config: Config, bridge: Bridge) -> None:
        self._bridge, self._tiles = bridge, range(config.routers)
        bus = bridge.bus.signature.members
        members = {f"bus__{name}": bus[name] for name in bus if name != "reply"}
        members |= {name: bridge.signature.members[name] for name in ("start", "clear")}
        for tile in self._tiles:
            members |= {f"reply{tile}": bus["reply"], f"done{tile}": In(1)}
        pins = {"levels": In(_BATCH), "heard": Out(_BATCH)}
        super().__init__(members | pins | {"busy": Out(1), "stirring": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bridge = bridge = self._bridge
        cycle, heard = (Signal(s, reset_less=True) for s in (range(_BATCH), _BATCH))
        m.d.sync += [cycle.eq(cycle + 1), heard.eq(Cat(heard[1:], bridge.tx))]
        for name in bridge.bus.signature.members.keys() - {"reply"}:
            m.d.comb += getattr(self, f"bus__{name}").eq(getattr(bridge.bus, name))
        m.d.comb += [
            bridge.rx.eq(self.levels.bit_select(cycle, 1)),
            bridge.bus.reply.eq(any_of([getattr(self, f"reply{tile}") for tile in self._tiles])),
            bridge.done.eq(Cat(getattr(self, f"done{tile}") for tile in self._tiles).all()),
            self.heard.eq(heard),
            self.start.eq(bridge.start),
            self.clear.eq(bridge.clear),
            self.busy.eq(bridge.status.answering | bridge.status.waiting),
            self.stirring.eq(bridge.status.answering | ~bridge.status.waiting),
        ]
        return m

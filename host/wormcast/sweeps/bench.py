"""Starting traffic on a device, and reading what its meters saw."""

from itertools import chain

import numpy as np

from wormcast.devices.base import Device, Span
from wormcast.errors import InputError
from wormcast.routing.wiring import Array
from wormcast.sweeps import sources
from wormcast.sweeps.figures import Counts
from wormcast.sweeps.traffic import Traffic
from wormcast.topology.network import Network
from wormcast_hdl.codec import Codec
from wormcast_hdl.meter import (
    METER_LATENCY,
    histogram_row,
    histogram_rows,
    stamp_bits,
    totals_layout,
)
from wormcast_hdl.registers import Region
from wormcast_hdl.window import BATCHES, window_layout


def start(
    device: Device,
    network: Network,
    traffic: Traffic,
    load: float,
    seed: int,
    warmup: int = 0,
    period: int = 0,
) -> None:
    """Start the sources of a device that has been reset. With no `warmup`, they never stop."""
    config = device.hardware.config
    sources.require_fit(config, traffic)
    device.write(sources.writes(device.hardware, network, traffic, load, seed))
    window = Codec(window_layout(config)).pack(warmup=warmup, period=period)
    device.write((Span(tile, 0, Region.WINDOW), [window]) for tile in range(config.routers))


class Bench:
    """One device, for any number of measurements."""

    def __init__(self, device: Device, used: bool) -> None:
        """On a device that was `used`, the histograms do not start from zero."""
        self.device, config = device, device.hardware.config
        rows = histogram_rows(config)
        self._histograms = np.zeros((config.endpoints, rows), np.int64)
        if used:
            device.reset()
            self._histogram([rows] * config.endpoints)

    def measure(
        self, network: Network, traffic: Traffic, load: float, seed: int, warmup: int, cycles: int
    ) -> Counts:
        """What arrives in the `cycles` after the warm-up, which are a multiple of `BATCHES`."""
        device, config = self.device, self.device.hardware.config
        if warmup + cycles >> stamp_bits(config):
            raise InputError(
                f"the hardware can time {(1 << stamp_bits(config)) - 1:,} cycles, and the run takes"
                f" {warmup + cycles:,} with its warm-up: lower --cycles, or build it wider"
            )
        device.reset()
        device.load_routes()
        start(device, network, traffic, load, seed, warmup, cycles // BATCHES)
        device.idle(warmup + cycles + METER_LATENCY)

        extremes = device.records(self._spans(Region.EXTREMES, [1] * config.endpoints))
        logs = device.read(self._spans(Region.BATCHES, [BATCHES] * config.endpoints))
        totals = Codec(totals_layout(config)).unpack(np.array(logs, object))  # type: ignore[arg-type]
        return Counts(
            **{name: np.diff(np.sum(rows, axis=0), prepend=0) for name, rows in totals.items()},
            **{name: max(each[name] for each in extremes) for name in extremes[0]},
            histogram=self._histogram([histogram_row(each["worst"]) + 1 for each in extremes]),
            links=device.link_counts(network.links),
        )

    def _spans(self, region: Region, rows: list[int]) -> list[Span]:
        hardware = self.device.hardware
        return [sources.source_span(hardware, e, region, count) for e, count in enumerate(rows)]

    def _histogram(self, rows: list[int]) -> Array:
        """The packets that have been counted since the last call, in so many rows of each meter."""
        counts, before = self._histograms, self._histograms.copy()
        read = chain.from_iterable(self.device.read(self._spans(Region.HISTOGRAM, rows)))
        counts[np.arange(counts.shape[1]) < np.array(rows)[:, None]] = list(read)
        added = (counts - before) % (1 << self.device.hardware.config.counter_bits)
        return np.asarray(added.sum(axis=0))

"""Starting traffic on a device, and reading what its meters saw."""

from typing import Any

import numpy as np

from wormcast.devices.base import Device, Span
from wormcast.errors import InputError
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


def measure(
    device: Device,
    network: Network,
    traffic: Traffic,
    load: float,
    seed: int,
    warmup: int,
    cycles: int,
) -> Counts:
    """What arrives in the `cycles` after the warm-up, which are a multiple of `BATCHES`."""
    hardware, config = device.hardware, device.hardware.config
    if warmup + cycles >> stamp_bits(config):
        raise InputError(
            f"the hardware can time {(1 << stamp_bits(config)) - 1:,} cycles, and the run takes"
            f" {warmup + cycles:,} with its warm-up: lower --cycles, or build it wider"
        )
    device.reset()
    device.load_routes()
    device.idle(histogram_rows(config))
    start(device, network, traffic, load, seed, warmup, cycles // BATCHES)
    device.idle(warmup + cycles + METER_LATENCY)

    meters = [sources.source_span(hardware, e, Region.EXTREMES) for e in network.live]
    extremes = device.records(meters)
    logs = device.read([Span(*meter[:2], Region.BATCHES, 0, BATCHES) for meter in meters])
    # Python's integers, as a row may have over 64 bits.
    rows: Any = np.array(logs, object)
    totals: dict[str, Any] = Codec(totals_layout(config)).unpack(rows)
    histogram = np.zeros(histogram_rows(config), np.int64)
    used = (histogram_row(each["worst"]) + 1 for each in extremes)
    spans = [Span(*at[:2], Region.HISTOGRAM, 0, n) for at, n in zip(meters, used, strict=True)]
    for counts in device.read(spans):
        histogram[: len(counts)] += counts
    return Counts(
        **{name: np.diff(total.sum(axis=0), prepend=0) for name, total in totals.items()},
        worst=max(each["worst"] for each in extremes),
        latest=max(each["latest"] for each in extremes),
        backlog=max(each["backlog"] for each in extremes),
        histogram=histogram,
        links=device.link_counts(network.links),
    )

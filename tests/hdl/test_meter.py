"""The traffic meter's histogram, whose counts take several cycles to read, raise and write."""

import random
from collections import Counter

from tools import simulate
from wormcast.hardware import build
from wormcast_hdl.traffic.meter import METER_LATENCY, Meter, histogram_row, histogram_rows

BITS = 10


def test_packets_that_follow_each_other_closely_are_all_counted():
    meter, rng = Meter(build("line:2", traffic=True).plane, BITS), random.Random(1)
    latencies = rng.choices([None, 0, 3, 64, 65, 1023], k=500)
    found = {}

    async def bench(ctx):
        await ctx.tick().repeat(histogram_rows(BITS))
        ctx.set(meter.measuring, 1)
        for latency in latencies:
            ctx.set(meter.eject.valid, latency is not None)
            ctx.set(meter.eject.payload.last, 1)
            ctx.set(meter.now, latency or 0)
            await ctx.tick()
        ctx.set(meter.measuring, 0)
        await ctx.tick().repeat(METER_LATENCY - 1)
        ctx.set(meter.peek_histogram, 1)
        last = histogram_row(next(each for each in reversed(latencies) if each is not None))
        for row in [last, *(row for row in range(histogram_rows(BITS)) if row != last)]:
            ctx.set(meter.row, row)
            await ctx.tick()
            found[row] = ctx.get(meter.histogram)

    simulate(meter, bench)
    assert Counter(found) == Counter(histogram_row(n) for n in latencies if n is not None)

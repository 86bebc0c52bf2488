"""What the cocotb benches of AXI4 ports share."""

import random
from itertools import count

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import axi_channels

CHANNELS = ("aw", "w", "b", "ar", "r")
#: The signals of AR and of AW.
FIELDS = ("id", "addr", "len", "size", "burst", "lock", "cache", "prot", "qos")


def pauses(chance):
    """For cocotbext-axi's `set_pause_generator`."""
    return (random.random() < chance for _ in count())


def channel_of(bus, name):
    return getattr(bus.read if name in ("ar", "r") else bus.write, name)


async def after_reset(dut, make):
    """Start the clock, and reset. Gives the models that `make` builds on those two signals."""
    dut.rst.value = 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    models = make(dut.clk, dut.rst)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    return models


class ByHand:
    """The five channels of a port, each a queue. It drives those that are `sent`."""

    def __init__(self, bus, sent, *clocking):
        for name in CHANNELS:
            kind = getattr(axi_channels, f"Axi{name.upper()}{'Source' if name in sent else 'Sink'}")
            setattr(self, name, kind(channel_of(bus, name), *clocking))

    def put(self, channel, **fields):
        kind = getattr(axi_channels, f"Axi{channel.upper()}Transaction")
        getattr(self, channel).send_nowait(kind(**{channel + k: v for k, v in fields.items()}))

    async def get(self, channel, *fields):
        beat = await getattr(self, channel).recv()
        return tuple(int(getattr(beat, channel + name)) for name in fields)

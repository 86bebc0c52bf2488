"""A network inside an Amaranth design: a running sum goes once round six nodes of a mesh."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import wormcast as wc

NODES = 6


class Adder(wiring.Component):
    """Adds its node's number to each word that arrives, and sends it to the next node."""

    def __init__(self, node, arriving, leaving):
        self.node = node
        super().__init__({"arriving": In(arriving), "leaving": Out(leaving)})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += [
            self.leaving.payload.data.eq(self.arriving.payload.data + self.node),
            self.leaving.payload.last.eq(self.arriving.payload.last),
            self.leaving.payload.dest.eq((self.node + 1) % NODES),
            self.leaving.valid.eq(self.arriving.valid),
            self.arriving.ready.eq(self.leaving.ready),
        ]
        return m


m = Module()
m.submodules.noc = noc = wc.component("mesh:3x2", width=16)
for node in range(1, NODES):
    adder = Adder(node, noc.m[node].signature, noc.s[node].signature.flip())
    m.submodules[f"adder{node}"] = adder
    wiring.connect(m, noc.m[node], adder.arriving)
    wiring.connect(m, adder.leaving, noc.s[node])


async def node_0(ctx):
    sent, received = noc.s[0], noc.m[0]
    ctx.set(sent.payload, {"data": 100, "last": 1, "dest": 1})
    ctx.set(sent.valid, 1)
    await ctx.tick().until(sent.ready)
    ctx.set(sent.valid, 0)
    ctx.set(received.ready, 1)
    (beat,) = await ctx.tick().sample(received.payload).until(received.valid)
    assert beat.data == 100 + sum(range(NODES))
    print(f"{beat.data} came back from node {beat.id}")


simulator = Simulator(m)
simulator.add_clock(1e-8)
simulator.add_testbench(node_0)
simulator.run_until(1e-6)

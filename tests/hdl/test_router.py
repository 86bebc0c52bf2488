"""The router's parts on their own, and the shape of its logic."""

import random
from itertools import product

import pytest
from amaranth.lib import data

import wormcast as wc
from tools import simulate
from wormcast.hardware import build
from wormcast_hdl.link.buffer import Buffer
from wormcast_hdl.params import SequencerSize
from wormcast_hdl.router.arbiter import Arbiter
from wormcast_hdl.router.trailing import TrailingSwitch
from wormcast_sim.network import network_engine


def test_the_arbiter_keeps_packets_whole_and_serves_each_within_a_round():
    arbiter, rng = Arbiter(4), random.Random(0)

    async def bench(ctx):
        request, holder, passed_over, packets = 0, None, [0] * 4, 0
        for _ in range(2000):
            request |= rng.getrandbits(4) & rng.getrandbits(4)
            enable, last = rng.random() < 0.7, rng.random() < 0.4
            for port, value in ((arbiter.request, request), (arbiter.enable, enable)):
                ctx.set(port, value)
            ctx.set(arbiter.last, last)
            grant = ctx.get(arbiter.grant)
            assert grant & ~request == 0 and grant.bit_count() <= 1
            assert grant or not request or holder
            if grant and enable:
                assert holder in (None, grant)
                holder, request = None if last else grant, request & ~grant
                packets += last
                for j in range(4):
                    passed_over[j] = passed_over[j] + last if request >> j & 1 else 0
                assert max(passed_over) <= 3
            await ctx.tick()
        assert packets > 200

    simulate(arbiter, bench)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_fork_gives_each_flit_once_to_each_branch(size):
    buffer, rng = Buffer(data.StructLayout({"n": 8}), 3, size, forks=True), random.Random(size)
    flits = [(n, rng.randint(1, 7)) for n in range(200)]

    async def bench(ctx):
        waiting, seen = list(flits), [[], [], []]
        for _ in range(1500):
            number, request = waiting[0] if waiting else (0, 0)
            ctx.set(buffer.flit.n, number)
            ctx.set(buffer.request, request)
            ctx.set(buffer.valid, request != 0)
            taken = ctx.get(buffer.wants) & rng.getrandbits(3)
            ctx.set(buffer.taken, taken)
            for branch in range(3):
                if taken >> branch & 1:
                    seen[branch].append(ctx.get(buffer.head.n))
            if waiting and ctx.get(buffer.ready):
                waiting.pop(0)
            await ctx.tick()
        assert seen == [[n for n, request in flits if request >> b & 1] for b in range(3)]

    simulate(buffer, bench)


@pytest.mark.parametrize("options", [{}, {"depth": 4}, {"vcs": 2}, {"routing": "updown"}])
def test_no_combinational_path_leads_from_a_link_in_to_a_link_out(options):
    """The engine refuses, by name, a wired output that follows a wired input."""
    network = wc.network("mesh:3x3", **options)
    hardware = build(network, sequencer=SequencerSize(words=16), labels=4)
    assert network_engine(hardware.params, network.nodes).tiles == 9


@pytest.mark.parametrize("heads", [1, 2, 3, 7, 8])
def test_a_trailing_switch_takes_only_a_head_that_asks_alone(heads):
    switch = TrailingSwitch(data.StructLayout({"data": 2, "route": 2}), [*range(heads)], True)

    async def bench(ctx):
        for asking, room in product(range(1 << heads), (0, 1)):
            ctx.set(switch.allowed, asking)
            ctx.set(switch.room, room)
            assert ctx.get(switch.taken) == asking * (room and asking.bit_count() == 1)

    simulate(switch, bench)

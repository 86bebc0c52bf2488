"""The status of a call by stream, and cancelling it, on the ports of an export."""

from functools import partial

import pytest

import wormcast as wc
from tools import simulate


def on_a_call(collective, testbench, **more):
    call = {"name": "it", "collective": collective, "via": "stream", "control": True} | more
    noc = wc.component("line:3", width=8, calls=[call])
    simulate(noc, partial(testbench, noc=noc))


async def exchange(ctx, noc, packets, takers=(0, 1, 2)):
    """Offer each node's packets for 40 cycles. Gives the words that each of the `takers` got."""
    due = {n: [(w, w == p[-1]) for p in own for w in p] for n, own in packets.items()}
    got = {node: [] for node in takers}
    for _ in range(40):
        for node in range(3):
            ctx.set(noc.m_it[node].ready, node in takers)
            ctx.set(noc.s_it[node].valid, bool(due.get(node)))
            if due.get(node):
                ctx.set(noc.s_it[node].p, dict(zip(("data", "last"), due[node][0], strict=True)))
                del due[node][: ctx.get(noc.s_it[node].ready)]
            if node in takers and ctx.get(noc.m_it[node].valid):
                got[node].append(ctx.get(noc.m_it[node].p.data))
        await ctx.tick()
    return got


def waiting(ctx, noc):
    (bits,) = {ctx.get(control.waiting) for control in noc.control_it}
    return [node for node in range(3) if bits >> node & 1]


def test_the_status_names_senders_that_owe_and_receivers_that_stall():
    async def testbench(ctx, noc):
        await exchange(ctx, noc, {})
        assert waiting(ctx, noc) == [0, 1, 2]
        # These packets fit the tree, so their senders see no stall.
        await exchange(ctx, noc, {0: [[1], [2]], 2: [[4]]})
        assert waiting(ctx, noc) == [1]
        assert await exchange(ctx, noc, {1: [[10], [20]]}) == {0: [15], 1: [15], 2: [15]}
        assert waiting(ctx, noc) == [2]
        await exchange(ctx, noc, {0: [[1]], 2: [[4], [4]]}, takers=(0, 1))
        assert waiting(ctx, noc) == [1, 2]

    on_a_call("allreduce", testbench)


@pytest.mark.parametrize(
    ("collective", "blocks", "results"),
    [
        ("allreduce", 1, [[33]] * 3),
        ("allgather", 1, [[1, 11, 21]] * 3),
        ("alltoall", 3, [[1, 11, 21], [2, 12, 22], [3, 13, 23]]),
    ],
)
def test_a_cancel_leaves_nothing_of_a_call_that_has_begun(collective, blocks, results):
    async def testbench(ctx, noc):
        await exchange(ctx, noc, {0: [[5, 6]], 1: [list(range(50, 90))]}, takers=(0,))
        ctx.set(noc.control_it[2].cancel, 1)
        for cycle in range(1, 5):
            await ctx.tick()
            ctx.set(noc.control_it[2].cancel, 0)
            assert [ctx.get(each.cancelled) for each in noc.control_it] == [cycle == 2] * 3
            if cycle == 3:
                ctx.set(noc.s_it[1].valid, 0)
        packets = {node: [[10 * node + 1 + n] for n in range(blocks)] for node in range(3)}
        assert list((await exchange(ctx, noc, packets)).values()) == results

    on_a_call(collective, testbench)

"""cocotb tests of the stream ports. They run in the simulator, started by test_streams.py."""

import cocotb
import pytest

from wormcast_sim.cocotb import Bench, Fault, random_traffic, replay, settings

GIVEN = settings()
GROUPS, AMONG = GIVEN.get("groups", ()), GIVEN.get("among")
PACKETS = GIVEN.get("packets", 40)


@cocotb.test()
@cocotb.parametrize(name=list(GIVEN.get("schedules", ["none"])))
async def schedule(dut, name):
    """Every node ends with the words that the collective promises it."""
    plan = GIVEN["schedules"][name]
    async with Bench(dut, stalls=0.3, gaps=0.3) as noc:
        received = await replay(noc, plan["blocks"], plan["sends"])
    assert plan["outputs"]
    for node, item, words in plan["outputs"]:
        assert received[node, item].words == words
    for item, source, targets, after in plan["sends"]:
        for needed in {(source, name) for name in (item, *after)} & received.keys():
            assert all(received[t, item].entered > received[needed].arrived for t in targets)


@cocotb.test()
@cocotb.parametrize((("stalls", "gaps", "longest"), [(0, 0, 3), (0.5, 0.2, 16)]))
async def random_packets(dut, stalls, gaps, longest):
    async with Bench(dut, groups=GROUPS, stalls=stalls, gaps=gaps, patience=100) as noc:
        sent = await random_traffic(noc, PACKETS, longest=longest, among=AMONG)
        for node in AMONG or range(noc.nodes):
            sent.append(await noc.send(node, node, [node, node]))
    assert noc.scoreboard.delivered == sum(len(noc.scoreboard.receivers(p.dest)) for p in sent)


@cocotb.test()
async def reset_under_traffic(dut):
    """Nothing from before a reset comes out after it, and no link stays locked."""
    async with Bench(dut, groups=GROUPS, stalls=0.5, gaps=0.2, patience=100) as noc:
        for cycles in (1, 3):
            await random_traffic(noc, PACKETS, longest=16, among=AMONG)
            await noc.cycles(noc.random.randint(12, 24))
            assert any(port.inside for port in noc.sources.values())
            await noc.reset(cycles)
        sent = await random_traffic(noc, PACKETS // 2, among=AMONG)
    assert noc.scoreboard.delivered >= len(sent)


@cocotb.test()
async def time_stamps(dut):
    """In an idle network a packet takes a cycle for each hop and each further beat."""
    async with Bench(dut, patience=20) as noc:
        for dest, hops in enumerate(GIVEN["hops"]):
            await noc.send(0, dest, [1, 2, 3, 4])
            packet = await noc.expect(dest, [1, 2, 3, 4], sender=0)
            assert packet.latency == GIVEN["zero_hops"] + hops + 3
            assert packet.arrived == noc.cycle
        # Silence is no fault while nothing is owed.
        await noc.cycles(50)


@cocotb.test()
async def unknown_tdest_is_dropped(dut):
    async with Bench(dut) as noc:
        await noc.send(1, noc.nodes, range(10))
        await noc.send(1, 0, b"wormhole")
        await noc.expect(0, [0x6D726F77, 0x656C6F68], sender=1)
    assert noc.scoreboard.delivered == 1


@cocotb.test()
async def held_receiver_is_no_fault(dut):
    async with Bench(dut, patience=20) as noc:
        noc.sinks[2, 0].model.pause = True
        await noc.send(0, 2, range(30))
        with pytest.raises(Fault, match="nothing reached node 2 in 60 cycles"):
            await noc.receive(2, within=60)
        noc.sinks[2, 0].model.pause = False
        await noc.expect(2, range(30))


@cocotb.test()
async def mistakes_are_refused(dut):
    async with Bench(dut) as noc:
        for arguments, message in [
            ((99, 0, [1]), "no node 99"),
            ((0, 99, [1]), "tdest has 3 bits"),
            ((0, 1, [1 << 32]), "tdata has 32 bits"),
            ((0, 1, []), "at least one beat"),
            ((0, 1, b"odd"), "without TKEEP"),
        ]:
            with pytest.raises(ValueError, match=message):
                await noc.send(*arguments)
        for wrong in ({"data": [8]}, {"data": [7], "sender": 2}):
            await noc.send(0, 1, [7])
            with pytest.raises(Fault, match="unexpected"):
                await noc.expect(1, **wrong)

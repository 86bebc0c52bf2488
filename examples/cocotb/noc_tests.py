"""cocotb tests of a network's stream ports. The bench checks every packet and every handshake."""

import cocotb

from wormcast_sim.cocotb import Bench, random_traffic


@cocotb.test()
async def request_and_reply(dut):
    async with Bench(dut) as noc:
        await noc.send(0, 5, [20, 22])
        request = await noc.receive(5)
        await noc.send(5, request.sender, [sum(request.words)])
        reply = await noc.expect(0, [42], sender=5)
        cocotb.log.info("the round trip took %d cycles", reply.arrived - request.entered)


@cocotb.test()
async def many_to_one_with_back_pressure(dut):
    async with Bench(dut, stalls=0.5) as noc:
        for node in range(noc.nodes):
            await noc.send(node, 0, [node] * 10)
        senders = [(await noc.receive(0)).sender for _ in range(noc.nodes)]
        assert sorted(senders) == list(range(noc.nodes))


@cocotb.test()
async def reset_under_random_traffic(dut):
    async with Bench(dut, stalls=0.3, gaps=0.3) as noc:
        await random_traffic(noc, 40)
        await noc.cycles(30)
        await noc.reset()
        await random_traffic(noc, 40)
    assert noc.scoreboard.delivered == 40

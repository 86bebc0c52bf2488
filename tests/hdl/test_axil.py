"""The AXI4-Lite port onto wide rows."""

import pytest

from tools import simulate
from wormcast_hdl.bus.axil import AxiLite


@pytest.mark.parametrize(("strobes", "words"), [(0b0011, 2), (0b1111, 0)])
def test_a_refused_write_does_not_land_with_the_rows_last_word(strobes, words):
    port, rows = AxiLite(1, 64, latency=1), []

    async def write(ctx, address, data, strobes=0b1111, words=2):
        given = {"awaddr": address, "wdata": data, "wstrb": strobes, "awvalid": 1, "wvalid": 1}
        for name, value in (given | {"bready": 1}).items():
            ctx.set(getattr(port.axil, name), value)
        ctx.set(port.words, words)
        pulse, row = await ctx.tick().sample(port.write, port.data).until(port.axil.wready)
        rows.extend([row] * pulse)
        ctx.set(port.axil.awvalid, 0)
        ctx.set(port.axil.wvalid, 0)
        (response,) = await ctx.tick().sample(port.axil.bresp).until(port.axil.bvalid)
        return response

    async def manager(ctx):
        assert await write(ctx, 0, 0x1111_1111) == 0
        assert await write(ctx, 0, 0xBAD0_BAD0, strobes, words) == 0b10
        assert await write(ctx, 4, 0x2222_2222) == 0

    simulate(port, manager)
    assert rows == [0x2222_2222_1111_1111]

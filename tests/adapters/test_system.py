# amaranth: UnusedElaboratable=no
"""The converters on the ports of a network."""

from pathlib import Path

import pytest
from amaranth import Fragment

import wormcast as wc
from tools import icarus, lint, simulate
from wormcast.cli import main
from wormcast_hdl.adapters.wishbone import FromWishbone
from wormcast_sim.cocotb import run_tests

SYSTEM, BENCH = (Path(__file__).with_name(name) for name in ("system.toml", "system_bench.py"))


@pytest.fixture(scope="module")
def verilog(tmp_path_factory):
    return wc.verilog(SYSTEM, tmp_path_factory.mktemp("system"), name="noc")


@pytest.mark.parametrize("rounds", [1, pytest.param(12, marks=pytest.mark.slow)])
def test_every_manager_reaches_every_subordinate(verilog, rounds):
    assert run_tests(verilog, BENCH, settings={"rounds": rounds}, seed=rounds)


@pytest.mark.verilator
def test_the_smoke_test_and_the_lint_pass(verilog):
    assert not lint(verilog)
    assert "PASS: 5 packets, 16 reads" in icarus(verilog.parent, "noc_tb.v", "noc.v")


def test_the_files_know_each_ports_protocol_and_clock(verilog, tmp_path):
    text, sheet = verilog.read_text(), verilog.with_suffix(".md").read_text()
    assert '"ASSOCIATED_BUSIF s3_axi:m3_axi, ASSOCIATED_RESET rst3_n"' in text
    assert "`s4_wb`: Wishbone, 32 bits, on its own clock" in sheet
    assert "| `s2_axis_tkeep` | input | 12 |" in sheet
    assert "noc_crossing clk4 clk {" in verilog.with_suffix(".sdc").read_text()
    assert wc.verilog(verilog.with_suffix(".json"), tmp_path).read_text() == text


def test_the_component_has_the_same_ports():
    noc = wc.component(SYSTEM)
    assert (len(noc.s0_axi.wdata), len(noc.m0_wb.dat_r), len(noc.s2.payload.data)) == (128, 16, 96)
    assert not hasattr(noc.m1_axi, "awlen") and len(noc.clk3) == len(noc.rst4) == 1
    assert Fragment.get(noc, None).prepare()


def test_a_wishbone_cycle_that_is_given_up_gets_no_answer():
    bridge, acks = FromWishbone(32), []

    async def bench(ctx):
        wb, axi = bridge.s, bridge.m
        for signal in (wb.cyc, wb.stb, axi.arready):
            ctx.set(signal, 1)
        for cycle in range(12):
            ctx.set(wb.cyc, cycle != 2)
            ctx.set(axi.rvalid, cycle in (4, 9))
            ctx.set(axi.rdata, cycle)
            await ctx.tick()
            acks.extend([ctx.get(wb.dat_r)] * ctx.get(wb.ack))

    simulate(bridge, bench)
    assert acks == [9]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--stream-width 0", "as in 3:64"),
        ("--stream-width 0:24", "a multiple or a divisor"),
        ("--stream-width 0:wide", "the width of a stream"),
        ("--stream-width 7:64", "7"),
        ("--stream-width 0:64 --stream-width 0-1:8", "two widths"),
        ("--stream-width 0:64 --no-keep", "need TKEEP"),
        ("--stream-width 0:64 --user 2", "TUSER"),
        ("--stream-width 0:64 --router 0", "not part of a router"),
    ],
)
def test_a_width_that_cannot_be_is_refused(flags, cause, tmp_path, capsys):
    assert main(["verilog", "line:2", "-o", str(tmp_path), *flags.split()]) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_protocol_keeps_to_its_own_widths():
    with pytest.raises(wc.InputError, match="axi4-lite has 32 or 64 bits of data, not 16"):
        wc.network("line:2", managers=[{"node": 0, "protocol": "axi4-lite", "width": 16}])
    ports = {"managers": [{"node": 0, "protocol": "axi4-lite"}], "subordinates": [1]}
    built = wc.Design.of("line:2", width=128, **ports).hardware.axi
    assert built.managers[0].shape.width == 64

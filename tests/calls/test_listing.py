"""From a list of calls to an export."""

import re
import subprocess

import pytest

import wormcast as wc
from mpi_meaning import WITH_DATA
from wormcast.cli import main
from wormcast.export.instance import top_ports
from wormcast_hdl.common.unbuilt import leave_unbuilt

FILE = """\
network = "mesh:2x2"
calls = [
  { name = "sync", collective = "barrier" },
  { name = "news", collective = "broadcast", root = "x0y1", to = [1] },
  { name = "grads", collective = "reduce", dtype = "int16", each = "rows", via = "stream" },
]
"""
SYNC = {"name": "sync", "collective": "barrier"}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "soc.toml").write_text(FILE)
    return path


def ports(network, **options):
    names = top_ports(wc.Design.of(network, **options).hardware.params)
    return {re.sub(r"(_axi[sl]?)_[a-z]+$", r"\1", name) for name in names} - {"clk", "rst"}


def smoke(verilog):
    bench, program = verilog.with_name(f"{verilog.stem}_tb.v"), verilog.with_suffix(".vvp")
    subprocess.run(["iverilog", "-g2005", "-o", program, bench, verilog], check=True)
    return subprocess.run(["vvp", program], capture_output=True, text=True).stdout


def test_only_the_ports_of_the_calls_are_built(file):
    each = {port.format(i) for i in range(4) for port in ("s{}_axil", "dma{}_axi", "irq{}")}
    grads = {f"s{i}_grads_axis" for i in range(4)} | {"m0_grads_axis", "m2_grads_axis"}
    assert ports(file) == each | grads
    assert ports(file, streams=True) - ports(file) == ports("mesh:2x2")
    assert ports("line:3", calls=[SYNC | {"to": "1"}]) == {"s1_axil", "dma1_axi", "irq1"}


def test_an_export_has_no_router_passes_its_testbench_and_is_written_again(file, tmp_path):
    assert main(["verilog", str(file), "--name", "noc", "-o", str(tmp_path / "a")]) == 0
    text = (verilog := tmp_path / "a/noc.v").read_text()
    assert "router" not in text and "PASS: 0 packets, 3 calls" in smoke(verilog)
    assert "int noc_news(" in (header := verilog.with_suffix(".h").read_text())
    assert "grads" not in header
    assert wc.verilog(tmp_path / "a/noc.json", tmp_path / "b").read_text() == text
    verilog.write_text(re.sub(r"assign (\S*m2_grads_axis_tlast) = .*;", r"assign \1 = 0;", text))
    assert "FAIL: a wrong beat at m2_grads_axis" in smoke(verilog)


def test_every_collective_is_clean_verilog(tmp_path):
    calls = [
        {"name": f"{collective}_{via}", "collective": collective, "via": via}
        | {"control": via == "stream" or None}
        for collective in ("barrier", *WITH_DATA)
        for via in ("memory", "stream")
    ]
    verilog = wc.verilog("line:3", tmp_path, width=8, calls=calls)
    assert "PASS: 0 packets, 22 calls" in smoke(verilog)
    subprocess.run(["verilator", "--lint-only", verilog], check=True)


def test_calls_stand_beside_streams_and_schedules(file, tmp_path):
    schedules = {"poll": wc.plan("mesh:2x2", wc.Poll())}
    verilog = wc.verilog(file, tmp_path / "a", streams=True, schedules=schedules)
    assert "PASS: 4 packets, 3 calls" in smoke(verilog)
    assert {"s0_axil", "dma0_axi", "s0_axis"} <= ports(again := verilog.with_suffix(".json"))
    assert "calls_axil" not in verilog.read_text()
    assert wc.verilog(again, tmp_path / "b").read_text() == verilog.read_text()


def test_beside_sequencers_a_node_with_no_call_is_told_that_it_is_no_member(tmp_path):
    verilog = wc.verilog("line:2", tmp_path, collectives=True, lanes=1, calls=[SYNC | {"to": "1"}])
    assert "s0_axil_member = 2'h0" in verilog.with_name("wormcast_noc_tb.v").read_text()
    assert "PASS: 0 packets, 1 calls" in smoke(verilog)


def test_other_commands_pass_over_the_calls(file, tmp_path):
    saved = str(tmp_path / "plan.json")
    assert main(["plan", str(file), "allreduce", "-o", saved]) == main(["run", saved]) == 0


def test_the_component_has_the_ports(file):
    noc = wc.component(file)
    assert len(noc.s_grads) == len(noc.dma_axi) == 4 and "user" in noc.m2_grads.p.shape().members
    leave_unbuilt(noc)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"collective": "allreduc"}, "call it: unknown collective .* 'allreduce'"),
        ({"collective": None}, "needs a collective"),
        ({"name": "sync"}, "two calls are named"),
        ({"name": "a b"}, "cannot name a call"),
        ({"name": "a__b"}, "cannot name a call"),
        ({"name": "sync_start"}, "twice"),
        ({"name": "lane1", "via": "stream"}, "stream ports have"),
        ({"flits": 4}, "when the call is made"),
        ({"members": [0, 1]}, "under the key `to`"),
        ({"rot": 1}, "did you mean 'root'"),
        ({"root": 1}, "allreduce has no root"),
        ({"collective": "gather", "op": "max"}, "gather has no op"),
        ({"collective": "gather", "root": 9}, "9"),
        ({"collective": "gather", "root": 2, "each": [[0, 1]]}, "root is a place"),
        ({"dtype": "float64"}, "unknown dtype"),
        ({"dtype": "int64"}, "does not fit"),
        ({"dtype": "float32", "op": "xor"}, "only sum, min, max"),
        ({"control": True}, "control is for calls by stream"),
        ({"control": "yes", "via": "stream"}, "true or false"),
        ({"via": "dma"}, "unknown via"),
        ({"each": "rows"}, "line:4 has no rows"),
        ({"each": "0,1"}, "list of groups"),
        ({"each": [[0, 1], [1, 2]]}, "node 1 is in two groups"),
        ({"each": [[0, 1]], "to": "2"}, "not both"),
        ({"to": []}, "at least one node"),
    ],
)
def test_a_wrong_call_is_refused(call, message, tmp_path):
    calls = [SYNC, {"name": "it", "collective": "allreduce"} | call]
    with pytest.raises(wc.InputError, match=message):
        wc.verilog("line:4", tmp_path / "out", calls=calls)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 24}, "power of two"),
        ({"fail_links": "1:2"}, "call sync: .*reach"),
        ({"keep": True}, "add --streams"),
        ({"counters": True}, "calls need none"),
        ({"router": 0}, "calls need no router"),
    ],
)
def test_options_that_do_not_go_with_calls_are_refused(options, message, tmp_path):
    with pytest.raises(wc.InputError, match=message):
        wc.verilog("line:4", tmp_path, calls=[SYNC], **options)


def test_an_error_in_a_file_gives_its_line(file):
    file.write_text(FILE.replace("x0y1", "x0y2"))
    with pytest.raises(wc.InputError, match="line 4: "):
        wc.network(file)


def test_check_counts_the_calls(file, wormcast):
    assert wormcast("check soc.toml --json")["calls"] == 3
    assert re.search(r"(?m)^calls +3$", wormcast("check soc.toml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("int16", "float", "call grads: unknown dtype 'float'"),
        ("int16", "uint64", "does not fit a flit of 32 bits"),
        ("news", "sync_start", "twice"),
        ('"mesh:2x2"', '"mesh:2x2"\nlatency = 200', "from a call's member to its middle"),
    ],
)
def test_check_refuses_the_calls_that_verilog_does(file, wormcast, old, new, message):
    file.write_text(FILE.replace(old, new).replace("x0y1", "2"))
    complaint = wormcast("check soc.toml", 2)
    assert message in complaint and complaint == wormcast("verilog soc.toml -o out", 2)

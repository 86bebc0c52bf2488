"""The options of the stream ports, in the exported Verilog under cocotbext-axi."""

import re
from pathlib import Path

import pytest

import wormcast as wc
from tools import lint
from wormcast.cli import main
from wormcast_sim.cocotb import run_tests

HERE = Path(__file__).parent
GROUPS = [[1, 2], [0, 2, 3]]
EVERYTHING = "--group 0,2 --keep --user 3 --classes 2 --packet-buffer 4 --circuit 0:2"


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("mesh:3x2", {"keep": True, "user": 5}),
        ("line:4", {"classes": 2, "packet_buffer": 6, "tid": False}),
        ("omega:4", {"user": 1}),
    ],
)
def test_groups_sidebands_and_reset(spec, options, tmp_path):
    verilog = wc.verilog(spec, tmp_path, groups=GROUPS, **options)
    settings = {"packets": 30, "groups": GROUPS}
    only = "random_packets|reset_"
    assert len(run_tests(verilog, HERE / "streams_bench.py", only=only, settings=settings)) == 3


def test_unrelated_clocks(tmp_path):
    verilog = wc.verilog("mesh:2x2", tmp_path, groups=GROUPS, clocks=True, keep=True, user=2)
    assert len(run_tests(verilog, HERE / "clocks_bench.py", settings={"groups": GROUPS})) == 5


def test_a_circuit_has_its_own_ports(tmp_path):
    assert main(["verilog", "line:3", "-o", str(tmp_path), *EVERYTHING.split()]) == 0
    text = (tmp_path / "wormcast_noc.v").read_text()
    ports = re.search(r"module wormcast_noc\((.*?)\);", text, re.DOTALL)[1]
    assert set(re.findall(r"\w+circuit\w+", ports)) == {
        f"{end}_circuit0_axis_t{signal}"
        for end in ("s0", "m2")
        for signal in ("data", "keep", "user", "last", "valid", "ready")
    }
    assert run_tests(tmp_path / "wormcast_noc.v", HERE / "circuit_bench.py") == ["beside_packets"]


@pytest.mark.verilator
@pytest.mark.parametrize("options", [EVERYTHING + " --clocks --counters", "--load-groups 3"])
def test_it_passes_verilators_lint(options, tmp_path):
    assert main(["verilog", "line:3", "-o", str(tmp_path), *options.split()]) == 0
    assert not lint(tmp_path / "wormcast_noc.v")

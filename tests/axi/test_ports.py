"""The exported Verilog, under cocotbext-axi and the open tools."""

import subprocess
from pathlib import Path

import pytest

import wormcast as wc
from tools import lint, slow
from wormcast_sim.cocotb.runner import run_tests

BENCH = Path(__file__).with_name("ports_bench.py")


def usual(nodes, rounds):
    return {"windows": [(node, node << 24) for node in range(nodes)], "rounds": rounds}


@pytest.mark.parametrize(("network", "nodes"), [("line:2", 2), slow("crossbar:4", 4)])
def test_each_fault_that_interconnects_have_had(network, nodes, tmp_path):
    verilog = wc.verilog(network, tmp_path, axi=True)
    assert len(run_tests(verilog, BENCH, settings=usual(nodes, 6))) == 12


@pytest.mark.parametrize(
    ("network", "nodes", "options"),
    [
        ("crossbar:3", 3, {"width": 128}),
        slow("crossbar:1", 1, {"width": 8}),
        slow("line:2", 2, {"width": 1024, "depth": 4}),
        slow("mesh:3x2", 6, {"vcs": 2, "streams": False}),
        slow("ring:5", 5, {}),
    ],
)
def test_every_kind_of_burst(network, nodes, options, tmp_path):
    verilog = wc.verilog(network, tmp_path, axi=True, **options)
    assert run_tests(verilog, BENCH, only="random_stalls", settings=usual(nodes, 3))


@pytest.mark.formal
def test_no_output_follows_from_an_input_within_a_cycle(tmp_path):
    def has_path(verilog):
        script = (
            f"read_verilog {verilog.name}; hierarchy -top noc; proc;"
            " setattr -mod -unset keep_hierarchy; flatten; techmap; splitnets -ports;"
            " opt_clean -purge; select -assert-none i:* %coe* o:* %i"
        )
        done = subprocess.run(["yosys", "-q", "-p", script], cwd=tmp_path, capture_output=True)
        assert not done.returncode or b"selection is not empty" in done.stderr + done.stdout
        return bool(done.returncode)

    assert not has_path(wc.verilog("crossbar:2", tmp_path, name="noc", axi=True, width=8))
    (broken := tmp_path / "broken.v").write_text(
        "module noc(input a, output b); assign b = !a; endmodule"
    )
    assert has_path(broken)


@pytest.mark.verilator
def test_the_export_passes_verilators_lint(tmp_path):
    verilog = wc.verilog("line:3", tmp_path, managers=[0, 2], subordinates=[1, 2])
    assert not lint(verilog)

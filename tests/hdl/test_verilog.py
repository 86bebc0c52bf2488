"""The exported Verilog."""

import os
import re
import subprocess
import sys

import pytest

import wormcast as wc
from tools import lint


def test_the_top_has_the_documented_ports(tmp_path):
    text = wc.verilog("mesh:2x2", tmp_path).read_text()
    ports = re.search(r"module wormcast_noc\((.*?)\);", text, re.DOTALL)[1]
    expected = {"clk", "rst"} | {
        f"{side}{node}_axis_{signal}"
        for node in range(4)
        for side, own in (("s", "tdest"), ("m", "tid"))
        for signal in ("tdata", "tvalid", "tready", "tlast", own)
    }
    assert set(re.findall(r"\w+", ports)) == expected


def test_the_file_is_the_same_on_every_run(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "wormcast", "verilog", "tree:2x1", "-o", tmp_path / seed]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
    first, second = ((tmp_path / seed / "wormcast_noc.v").read_bytes() for seed in "12")
    assert first == second
    assert str(tmp_path).encode() not in first and b".py" not in first


@pytest.mark.verilator
@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("line:1", {}),
        ("mesh:3x2", {"depth": 4}),
        ("hypercube:3", {"tid": False, "width": 8}),
        ("ring:5", {}),
        ("mesh:2x3", {"routing": "adaptive", "ports": 2}),
        ("omega:4", {"fail_nodes": "4"}),
    ],
)
def test_it_passes_verilators_lint(tmp_path, spec, options):
    assert not lint(wc.verilog(spec, tmp_path, name="net", **options))


@pytest.mark.verilator
def test_the_lint_sees_a_wire_that_is_too_narrow(tmp_path):
    (path := tmp_path / "a.v").write_text("module a(output b); assign b = 2'd2; endmodule\n")
    assert "WIDTH" in lint(path)


def test_a_name_that_is_not_an_identifier_is_refused(tmp_path):
    with pytest.raises(wc.InputError, match="cannot name a Verilog module"):
        wc.verilog("line:2", tmp_path, name="../x")
    assert not list(tmp_path.iterdir())

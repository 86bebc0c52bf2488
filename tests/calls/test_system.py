"""The DMAs and the trees together, as they are exported."""

import re
from itertools import cycle
from pathlib import Path

import pytest

import wormcast as wc
from mpi_meaning import ROOTED, WITH_DATA
from tools import lint, slow
from wormcast_sim.cocotb.runner import run_tests

BENCH = Path(__file__).with_name("system_bench.py")


def export(folder, network, width, dtypes, **options):
    calls = [
        {"name": collective, "collective": collective, "dtype": dtype}
        | ({"root": 1} if collective in ROOTED else {})
        for collective, dtype in zip(WITH_DATA, cycle(dtypes))
    ]
    return wc.verilog(network, folder, name="noc", width=width, calls=calls, **options), calls


@pytest.mark.parametrize(
    ("network", "nodes", "width", "dtypes", "rounds"),
    [
        ("line:3", 3, 32, ["uint8", "uint32", "int16"], 1),
        slow("mesh:3x2", 6, 128, ["uint16", "int64", "int8"], 4),
        slow("mesh:2x2", 4, 8, ["uint8"], 4),
    ],
)
def test_any_alignment_in_place_or_not(tmp_path, network, nodes, width, dtypes, rounds):
    verilog, calls = export(tmp_path, network, width, dtypes)
    settings = {"nodes": nodes, "calls": calls, "rounds": rounds, "base": 0, "idle": []}
    assert len(run_tests(verilog, BENCH, only="mpi|overlap", settings=settings)) == 2


def test_calls_and_a_sequencer_share_a_port(tmp_path):
    calls = [{"name": "total", "collective": "allreduce", "dtype": "uint32"}]
    verilog = wc.verilog("line:2", tmp_path, name="noc", calls=calls, collectives=True, lanes=1)
    (base,) = re.findall(r"NOC_CALL_STATUS (0x\w+)u", verilog.with_suffix(".h").read_text())
    idle = re.findall(r"input (start\d|mem\d_en|cfg_axil_\w+valid);", verilog.read_text())
    settings = {"nodes": 2, "calls": calls, "rounds": 1, "base": int(base, 16), "idle": idle}
    assert len(run_tests(verilog, BENCH, only="mpi|same_port", settings=settings)) == 2


@pytest.mark.verilator
def test_the_export_passes_verilators_lint(tmp_path):
    verilog, _ = export(tmp_path, "line:2", 32, ["uint8", "uint32"])
    assert not lint(verilog)

"""The RISC-V example: real cores run the C header's functions on the RTL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "riscv"
pytestmark = [pytest.mark.verilator, pytest.mark.riscv]


def run(folder, *arguments, example=EXAMPLE):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env["SIMULATOR"] = "verilator"
    command = [example / "run.sh", *arguments]
    return subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=1200
    )


def cycles(done):
    """The cycles of a call and of software, by the call's name and count."""
    assert done.stdout.endswith("every core has the right results\n"), done.stdout + done.stderr
    assert done.returncode == 0 and not done.stderr
    rows = re.findall(r"(?m)^(\w+) +(\d+) +(\d+) +(\d+)$", done.stdout)
    return {(name, int(count)): (int(call), int(soft)) for name, count, call, soft in rows}


def test_three_calls(tmp_path):
    measured = cycles(run(tmp_path))
    assert measured["barrier", 0][0] <= 50
    for count, most in {16: 135, 256: 420, 2000: 2400}.items():
        assert count < measured["allreduce", count][0] <= most


@pytest.mark.slow
@pytest.mark.parametrize("cores", ["4", "16"])
def test_every_call_beats_software(tmp_path, cores):
    measured = cycles(run(tmp_path, "every_call", cores))
    assert len(measured) == 23 and all(call < software for call, software in measured.values())
    short = {("barrier", 0), ("broadcast", 16), ("multicast", 16)}
    assert {row for row, (call, software) in measured.items() if 10 * call > software} <= short


@pytest.mark.slow
def test_the_program_finds_a_wrong_result(tmp_path):
    example = shutil.copytree(EXAMPLE, tmp_path / "example")
    calls = example / "three_calls.toml"
    calls.write_text(calls.read_text().replace('"allreduce"', '"allreduce", op = "max"'))
    done = run(tmp_path, example=example)
    assert done.returncode and re.search(r"the check in line \d+ failed", done.stdout)

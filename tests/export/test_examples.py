"""The examples of a network in a user's design."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(command, folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_amaranth(tmp_path):
    command = [sys.executable, "-W", "error", EXAMPLES / "amaranth" / "ring_sum.py"]
    assert output(command, tmp_path) == "115 came back from node 5\n"


def test_verilog(tmp_path):
    printed = output([EXAMPLES / "verilog" / "run.sh"], tmp_path)
    assert "every core has the right sums" in printed and "WARNING" not in printed

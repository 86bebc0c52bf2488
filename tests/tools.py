"""What tests of any area use: Amaranth's simulator, the Verilog tools, and the mark `slow`."""

import subprocess

import pytest
from amaranth.sim import Simulator


def slow(*values):
    """A case of a test that only `make test-slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def simulate(circuit, bench):
    """Run one of Amaranth's testbenches on a circuit that has a clock."""
    simulator = Simulator(circuit)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def icarus(folder, *files):
    """Compile and run Verilog-2005. Gives what it printed."""
    subprocess.run(["iverilog", "-g2005", *files], cwd=folder, check=True)
    command = ["vvp", "-n", "a.out"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600).stdout


def lint(verilog):
    """Verilator's complaints about a file. There are none if it passes."""
    done = subprocess.run(["verilator", "--lint-only", verilog], capture_output=True, text=True)
    return f"status {done.returncode}: {done.stderr[:2000]}" if done.returncode else ""

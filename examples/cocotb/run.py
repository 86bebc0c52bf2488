"""Export a 3x2 mesh and run noc_tests.py on it: python run.py [icarus|verilator]"""

import sys
from pathlib import Path

import wormcast as wc
from wormcast_sim.cocotb import run_tests

verilog = wc.verilog("mesh:3x2", "build")
tests = Path(__file__).with_name("noc_tests.py")
passed = run_tests(verilog, tests, *sys.argv[1:2], vcd="build/noc.vcd")
print(len(passed), "tests passed; the waveform is build/noc.vcd")

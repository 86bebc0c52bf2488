"""Time limits, child processes, the cache, and what is said when a tool is missing."""

import os
import select
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import wormcast as wc
from wormcast.devices import cocotb as cocotb_device
from wormcast_sim import cache, process
from wormcast_sim.cocotb import SimulatorError, remote, run_tests

HERE = Path(__file__).parent
INSTALLER = HERE.parents[1] / "scripts" / "simulators.sh"
#: A module that never leaves the time step in which `start` rises.
SPINNER = """
module spinner(clk, rst, start, stop);
  input clk;
  input rst;
  input start;
  input stop;
  always @(posedge start) while (start) begin end
  always @(posedge stop) $finish;
endmodule
"""


def program(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_child_or_grandchild_outlives_its_parent(ending, tmp_path):
    """They hold a pipe, which ends only when all of them have."""
    ours, theirs = os.pipe()
    script = f"""
import pathlib, runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
call = runpy.run_path({process.__file__!r})["call"]
command = ["sh", "-c", "sleep 300 & echo >/dev/fd/{theirs}; wait"]
call(command, pathlib.Path("log").absolute(), 300, pass_fds=[{theirs}])
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, pass_fds=[theirs]
    ) as parent:
        os.close(theirs)
        assert os.read(ours, 1) == b"\n"
        parent.send_signal(ending)
    assert select.select([ours], [], [], 60)[0] and os.read(ours, 1) == b""
    os.close(ours)


def test_a_hung_simulator_is_stopped(monkeypatch):
    with remote.serving("icarus", SPINNER, "spinner") as ask:
        monkeypatch.setattr(remote, "PATIENCE", 0.3)
        with pytest.raises(SimulatorError, match="icarus hung"):
            ask("pulse", "start")
        with pytest.raises(SimulatorError, match="did not finish an earlier call"):
            ask("idle", 1)


def test_a_simulator_that_ends_is_reported():
    with remote.serving("icarus", SPINNER, "spinner") as ask:
        with pytest.raises(SimulatorError, match="icarus ended early"):
            ask("pulse", "stop")


@pytest.mark.parametrize(
    ("body", "options", "error", "message"),
    [
        ("assert 6 * 9 == 42", {}, AssertionError, "check failed: assert"),
        ("pass", {"only": "other"}, (AssertionError, SimulatorError), "(?i)no .*tests?"),
        ("not Python at all", {}, SimulatorError, "SyntaxError"),
        ("while True: pass", {"seconds": 1}, SimulatorError, "stopped after 1 s"),
        ("pass", {"top": "absent"}, SimulatorError, "(?s)iverilog ended.*absent"),
        ("pass", {"simulator": "questa"}, ValueError, "choose from icarus, verilator"),
    ],
)
def test_the_runner_fails_unless_tests_pass(body, options, error, message, tmp_path):
    tests = tmp_path / "my_tests.py"
    tests.write_text(f"import cocotb\n@cocotb.test()\nasync def check(dut):\n    {body}\n")
    with pytest.raises(error, match=message):
        run_tests(HERE / "faulty_loop.v", tests, **options)


def test_the_cache_builds_once_keeps_no_failure_and_stays_small(monkeypatch, tmp_path):
    monkeypatch.setenv("WORMCAST_CACHE", str(tmp_path))
    builds, together = [], Barrier(2)

    def make(folder):
        builds.append(folder)
        (folder / "out").write_text("built")
        return folder / "out"

    def ask(inputs):
        together.wait()
        return cache.cached(inputs, make)

    with pytest.raises(ZeroDivisionError):
        cache.cached("a", lambda folder: 1 / 0)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(ask, "aa")
    assert first == second and first.read_text() == "built" and len(builds) == 1
    monkeypatch.setattr(cache, "CACHE_BYTES", 4)
    assert cache.cached("b", make).exists() and not first.exists()


def test_a_missing_or_old_tool_is_bad_input(monkeypatch, tmp_path):
    schedule = wc.plan("line:2", "poll")
    program(tmp_path, "verilator", "echo Verilator 5.006 2023-01-22")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(wc.InputError, match=r"icarus 11\.0 or later .* no vvp on PATH"):
        wc.run(schedule, device="icarus")
    with pytest.raises(wc.InputError, match=r"5\.036 or later .* is version 5\.006"):
        wc.run(schedule, device="verilator")
    monkeypatch.setattr(cocotb_device, "distributions", lambda name: [])
    with pytest.raises(wc.InputError, match=r"finds none: .* pip install"):
        wc.run(schedule, device="icarus")


ICARUS = {"iverilog": "", "vvp": "echo Icarus Verilog runtime version 11.0 >&2"}
VERILATOR = {"make": "", "verilator": "echo Verilator 5.040 2025-08-30"}
OLD = {"make": "", "verilator": "echo Verilator 5.006 2023-01-22"}
YOSYS = {"yosys-abc": "", "yosys": "echo Yosys 0.100+4"}
OLD_YOSYS = YOSYS | {"yosys": "echo Yosys 0.9"}
CONDA = {"conda": 'mkdir -p "$5"; cp -R all "$5/bin"'}
APT = {"apt-get": "cp icarus/* path", "id": "echo 0"}


@pytest.mark.parametrize(
    ("tools", "ci", "status", "said"),
    [
        (ICARUS | VERILATOR | YOSYS, "true", 0, ""),
        (ICARUS | VERILATOR | CONDA, "true", 0, "from conda-forge"),
        (ICARUS | VERILATOR | OLD_YOSYS, "", 0, "there is no Yosys"),
        (ICARUS | VERILATOR, "true", 1, "there is no Yosys"),
        (APT | VERILATOR | YOSYS, "true", 0, "with apt"),
        (ICARUS | OLD | CONDA, "true", 0, "from conda-forge"),
        (APT, "", 0, "there is no Verilator"),
        (APT | {"mamba": "exit 1"}, "", 0, "mamba could not"),
        (ICARUS | OLD, "true", 1, "there is no Verilator"),
        ({}, "", 1, "the tests need Icarus"),
    ],
)
def test_the_installer_on_a_machine_of_stand_ins(tools, ci, status, said, tmp_path):
    folders = {"path": tools, "icarus": ICARUS, "all": ICARUS | VERILATOR | YOSYS}
    for folder, programs in folders.items():
        (tmp_path / folder).mkdir()
        for name, script in programs.items():
            program(tmp_path / folder, name, script)
    for name in ("awk", "cp", "mkdir"):
        (tmp_path / "path" / name).symlink_to(shutil.which(name))
    env = {"PATH": str(tmp_path / "path"), "CI": ci}
    command = ["/bin/sh", INSTALLER, "my tools"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == status
    assert said in done.stderr and bool(said) == bool(done.stdout + done.stderr)

"""The `wormcast` command as a fixture, and the deselecting of tests whose tool is missing."""

import json
import os
import re
import shutil
import subprocess

import pytest

import browsers
from wormcast.cli import main


@pytest.fixture
def wormcast(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Gives its output, as JSON if it is, or its complaint."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        ended, (out, err) = main(line.split()), capsys.readouterr()
        assert ended == status, err
        return json.loads(out) if out and "--json" in line else err if status else out

    return call


def _lacks_verilator():
    from wormcast_sim.cocotb.simulators import SimulatorMissing, require

    try:
        require("verilator")
    except SimulatorMissing as error:
        return str(error)
    return None


def _lacks_browser():
    return None if browsers.find_chromium() else browsers.MISSING


def _lacks_riscv_compiler():
    return None if shutil.which("riscv64-unknown-elf-gcc") else "install gcc-riscv64-unknown-elf"


def _lacks_yosys():
    """SymbiYosys needs a Yosys and an ABC of about its own age."""
    found = shutil.which("yosys") and shutil.which("yosys-abc")
    version = found and re.match(r"Yosys (\d+)\.(\d+)", subprocess.getoutput("yosys -V"))
    if version and tuple(map(int, version.groups())) >= (0, 69):
        return None
    return "they need Yosys 0.69 or later with yosys-abc, such as conda-forge's"


#: For each marker, whose tests it marks, and a function that says why they cannot run.
_TOOLS = {
    "verilator": ("Verilator's", _lacks_verilator),
    "browser": ("The browser's", _lacks_browser),
    "riscv": ("The RISC-V", _lacks_riscv_compiler),
    "formal": ("The formal", _lacks_yosys),
}
_EXCUSES = pytest.StashKey()


def _excuse(config, marker):
    excuses = config.stash.setdefault(_EXCUSES, {})
    if marker not in excuses:
        excuses[marker] = os.environ.get("CI") != "true" and _TOOLS[marker][1]()
    return excuses[marker]


def pytest_collection_modifyitems(config, items):
    for marker in _TOOLS:
        marked = [item for item in items if item.get_closest_marker(marker)]
        if marked and _excuse(config, marker):
            config.hook.pytest_deselected(items=marked)
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


def pytest_terminal_summary(terminalreporter, config):
    # Under xdist only the workers collect, so this process cannot know if any test was marked.
    for marker in (
        _TOOLS if config.pluginmanager.has_plugin("dsession") else config.stash.get(_EXCUSES, ())
    ):
        if excuse := _excuse(config, marker):
            terminalreporter.line(
                f"{_TOOLS[marker][0]} tests were deselected: {excuse}", yellow=True
            )

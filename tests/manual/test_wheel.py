"""The wheel holds everything, and runs outside the checkout with no tool on the PATH."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def wormcast(site, tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "wormcast", *words]
        env = {"PATH": "", "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_the_wheel_holds_every_source(site):
    for folder in ("host", "hdl", "sim", "boards"):
        for path in ROOT.glob(f"{folder}/*/**/*.*"):
            if "__pycache__" not in path.parts:
                assert (site / path.relative_to(ROOT / folder)).exists()


def test_the_wheel_runs_a_poll_on_its_own(wormcast):
    ran = wormcast("run", "mesh:8x8", "poll", "--json")
    assert json.loads(ran.stdout)["measured_cycles"] == 40, ran.stderr


def test_the_wheel_gives_its_examples(wormcast, tmp_path):
    assert {"riscv", "summa"} <= set(json.loads(wormcast("example", "--json").stdout)["examples"])
    assert wormcast("example", "riscv").stdout == "riscv\n"
    assert wormcast("example", "summa").stdout == "summa.py\n"
    for name in ("summa.py", "riscv/run.sh", "riscv/soc.sv", "riscv/firmware.ld"):
        assert (tmp_path / name).read_bytes() == (ROOT / "examples" / name).read_bytes()


def test_an_example_replaces_nothing(wormcast, tmp_path):
    (tmp_path / "summa.py").write_text("mine")
    refused = wormcast("example", "summa")
    assert refused.returncode == 2 and "here already" in refused.stderr
    assert (tmp_path / "summa.py").read_text() == "mine"
    assert "did you mean 'riscv'" in wormcast("example", "risc").stderr

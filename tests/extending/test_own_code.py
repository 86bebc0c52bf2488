"""Users' routings, algorithms and collectives, from outside the package."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import wormcast as wc
from wormcast.cli import main
from wormcast.collectives import COLLECTIVES, by_name
from wormcast.collectives.base import Collective
from wormcast.schedule.hops import along
from wormcast.schedule.model import Block, Schedule, Transfer

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command beside the examples, and gives its JSON or its complaint."""
    for path in EXAMPLES.glob("own_*.py"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(line, status=0):
        for name in [name for name in sys.modules if name.startswith("own_")]:
            del sys.modules[name]
        assert main([*line.split(), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command


def script(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


@pytest.mark.parametrize(
    ("name", "says"),
    [
        # This one sweeps with two jobs, and a routing in its `__main__`.
        (
            "routing",
            "from 0 to 15: 1 5 6 10 11 15\ndeadlock free: True\nxy: 9.2 cycles a packet\nstair",
        ),
        ("algorithm", "chain: 76 cycles, data ok: True"),
        ("collective", "1 3 6 10 15 21 28 36 45 in"),
    ],
)
def test_the_examples_run(name, says):
    assert says in script(EXAMPLES / f"own_{name}.py")


def test_files_open_without_the_routing_and_the_algorithm(command):
    own = "--routing own_routing:staircase"
    planned = command(f"plan mesh:3x3 reduce {own} --algorithm own_algorithm:chain -o s.json")
    ran = command("run s.json")
    command(f"verilog mesh:3x3 {own} --schedule s.json -o first")
    command("plan mesh:3x3 own_collective:Scan --export first/wormcast_noc.json --flits 999", 2)
    command("plan mesh:3x3 reduce --algorithm own_algorithm:chain --export first/wormcast_noc.json")
    for path in Path().glob("own_*.py"):
        path.unlink()
    assert "cannot load the routing" in command(f"check mesh:3x3 {own}", 2)
    assert planned["algorithm"] == "chain" and ran["data_ok"]
    assert command("run s.json")["measured_cycles"] == ran["measured_cycles"]
    assert command("check s.json")["routing"] == "staircase"
    command("verilog first/wormcast_noc.json -o second")
    assert len({Path(each, "wormcast_noc.v").read_text() for each in ("first", "second")}) == 1


def test_a_saved_collective_needs_its_class_named(command):
    planned = command("plan mesh:2x3 --flits 2 own_collective:Scan --backwards -o s.json")
    assert planned["options"] == {"flits": 2, "backwards": True}
    for line in "run s.json", "check s.json", "verilog mesh:2x3 --schedule s.json -o out":
        assert "--using module:Class" in command(line, 2)
        assert "own_collective" not in sys.modules
        command(f"{line} --using own_collective:Scan")
    assert command("compare line:3 ring:3 own_collective:Scan")["runs"][1]["data_ok"]


def test_no_file_imports_anything(command):
    Path("net.toml").write_text('network = "mesh:2x2"\nrouting = "own_routing:staircase"')
    assert "a file never does" in command("check net.toml", 2)
    assert "own_routing" not in sys.modules
    saved = command("plan line:3 own_collective:Scan") | {"collective": "own_collective:Scan"}
    Path("s.json").write_text(json.dumps(saved))
    assert "unknown collective" in command("run s.json", 2)
    assert "own_collective" not in sys.modules


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("run line:3 own_routing:staircase", "expected a subclass of wormcast.Collective"),
        ("run line:3 wormcast:Collective", "must define algorithms and reference"),
        ("run line:3 nowhere:Scan", "cannot load the collective nowhere:Scan"),
        ("run line:3 poll --algorithm own_routing:wc", "neither a function nor a class"),
        ("run line:3 poll --algorithm own_algorithm:nothing", "cannot load the algorithm"),
        ("run line:3 pol --fail-links a:b", "unknown collective 'pol'"),
        ("run line:3 poll --fail-links a:b", "no node 'a'"),
    ],
)
def test_a_wrong_name_is_bad_input(command, line, says):
    assert says in command(line, 2)


def test_an_algorithm_is_judged_by_the_problem_that_it_was_given():
    def another(network, task):
        return wc.plan(network, wc.Reduce(op="max"))

    with pytest.raises(wc.CheckError):
        wc.plan("line:4", wc.Reduce(), algorithm=another)
    with pytest.raises(wc.InputError, match="must return a schedule, not None"):
        wc.plan("line:4", wc.Reduce(), algorithm=lambda network, task: None)


@dataclass(frozen=True, kw_only=True)
class Swap(Collective):
    """As the manual of commit 9baa546 had it: by hand, with no builder."""

    name = "swap-two"

    def reference(self, network, data):
        return {0: data[1], 1: data[0]}

    def algorithms(self, network, effort):
        inputs = Block("0", 0, 0, 1), Block("1", 1, 0, 1)
        outputs = Block("1", 0, 0, 1), Block("0", 1, 0, 1)
        sends = tuple(
            Transfer(str(n), 1, n, (1 - n,), along(network.outgoing[n], 1)) for n in (0, 1)
        )
        return {
            "direct": lambda: Schedule(
                network, self, "direct", "all-port", 1, 1, "one link", inputs, outputs, sends
            )
        }


def test_a_collective_may_still_be_added_to_the_list(monkeypatch, tmp_path):
    monkeypatch.setitem(COLLECTIVES, "swap-two", ("swap", "Swap"))
    monkeypatch.setitem(sys.modules, "wormcast.collectives.swap", SimpleNamespace(Swap=Swap))
    wc.plan("line:2", "swap-two").save(tmp_path / "s.json")
    assert wc.run(wc.load(tmp_path / "s.json")).data_ok


def test_a_collective_by_hand_in_a_saved_sequence(tmp_path):
    wc.plan("line:2", wc.Sequence(Swap(), wc.Broadcast())).save(path := tmp_path / "s.json")
    result = wc.run(wc.load(path, Swap), data=np.array([[3], [7]]))
    assert result.data.tolist() == [[7], [7]]
    with pytest.raises(wc.InputError, match="unknown collective 'swap-two'"):
        wc.load(path)


def test_the_list_gives_the_commands_and_the_exports():
    assert len(COLLECTIVES) >= 22
    for name, (_, title) in COLLECTIVES.items():
        assert by_name(name) is getattr(wc, title) and by_name(name).name == name
    assert all(getattr(wc, name) for name in wc.__all__)
    loaded = script("-c", "import sys, wormcast, wormcast.collectives; print(*sys.modules)").split()
    assert not {"numpy", "wormcast.collectives.base", "wormcast.collectives.listed"} & {*loaded}

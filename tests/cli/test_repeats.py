"""Options that are given twice, and the faults that they put in force."""

from dataclasses import fields
from pathlib import Path

import pytest

from wormcast.cli.options import action_for
from wormcast.collectives import COLLECTIVES, by_name

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SWEEP = "sweep line:3 --cycles 100 --jobs 1"


@pytest.mark.parametrize(
    ("line", "option", "first", "second"),
    [
        ("show mesh:4x4", "--fail-links", "0:1", "0:4,5:6"),
        ("show mesh:4x4", "--fail-nodes", "1-2", "x3y3"),
        ("plan mesh:4x4 multicast", "--to", "1", "15"),
        ("plan line:4 permute", "--to", "1,0", "3,2"),
        ("plan line:4 read", "--to", "2,none", "2,0"),
        ("plan line:4 concentrate", "--selected", "1", "3"),
        ("plan line:4 periodic", "--periods", "1,2", "4"),
        ("plan line:4 sequence", "--collectives", "reduce", "broadcast"),
        (SWEEP, "--loads", "0.1", "0.2"),
        (f"{SWEEP} --loads 0.1", "--depth", "2", "4"),
        (f"{SWEEP} --loads 0.1", "--flits", "2", "1:3+5:1"),
        (f"{SWEEP} --loads 0.1", "--burst", "1", "2"),
        (f"{SWEEP} --loads 0.1", "--seed", "1", "2"),
    ],
)
def test_a_list_adds_up(wormcast, line, option, first, second):
    twice = wormcast(f"{line} --json {option} {first} {option} {second}")
    assert twice == wormcast(f"{line} --json {option} {first},{second}")


def test_every_list_of_a_collective_is_known_as_one():
    for name in COLLECTIVES:
        for option in fields(by_name(name)):
            listed = "Iterable" in str(option.type) or "such as" in option.metadata["help"]
            files = "flows", "steps"
            repeats = option.name == "each" or (listed and option.name not in files)
            assert bool(action_for(option.name)) == repeats


def test_of_one_value_the_last_counts_with_a_note(wormcast):
    with pytest.warns(UserWarning, match="--root takes one value: 2 replaces 1"):
        twice = wormcast("plan line:3 poll --root 1 --root 2 --json")
    assert twice == wormcast("plan line:3 poll --root 2 --root 2 --json")


def test_two_failed_links_cut_off_a_corner(wormcast):
    assert len(wormcast("check mesh:4x4 --fail-links 0:1 --json")["unreachable"]) == 0
    facts = wormcast("check mesh:4x4 --fail-links 0:1 --fail-links 0:4 --json", 1)
    assert len(facts["unreachable"]) == 30


@pytest.mark.parametrize(
    "line",
    [
        "run n.toml poll",
        "plan n.toml poll",
        "compare n.toml poll",
        "check n.toml",
        "sweep n.toml --cycles 100 --jobs 1 --loads 0.1",
        "sweep n.toml --cycles 100 --jobs 1 --seed 1,2",
    ],
)
def test_faults_add_to_a_files_and_are_named(wormcast, line):
    Path("n.toml").write_text('network = "complete:5"\nfail_links = "0:1"\n')
    words = " ".join(wormcast(f"{line} --fail-links 1:2 --fail-links 2:3 --fail-nodes 4").split())
    assert "failed nodes 4" in words and "failed links 0:1, 1:2, 2:3" in words


def test_groups_add_to_a_files(wormcast):
    Path("n.toml").write_text('network = "line:3"\ngroups = ["0,1"]\n')
    assert wormcast("check n.toml --group 1,2 --group 0,2 --json")["groups"] == 3


def test_an_export_does_not_pass_over_a_files_faults(wormcast):
    Path("n.toml").write_text('network = "ring:3"\nfail_links = "0:1"\n')
    wormcast("verilog ring:3 --collectives --name whole -o out")
    assert "(failed links 0:1)" in wormcast("plan n.toml poll --export out/whole.json", 2)
    wormcast("verilog n.toml --collectives --name cut -o out")
    for network in ("n.toml", "ring:3"):
        assert "(failed links 0:1)" in wormcast(f"plan {network} poll --export out/cut.json")


@pytest.mark.parametrize(("name", "option"), [("sequence", "--collectives"), ("flows", "--flows")])
def test_a_list_that_is_left_out_is_named(wormcast, name, option):
    assert option in wormcast(f"compare mesh:4x4 {name}", 2)

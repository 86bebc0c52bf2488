"""`run`, `plan`, `compare` and `verilog`, as a shell sees them."""

import json
from zipfile import ZipFile

import numpy as np
import pytest

from wormcast.cli.example import PURPOSES


def test_run_prints_one_json_document(wormcast):
    expected = {"algorithm": "flow", "device": "engine", "bound_steps": 18, "steps": 18}
    expected |= {"predicted_cycles": 24, "measured_cycles": 24, "data_ok": True}
    assert wormcast("run mesh:8x8 poll --root x3y3 --json").items() >= expected.items()


def test_compare_sets_the_algorithms_side_by_side(wormcast):
    runs = wormcast("compare mesh:3x3 multicast --to 1,5,7-8 --flits 4 --json")["runs"]
    assert runs[0]["algorithm"] == "tree" and "adoc" in [run["algorithm"] for run in runs]
    assert "measured (cycles)" in wormcast("compare line:3 poll")


def test_compare_sets_networks_side_by_side(wormcast, tmp_path):
    def runs(networks):
        return wormcast(f"compare {networks} multicast --flits 2 --json")["runs"]

    assert runs("line:4 ring:4") == runs("line:4") + runs("ring:4")
    lines = wormcast("compare line:4 ring:4 multicast --trace t.json").splitlines()
    assert lines[0] == "multicast on line:4, ring:4, device engine"
    assert [line.split()[:3] for line in lines[2:4]] == [
        ["1", "ring:4", "8"],
        ["2", "line:4", "6"],
    ]
    assert (
        "fastest: tree on ring:4, in 4 cycles; tree on line:4 is next, with 1 more (25%)" in lines
    )
    assert "adoc on ring:4: links" in (tmp_path / "t.json").read_text()


def test_compare_takes_options_anywhere_and_refuses_before_it_runs(wormcast, monkeypatch):
    assert "fastest" in wormcast("compare line:2 --ports 1 poll")
    assert "on ring:3" in wormcast("compare line:2 ring:3 --ports 1 poll")
    monkeypatch.setattr("wormcast.runs.runner.run", None)
    assert "0 to 2" in wormcast("compare line:4 ring:3 poll --root 3", status=2)


def test_a_name_after_two_dashes_is_no_option(wormcast, tmp_path):
    (tmp_path / "net.edges").write_text("b -a\nb c\n")
    assert "-a -> b -> c" in wormcast("route -- net.edges -a c")


def test_a_saved_schedule_runs_on_a_users_data(wormcast, tmp_path):
    data = np.arange(8, dtype=np.int16).reshape(4, 2) - 3
    np.save("in.npy", data)
    wormcast("plan mesh:2x2 multicast --root 3 --flits 2 -o plan.json")
    assert wormcast("run plan.json --data in.npy --save out --json")["data_ok"]
    assert np.array_equal(np.load("out"), data[[3] * 4])
    assert "has its own --width" in wormcast("run plan.json --width 8", 2)


def test_an_edited_schedule_is_checked_again(wormcast, tmp_path):
    saved = wormcast("plan line:3 poll --json")
    for hop in saved["transfers"][-1]["hops"]:
        hop[0] -= 1
    (tmp_path / "edited.json").write_text(json.dumps(saved))
    assert "transfer 2" in wormcast("run edited.json", 1)


def test_an_unsafe_routing_writes_no_verilog(wormcast, tmp_path):
    assert "deadlock" in wormcast("verilog ring:8 --routing shortest --vcs 1 -o out", 1)
    assert not list(tmp_path.iterdir())
    wormcast("verilog line:2 --name pair -o out")
    assert "module pair(" in (tmp_path / "out/pair.v").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rn mesh:2x2 poll", "did you mean 'run'"),
        ("run mseh:2x2 poll", "did you mean 'mesh'"),
        ("show mesh4x4", "did you mean 'mesh:4x4'"),
        ("show fat-tree-2x3", "did you mean 'fat-tree:2x3'"),
        ("sweep mesh:2x2 --loads 0.1 0.2", "with commas, as in --loads 0.1,0.2"),
        ("sweep --routing xy yx mesh:2x2", "with commas, as in --routing xy,yx"),
        ("loop mesh:2x2 --outstanding 1 2", "with commas, as in --outstanding 1,2"),
        ("sweep --loads 0.1 mesh:0x2", "a size must be from 1"),
        ("sweep mesh:4x2 --traffic best.csv", "matrix:best.csv or trace:best.csv"),
        ("loop mesh:2x2 --report l.html", "not take --report: it is for run, plan, compare, sweep"),
        ("run mesh:2x2 pol", "did you mean 'poll'"),
        ("run mesh:2x2 poll --flit 3", "did you mean '--flits'"),
        ("run mesh:2x2 poll --device enigne", "did you mean 'engine'"),
        ("plan mesh:2x2 poll -o .", "is a folder"),
        ("plan line:2 reducescatter --counts 1,2", "not take --counts: it is for gather, scatter"),
        ("plan line:2 poll --lanes 2", "`plan` does not take --lanes: it is a flag of `verilog`"),
        ("plan mesh:2x2 poll --endpoints 2 --root x1y1", "is a router, with 2 nodes (6, 7)"),
        ("plan mesh:2x2 poll --endpoints 2 --root x2y1", "they are 0 to 7"),
        ("run mesh:2x2", "name a network and then a collective"),
        ("run mesh:3x3 poll --root 15", "0 to 8"),
        ("run mesh:2x2 poll --flits 0", "flits must be from 1"),
        ("run mesh:2x2 poll --flits many", "--flits"),
        ("run mesh:2x2 poll --depth 1", "depth must be from 2"),
        ("run mesh:2x2 poll --seed -1", "seed must be from 0"),
        ("run mesh:2x2 poll --algorithm best", "choose from flow"),
        ("run mesh:2x2 poll --data absent.npy", "absent.npy"),
        ("run line:3 poll --fail-nodes 1", "part"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(wormcast, line, message):
    assert message in wormcast(line, 2)


def test_a_data_file_is_never_unpickled(wormcast):
    np.save("objects.npy", np.array([{}] * 4, object))
    assert "not a .npy file of numbers" in wormcast("run mesh:2x2 poll --data objects.npy", 2)


def test_a_workbook_is_to_be_saved_as_csv(wormcast):
    with ZipFile("traffic.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    assert "as CSV" in wormcast("sweep line:2 --traffic matrix:traffic.xlsx", 2)


def test_a_line_with_two_clashing_ports_is_named_once(wormcast, tmp_path):
    (tmp_path / "s.toml").write_text('network = "line:2"\nmanagers = [{node = 0}, {node = 0}]')
    assert "s.toml, line 2: node '0' has two managers" in wormcast("check s.toml", 2)


def test_every_example_is_listed_with_its_purpose(wormcast):
    listed = dict(line.split(maxsplit=1) for line in wormcast("example").splitlines())
    assert listed == PURPOSES and list(listed) == wormcast("example --json")["examples"]


def test_a_route_tells_nodes_from_routers_where_they_differ(wormcast):
    assert wormcast("route fat-tree:2x3 0 7").splitlines()[:3] == [
        "from     node 0, at router 0",
        "to       node 7, at router 3",
        "routers  0 -> 5 -> 11 -> 7 -> 3",
    ]
    assert wormcast("route line:3 0 2").startswith("path     0 -> 1 -> 2\n")


@pytest.mark.parametrize(
    ("network", "channels"),
    [("line:3", "1 plane"), ("line:3 --planes 2", "2 planes"), ("line:3 --vcs 1", "1 VC")],
)
def test_channels_are_planes_unless_vcs_are_asked_for(wormcast, network, channels):
    assert f"  {channels}\n" in wormcast(f"check {network}")


def test_the_bound_in_cycles_is_given_in_words(wormcast, tmp_path):
    printed = wormcast("run ring:4 allreduce --flits 16 --report run.html")
    for text in printed, (tmp_path / "run.html").read_text(encoding="utf-8"):
        assert "bound for any algorithm (cycles)" in text and "bound cycles" not in text
        assert "what sets that bound" in text and "first flit is there" in text

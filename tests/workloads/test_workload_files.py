"""A workload's TOML file, and the commands on it."""

import numpy as np
import pytest

import wormcast as wc

LAYER = """
inputs = ["x"]
flits = 4

[[steps]]
collective = "allreduce"
each = "rows"
reads = "x"
writes = "sums"

[[steps]]
compute = 60
on = [0, 2]
reads = "sums"
writes = "made"

[[steps]]
collective = "broadcast"
root = 2
reads = "made"
writes = "y"
pieces = 2
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "layer.toml").write_text(LAYER)
    return tmp_path


def test_a_file_is_planned_saved_and_run_on_buffers(folder, wormcast):
    x, made = np.arange(32).reshape(2, 4, 4)
    np.savez("in.npz", x=x, made=made)
    planned = wormcast("plan mesh:2x2 layer.toml -o layer.json --json")
    assert planned["critical_path"] == ["sums", "made", "y"]
    (folder / "layer.toml").unlink()
    found = wormcast("run layer.json --data in.npz --save out.npz --json")
    assert found["measured_cycles"] == planned["predicted_cycles"]
    with np.load("out.npz") as out:
        np.testing.assert_array_equal(out["sums"][::2], x[::2] + x[1::2])
        np.testing.assert_array_equal(out["y"], [made[2]] * 4)


def test_any_name_of_a_buffer_can_be_saved(folder, wormcast):
    (folder / "layer.toml").write_text(LAYER.replace("made", "file"))
    wormcast("run mesh:2x2 layer.toml --save out.npz --json")
    with np.load("out.npz") as out:
        assert sorted(out) == ["file", "sums", "x", "y"]


def test_buffers_are_not_saved_under_the_name_of_one_array(folder, wormcast):
    assert "out.npz" in wormcast("run mesh:2x2 layer.toml --save out.npy", 2)
    assert not (folder / "out.npy").exists()


@pytest.mark.parametrize("command", ["run", "plan", "compare"])
@pytest.mark.parametrize("network", ["mesh:2x2", "net.edges", "net.toml"])
def test_the_network_comes_before_the_file(folder, wormcast, command, network):
    (folder / "net.edges").write_text("0 1\n")
    (folder / "net.toml").write_text('network = "mesh:2x2"')
    assert "name the network first" in wormcast(f"{command} layer.toml {network}", 2)


def test_options_replace_the_files_defaults(wormcast):
    steps = wormcast("plan mesh:2x2 layer.toml --dtype int8 --count 9 --json")["options"]["steps"]
    assert steps[0]["options"]["flits"] == 3


def test_compare_runs_both_algorithms(wormcast):
    runs = wormcast("compare mesh:2x2 workload --steps layer.toml --json")["runs"]
    assert {run["algorithm"] for run in runs} == {"overlapped", "serial"}


def test_a_file_as_windows_saves_it_names_nodes_and_flows_beside_it(folder):
    (folder / "net.edges").write_text("7 5\n5 3\n")
    (inner := folder / "my jobs").mkdir()
    (inner / "flows.csv").write_text("source,destination,flits\n7,3,4\n")
    text = '[[steps]]\nCollective = "flows"\nflows = "flows.csv"\n[[steps]]\ncompute = 9\non = 3\n'
    (inner / "Job.TOML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    schedule = wc.plan("net.edges", wc.Workload(inner / "Job.TOML"))
    assert schedule.options["steps"][1]["on"] == (schedule.network.endpoint("3"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = [", "bad.toml is not valid TOML"),
        ("", "bad.toml has no steps"),
        pytest.param("steps" + ".a" * 990 + " = 1", "bad.toml", id="nested"),
        ('network = "mesh:2x2"', "key of a workload 'network'"),
        ("[[step]]\ncompute = 5", "line 1: .*did you mean 'steps'"),
        ('[[steps]]\ncollective = "reduce"\ncounts = 2', "reduce does not take counts"),
        ("[[steps]]\ncompute = 5\npeices = 2", "bad.toml: step 1: .*did you mean 'pieces'"),
        ('[[steps]]\ncollective = "reduce"\nflit = 2', "did you mean 'flits'"),
        ('[[steps]]\ncollective = "reduce"\ncompute = 2', "either a collective"),
        ('[[steps]]\ncompute = 5\nfunction = "os:system"', "must be a Python function"),
        ('[[steps]]\ncollective = "os:system"', "unknown collective"),
    ],
)
def test_a_bad_file_is_refused(folder, text, message):
    (folder / "bad.toml").write_text(text)
    with pytest.raises(wc.InputError, match=message):
        wc.plan("mesh:2x2", wc.Workload("bad.toml"))


@pytest.mark.parametrize("function", [lambda x: x, lambda node, x, y: x])
def test_a_function_with_other_parameters_is_refused(function):
    workload = wc.Workload([wc.Compute(5, reads="x", function=function)], inputs="x")
    with pytest.raises(wc.InputError, match=r"step 1: .*must take \(node, x\), not \("):
        wc.plan("line:2", workload)

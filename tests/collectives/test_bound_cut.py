"""A bound carries the links of the cut that its reason names."""

import json
import re

import networkx as nx
import pytest

import wormcast as wc
from wormcast.report.page import for_notebook
from wormcast.report.runs import bounds, runs_of
from wormcast.report.scene import run_scene

BARBELL = nx.barbell_graph(4, 0)


@pytest.mark.parametrize(
    ("network", "task", "algorithm"),
    [
        ("mesh:4x2", wc.AllToAll(), None),
        ("mesh:4x2", wc.AllToAll(flits=8), "sliced"),
        (BARBELL, wc.AllGather(), None),
        (BARBELL, wc.Poll(), None),
        (BARBELL, wc.ReduceScatter(flits=40), "recursive-doubling"),
        (BARBELL, wc.AllToAll(each=["0,1,4,5", "2,3,6,7"]), None),
        (BARBELL, wc.Workload([wc.AllToAll(), wc.AllToAll()]), None),
    ],
)
def test_the_cut_is_the_one_that_the_reason_names(network, task, algorithm, tmp_path):
    schedule = wc.plan(network, task, algorithm=algorithm)
    named = {(int(a), int(b), 0) for a, b in re.findall(r"(\d+)>(\d+)", schedule.bound_reason)}
    assert set(schedule.bound_cut) == named != set()
    schedule.save(tmp_path / "saved.json")
    assert wc.load(tmp_path / "saved.json").bound_cut == schedule.bound_cut


def test_a_port_for_each_link_is_a_cut_and_fewer_ports_are_not():
    assert wc.plan("mesh:4x4", wc.Gather()).bound_cut == ((1, 0, 0), (4, 0, 0))
    assert wc.plan("mesh:4x4", wc.Scatter()).bound_cut == ((0, 1, 0), (0, 4, 0))
    assert wc.plan("mesh:4x4", wc.Gather(), ports=1).bound_cut == ()
    least = wc.Reduce(flits=64).cycle_bound(wc.network("mesh:4x4"))
    assert least.reason.startswith("node 0 stores") and least.cut == ((1, 0, 0), (4, 0, 0))


def test_a_saved_cut_must_have_links_of_the_network(tmp_path):
    saved = json.loads(wc.plan("line:3", wc.Gather()).to_json()) | {"bound_cut": [[0, 2, 0]]}
    (path := tmp_path / "saved.json").write_text(json.dumps(saved))
    with pytest.raises(wc.InputError, match=r"`bound_cut` has \[0, 2, 0\], which is no link"):
        wc.load(path)


def test_a_narrow_link_is_marked_though_steps_ignore_it(tmp_path):
    (path := tmp_path / "narrow.toml").write_text(
        "links = [[0, 1], [1, 2], [2, 3], { from = 3, to = 4, width = 4 }]"
    )
    (run,) = runs_of(schedule := wc.plan(path, wc.AllToAll(flits=4)))
    marked = run_scene(run, 0, 1000, compared=False)["bottleneck"]
    assert [set(schedule.network.links[n][:2]) for n in marked["links"]] == [{3, 4}]
    assert marked["bound"] == f"{schedule.bound_cycles} cycles"


def test_a_comparison_of_workloads_says_what_sets_their_bound():
    results = wc.compare("line:2", wc.Workload([wc.AllGather(flits=4), wc.Compute(50)]))
    ((cause, _),) = bounds(runs_of(results))
    assert re.fullmatch(r"no algorithm can take under \d+ cycles: node 0 computes for 50 .*", cause)
    assert cause[1:] in for_notebook(results)

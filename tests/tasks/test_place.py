"""Putting tasks on nodes."""

import csv
import json
import os
import warnings
from itertools import permutations
from pathlib import Path
from random import Random

import networkx as nx
import numpy as np
import pytest

import wormcast as wc
from wormcast.cli import main
from wormcast.errors import InputError
from wormcast.routing import routing_for
from wormcast.tasks.graph import task_graph
from wormcast.topology.draft import assemble

PIPELINE = [("camera", "filter", 300), ("filter", "encode", 200), ("encode", "memory", 40)]
TABLE = "source,destination,MB/s\n" + "".join(f"{a},{b},{w}\n" for a, b, w in PIPELINE)


def cost_by_paths(network, edges, nodes):
    routing = routing_for(network)
    paths = ((weight, routing.path(nodes[a], nodes[b])) for a, b, weight in edges)
    return sum(weight * network.cycles(link) for weight, path in paths for link, _ in path)


ONE_WAY_RING = assemble(
    "one way", list("abcdef"), [(n, (n + 1) % 6, 1 + n % 2) for n in range(6)], range(6), "abcdef"
)


@pytest.mark.parametrize("network", ["mesh:3x2", "ring:6", "tree:2x2", ONE_WAY_RING])
@pytest.mark.parametrize("seed", range(3))
def test_small_graphs_get_the_cost_that_trying_every_placement_finds(network, seed):
    network, random = wc.network(network), Random(seed)
    edges = [(a, b, random.randint(1, 99)) for a, b in permutations(range(5), 2)]
    edges = [*random.sample(edges, 8), *((a, a + 1, 1) for a in range(4))]
    every = [nodes for nodes in permutations(network.live, 5) if seed or nodes[2] == 1]
    placed = wc.place(network, edges, pin=None if seed else {2: 1}, effort=0.2)
    assert placed.cost == cost_by_paths(network, edges, placed.nodes.tolist())
    assert placed.cost == min(cost_by_paths(network, edges, nodes) for nodes in every)


def published():
    """Task graphs that other people saved, beside the folder of their network files."""
    sources = Path(os.environ.get("WORMCAST_TOPOLOGIES", "absent")).parent / "graphs/SOURCES.tsv"
    lines = sources.read_text().splitlines() if sources.exists() else []
    for row in csv.DictReader(lines, delimiter="\t"):
        yield sources.parent / row["file"], row["network"], float(row["best cost"])


def test_published_graphs_get_their_best_known_costs():
    for path, network, best in published():
        placed, graph = wc.place(network, path), task_graph(path)
        y, x = np.divmod(placed.nodes, wc.network(network).sizes[0])
        hops = (w * (abs(x[a] - x[b]) + abs(y[a] - y[b])) for (a, b), w in graph.weights.items())
        assert len(set(placed.nodes)) == len(graph.tasks) and placed.cost == sum(hops)
        assert placed.cost <= best * (1.002 if len(graph.tasks) > 42 else 1), path.name


def test_a_grid_of_tasks_is_laid_out_flat_and_the_seed_decides_how():
    grid = nx.grid_2d_graph(5, 5)
    found = [wc.place("mesh:6x6", grid, seed=seed, effort=0.05) for seed in (0, 0, 1)]
    assert [placed.cost for placed in found] == [40] * 3
    assert found[0].placement == found[1].placement != found[2].placement


def test_failed_nodes_get_no_task():
    placed = wc.place("mesh:3x2", PIPELINE, fail_nodes=[0, 3], pin={"memory": "x2y1"})
    assert set(placed.placement.values()) == {1, 2, 4, 5} and placed.placement["memory"] == 5


def _written_by(write, **options):
    def writing(path):
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(PIPELINE, weight="bandwidth")
        write(graph, path, **options)

    return writing


def _text(text):
    return lambda path: path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.csv", _text(TABLE)),
        ("g.CSV", _text("\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n"))),
        ("g.app", _text("# tasks\n4\n\n" + "".join(f"{a} {b} {w}\n" for a, b, w in PIPELINE))),
        (
            "square.csv",
            _text(
                ",camera,filter,encode,memory\ncamera,,300,,\nfilter,,,200,\nencode,,,,40\nmemory,,,,\n"
            ),
        ),
        ("g.graphml", _written_by(nx.write_graphml)),
        ("g.gml", _written_by(nx.write_gml)),
        ("g.edges", _written_by(nx.write_edgelist, data=["bandwidth"])),
        ("g.dot", _text(f"digraph {{{''.join(f'{a}->{b}[label={w}]' for a, b, w in PIPELINE)}}}")),
    ],
)
def test_every_format_gives_the_same_graph(tmp_path, name, write):
    write(tmp_path / name)
    assert task_graph(tmp_path / name) == task_graph(PIPELINE)


def test_the_two_ways_of_an_undirected_edge_share_its_weight(tmp_path):
    nx.write_graphml(graph := nx.Graph([(0, 1, {"weight": 10})]), tmp_path / "g.graphml")
    for given in (graph, tmp_path / "g.graphml"):
        assert task_graph(given).weights == {(0, 1): 5, (1, 0): 5}


@pytest.mark.parametrize(
    ("unit", "mhz"),
    [
        ("MB/s", 75),
        ("rate (Mbit/s)", 75 / 8),
        ("GB/s", 75e3),
        ("kbps", 75 / 8e3),
        ("GiB/s", 75 * 1073.741824),
    ],
)
def test_bandwidths_fit_from_the_clock_at_which_a_link_carries_them(tmp_path, unit, mhz):
    """300 MB/s are 75 million flits of four bytes."""
    (path := tmp_path / "g.csv").write_text(TABLE.replace("MB/s", unit))
    assert wc.place("line:4", path, clock=mhz).fits
    assert wc.place("line:4", path, clock=mhz * 0.99).fits is False


def test_an_edge_may_name_its_unit(tmp_path):
    edges = 'camera->filter[label="300 MB/s"] filter->encode[bandwidth="0.2GB/s"]'
    (path := tmp_path / "g.dot").write_text(f'digraph {{{edges} encode->memory[label="320 Mbps"]}}')
    assert task_graph(path) == task_graph(PIPELINE)


@pytest.mark.parametrize("seed", range(3))
def test_a_dearer_placement_is_taken_if_only_that_fits(tmp_path, seed):
    """The cheapest sends both workers' results over one narrow link, which carries 250 MB/s."""
    narrow = ", ".join(
        f"{{from={a}, to={a + 1}, width=8, latency={a}, replace=true}}" for a in (1, 5)
    )
    (path := tmp_path / "chiplets.toml").write_text(f'network = "mesh:4x2"\nlinks = [{narrow}]')
    edges = [("ddr", "dma", 800), ("dma", "a", 400), ("dma", "b", 400)]
    edges += [("a", "sum", 200), ("b", "sum", 200), ("sum", "ddr", 100)]
    settings = {"pin": {"sum": 2}, "seed": seed}
    cheapest, fitting = (wc.place(path, edges, clock=mhz, **settings) for mhz in (400, 250))
    assert cheapest.least_mhz == 400 and fitting.fits and fitting.cost > cheapest.cost
    assert fitting.placement["sum"] == 2 and len(set(fitting.nodes)) == 5
    nearest = wc.place(path, edges, clock=100, **settings)
    assert nearest.fits is False and nearest.least_mhz == 200


def test_a_narrow_link_is_the_busiest_with_less_load():
    links = [(*ends, 1, 8 * (a == 2)) for a in range(3) for ends in ((a, a + 1), (a + 1, a))]
    network = assemble("narrow", list("abcd"), links, range(4), "abcd")
    placed = wc.place(network, [*PIPELINE[:2], ("encode", "memory", 100)])
    assert placed.busiest_link == ("c -> d", 100, 4) and placed.least_mhz == 100


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([(n, n + 1, 1) for n in range(4)], {}, "5 tasks, and mesh:2x2 has 4"),
        (PIPELINE, {"pin": {"camra": 0}}, "unknown task 'camra'.*camera"),
        (PIPELINE, {"pin": {"camera": 1, "filter": "x1y0"}}, "both pinned to node 1"),
        (PIPELINE, {"pin": {"camera": 4}}, "no node 4"),
        (PIPELINE[:1], {"pin": {"camera": 0}, "fail_nodes": [0]}, "has failed"),
        ([("a", "b", -1)], {}, "0 or more"),
        ([("a", "a", 1)], {}, "no traffic"),
        (PIPELINE, {"clock": 0}, "clock"),
        (7, {}, "a task graph is"),
    ],
)
def test_bad_input_is_refused(graph, options, message):
    with pytest.raises(InputError, match=message):
        wc.place("mesh:2x2", graph, **options)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text(TABLE)

    def run(line, status=0):
        assert main([*line.split(), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def test_the_result_feeds_sweeps_and_flows(command):
    placed = command(
        "place mesh:2x2 --graph g.csv --pin camera=3 -o t.csv --flows f.csv --flits 30"
    )
    assert placed["cost"] == 540 and placed["placement"]["camera"] == 3
    # One hop, and three flits behind the first.
    assert command("sweep mesh:2x2 --traffic matrix:t.csv --loads 0.1")["zero_load_latency"] == 6
    assert command("run mesh:2x2 flows --flows f.csv")["data_ok"]
    assert [row["flits"] for row in csv.DictReader(Path("f.csv").read_text().split())] == [
        "30",
        "20",
        "4",
    ]


def test_bandwidths_that_do_not_fit_fail_the_command(command):
    assert command("place mesh:2x2 --graph g.csv --clock 50", status=1)["least_mhz"] == 75


def test_networks_are_ranked_by_measured_latency(command):
    """Every task talks to every other, so the gap is well beyond the measurement's noise."""
    Path("g.csv").write_text("".join(f"{a},{b},100\n" for a in "pqrs" for b in "pqrs" if a != b))
    ranking = command("place line:4 complete:4 --graph g.csv --no-size")["ranking"]
    assert [each["network"] for each in ranking] == ["complete:4", "line:4"]
    assert 6 <= ranking[0]["latency_mean"] < ranking[1]["latency_mean"] - 0.5


@pytest.mark.slow
def test_networks_are_ranked_by_size_too(command):
    ranking = command("place line:4 complete:4 --graph g.csv")["ranking"]
    assert {each["network"]: each["size_rank"] for each in ranking} == {
        "line:4": 1,
        "complete:4": 2,
    }


def test_names_that_differ_only_by_case_get_a_note(tmp_path):
    (path := tmp_path / "g.csv").write_text(TABLE + "Filter,memory,100\n")
    with pytest.warns(UserWarning, match="g.csv: read '.ilter' and '.ilter' as two tasks"):
        assert len(task_graph(path).tasks) == 5


def test_tasks_with_the_names_of_nodes_get_a_note_whose_pins_work(command):
    Path("soc.edges").write_text("camera cpu\ncpu memory\nmemory uart\n")
    with pytest.warns(UserWarning, match="--pin camera=camera,memory=memory$"):
        command("place soc.edges --graph g.csv")
    with warnings.catch_warnings(action="error", category=UserWarning):
        placed = command("place soc.edges --graph g.csv --pin camera=camera,memory=memory")
        wc.place("line:2", [(0, 1, 5)])
    assert placed["placement"]["memory"] == wc.network("soc.edges").endpoint("memory")


@pytest.mark.parametrize(("network", "differ"), [("mesh:2x2", False), ("mesh:2x2c2", True)])
def test_routers_are_shown_where_they_are_not_the_nodes(command, capsys, network, differ):
    assert main(["place", network, "--graph", "g.csv", "--pin", "memory=3"]) == 0
    text = capsys.readouterr().out
    assert ("busiest link  between routers" in text) == differ
    assert text.splitlines()[-1].split() == ["memory", "3"] + ["1"] * differ


def test_a_clock_may_have_its_unit_and_large_figures_have_no_exponent(command, capsys):
    Path("g.csv").write_text("a,b,52480\n")
    assert main(["place", "line:2", "--graph", "g.csv", "--clock", "150MHz"]) == 1
    assert "at 150 MHz: they need 13,120 MHz" in capsys.readouterr().out
    assert main(["place", "line:2", "--graph", "g.csv", "--clock", "1GHz"]) == 2
    assert "a number of MHz, such as 150, not '1GHz'" in capsys.readouterr().err

"""The guided search, which only large networks get, on small ones whose answers are known."""

import networkx as nx
import numpy as np
import pytest

import wormcast as wc
from wormcast.planning import guided, ways


@pytest.fixture(autouse=True, params=["landmarks", "none"])
def small_is_large(monkeypatch, request):
    monkeypatch.setattr(ways, "_SEARCHED", 0)
    monkeypatch.setattr(ways, "_GUIDED", 0)
    monkeypatch.setattr(guided, "_CLOSE", 0 if request.param == "landmarks" else 10**6)


def one_way(seed):
    """Parallel and one-way links of several latencies, with no way between some routers."""
    rng, graph = np.random.default_rng(seed), nx.MultiDiGraph()
    graph.add_nodes_from(range(40))
    for source, target, latency in rng.integers(40, size=(100, 3)).tolist():
        if source != target:
            graph.add_edge(source, target, latency=1 + latency % 5)
    return wc.network(graph)


NETWORKS = {
    "mesh": lambda: wc.network("mesh:9x7", fail_nodes="20,21,30", fail_links="3:4"),
    "torus": lambda: wc.network("torus:6x5", fail_links="0:1"),
    "tree": lambda: wc.network("tree:2x4"),
    "one way": lambda: one_way(0),
    "another": lambda: one_way(1),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_distance_is_the_least(name):
    network = NETWORKS[name]()
    tails, heads = np.indices((len(network.nodes),) * 2).reshape(2, -1)
    assert ways.far_flung(network, tails, heads)
    least = [far for router in range(len(network.nodes)) for far in network.distances(router)]
    assert ways.lengths(network, tails, heads).tolist() == least


@pytest.mark.parametrize("haste", [1, 1.5, 8])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_path_has_no_gap_and_no_loop_and_without_haste_is_the_cheapest(name, haste):
    network = NETWORKS[name]()
    links, rng = network.links, np.random.default_rng(0)
    prices = np.array([link.latency for link in links]) + 5 * rng.random(len(links)) ** 4
    graph = nx.MultiDiGraph((*x[:2], {"weight": p}) for x, p in zip(links, prices, strict=True))
    least = dict(nx.all_pairs_dijkstra_path_length(graph))
    tails, heads = np.array([(tail, head) for tail in least for head in least[tail]]).T
    paths = guided.cheap_paths(network, tails, heads, prices, haste)
    for tail, head, path in zip(tails, heads, paths, strict=True):
        visited = [tail, *(links[number].target for number in path)]
        assert visited == [*(links[number].source for number in path), head]
        assert len(set(visited)) == len(visited)
        assert haste > 1 or prices[list(path)].sum() == pytest.approx(least[tail][head])


def test_plans_on_such_paths_run():
    network = wc.network("mesh:4x4", fail_links="5:6")
    forked = [(source, {15 - source, (source + 6) % 16, 8}, 3) for source in range(8)]
    for task in (wc.Permute(), wc.Flows(flows=forked)):
        assert wc.run(wc.plan(network, task)).problems == []

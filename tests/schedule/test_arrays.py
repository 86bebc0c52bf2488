"""A schedule that is kept in arrays is the same schedule, and is checked as strictly."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import wormcast as wc
from wormcast.collectives.saved import from_json
from wormcast.planning import unicasts, ways
from wormcast.routing import routing_for
from wormcast.schedule import bulk, columns
from wormcast.schedule.checker import check
from wormcast.schedule.columns import Paths, Unicasts
from wormcast.schedule.routed import routed_paths


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(unicasts, "_IN_ARRAYS", 0)
    monkeypatch.setattr(unicasts, "_ROUTED", 0)
    monkeypatch.setattr(unicasts, "_WORK", 10**8)
    monkeypatch.setattr(columns, "_HOPS_AT_ONCE", 16)


@pytest.mark.parametrize(
    ("spec", "options", "task"),
    [
        ("mesh:4x4", {}, wc.AllToAll()),
        ("mesh:4x3", {"ports": 2}, wc.AllToAll(flits=70)),
        ("torus:3x3", {}, wc.AllToAll(flits=3)),
        ("tree:2x2", {"endpoints": 2}, wc.Gather(root=3)),
        ("omega:8", {}, wc.Permute(flits=2)),
    ],
)
def test_it_is_saved_timed_and_run_like_any_other(spec, options, task):
    schedule = wc.plan(spec, task, algorithm="packed", **options)
    assert isinstance(schedule.transfers, Unicasts)
    assert bulk.is_right(schedule)
    loaded = from_json(schedule.to_json())
    assert loaded.transfers == schedule.transfers
    assert (loaded.inputs, loaded.outputs) == (schedule.inputs, schedule.outputs)
    assert loaded.predicted_cycles == schedule.predicted_cycles
    assert wc.run(schedule).problems == []


def changed(array, at, value):
    array = array.copy()
    array[at] = value
    return array


def test_no_single_change_gets_past_the_quick_checker_alone():
    schedule = wc.plan("mesh:3x2", wc.AllToAll(flits=2), algorithm="packed", ports=2)
    sent, rng, refused = schedule.transfers, np.random.default_rng(0), 0

    def edits():
        for name in ("item", "step", "source", "target"):
            column = changed(getattr(sent, name), rng.integers(len(sent)), rng.integers(1, 6))
            yield {"transfers": replace(sent, **{name: column})}
        links = changed(sent.paths.links, rng.integers(len(sent.paths.links)), rng.integers(14))
        yield {"transfers": replace(sent, paths=Paths(links, sent.paths.lengths))}
        yield {"transfers": replace(sent, lanes=changed(sent.lanes, (0, 3), rng.integers(4)))}
        for side in ("inputs", "outputs"):
            for name in ("endpoint", "place"):
                blocks = getattr(schedule, side)
                column = changed(getattr(blocks, name), rng.integers(36), rng.integers(7))
                yield {side: replace(blocks, **{name: column})}

    for edit in (edit for _ in range(20) for edit in edits()):
        edited = replace(schedule, **edit)
        try:
            check(replace(edited, transfers=tuple(edited.transfers)))
        except wc.CheckError:
            refused += 1
            assert not bulk.is_right(edited)
    assert refused > 120


@pytest.mark.parametrize("spec", ["torus:6x5", "ccc:3"])
def test_many_routes_at_once_are_the_routings_own(spec):
    network = wc.network(spec)
    routing, count = routing_for(network), len(network.nodes)
    sources, targets = np.random.default_rng(0).integers(count, size=(2, 8000))
    paths, vcs = routed_paths(routing, sources, targets)
    for source, target, path, vc in zip(sources[:300], targets, paths, vcs, strict=False):
        route = routing.path(int(source), int(target))
        assert [network.links[number] for number in path] == [link for link, _ in route]
        assert vc == (route[0][1] if route else 0)


@pytest.mark.parametrize("spec", ["mesh:5x4", "torus:4x5x2", "hypercube:4", "ring:6", "ccc:3"])
def test_ways_are_the_shortest(spec, monkeypatch):
    monkeypatch.setattr(ways, "_FEW", 0)
    monkeypatch.setattr(ways, "_AT_ONCE", 100)
    monkeypatch.setattr(ways, "_SEARCHED", 0)
    network = wc.network(spec)
    graph = nx.DiGraph(link[:2] for link in network.links)
    tails, heads = np.random.default_rng(0).integers(len(network.nodes), size=(2, 60))
    least = [nx.shortest_path_length(graph, *pair) for pair in zip(tails, heads, strict=True)]
    assert ways.lengths(network, tails, heads).tolist() == least
    for pairs, rows, costs, _ in ways.searches(network.matrix, tails, heads):
        assert costs[rows, heads[pairs]].tolist() == [least[pair] for pair in pairs]
    flows = [(int(a), [int(b), int(b + 1) % 6]) for a, b in zip(tails, heads, strict=True)]
    flows = [(source, set(to)) for source, to in flows if source not in to]
    for task in (wc.Permute(), wc.Flows(flows=flows[:8])):
        assert wc.plan(network, task).steps > 0

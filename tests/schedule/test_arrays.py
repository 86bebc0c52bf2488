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
from wormcast.schedule.columns import PackedHops, Paths, Unicasts
from wormcast.schedule.model import Hop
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


def test_the_long_paths_of_a_poll_and_of_a_file_are_packed():
    schedule = wc.plan("line:20", wc.Poll())
    loaded = from_json(schedule.to_json())
    for each in (schedule, loaded):
        hops = next(transfer.hops for transfer in each.transfers if transfer.item == "19")
        assert isinstance(hops, PackedHops)
        assert hops == tuple(Hop(20 + k, 19 - k, 18 - k) for k in range(19))
        assert (hops[-1], hops[:1]) == (Hop(38, 1, 0), (Hop(20, 19, 18),))
    assert wc.run(loaded).problems == []


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("[38,1,0]", "[39,1,0]", wc.CheckError, "1 -> 0 in step 39, but is due there in step 38"),
        ("[38,1,0]", f"[{2**35},1,0]", wc.CheckError, f"1 -> 0 in step {2**35}, but is due"),
        ("[38,1,0]", "[38,1,20]", wc.CheckError, "transfer 19 .* 1 -> 20 .* does not exist"),
        ("[38,1,0]", "[38,1,-1]", wc.InputError, r"at `\$.transfers\[19\].hops\[18\]\[2\]`"),
        ('"item":"19",', "", wc.InputError, r"`item` - at `\$.transfers\[19\]`"),
    ],
)
def test_a_fault_in_a_late_packed_hop_is_named(old, new, error, message):
    with pytest.raises(error, match=message):
        from_json(wc.plan("line:20", wc.Poll()).to_json().replace(old, new))


def test_a_clash_is_found_among_links_that_are_checked_a_few_at_a_time():
    schedule = wc.plan("line:20", wc.Poll(root=19))
    *others, before, last = schedule.transfers
    later = tuple(hop._replace(step=hop.step + 2) for hop in before.hops)
    transfers = *others, before._replace(step=before.step + 2, hops=later), last
    with pytest.raises(wc.CheckError, match="link 1 -> 2 in step 21, which transfer 18"):
        check(replace(schedule, transfers=transfers))

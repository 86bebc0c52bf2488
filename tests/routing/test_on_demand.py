"""Routing past the limit on tables, which is lowered here so that every route can be tried."""

from itertools import pairwise, product

import networkx as nx
import pytest

import wormcast as wc
from wormcast import limits
from wormcast.cli import main
from wormcast.routing import prove, routing_for
from wormcast.routing.acyclic import find_cycle

ONE_WAY = nx.DiGraph((node, (node + jump) % 12) for node in range(12) for jump in (1, 5))


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ENTRIES", 100)


@pytest.mark.parametrize(
    ("spec", "options", "vcs"),
    [
        ("mesh:5x4", {"fail_nodes": "0,7"}, 1),
        ("ring:12", {"vcs": 1}, 1),
        ("ccc:3", {"vcs": 2}, 2),
        (ONE_WAY, {}, 2),
    ],
)
def test_all_pairs_have_routes_whose_turns_form_no_cycle(spec, options, vcs, monkeypatch):
    network = wc.network(spec, **options)
    routing = routing_for(network)
    assert (routing.name, routing.vcs, prove(routing).deadlock_free) == ("updown", vcs, True)
    monkeypatch.undo()
    allowed = {tuple(map(routing.channel, turn)) for turn in routing.dependencies()}
    assert find_cycle(allowed) is None
    for source, target in product(network.live, repeat=2):
        path = routing.path(source, target)
        assert [source, *(x.target for x, _ in path)] == [*(x.source for x, _ in path), target]
        assert allowed.issuperset(pairwise(path))


def test_only_the_destinations_that_are_asked_for_count():
    routing = routing_for(wc.network("mesh:5x4", fail_links="0:1"))
    assert [len(routing.path(10, target)) for target in range(5)] == [2, 3, 4, 5, 6]
    for too_much in (lambda: routing.path(10, 5), lambda: routing.table(0, None), routing.loads):
        with pytest.raises(wc.InputError, match="more than the limit of 100"):
            too_much()


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("line:12", {"fail_nodes": "5"}),
        (ONE_WAY, {"vcs": 1}),
        ("ccc:3", {"routing": "balanced"}),
        ("ccc:3", {"routing": "valiant"}),
        ("omega:16", {}),
    ],
)
def test_what_needs_every_route_is_refused(spec, options):
    with pytest.raises(wc.InputError, match="routes by tables"):
        routing_for(wc.network(spec, **options))


def test_a_plan_is_checked_and_no_hardware_is_built(tmp_path, capsys):
    saved = str(tmp_path / "poll.json")
    assert main(["plan", "ccc:3", "poll", "--to", "5,9,20", "-o", saved]) == 0
    assert main(["check", saved]) == 0
    assert "stretch" not in capsys.readouterr().out
    assert main(["verilog", "ccc:3", "-o", str(tmp_path / "out")]) == 2

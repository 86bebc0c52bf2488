import random

import networkx as nx
import pytest

import wormcast as wc
from routing.brute_force import agrees
from wormcast.routing import prove, routing_for
from wormcast.topology.saved import SavedNetwork

CLOCKWISE = ["router,destination,next"] + [f"{node},*,{(node + 1) % 4}" for node in range(4)]


@pytest.fixture
def routed(tmp_path):
    def routed(rows, spec="ring:4", **options):
        (tmp_path / "routes.csv").write_text("\n".join(rows))
        return wc.network(spec, routing=tmp_path / "routes.csv", **options)

    return routed


def test_a_table_gets_the_vcs_that_it_needs(routed):
    proof = prove(routed([*CLOCKWISE, "0,3,3"]))
    agrees(proof)
    assert proof.deadlock_free and proof.routing.vcs == 2
    assert [link.target for link, _ in proof.routing.path(1, 0)] == [2, 3, 0]
    assert len(proof.routing.path(0, 3)) == 1
    assert len(prove(routed(CLOCKWISE, vcs=1)).cycle) == 4


def test_a_table_may_name_its_vcs(routed):
    rows = [f"{a};{b};{(a + 1) % 4};{int(b > a)}" for a in range(4) for b in range(4) if a != b]
    proof = prove(routed(rows))
    agrees(proof)
    assert proof.deadlock_free and [vc for _, vc in proof.routing.path(2, 1)] == [0, 0, 1]
    assert not prove(routed([row[:-1] + "1" for row in rows])).deadlock_free
    with pytest.raises(wc.InputError, match="needs --vcs 2"):
        routing_for(routed(rows, vcs=1))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*CLOCKWISE[:-1], "3,0,0", "3,1,0"], "router 3 has no entry for destination 2"),
        ([*CLOCKWISE, "1,3,0"], "router 0 sends destination 3 round a loop: 0 -> 1 -> 0"),
        ([*CLOCKWISE, "0,2,2"], "router 0, destination 2: there is no such link"),
        ([*CLOCKWISE, "0,9,1"], "router 0, destination 9"),
        ([*CLOCKWISE, "0,2,1", "0,2,3"], "two entries"),
        ([*CLOCKWISE[1:], "0,2,1,high"], "the VC must be a whole number"),
        ([], "router 0 has no entry for destination 1"),
    ],
)
def test_a_bad_table_names_the_router_and_the_destination(routed, rows, message):
    with pytest.raises(wc.InputError, match=message):
        routing_for(routed(rows))


def test_a_table_must_avoid_failed_links(routed):
    with pytest.raises(wc.InputError, match="router 1 sends destination 2 over a failed link"):
        routing_for(routed(CLOCKWISE, fail_links="1:2"))


def test_a_saved_network_needs_no_file(routed, tmp_path):
    saved = SavedNetwork.of(routed(CLOCKWISE))
    (tmp_path / "routes.csv").unlink()
    assert len(routing_for(saved.restore()).path(1, 0)) == 3


@pytest.mark.parametrize("seed", range(20))
def test_any_tables_without_loops_are_made_safe(routed, seed):
    rng, graph, rows = random.Random(seed), nx.random_regular_graph(3, 12, seed), []
    graph = nx.compose(nx.cycle_graph(12), graph)
    for target in graph:
        nx.set_edge_attributes(graph, {edge: rng.random() ** 4 for edge in graph.edges}, "cost")
        paths = nx.shortest_path(graph, target=target, weight="cost")
        rows += [f"{path[0]},{target},{path[1]}" for path in paths.values() if len(path) > 1]
    for vcs in (None, 1, 2, 8):
        proof = prove(routed(rows, graph, vcs=vcs))
        agrees(proof)
        assert proof.deadlock_free or vcs in (1, 2)

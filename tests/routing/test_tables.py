from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import wormcast as wc
from routing.brute_force import agrees, build, disconnected, random_network, walk
from wormcast.routing import NOWHERE, prove, require_safe, reroute, routing_for, tables, wiring


@pytest.mark.parametrize("seed", range(200))
def test_defaults_are_safe_and_complete(seed):
    network = random_network(seed)
    for vcs in (None, 2):
        proof = prove(network.with_options(vcs=vcs))
        agrees(proof)
        assert proof.deadlock_free and proof.unreachable == disconnected(network)
        assert proof.routing.vcs <= 4


@pytest.mark.parametrize("seed", range(100))
def test_one_vc_is_safe_with_two_way_links(seed):
    network = random_network(seed, one_way=False).with_options(vcs=1)
    proof = prove(network)
    agrees(proof)
    assert proof.deadlock_free and proof.unreachable == disconnected(network)


def test_the_proof_is_right_both_ways():
    verdicts = []
    for seed in range(150):
        proof = prove(random_network(seed).with_options(routing="shortest", vcs=1))
        agrees(proof)
        assert proof.stretch.worst == 1
        verdicts.append(proof.deadlock_free)
    assert 20 < sum(verdicts) < 130


def has_safe_order(network):
    """Try every order of the links, for one along which all pairs can be joined."""
    count = len(network.nodes)
    for order in permutations(network.links):
        heard = [1 << node for node in range(count)]
        for link in order:
            heard[link.target] |= heard[link.source]
        if min(heard) == 2**count - 1:
            return True
    return False


def test_one_way_links_get_one_vc_whenever_it_is_possible():
    verdicts = []
    for seed in range(400):
        graph = nx.gnm_random_graph(4, 5 + seed % 3, seed, directed=True)
        if nx.is_strongly_connected(graph) and len(verdicts) < 60:
            network = build(4, graph.edges, vcs=1)
            proof = prove(network)
            agrees(proof)
            verdicts.append(has_safe_order(network))
            assert proof.deadlock_free == verdicts[-1] and not proof.unreachable
    assert any(verdicts) and not all(verdicts)


def test_a_one_way_ring_needs_two_vcs():
    ring = build(5, [(node, (node + 1) % 5) for node in range(5)])
    assert prove(ring).deadlock_free and routing_for(ring).vcs == 2
    assert prove(ring.with_options(routing="updown")).deadlock_free
    with pytest.raises(wc.CheckError, match="no routing on one VC is safe: use --vcs 2"):
        require_safe(ring.with_options(vcs=1))


def test_a_chain_of_one_way_rings_needs_no_more():
    rings = [(4 * k + i, 4 * k + (i + 1) % 4) for k in range(6) for i in range(4)]
    network = build(24, rings + [(4 * k + 2, 4 * k + 7) for k in range(5)])
    proof = prove(network)
    agrees(proof)
    assert proof.deadlock_free and proof.routing.vcs == 2
    assert proof.unreachable == disconnected(network)


@pytest.mark.parametrize(
    ("spec", "vcs", "busiest"),
    [
        ("complete:5", 1, 1),
        ("tree:2x3", 1, 56),
        ("chordal-ring:12x3", 2, 11),
        ("ccc:3", 2, 38),
        ("star-graph:4", 2, 24),
        ("pancake:4", 2, 22),
        ("crossbar:32", 1, 0),
    ],
)
def test_families_get_shortest_paths_on_few_vcs(spec, vcs, busiest):
    proof = prove(wc.network(spec))
    walked = agrees(proof)
    assert proof.deadlock_free and proof.stretch.worst == 1 and proof.routing.vcs == vcs
    assert max(walked.load.values(), default=0) <= busiest


def test_a_torus_on_one_vc_keeps_dimension_order():
    proof = prove(wc.network("torus:8x8", vcs=1))
    assert proof.deadlock_free and proof.stretch.mean == 1.125 and proof.busiest[1] == 104


def test_a_mesh_less_any_link_delivers_every_pair():
    mesh = wc.network("mesh:4x4")
    for link in mesh.links[::5]:
        proof = prove(mesh.with_faults(links=[link[:2]]))
        assert proof.deadlock_free and not proof.unreachable and proof.stretch.worst == 1


def test_the_default_takes_detours_rather_than_many_vcs(monkeypatch):
    monkeypatch.setattr("wormcast.routing.choice.MOST_VCS", 2)
    capped, shortest = prove(wc.network("ccc:4")), prove(wc.network("ccc:4", routing="shortest"))
    assert capped.deadlock_free and capped.routing.vcs == 2 and 1 < capped.stretch.mean < 1.02
    assert shortest.deadlock_free and shortest.routing.vcs == 3 and shortest.stretch.worst == 1


def test_parallel_links_and_spare_vcs_share_the_load():
    network = build(2, [(0, 1), (1, 0)] * 2, [0] * 32 + [1] * 32, vcs=2)
    walked = agrees(prove(network))
    assert set(walked.load.values()) == {32 * 16} and len(walked.waits) == 8


def test_a_slow_link_is_avoided():
    links = [(0, 1, 5), (0, 2), (2, 1), (1, 0)]
    assert [link.target for link, _ in routing_for(build(3, links)).path(0, 1)] == [2, 1]


def test_large_networks_take_the_same_care(monkeypatch):
    monkeypatch.setattr(wiring, "_SEPARATE_ROUTES", 0)
    monkeypatch.setattr(wiring, "_SMALL", 0)
    monkeypatch.setattr("wormcast.routing.layered._SAMPLE", 1)
    monkeypatch.setattr("wormcast.routing.layered._MANY_LINKS", 0)
    for seed in range(30):
        proof = prove(random_network(seed))
        agrees(proof)
        assert proof.deadlock_free and proof.unreachable == disconnected(proof.routing.network)


def test_two_vcs_suffice_even_if_no_candidate_order_does(monkeypatch):
    monkeypatch.setattr("wormcast.routing.orders.Orders.candidates", [])
    for seed in range(30):
        proof = prove(random_network(seed).with_options(vcs=2))
        assert proof.deadlock_free and proof.unreachable == disconnected(proof.routing.network)


def test_tables_hold_only_what_can_occur():
    routing = routing_for(wc.network("ccc:3"))
    paths = walk(routing).paths
    for channel in [(link, vc) for link in routing.network.links for vc in range(routing.vcs)]:
        expected = {target for (_, target), path in paths.items() if channel in path}
        assert set(np.flatnonzero(routing.table(channel[0].target, channel) != NOWHERE)) == expected


def test_a_missing_path_names_the_parts():
    routing = routing_for(wc.network("line:5", fail_nodes="2"))
    with pytest.raises(wc.InputError, match=r"\{0, 1\} and \{3, 4\}"):
        routing.path(0, 4)
    with pytest.raises(wc.InputError, match="failed"):
        routing.path(2, 2)


@pytest.mark.parametrize("spec", ["ccc:3", "torus:5x5"])
def test_following_routes_by_levels_gives_what_leaps_give(spec, monkeypatch):
    network, found = wc.network(spec, routing="balanced", fail_nodes="3"), []
    for wide in (0, 10**9):
        monkeypatch.setattr(tables, "_WIDE", wide)
        routing = routing_for.__wrapped__(network)
        found.append([x.tolist() for x in (routing.entries, routing.loads(), routing.latencies())])
    assert found[0] == found[1]


def test_tables_past_the_limit_are_refused():
    with pytest.raises(wc.InputError, match="routes by tables"):
        routing_for(wc.network("ring:10000", routing="balanced"))


@pytest.mark.parametrize(
    "spec", ["omega:8", "butterfly:16", "baseline:8", "benes:16", "clos:2x2x4"]
)
def test_destination_tags(spec):
    network = wc.network(spec)
    proof = prove(network)
    walked, count = agrees(proof), len(network.endpoints)
    assert proof.deadlock_free and proof.routing.vcs == 1 and proof.busiest[1] <= count
    assert {len(path) for path in walked.paths.values()} == {0, len(network.stages) + 1}
    for stage in network.stages if network.family == "omega" else ():
        bit = network.stages[::-1].index(stage)
        for (_, target), path in walked.paths.items():
            for link in (link for link, _ in path if link.source in stage):
                assert network.outgoing[link.source].index(link) == target >> bit & 1


def test_a_faulty_benes_network_still_avoids_terminals():
    network = wc.network("benes:8")
    proof = prove(network.with_faults([network.stages[2][0]]))
    assert {len(path) for path in agrees(proof).paths.values()} == {0, 6}
    assert proof.deadlock_free and proof.routing.vcs == 1 and not proof.unreachable


@pytest.mark.parametrize("vcs", [1, 2])
def test_built_hardware_is_routed_round_a_new_fault(vcs):
    built = wc.network("mesh:4x4", routing="balanced", vcs=vcs)
    faulty = built.with_faults("10", "1:5")
    routing = reroute(built, faulty)
    walked = walk(routing)
    assert routing.vcs == vcs and routing.network.links == built.links
    assert len(walked.paths) == 15 * 15 and set(walked.load) <= set(faulty.links)
    assert nx.is_directed_acyclic_graph(walked.waits) and prove(routing).deadlock_free


def test_arithmetic_routing_cannot_be_reloaded():
    built = wc.network("mesh:4x4")
    with pytest.raises(wc.InputError, match="no tables to load"):
        reroute(built, built.with_faults("5"))

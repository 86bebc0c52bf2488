"""Long blocks: `balanced` and `rings` on the RTL, and how near they come to the bound in cycles."""

import random

import networkx as nx
import pytest

import wormcast as wc
from collectives.test_exchanges import odd_network
from collectives.test_reductions import run_exactly
from random_collectives import random_collective
from wormcast.collectives import planner
from wormcast.collectives.saved import from_json
from wormcast.planning.balance.tours import tours
from wormcast.planning.branchings import disjoint_branchings
from wormcast.schedule.checker import check
from wormcast.topology.draft import assemble

ROOTED = [wc.Broadcast, wc.Reduce, wc.Gather, wc.Scatter]
KINDS = [wc.AllGather, wc.AllReduce, wc.ReduceScatter, wc.AllToAll, *ROOTED]
FAMILIES = ["ring:5", "mesh:3x2", "crossbar:3", "omega:4", "tree:2x2", "fat-tree:2x2", "torus:3x3"]


def chiplets(side=4, rows=(1,)):
    """Four meshes in a square, with links a quarter as wide between these rows of each."""
    mesh, links = wc.network(f"mesh:{2 * side}x{2 * side}"), []
    for a, b, _, latency in mesh.links:
        (ay, ax), (by, bx) = divmod(a, 2 * side), divmod(b, 2 * side)
        if (ax // side, ay // side) == (bx // side, by // side):
            links.append((a, b, latency))
        elif (ay if ay == by else ax) % side in rows:
            links.append((a, b, latency, 8))
    names = list(mesh.nodes)
    return assemble("chiplets", names, links, list(range(len(names))), names)


def some_case(seed):
    rng = random.Random(seed)
    family = wc.network(rng.choice(FAMILIES), ports=rng.choice([None, None, 1, 2]))
    network = [odd_network(rng), family, family, chiplets(2, [0])][seed // len(KINDS) % 4]
    kind, options = KINDS[seed % len(KINDS)], {"flits": rng.choice([32, 45, 70])}
    if rng.random() < 0.4 or len(network.live) > 9:
        options["to"] = rng.sample(network.live, rng.randint(1, min(6, len(network.live))))
    if kind in ROOTED:
        options["root"] = rng.choice(network.live)
    return network, kind(**options)


def test_every_plan_is_legal_and_saved_and_none_beats_the_bound():
    planned = set()
    for seed in range(32):
        for name, plan in planner.algorithms(*some_case(seed)).items():
            if name != "trees" or seed % 3 == 0:
                schedule = from_json(plan().to_json())
                assert schedule.predicted_cycles >= schedule.bound_cycles, (seed, name)
                planned.add((schedule.collective, name))
    assert {(kind.name, "balanced") for kind in KINDS} <= planned
    assert sum(name == "rings" for _, name in planned) >= 3


@pytest.mark.parametrize("algorithm", ["balanced", "rings"])
@pytest.mark.parametrize(
    ("network", "task"),
    [
        ("mesh:3x2", wc.AllReduce(flits=70, op="max")),
        ("mesh:3x2", wc.AllGather(flits=50, to="0,1,5")),
        (chiplets(2, [0]), wc.ReduceScatter(flits=33, to="0,3,9,14")),
    ],
)
def test_on_the_rtl(network, task, algorithm):
    assert run_exactly(wc.plan(network, task, algorithm=algorithm)).data_ok


@pytest.mark.parametrize(
    ("algorithm", "task"),
    [("disjoint-trees", wc.Broadcast(flits=41, root=1)), ("sliced", wc.AllToAll(flits=9))],
)
def test_the_other_algorithms_on_the_rtl(algorithm, task):
    schedule = from_json(wc.plan("mesh:3x2", task, algorithm=algorithm).to_json())
    assert run_exactly(schedule).data_ok


def test_joins_and_a_ring_share_a_mesh():
    schedule = wc.plan("mesh:8x8", wc.AllReduce(flits=8192))
    assert (schedule.algorithm, schedule.bound_cycles, schedule.predicted_cycles) == (
        "hybrid",
        4610,
        5514,
    )
    small = wc.plan("mesh:6x5", wc.AllReduce(dtype="float32", count=240), algorithm="hybrid")
    assert run_exactly(from_json(small.to_json())).data_ok


def test_there_are_as_many_disjoint_trees_as_edmonds_promises():
    for seed in range(30):
        graph = nx.gnp_random_graph(9, 0.6, seed, directed=True)
        if count := min(nx.edge_connectivity(graph, 0, other) for other in range(1, 9)):
            trees = disjoint_branchings(wc.network(graph), 0, count)
            assert len({link for tree in trees for link in tree}) == 8 * count
            assert all(nx.is_arborescence(nx.DiGraph(x[:2] for x in tree)) for tree in trees)


def test_floats_are_added_in_one_order():
    for algorithm in "balanced", "rings":
        check(wc.plan("torus:3x3", wc.AllReduce(dtype="float32", count=90), algorithm=algorithm))


@pytest.mark.parametrize(
    ("network", "task", "bound"),
    [
        ("mesh:8x8", wc.AllGather(to="0-7", flits=1024), 3586),
        ("hypercube:5", wc.ReduceScatter(flits=256), 1640),
        ("torus:6x3", wc.ReduceScatter(flits=256), 1153),
        ("mesh:6x6", wc.AllReduce(flits=8192), 4781),
        ("torus:4x4", wc.AllReduce(flits=1024), 482),
        ("hypercube:5", wc.Broadcast(flits=256), 58),
        ("mesh:4x4", wc.AllToAll(flits=16), 258),
        pytest.param("torus:8x8", wc.AllToAll(flits=16), 1026, marks=pytest.mark.slow),
        ("fat-tree:3x2", wc.AllGather(flits=256), 684),
        (chiplets(2, [0]), wc.AllGather(flits=256), 6144),
        (chiplets(2, [0]), wc.AllReduce(flits=1024), 3071),
    ],
)
def test_the_default_is_near_the_bound(network, task, bound):
    schedule = wc.plan(network, task)
    assert schedule.bound_cycles == bound <= schedule.predicted_cycles <= 1.15 * bound


@pytest.mark.parametrize(
    ("spec", "count"), [("torus:4x3", 4), ("fat-tree:3x2", 3), ("mesh:3x3", 2)]
)
def test_tours_are_closed_and_share_no_link(spec, count):
    network = wc.network(spec)
    found = tours(network, set(network.endpoints), count, 1)
    links = [link for tour in found for link in tour]
    assert len(found) == count and len(set(links)) == len(links)
    for tour in found:
        tails, heads = ([network.links[link][end] for link in tour] for end in (0, 1))
        assert heads == tails[1:] + tails[:1] and set(heads) >= set(network.endpoints)


def test_balanced_trees_grow_on_when_their_searches_cut_each_other_off():
    network, task = random_collective(10131)  # One-way links, and four endpoints on a router.
    schedule = wc.plan(network, task, algorithm="balanced")
    assert schedule.predicted_cycles >= schedule.bound_cycles

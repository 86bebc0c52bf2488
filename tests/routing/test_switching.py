import random
from collections import defaultdict
from itertools import chain, combinations, permutations

import networkx as nx
import pytest

import wormcast as wc
from routing.brute_force import disconnected, random_network
from wormcast.routing.switching import passes


def checked(network, permutation):
    """The passes, once they are seen to join the right pairs by paths that share no link."""
    found = passes(network, permutation)
    wanted = [pair for pair in enumerate(permutation) if pair[1] is not None]
    assert sorted(circuit[:2] for circuits in found for circuit in circuits) == wanted
    for circuits in found:
        used = [link for circuit in circuits for link in circuit.links]
        assert len(set(used)) == len(used) and set(used) <= set(network.links)
        for source, target, links in circuits:
            stops = [network.endpoints[source], *(link.target for link in links)]
            assert stops == [*(link.source for link in links), network.endpoints[target]]
            assert len(set(stops)) == len(stops)
    return found


def shuffled(network, seed, idle=0.0):
    rng, count = random.Random(seed), len(network.endpoints)
    return [None if rng.random() < idle else target for target in rng.sample(range(count), count)]


@pytest.mark.parametrize(
    "spec",
    ["benes:2", "benes:8", "benes:64", "clos:2x3x4", "clos:5x5x3", "clos:3x3x1", "crossbar:8"],
)
def test_a_rearrangeable_network_takes_one_pass(spec):
    network = wc.network(spec)
    for seed in range(20):
        assert len(checked(network, shuffled(network, seed, idle=seed % 2 * 0.1))) == 1


@pytest.mark.parametrize("size", [4, pytest.param(8, marks=pytest.mark.slow)])
def test_benes_takes_every_permutation(size):
    network = wc.network(f"benes:{size}")
    assert all(len(checked(network, order)) == 1 for order in permutations(range(size)))


def test_a_thin_clos_network_takes_the_fewest_passes():
    network = wc.network("clos:5x2x4")
    assert len(checked(network, [(node + 5) % 20 for node in range(20)])) == 3


@pytest.mark.parametrize("family", ["omega", "butterfly", "baseline"])
def test_a_blocking_network_takes_the_fewest_passes(family):
    network = wc.network(f"{family}:32")
    for seed in range(10):
        found = checked(network, shuffled(network, seed))
        users = defaultdict(list)
        for circuit in chain(*found):
            for link in circuit.links:
                users[link].append(circuit)
        conflicts = nx.Graph(pair for group in users.values() for pair in combinations(group, 2))
        assert len(found) == max(*map(len, users.values()), 0 if nx.is_bipartite(conflicts) else 3)


def test_omega_passes_a_shift_and_blocks_a_bit_reversal():
    network = wc.network("omega:16")
    assert len(checked(network, [(node + 5) % 16 for node in range(16)])) == 1
    # Four pairs want each middle link, but one of them is a node and itself.
    assert len(checked(network, [int(f"{node:04b}"[::-1], 2) for node in range(16)])) == 3


def test_other_paths_are_found_on_a_mesh():
    transpose = [node % 4 * 4 + node // 4 for node in range(16)]
    assert len(checked(wc.network("mesh:4x4"), transpose)) <= 2


@pytest.mark.parametrize("seed", range(25))
def test_any_network(seed):
    network = random_network(seed)
    live, missing = set(network.live), set(disconnected(network))
    pairs = enumerate(shuffled(network, seed))
    checked(network, [t if {s, t} <= live and (s, t) not in missing else None for s, t in pairs])


@pytest.mark.parametrize(
    ("permutation", "message"),
    [([0, 1], "has 4, not 2"), ([1, 1, 2, 3], "0 and 1 both go to 1"), ([0, 1, 2, 7], "7")],
)
def test_what_is_no_permutation_is_refused(permutation, message):
    with pytest.raises(wc.InputError, match=message):
        passes(wc.network("benes:4"), permutation)

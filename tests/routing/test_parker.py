from math import factorial

import numpy as np
import pytest

import wormcast as wc
from routing.brute_force import agrees
from wormcast.routing import prove, routing_for
from wormcast.routing.parker import closure, efficient, path_lengths, shortest_paths


@pytest.mark.parametrize(
    ("name", "failed", "path"),
    [
        ("left-to-right", [], [0b100, 0b110, 0b111]),
        ("right-to-left", [], [0b001, 0b011, 0b111]),
        ("right-to-left", [0b001], [0b010, 0b011, 0b111]),
        ("left-to-right", [0b100], [0b010, 0b110, 0b111]),
    ],
)
def test_paths(name, failed, path):
    routing = routing_for(wc.network("hypercube:3", routing=name, fail_nodes=failed))
    assert [link.target for link, _ in routing.path(0, 7)] == path


def test_the_rule_can_fail_where_a_longer_path_exists():
    network = wc.network("hypercube:3", fail_nodes=[1, 2])
    assert len(routing_for(network).path(0, 3)) == 4 and not efficient(network)
    network = network.with_options(routing="right-to-left")
    assert (0, 3) in agrees(prove(network)).unreachable
    with pytest.raises(wc.InputError, match="although a path exists"):
        routing_for(network).path(0, 3)


def census(dimensions):
    """The fault sets that the rule delivers, and those of them that can deadlock on one VC."""
    cube = wc.network(f"hypercube:{dimensions}", routing="right-to-left", vcs=1)
    nodes, delivered, unsafe = range(2**dimensions), [], []
    for mask in range(2 ** len(nodes) - 1):
        network = cube.with_faults([node for node in nodes if mask >> node & 1])
        proof = prove(network)
        assert efficient(network) == (not proof.unreachable)
        if not proof.unreachable:
            delivered.append(network)
            unsafe += [network] * (not proof.deadlock_free)
    return delivered, unsafe


def test_the_counts_of_a_3_cube():
    delivered, unsafe = census(3)
    assert (len(delivered), len(unsafe)) == (131, 4)
    assert (0, 7) in [network.failed_nodes for network in unsafe]
    whole = path_lengths(wc.network("hypercube:3"))
    for network in delivered:
        live = np.ix_(network.live, network.live)
        assert (path_lengths(network)[live] == whole[live]).all()


@pytest.mark.slow
def test_the_counts_of_a_4_cube():
    assert tuple(map(len, census(4))) == (6649, 1168)


def test_with_vcs_left_out_the_rule_is_safe():
    proof = prove(wc.network("hypercube:3", routing="left-to-right", fail_nodes=[0, 7]))
    agrees(proof)
    assert proof.deadlock_free and proof.routing.vcs == 2


@pytest.mark.parametrize("bits", range(6))
def test_there_are_k_factorial_shortest_paths(bits):
    count, paths = shortest_paths(wc.network("hypercube:5"), 0, 2**bits - 1)
    paths = [tuple(path) for path in paths]
    assert count == len(paths) == factorial(bits) and paths == sorted(set(paths))
    assert {(len(path), path[0], path[-1]) for path in paths} == {(bits + 1, 0, 2**bits - 1)}


def test_matrices():
    network = wc.network("hypercube:2", fail_nodes=[1], fail_links="2:3")
    no = np.inf
    expected = [[0, no, 1, no], [no, no, no, no], [1, no, 0, no], [no, no, no, 0]]
    assert path_lengths(network).tolist() == expected
    assert (closure(network) == np.isfinite(expected)).all()

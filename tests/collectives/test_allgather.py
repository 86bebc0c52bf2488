import numpy as np
import pytest

import wormcast as wc
from wormcast.collectives.exchange.allgather import allgather_trees
from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.timetable import Timetable
from wormcast.schedule.timing import timing


@pytest.mark.parametrize(
    ("spec", "steps"),
    {
        "mesh:8x8": 32,
        "mesh:16x16": 128,
        "torus:8x8": 16,
        "torus:16x16": 64,
        "mesh:7x7": 24,
        "mesh:3x3x3": 9,
        "torus:9x12": 27,
        "torus:3x7": 5,
        "torus:4x4x4": 11,
        "hypercube:6": 11,
        "ring:8": 4,
        "complete:8": 1,
        "line:9": 8,
        "line:1": 0,
        "ccc:3": 8,
        "star-graph:4": 8,
        "tree:2x3": 14,
        "crossbar:8": 7,
        "omega:16": 19,
        "clos:2x3x4": 10,
    }.items(),
)
def test_it_meets_the_bound(spec, steps):
    schedule = wc.plan(spec, wc.AllGather())
    assert (schedule.steps, schedule.bound_steps) == (steps, steps)


@pytest.mark.parametrize("family", ["mesh", "torus"])
@pytest.mark.parametrize("most", [7, pytest.param(13, marks=pytest.mark.slow)])
def test_long_blocks_keep_the_links_busy_on_every_grid(family, most):
    for a in range(2, most + 1):
        for b in range(a, most + 1):
            schedule = wc.plan(f"{family}:{a}x{b}", wc.AllGather(flits=16))
            assert schedule.steps <= schedule.bound_steps + 1, (a, b)
            assert timing(schedule).cycles <= 1.25 * 16 * schedule.bound_steps, (a, b)


@pytest.mark.parametrize(("spec", "cycles"), [("mesh:8x8", 514), ("torus:8x8", 258)])
def test_long_blocks_on_the_rtl(spec, cycles):
    result = wc.run(wc.plan(spec, wc.AllGather(flits=16)))
    assert result.data_ok
    assert result.measured_cycles == result.predicted_cycles == cycles


@pytest.mark.parametrize(
    ("spec", "ports", "steps"),
    [("mesh:4x4", 1, 15), ("torus:5x5", 1, 24), ("torus:5x5", 2, 12), ("hypercube:4", 3, 5)],
)
def test_fewer_ports(spec, ports, steps):
    schedule = wc.plan(spec, wc.AllGather(), ports=ports)
    assert (schedule.steps, schedule.bound_steps, schedule.ports) == (steps, steps, ports)


@pytest.mark.parametrize("algorithm", ["ring", "recursive-doubling"])
def test_the_baselines_take_a_step_a_block_on_a_hypercube(algorithm):
    schedule = wc.plan("hypercube:4", wc.AllGather(), algorithm=algorithm)
    assert (schedule.steps, schedule.ports) == (15, 1)


@pytest.mark.parametrize("spec", ["line:9", "tree:2x3", "mesh:5x5"])
def test_long_blocks_on_one_port_go_round_a_ring(spec):
    schedule = wc.plan(spec, wc.AllGather(flits=16), ports=1)
    others = len(schedule.nodes) - 1
    assert (schedule.algorithm, schedule.steps, schedule.bound_steps) == ("ring", others, others)
    assert timing(schedule).cycles <= 1.1 * 16 * others


def test_a_subset_holds_its_blocks_in_order():
    data = np.arange(18, dtype=np.uint32).reshape(9, 2)
    result = wc.run(wc.plan("mesh:3x3", wc.AllGather(to="8,1,3", flits=2)), data).data
    assert result.shape == (9, 3, 2)
    assert (result[[1, 3, 8]] == data[[1, 3, 8]]).all()
    assert not result[0].any()


@pytest.mark.parametrize("spec", ["mesh:4x4", "torus:4x5", "ccc:3", "omega:8"])
def test_the_plain_trees_have_an_edge_for_each_delivery(spec):
    network = wc.network(spec)
    transfers, _ = allgather_trees(Timetable(network), network.live)
    assert sorted((int(t.item), *t.targets) for t in transfers) == [
        (a, b) for a in network.live for b in network.live if a != b
    ]


@pytest.mark.parametrize("spec", ["mesh:2x2", "mesh:3x4", "mesh:4x1x3", "torus:3x3x2"])
def test_hamiltonian_cycles(spec):
    network = wc.network(spec)
    cycle, links = hamiltonian_cycle(network), {link[:2] for link in network.links}
    assert sorted(cycle) == list(network.live)
    assert all((cycle[i - 1], cycle[i]) in links for i in range(len(cycle)))

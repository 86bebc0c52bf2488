"""Random collectives beside random traffic, on each way in which lanes and planes can be built."""

import random

import pytest

import wormcast as wc
from random_collectives import random_collective
from random_networks import narrowed
from wormcast.collectives import planner
from wormcast.devices import simulate
from wormcast.hardware.needs import hardware_for
from wormcast.routing import routing_for
from wormcast.schedule.compiler import compile_schedule

#: What the collective has in common with the traffic.
SHARING = "nothing", "planes", "wires"
TYPES = None, "int8", "bfloat16"
#: Larger cases take longer to build, and run no other logic.
MOST_ENDPOINTS, MOST_FLITS = 16, 64


def random_schedule(rng, sharing, joins):
    """An allreduce with `joins`, or any algorithm of any collective. A refusal is drawn again."""
    while True:
        network, task = random_collective(rng.getrandbits(32))
        if len(network.endpoints) > MOST_ENDPOINTS or task.flits > MOST_FLITS:
            continue
        if sharing == "wires":
            network = network.with_options(vcs=routing_for(network).vcs)
        elif rng.random() < 0.3:
            network = narrowed(network, rng)
        try:
            if joins:
                size = {"dtype": rng.choice(TYPES), "count": rng.randint(1, 4 * MOST_FLITS)}
                task = wc.AllReduce(op=rng.choice(["sum", "max"]), **size)
                return wc.plan(network, task, algorithm="join")
            return rng.choice(list(planner.algorithms(network, task).values()))()
        except wc.InputError:
            continue


def soak(seed):
    """Any twelve seeds in a row have every mixture of sharing, joins and lanes. Gives the runs."""
    rng, sharing = random.Random(seed), SHARING[seed % 3]
    joins, pipelined = seed % 4 < 2, seed % 2 == 0
    schedule, shared = random_schedule(rng, sharing, joins), sharing != "nothing"
    options = {"traffic": True, "pipelined": pipelined} | ({} if shared else {"own_vc": True})
    compiled = compile_schedule(schedule, shared=shared)
    with simulate("engine", hardware_for(compiled, **options)) as device:
        results = [
            wc.run(schedule, device=device, background=load, seed=rng.getrandbits(16))
            for load in (0.05, 0.3, 1, rng.random())
        ]
    for result in results:
        # A run that is late has a problem, unless it shares its channels. Joins never do.
        assert result.problems == []
        assert result.shared == (shared and not compiled.circuits)
    return results


@pytest.mark.parametrize("seed", range(12))
def test_a_random_collective(seed):
    assert soak(seed)


@pytest.mark.slow
def test_a_thousand_runs():
    late = 0
    for seed in range(1000, 1250):
        print(seed, end=" ", flush=True)
        late += sum(result.measured_cycles > result.predicted_cycles for result in soak(seed))
    print(f"\nthe traffic delayed {late} runs")
    assert late > 100

"""Random traffic on random networks: no flit is lost, doubled or reordered."""

import random
from collections import Counter

import pytest
from amaranth import Cat, Signal

from soak.bench import LONGEST_ROUND, PATTERNS, Soak
from soak.designs import random_design
from wormcast.hardware import build
from wormcast_hdl.stream.endpoint import Endpoint

BILLION, SEEDS = 10**9, range(16)
#: Always offering and nearly always accepting, which moves the most flits.
BRISK = {"offers": [256], "ends": [256, 128, 64], "accepts": [256, 256, 232], "restless": [32, 8]}
#: Networks of which most of the billion is asked: (spec, options, millions of flits)
LARGE = [
    ("mesh:16x16", {}, 350),
    ("mesh:16x16", {"depth": 4, "groups": ["0-40", "17,100,255", "30-35,200-210"]}, 150),
    ("mesh:16x16", {"vcs": 2, "depth": 3}, 100),
    ("mesh:8x8x4", {"routing": "adaptive"}, 100),
    ("torus:16x16", {}, 100),
    ("hypercube:7", {}, 100),
    ("mesh:8x8", {"fail_links": "9:10,27:35", "counters": True}, 50),
    ("omega:64", {"counters": True}, 50),
]


def soak(built, seed, flits, cycles):
    """Rounds of every pattern in turn, until so many flits have arrived. Gives their number."""
    rng, bench, arrived = random.Random(seed), Soak(built), 0
    while arrived < flits:
        more = sum(bench.round(rng, cycles, pattern) for pattern in PATTERNS)
        assert more
        arrived += more
    return arrived


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_network(seed):
    soak(random_design(random.Random(seed))[0], seed, flits=1, cycles=4000)


def test_the_random_networks_have_planes_shared_wires_and_slow_links():
    planes = [random_design(random.Random(seed))[0].plane for seed in SEEDS]
    assert {len(plane.wires) > 1 for plane in planes} == {True, False}
    assert any(plane.wire_vcs > 1 for plane in planes)
    assert any(plane.longest_link > 1 for plane in planes)


@pytest.mark.parametrize("spec", ["mesh:3x3", "torus:3x3", "ring:6"])
def test_a_tdest_of_nothing_reaches_no_port(spec):
    """In each round, one port also sends to the first TDEST past the last."""
    soak(build(spec), 0, flits=1, cycles=500)


def test_a_large_network():
    soak(build("mesh:16x16", groups=["0-40", "17,100,255"]), 0, flits=5_000_000, cycles=20_000)


@pytest.mark.slow
def test_a_billion_flits():
    flits, features = Counter(), Counter()
    for seed, (spec, options, millions) in enumerate(LARGE):
        print(f"after {flits.total():,} flits: {spec} {options}")
        rng, bench, goal = random.Random(seed), Soak(build(spec, **options)), millions * 10**6
        while goal > 0:
            arrived = bench.round(rng, LONGEST_ROUND, "near", BRISK)
            assert arrived
            arrived += bench.round(rng, LONGEST_ROUND // 4)
            flits["large"] += arrived
            goal -= arrived
    for seed in range(1000, 1060):
        built, options = random_design(random.Random(seed))
        print(seed, built.network.name, options)
        flits["random"] += soak(built, seed, flits=1, cycles=LONGEST_ROUND // 2)
        features.update([*options, *["slow links"] * (built.plane.longest_link > 1)])
    print(f"{flits.total():,} flits: {dict(flits)}; random networks with {dict(features)}")
    assert flits.total() >= BILLION


def sabotaged(monkeypatch, change):
    """Lets `change` override each stream out of the network, by the count of its flits."""
    elaborate = Endpoint.elaborate

    def faulty(self, platform):
        m, count = elaborate(self, platform), Signal(16)
        m.d.sync += count.eq(count + (self.eject.valid & self.m.tready))
        change(m, count, self.eject, self.m)
        return m

    monkeypatch.setattr(Endpoint, "elaborate", faulty)


def lose(m, count, flits, axis):
    with m.If(count == 1000):
        m.d.comb += axis.tvalid.eq(0)


def double(m, count, flits, axis):
    with m.If(count == 1000):
        m.d.comb += flits.ready.eq(0)


def swap(m, count, flits, axis):
    """On one flow of one-flit packets, this is an exchange of two flits."""
    with m.If(count[1:] == 500):
        m.d.comb += axis.tdata[0].eq(~flits.payload.data[0])


def replace(m, count, flits, axis):
    with m.If(count == 1000):
        m.d.comb += axis.tdata.eq(flits.payload.data + 1)


def misname(m, count, flits, axis):
    with m.If(count == 1000):
        m.d.comb += axis.tid.eq(~flits.payload.tag.sender)


def stop(m, count, flits, axis):
    with m.If(count > 1000):
        m.d.comb += Cat(axis.tvalid, flits.ready).eq(0)


@pytest.mark.parametrize(
    ("change", "routing", "message"),
    [
        (lose, None, "order"),
        (double, None, "order"),
        (swap, None, "order"),
        (misname, None, "sender"),
        (stop, None, "not what was sent"),
        (lose, "adaptive", "not what was sent"),
        (double, "adaptive", "not what was sent"),
        (replace, "adaptive", "in place of another"),
    ],
)
def test_one_wrong_flit_shows(monkeypatch, change, routing, message):
    habits = {"offers": [256], "ends": [256], "accepts": [256], "restless": [32]}
    sabotaged(monkeypatch, change)
    bench = Soak(build("mesh:3x3", width=20, routing=routing))
    with pytest.raises(AssertionError, match=message):
        bench.round(random.Random(0), 4000, "shift", habits)

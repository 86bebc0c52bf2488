"""AXI4 on the engine: exact cycles, rates and shares, and a soak of random traffic."""

import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from axi.rig import FOR_EVER, Rig
from mutation.inject import Fault
from wormcast_hdl.axi.order import OUTSTANDING

EXAMPLES = Path(__file__).parents[2] / "examples" / "axi"
BOTH = {"reads": FOR_EVER, "writes": FOR_EVER}
#: One-way, long, parallel and narrow links, a shared router, odd windows, and a fenced-in manager.
IRREGULAR = """
nodes = [{ name = "a", endpoints = 2 }, "b", "c", "d", { name = "switch", endpoints = 0 }]
links = [
  ["a", "b", 3], { from = "b", to = "c", one_way = true }, { from = "c", to = "switch", count = 2 },
  { from = "switch", to = "d", width = 16 }, ["d", "a"],
]
managers = ["a", { node = "a", reaches = ["ram", "d"] }, { node = "c", reaches = "rom" }, "d"]
subordinates = [
  { node = 1, name = "ram", base = 0x7fff_8000, size = "100K" },
  { node = "b", name = "rom", base = 0, size = "64K" },
  { node = "d", base = 0xfffe_0000, size = 0x1_0000 },
]
"""


@cache
def rig(network, **options):
    return Rig(network, axi=True, **options)


def alone(value, managers=4):
    return [value] + [0] * (managers - 1)


def test_a_crossbar_adds_five_cycles_to_a_read_and_six_to_a_write():
    added = [{rig("crossbar:4").round_trip(k, to) for to in range(4)} for k in ("reads", "writes")]
    assert added == [{5}, {6}]


def test_each_hop_adds_a_cycle_each_way():
    assert [rig("mesh:3x2").round_trip("reads", to) for to in range(6)] == [5, 7, 9, 7, 9, 11]


@pytest.mark.parametrize(("beats", "read", "write"), [(1, 1, 1 / 2), (256, 1, 256 / 257)])
def test_one_managers_rate(beats, read, write):
    busy = dict.fromkeys(BOTH, alone(FOR_EVER))
    rates = rig("crossbar:4").rates(2570, **busy, count=1, shortest=beats)
    assert rates[:, 0].tolist() == pytest.approx([read, write])


def test_so_many_are_outstanding():
    """The subordinate takes every request, and answers none."""
    four = rig("crossbar:4")
    four.start(reads=alone(99), writes=alone(99), count=1, shortest=1, offers=[256] * 4 + [0] * 4)
    four.engine.step(500)
    assert four.counts("write_beats")[0] == OUTSTANDING


@pytest.mark.parametrize(
    ("network", "least"),
    [
        ("crossbar:4", 2.25),
        (EXAMPLES / "8x8.toml", 3.6),
        pytest.param(EXAMPLES / "16x16.toml", 6.4, marks=pytest.mark.slow),
    ],
)
def test_uniform_bursts(network, least):
    assert min(rig(network).rates(20_000, **BOTH).sum(axis=1)) >= least


def shares(bench, beats, **settings):
    rates = bench.rates(6000, count=1, first=1, shortest=beats, **BOTH | settings)
    return rates / rates.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("beats", [1, 4])
@pytest.mark.parametrize("network", ["crossbar:4", "mesh:3x2"])
def test_managers_get_equal_shares(network, beats):
    found = shares(rig(network), beats)
    assert found == pytest.approx(np.full_like(found, 1 / found.shape[1]), rel=0.02)


def test_the_shares_of_idle_managers_go_to_the_others():
    busy = {kind: [FOR_EVER * n for n in (1, 0, 0, 1, 1, 1)] for kind in BOTH}
    assert shares(rig("mesh:3x2"), 1, **busy)[:, [0, 3, 4, 5]] == pytest.approx(0.25, rel=0.02)


def soak(bench, seed, transactions):
    """Each tester has habits of its own. Gives the beats that were checked."""
    rng, testers = random.Random(seed), bench.engine.tiles - bench.managers.start
    managers = bench.managers.stop - bench.managers.start
    habits = {"offers": [256, 256, 128, 30], "accepts": [256, 256, 128, 30], "together": [0, 1]}
    # A DMA that stops in mid-burst needs subordinates that go on reading meanwhile.
    habits |= {"copies": [0, 1]} if seed % 2 else {"one_at_a_time": [0, 1]}
    settings = {name: rng.choices(values, k=testers) for name, values in habits.items()}
    shape = {"shortest": 4} if seed % 2 else {"shortest": 1, "length_mask": rng.choice([0, 3, 255])}
    count = transactions // (16 if shape.get("length_mask") == 255 else 1)
    spans = [sorted(rng.sample(range(len(bench.places) + 1), 2)) for _ in range(managers)]
    places = {"first": [a for a, _ in spans], "count": [b - a for a, b in spans]}
    bench.start(seed, reads=count, writes=count, id_mask=3, **settings, **shape, **places)
    bench.finish(transactions * managers * 400)
    return bench.counts("read_beats").sum() + bench.counts("write_beats").sum()


@pytest.mark.parametrize("network", ["crossbar:4", "mesh:3x2", "irregular"])
def test_random_traffic(network, tmp_path):
    (file := tmp_path / "irregular.toml").write_text(IRREGULAR)
    bench = rig(file if network == "irregular" else network)
    assert all(soak(bench, seed, 200) for seed in range(6))


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        (Fault("axi.order", "self.same & (few | ~top)", "(few | ~top)"), "READ_DATA|RESPONSE"),
        (Fault("axi.subordinate", "axi.wready | hole", "axi.wready & ~hole"), "stuck"),
    ],
)
def test_the_soak_finds_a_fault(fault, seen, monkeypatch, tmp_path):
    fault.inject(monkeypatch, tmp_path)
    bench = Rig("crossbar:2", axi=True)
    with pytest.raises(AssertionError, match=seen):
        all(soak(bench, seed, 50) for seed in range(6))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("network", "options"),
    [
        ("crossbar:8", {}),
        ("mesh:4x4", {"streams": True}),
        ("mesh:3x3", {"fail_nodes": "4", "depth": 4}),
        ("ring:6", {}),
        ("ring:5", {"vcs": 2}),
        ("omega:8", {}),
        ("tree:2x2", {}),
        (EXAMPLES / "16x16.toml", {}),
    ],
    ids=str,
)
def test_a_long_soak(network, options):
    bench = Rig(network, axi=True, **options)
    assert all(soak(bench, seed, 2000) for seed in range(12))

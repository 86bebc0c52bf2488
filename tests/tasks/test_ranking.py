"""Ranking networks by a latency that has noise."""

import json
from types import SimpleNamespace

import pytest

import wormcast as wc
from wormcast.cli import main
from wormcast.tasks.ranking import Measured, measure, ranks

RADAR = [("adc", "ddc", 400), ("ddc", "fft", 320), ("fft", "mag", 320), ("mag", "cfar", 160)]
RADAR += [("cfar", "track", 20), ("fft", "ddr", 100), ("ddr", "cpu", 80), ("track", "cpu", 10)]


@pytest.fixture
def rank(tmp_path, capsys):
    (path := tmp_path / "g.csv").write_text("".join(f"{a},{b},{w}\n" for a, b, w in RADAR))

    def run(line):
        assert main(["place", *line.split(), "--graph", str(path), "--clock=150", "--no-size"]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("seed", range(3))
def test_the_seed_does_not_choose_between_networks_that_are_as_quick(rank, seed):
    found = json.loads(rank(f"torus:3x3 mesh:4x2 --seed {seed} --json"))
    assert found["network"] == "mesh:4x2"
    assert [each["rank"] for each in found["ranking"]] == [1, 1]
    assert all(0 < each["latency_ci"] < 0.08 for each in found["ranking"])


def test_a_dearer_placement_is_taken_if_it_shares_no_link_and_is_quicker(rank):
    """At the least cost, fft to ddr and mag to cfar take turns on a link."""
    text = rank("mesh:4x2 mesh:2x2c2")
    heading, first, second = (line.split() for line in text.splitlines()[1:4])
    assert first[:3] == ["1", "mesh:2x2c2", "690"] and second[:2] == ["2", "mesh:4x2"]
    assert heading[-2:] == ["+/-", "(95%)"] and float(first[4]) + float(first[5]) < 8
    assert "mesh:2x2c2 can have a cost of 680, but is then slower" in text


def test_the_quicker_placement_keeps_the_pins():
    cheapest = wc.place("mesh:2x2c2", RADAR, clock=150, pin={"ddr": 5})
    (result,) = measure([cheapest])
    assert result.placed.cost > result.least_cost == cheapest.cost == 680
    assert result.placed.placement["ddr"] == 5


def test_the_cheapest_placement_stays_if_sharing_a_link_does_no_harm():
    cheapest = wc.place("mesh:2x2c2", RADAR, clock=5000)
    assert measure([cheapest])[0].placed is cheapest


def test_a_tie_goes_to_size_and_then_to_cost():
    placed = wc.place("line:2", [("a", "b", 1)])

    def result(mean, half, cost, saturated=False):
        point = SimpleNamespace(latency_mean=mean, latency_ci=half, saturated=saturated)
        return Measured(placed, 100, point, cost)

    results = [result(8.0, 0.1, 30), result(8.1, 0.1, 20), result(8.25, 0.1, 10)]
    results += [result(90, 5, 1, saturated=True)]
    # The third overlaps the second, but the first beats it.
    assert list(ranks(results).items()) == [(1, 1), (0, 1), (2, 3), (3, 4)]
    assert list(ranks(results, luts=[500, 600, 400, 300])) == [0, 1, 2, 3]
    assert ranks([results[3], result(None, None, 5)]) == {1: 1, 0: 2}

"""Links that are narrower than a flit."""

import subprocess
from random import Random

import numpy as np
import pytest

import wormcast as wc
from random_collectives import random_collective
from random_networks import narrowed
from streams import streams_of
from wormcast.cli import main
from wormcast.errors import InputError
from wormcast.routing import routing_for
from wormcast.topology.draft import assemble


def narrow_line(width, latency=1):
    """Three nodes. The link between the first two is narrow."""
    links = [(0, 1, latency, width), (1, 0, latency, width), (1, 2, 1), (2, 1, 1)]
    return assemble("narrow", list("abc"), links, range(3), list("abc"))


def written(folder, text):
    (folder / "net.toml").write_text(text)
    return wc.network(folder / "net.toml")


ONE_NARROW = 'network = "mesh:2x2"\nlinks = [{ from = 0, to = 1, width = 8, replace = true }]\n'


@pytest.mark.parametrize(
    ("width", "period", "latency", "options"),
    [(16, 2, 1, {}), (12, 3, 4, {"depth": 4}), (1, 32, 2, {}), (16, 2, 3, {"vcs": 2})],
)
def test_beats_cross_at_the_links_rate_after_its_latency(width, period, latency, options):
    streams = streams_of(narrow_line(width, latency), **options)
    words = streams.send(0, 2, flits=30)
    streams.drain()
    cycles = [cycle for cycle, *_ in streams.received[2]]
    assert cycles[0] - streams.entered[words[0]] == 2 + (latency + period + 1) + 1
    assert set(np.diff(cycles)) == {period}


@pytest.mark.parametrize("options", [{}, {"vcs": 2}])
def test_no_beat_is_lost_under_load_and_stalls(options):
    streams = streams_of(narrow_line(12, 3), **options)
    streams.saturate(Random(0), packets=40, longest=6)
    assert streams.drain(stalls=0.5)
    streams.check()


@pytest.mark.parametrize("device", ["engine", "icarus"])
def test_a_schedule_is_paced_by_its_narrowest_link(device):
    task = wc.Multicast(root=0, to=[2], flits=10)
    wide, narrow = (wc.run(wc.plan(narrow_line(w), task), device=device) for w in (32, 8))
    assert narrow.data_ok and narrow.measured_cycles == narrow.predicted_cycles
    assert narrow.measured_cycles - wide.measured_cycles == 5 + 9 * 3


def small_cases(seeds):
    for seed in seeds:
        network, task = random_collective(seed)
        if len(network.endpoints) <= 9 and task.flits <= 64:
            yield narrowed(network, Random(seed)), task


@pytest.mark.parametrize("seeds", [range(16), pytest.param(range(16, 200), marks=pytest.mark.slow)])
def test_random_collectives_take_their_predicted_cycles(seeds):
    cases = list(small_cases(seeds))
    assert cases
    for network, task in cases:
        result = wc.run(wc.plan(network, task))
        assert result.data_ok and result.measured_cycles == result.predicted_cycles


@pytest.mark.parametrize(
    ("task", "algorithm"),
    [
        (wc.AllReduce(flits=12), "join"),
        (wc.AllReduce(flits=12), "ring"),
        (wc.Periodic(flits=3), None),
    ],
)
def test_joins_forwards_and_loops_are_paced_too(task, algorithm):
    result = wc.run(wc.plan(narrow_line(8), task, algorithm=algorithm), trace=True)
    assert result.data_ok and result.measured_cycles == result.predicted_cycles
    assert result.difference is None


def test_a_file_narrows_one_link_of_a_family(tmp_path):
    network = written(tmp_path, ONE_NARROW)
    assert network.links == wc.network("mesh:2x2").links
    assert network.periods == {(0, 1, 0): 4, (1, 0, 0): 4}
    assert set(network.with_options(width=128).periods.values()) == {16}
    assert not network.with_options(width=8).periods
    wc.plan(network, wc.Poll()).save(tmp_path / "poll.json")
    assert wc.load(tmp_path / "poll.json").network.periods == network.periods


@pytest.mark.parametrize("width", ["0", "-8", "2.5", '"wide"', "true"])
def test_a_bad_width_is_refused_with_its_line(tmp_path, width):
    with pytest.raises(InputError, match=r"line 2: the link from 0 to 1: width"):
        written(tmp_path, ONE_NARROW.replace("8", width))


def test_tables_go_round_a_narrow_link(tmp_path):
    routing = routing_for(written(tmp_path, ONE_NARROW).with_options(routing="balanced"))
    assert [link.target for link, _ in routing.path(0, 3)] == [2, 3]


def test_a_sweep_knows_the_rate():
    curve = wc.sweep(narrow_line(8), flits=4, loads=[0.005, 1.0], cycles=200_000)
    # Two of the nine pairs of nodes cross the link each way, and each node offers a third to each.
    assert curve.ideal == pytest.approx(1 / (2 / 3 * 4))
    assert curve.points[0].latency_mean == pytest.approx(curve.zero_load_latency, rel=0.05)
    assert 0.8 * curve.ideal < curve.points[1].accepted < 1.05 * curve.ideal


def test_the_exported_testbench_passes(tmp_path):
    wc.verilog(written(tmp_path, ONE_NARROW), tmp_path / "out")
    sources = sorted(map(str, (tmp_path / "out").glob("*.v")))
    subprocess.run(["iverilog", "-g2012", "-o", tmp_path / "tb", *sources], check=True)
    assert "PASS" in subprocess.check_output(["vvp", tmp_path / "tb"], text=True)


def test_a_call_across_a_narrow_link_is_refused(tmp_path):
    network = narrow_line(8).with_options(calls=[{"name": "sync", "collective": "barrier"}])
    with pytest.raises(InputError, match="narrow link"):
        wc.verilog(network, tmp_path / "out")


def test_the_verdict_warns_that_steps_miss_narrow_links(tmp_path, capsys):
    link = "{ from = 0, to = 1, width = 8, replace = true }"
    (path := tmp_path / "two.toml").write_text(f'network = "line:2"\nlinks = [{link}]')
    for network, warned in ((str(path), True), ("line:2", False)):
        assert main(["plan", network, "allreduce", "--flits", "4"]) == 0
        assert ("go by the cycles" in capsys.readouterr().out) == warned

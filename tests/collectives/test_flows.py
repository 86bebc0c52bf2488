import random
from dataclasses import replace

import numpy as np
import pytest

import wormcast as wc
from wormcast.schedule.checker import check

PIPELINE = [
    wc.Flow(0, [5, 10], flits=8, name="frame"),
    wc.Flow(5, 15, flits=4, after="frame", name="edges"),
    wc.Flow(3, 12, flits=2, name="audio"),
]


def test_flows_deliver_their_blocks_in_order():
    data = np.arange(12, dtype=np.uint32).reshape(4, 3)
    result = wc.run(wc.plan("mesh:2x2", wc.Flows(flows=[(0, "1,3", 2), (0, 3), (2, 3)])), data)
    assert result.data.tolist() == [[0] * 4, [0, 1, 0, 0], [0] * 4, [0, 1, 2, 6]]


def test_the_last_arrival_is_the_measured_time():
    schedule = wc.plan("mesh:4x4", wc.Flows(flows=PIPELINE))
    frame, edges, audio = schedule.latencies
    assert [flow["latency"] for flow in (frame, edges, audio)] == [13, 9, 9]
    assert edges["leaves"] >= frame["leaves"] + 8
    assert wc.run(schedule).measured_cycles == edges["arrives"]
    assert schedule.steps == schedule.bound_steps
    assert schedule.bound_reason == "flow frame, and the flows that wait for it in turn"


@pytest.mark.parametrize("options", [{}, {"period": 100}, {"circuits": True}])
def test_repeating_flows(options):
    schedule = wc.plan("mesh:4x4", wc.Flows(flows=PIPELINE, repeats=5, **options))
    result = wc.run(schedule)
    last = max(flow["arrives"] for flow in schedule.latencies)
    assert result.data_ok
    assert schedule.period_cycles >= options.get("period", 1)
    assert result.measured_cycles == last + 4 * schedule.period_cycles


def test_flows_that_share_a_link_take_turns():
    schedule = wc.plan("line:4", wc.Flows(flows=[(0, 3, 5), (1, 2, 3)]))
    assert (schedule.steps, schedule.bound_steps) == (9, 8)


def test_flows_go_round_a_busy_link():
    assert wc.plan("ring:4", wc.Flows(flows=[(0, 1, 20), (0, 1, 18)])).steps == 20


def test_a_flow_that_does_not_wait_is_caught():
    schedule = wc.plan("mesh:4x4", wc.Flows(flows=PIPELINE))
    hasty = tuple(transfer._replace(after=()) for transfer in schedule.transfers)
    with pytest.raises(wc.CheckError, match="does not wait for 'frame'"):
        check(replace(schedule, transfers=hasty))


@pytest.mark.parametrize("seed", range(12))
def test_random_flows(seed):
    rng = random.Random(seed)
    network = wc.network(
        ["mesh:3x3", "omega:8", "crossbar:8", "ring:8"][seed % 4], ports=seed % 3 or None
    )
    flows = []
    for place in range(12):
        source, *to = rng.sample(range(8), rng.choice([2, 2, 4]))
        flows.append(
            (source, to, rng.randint(1, 6), rng.sample(range(place), min(place, seed % 3)))
        )
    schedule = wc.plan(network, wc.Flows(flows=flows))
    times = schedule.latencies
    assert all(times[i]["leaves"] >= times[j]["arrives"] for i in range(12) for j in flows[i][3])
    if seed < 4:
        result = wc.run(schedule)
        assert result.data_ok
        assert result.measured_cycles == result.predicted_cycles


@pytest.mark.parametrize(
    "text",
    [
        '0,"5,10",8,,frame\n5,15,4,frame,edges\n3,12,2,,audio\n',
        "\ufeffName;From;To;Length (flits);Waits for\r\nframe;x0y0;5,10;8.0;\r\n"
        "edges;5;15;4;frame\r\n\r\naudio;3;12;2;\r\n",
    ],
)
def test_a_csv_file_is_saved_with_the_schedule(text, tmp_path):
    path = tmp_path / "flows.csv"
    path.write_bytes(text.encode())
    wc.plan("mesh:4x4", wc.Flows(flows=path)).save(tmp_path / "plan.json")
    path.unlink()
    loaded = wc.load(tmp_path / "plan.json")
    assert loaded.transfers == wc.plan("mesh:4x4", wc.Flows(flows=PIPELINE)).transfers


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        ([], "no flows"),
        ([(0,)], "flow 0: a flow is"),
        ([(0, 1), (0, 9)], "flow 1: .*9"),
        ([(0, 0)], "its source and a destination"),
        ([(0, 1, 0)], "flits must be"),
        ([(0, 1, 1, "frame")], "unknown flow 'frame'"),
        ([(0, 1, 1, 1), (1, 0, 1, 0)], "wait in a circle"),
        ([(0, 1, 1, (), "a"), (1, 0, 1, (), "a")], "another flow is called 'a'"),
    ],
)
def test_bad_flows(flows, message):
    with pytest.raises(wc.InputError, match=message):
        wc.plan("mesh:2x2", wc.Flows(flows=flows))


def test_a_bad_row_is_named_by_its_line(tmp_path):
    (tmp_path / "flows.csv").write_text("source,to,flits\n0,1,2\n0,1,many\n")
    with pytest.raises(wc.InputError, match="line 3: flits must be a whole number"):
        wc.plan("mesh:2x2", wc.Flows(flows=tmp_path / "flows.csv"))


def test_circuits_must_be_true_or_false():
    with pytest.raises(wc.InputError, match="circuits must be true or false, not 'no'"):
        wc.plan("line:2", wc.Permute(circuits="no"))

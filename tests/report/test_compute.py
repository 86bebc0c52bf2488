"""A workload's compute steps in the trace file and on the page."""

import json

import pytest

import wormcast as wc
from report.pages import hover


@pytest.fixture(scope="module")
def schedule():
    steps = [
        wc.Step(wc.Flows(flows=[(0, 1, 20)]), writes="x"),
        wc.Compute(100, reads="x", name="work", on=1),
    ]
    return wc.plan("line:2", wc.Workload(steps))


def slices(result, path):
    result.save_trace(path)
    events = json.loads(path.read_text())["traceEvents"]
    names = (e for e in events if e["name"] == "process_name")
    (pid,) = (e["pid"] for e in names if e["args"]["name"].endswith("compute"))
    return {e["cat"]: (e["ts"], e["dur"]) for e in events if e["ph"] == "X" and e["pid"] == pid}


def test_the_trace_has_the_compute_as_planned_and_as_measured(schedule, tamper, tmp_path):
    start = schedule.predicted_cycles - 100
    found = slices(wc.run(schedule, trace=True), tmp_path / "a.json")
    assert found == {"planned": (start, 100), "measured": (start, 100)}
    tamper((0, 0), 10)
    late = slices(wc.run(schedule, trace=True), tmp_path / "b.json")
    assert late["planned"] == (start, 100)
    assert late["measured"][0] >= start + 10 and late["measured"][1] == 100


def test_the_page_has_a_row_for_it(schedule, view):
    page, scene = view(wc.run(schedule, trace=True))
    tip = hover(page, scene.locator(".chart canvas"), 0.7, 0.1)
    assert "node 1, compute" in tip and "measured: work at 1" in tip
    assert "critical path" in scene.text_content()

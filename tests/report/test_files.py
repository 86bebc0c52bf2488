"""The trace file, the notebook's output, and the commands that write them."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise

import pytest

import wormcast as wc
from wormcast import limits
from wormcast.cli import main
from wormcast.report import perfetto


def threads(path):
    """The slices of each (process, thread), by name."""
    events = json.loads(path.read_text())["traceEvents"]
    assert {event["ph"] for event in events} == {"M", "X"}
    names = {(e["name"], e["tid"]): e["args"].get("name") for e in events if e["ph"] == "M"}
    found = defaultdict(list)
    for e in (event for event in events if event["ph"] == "X"):
        key = names["process_name", e["pid"]], names["thread_name", e["tid"]]
        found[key].append((e["ts"], e["dur"], e["name"]))
    return found


def test_a_trace_file_has_each_link_and_lane_planned_and_measured(tmp_path, tamper):
    tamper((0, 0), 5)
    path = tmp_path / "trace.json"
    assert main(["run", "line:2", "multicast", "--flits", "3", "--trace", str(path)]) == 1
    assert threads(path) == {
        ("tree: links", "link 0 -> 1, planned"): [(1, 3, "0")],
        ("tree: links", "link 0 -> 1, measured"): [(6, 3, "0")],
        ("tree: lanes", "node 1, lane 0, planned"): [(3, 3, "0")],
        ("tree: lanes", "node 1, lane 0, measured"): [(8, 3, "0")],
    }


def test_slices_never_overlap_and_add_up_to_the_counters(tmp_path, polls):
    polls.save_trace(path := tmp_path / "trace.json")
    flits = Counter()
    for (process, thread), slices in threads(path).items():
        assert all(a[0] + a[1] <= b[0] for a, b in pairwise(slices))
        flits[process, thread.rpartition(" ")[2]] += sum(length for _, length, _ in slices)
    for result in polls:
        assert flits[f"{result.algorithm}: links", "measured"] == sum(result.link_flits.values())


def test_a_run_with_no_trace_has_no_measured_track(tmp_path, polls):
    with pytest.warns(UserWarning, match="holds only its plan"):
        replace(polls[0], trace=None).save_trace(path := tmp_path / "trace.json")
    assert {thread.rpartition(" ")[2] for _, thread in threads(path)} == {"planned"}


def test_a_long_loop_is_cut_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SHOWN_SPANS", 7)
    schedule = replace(wc.plan("line:2", "multicast"), repeats=60_000, period=10)
    with pytest.warns(UserWarning, match="stops at cycle 33"):
        schedule.save_trace(path := tmp_path / "trace.json")
    slices = threads(path)["tree: links (cut at cycle 33)", "link 0 -> 1, planned"]
    assert [start for start, _, _ in slices] == [1, 11, 21, 31]


def test_an_interrupt_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, capsys):
    def interrupted(*_):
        yield "{}"
        raise KeyboardInterrupt

    monkeypatch.setattr(perfetto, "_events", interrupted)
    (path := tmp_path / "trace.json").write_text("old")
    assert main(["plan", "line:2", "poll", "--trace", str(path)]) == 130
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
    assert capsys.readouterr().err == "wormcast: interrupted\n"


@pytest.mark.parametrize(
    "command",
    ["plan line:2 poll", "run line:2 poll", "compare line:2 poll", "sweep line:2 --loads 0.1"],
)
def test_a_report_leaves_the_json_alone(command, tmp_path, capsys):
    path = tmp_path / "new" / "report.html"
    assert main([*command.split(), "--json", "--report", str(path)]) == 0
    output, errors = capsys.readouterr()
    assert json.loads(output) and not errors
    tag = "planned" if command.startswith("plan") else "measured"
    tags = Outline(path.read_text(encoding="utf-8")).classes
    assert {each for each in tags if each.startswith("tag ")} == {f"tag {tag}"}


class Outline(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.classes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.classes.add(dict(attributes).get("class", ""))

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_schedules_results_and_sweeps_display_themselves(polls):
    sweep = wc.sweep("line:2", loads=[0.1], cycles=200)
    for subject, rows, picture in [
        (polls[0].schedule, 1, "iframe"),
        (polls[0], 1, "iframe"),
        (polls, len(polls), "iframe"),
        (sweep, 1, "img"),
    ]:
        shown = Outline(subject._repr_html_())
        assert shown.tags.count("tr") == 1 + rows
        assert picture in shown.tags and not {"script", "style"} & set(shown.tags)
    assert str(polls[-1].measured_cycles) in Outline(polls._repr_html_()).texts


def test_a_network_too_large_to_draw_keeps_its_table(tmp_path, polls, monkeypatch):
    monkeypatch.setattr(limits, "DRAWN_LINKS", 10)
    polls.save_report(path := tmp_path / "report.html")
    page = Outline(path.read_text(encoding="utf-8"))
    assert "table" in page.tags and "canvas" not in page.tags
    assert "The network is not drawn: it has more than 10 links." in page.texts


@pytest.mark.parametrize(
    ("task", "said"),
    [
        (wc.Gather(flits=3), "Blocks of 3 flits."),
        (wc.Gather(counts=[1, 2, 0]), "Blocks of up to 2 flits."),
        (wc.Flows(flows=[(0, 1, 5), (1, 2, 7)]), "2 flows."),
        (wc.Barrier(each=["0,1"]), "Signals of 1 flit."),
        (wc.Workload([wc.Gather(flits=4), wc.Scatter(flits=6)]), "A workload of 2 steps."),
    ],
)
def test_the_heading_says_what_is_moved(task, said, tmp_path):
    wc.plan("line:3", task).save_report(tmp_path / "plan.html")
    assert said in (tmp_path / "plan.html").read_text().partition("</header>")[0]

"""The cut that a poll names proves its bound. These tests read only the words."""

import re
from collections import Counter
from importlib import import_module
from random import Random

import networkx as nx
import pytest

import wormcast as wc
from random_networks import random_network

#: Six leaves behind one link, and a second arm, so that the station has a port to spare.
BROOM = nx.Graph([(0, 1), (0, 2), (2, 3), *((3, leaf) for leaf in range(4, 10))])
#: The leaves are behind two links that are far from the station.
NECK = nx.Graph([(0, 1), (0, 2), (0, 3), (1, 4), (2, 4), (3, 4), (4, 5), (4, 6)])
NECK.add_edges_from((hub, leaf) for hub in (5, 6) for leaf in range(7, 15))
CUT = r"to end by step (\d+), the (\S+) \w+ from (.*) must each cross (.*), which .* only ([\d,]+)"


@pytest.mark.parametrize(
    ("network", "task", "steps", "reason"),
    [
        ("line:4", wc.Poll(), 6, "the distance to node 3 and back"),
        ("hypercube:5", wc.Poll(), 10, "the distance to node 31 and back"),
        (
            "mesh:8x8",
            wc.Poll(),
            34,
            "61 of the 63 responses can arrive no sooner than step 4,"
            " and must then pass node 0's 2 ports",
        ),
        (
            "ring:5",
            wc.Poll(flits=4),
            9,
            "4 responses of 4 flits can arrive no sooner than step 2,"
            " and must then pass node 0's 2 ports",
        ),
        # A leaf hears in step 3, and its response is at node 2 after step 5.
        (
            BROOM,
            wc.Poll(),
            11,
            "to end by step 10, the 6 responses from 4, 5, 6, 7, 8, 9 must each cross"
            " 2>0 in steps 6-10, which is a cut with room for only 5",
        ),
        # A leaf hears in step 4, its response is at 5 or 6 after step 5, and has 3 hops to go.
        (
            NECK,
            wc.Poll(),
            11,
            "to end by step 10, the 8 responses from 7, 8, 9, 10, 11 and 3 more must each cross"
            " 5>4 or 6>4 in steps 6-8, which is a cut with room for only 6",
        ),
    ],
)
def test_what_sets_the_bound(network, task, steps, reason):
    for algorithm in ("flow", "naive"):
        schedule = wc.plan(network, task, algorithm=algorithm)
        assert (schedule.bound_steps, schedule.bound_reason) == (steps, reason)


def read(reason):
    """The steps, the flits, the room, and the room of each (link or ports, step)."""
    steps, flits, _, listing, room = re.match(CUT, reason).groups()
    steps, flits, room = (int(n.replace(",", "")) for n in (steps, flits, room))
    slots = Counter()
    for part in listing.split(", or "):
        if found := re.fullmatch(r"(.*) in steps? (\d+)(?:-(\d+))?", part):
            for name in found[1].split(" or "):
                ports = re.fullmatch(r"node .*'s (\d+) ports?", name)
                for step in range(int(found[2]), int(found[3] or found[2]) + 1):
                    slots["ports" if ports else name, step] += int(ports[1]) if ports else 1
    return steps, flits, room, slots


def trapped(schedule, steps, slots, names=None):
    """The flits, of all nodes or of some, that cannot arrive in time without a slot."""
    network, task = schedule.network, schedule.task
    station = network.endpoints[task.root]
    # The last step in which a flit can leave each router. Of parallel links, the quickest are cut.
    open_ports = [step for step in range(steps + 1) if not slots["ports", step]]
    last, changed = {station: max(open_ports) + 1}, True
    while changed:
        changed = False
        for link in network.links:
            name = f"{network.nodes[link.source]}>{network.nodes[link.target]}"
            twins = sorted(network.outgoing[link.source], key=lambda x: x.latency)
            rank = [x for x in twins if x.target == link.target].index(link)
            for step in range(last.get(link.source, 0) + 1, steps + 1):
                if slots[name, step] <= rank and step + link.latency <= last.get(link.target, 0):
                    last[link.source], changed = step, True
    heard = network.distances(station)
    polled = map(network.endpoint, names) if names else task.members(network)[1]
    routers = [network.endpoints[endpoint] for endpoint in polled]
    # A response from the station's own router arrives in step 2 at the earliest.
    return task.flits * sum(last.get(r, 0) < (heard[r] + 1 if r != station else 3) for r in routers)


def assert_proven(schedule):
    steps, flits, room, slots = read(schedule.bound_reason)
    lost = re.search(r"the query is in their way for (\d+) step", schedule.bound_reason)
    assert steps + 1 + (int(lost[1]) if lost else 0) == schedule.bound_steps
    assert trapped(schedule, steps, slots) >= flits > room == slots.total()
    named = re.match(CUT, schedule.bound_reason)[3].split(" and ")[0].split(", ")
    assert trapped(schedule, steps, slots, named) == len(named) * schedule.task.flits


def test_the_named_cut_proves_the_bound():
    cuts = Counter()
    for seed in range(200):
        network, random = random_network(seed, one_way=seed % 3 == 0), Random(seed)
        task = wc.Poll(root=random.randrange(len(network.endpoints)), flits=1 + seed % 5 // 4 * 2)
        schedule = wc.plan(network, task, ports=random.choice(["all", "all", 2]))
        if "must each cross" in schedule.bound_reason:
            assert_proven(schedule)
            cuts["is a cut" in schedule.bound_reason] += 1
    assert cuts[True] > 25 and cuts[False]


def test_the_cuts_of_the_short_cuts_for_large_networks(monkeypatch):
    monkeypatch.setattr(import_module("wormcast.collectives.poll.flow"), "_FEW", 24)
    graphs = (nx.connected_watts_strogatz_graph(70, 4, 0.1, seed=seed) for seed in range(8))
    schedules = [wc.plan(graph, wc.Poll()) for graph in graphs]
    schedules.append(wc.plan("mesh:16x16", wc.Poll(root="x1y1")))
    cuts = [schedule for schedule in schedules if "must each cross" in schedule.bound_reason]
    assert len(cuts) > 3
    for schedule in cuts:
        assert_proven(schedule)


def test_a_cut_with_a_gap_proves_nothing():
    schedule = wc.plan(NECK, wc.Poll())
    steps, flits, _, slots = read(schedule.bound_reason)
    for slot in list(slots):
        assert trapped(schedule, steps, slots - Counter([slot])) < flits


def test_a_plain_cut_is_preferred_to_links_in_series():
    # Two halls, joined by a2-b3 and by the slow a4-b1.
    links = "ctl-a2 ctl-a3 a1-a2 a2-a3 a3-a4 a4-a1 a2-b3 b1-b2 b2-b3 b3-b4 b4-b5 b5-b6 b6-b1 b2-b5"
    links += " b4-c1 b4-c2 b4-c3 b6-c1 b6-c4 b6-c5 c2-c3 b2-d1 b2-d2 b2-d3"
    graph = nx.Graph(link.split("-") for link in links.split())
    graph.add_edge("a4", "b1", latency=3)
    schedule = wc.plan(graph, wc.Poll(root="ctl"))
    assert_proven(schedule)
    assert (
        "cross b3>a2 in steps 7-12, or b1>a4 in steps 7-9, which is a cut" in schedule.bound_reason
    )


def test_a_wide_cut_is_cut_short():
    graph = nx.complete_bipartite_graph(10, 40)
    graph.add_edges_from(("station", hub) for hub in range(10))
    graph.add_edges_from(("station", f"spare{n}") for n in range(9))
    reason = wc.plan(graph, wc.Poll(root="station")).bound_reason
    assert reason.startswith("to end by step 6, the 40 responses from 10, 11, 12, 13, 14 and 35")
    assert reason.endswith("in steps 4-6, or 2 other links, which is a cut with room for only 30")

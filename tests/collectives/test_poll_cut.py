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


@pytest.mark.parametrize(
    ("network", "task", "steps", "reason"),
    [
        ("line:4", wc.Poll(), 6, "the distance to node 3 and back"),
        ("hypercube:5", wc.Poll(), 10, "the distance to node 31 and back"),
        ("mesh:8x8", wc.Poll(), 34, "from step 4 on, 61 responses must pass node 0's 2 ports"),
        (
            "ring:5",
            wc.Poll(flits=4),
            9,
            "from step 2 on, 4 responses of 4 flits must pass node 0's 2 ports",
        ),
        # A leaf hears in step 3, and its response is at node 2 after step 5.
        (
            BROOM,
            wc.Poll(),
            11,
            "to end by step 10, 6 responses must cross a cut with room for 5: 2>0 in steps 6-10",
        ),
        # A leaf hears in step 4, its response is at 5 or 6 after step 5, and has 3 hops to go.
        (
            NECK,
            wc.Poll(),
            11,
            "to end by step 10, 8 responses must cross a cut with room for 6:"
            " 5>4, 6>4 in steps 6-8",
        ),
    ],
)
def test_what_sets_the_bound(network, task, steps, reason):
    for algorithm in ("flow", "naive"):
        schedule = wc.plan(network, task, algorithm=algorithm)
        assert (schedule.bound_steps, schedule.bound_reason) == (steps, reason)


def read(reason):
    """The steps, the flits, the room, and the room of each (link or ports, step)."""
    head, listing = reason.split(": ")
    steps, flits, room = (int(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d+)*", head))
    slots = Counter()
    for part in listing.split("; "):
        if found := re.fullmatch(r"(.*) in steps? (\d+)(?:-(\d+))?", part):
            for name in found[1].split(", "):
                ports = re.fullmatch(r"node .*'s (\d+) ports?", name)
                for step in range(int(found[2]), int(found[3] or found[2]) + 1):
                    slots["ports" if ports else name, step] += int(ports[1]) if ports else 1
    return steps, flits, room, slots


def trapped(schedule, steps, slots):
    """The flits that cannot arrive in time without a slot, even if they may wait anywhere."""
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
    routers = [network.endpoints[endpoint] for endpoint in task.members(network)[1]]
    # A response from the station's own router arrives in step 2 at the earliest.
    return task.flits * sum(last.get(r, 0) < (heard[r] + 1 if r != station else 3) for r in routers)


def assert_proven(schedule):
    steps, flits, room, slots = read(schedule.bound_reason)
    lost = re.search(r"the query is in their way for (\d+) step", schedule.bound_reason)
    assert steps + 1 + (int(lost[1]) if lost else 0) == schedule.bound_steps
    assert trapped(schedule, steps, slots) >= flits > room == slots.total()


@pytest.mark.parametrize("first", [0, 100])
def test_the_named_cut_proves_the_bound(first):
    cuts = 0
    for seed in range(first, first + 100):
        network, random = random_network(seed, one_way=seed % 3 == 0), Random(seed)
        task = wc.Poll(root=random.randrange(len(network.endpoints)), flits=1 + seed % 5 // 4 * 2)
        schedule = wc.plan(network, task, ports=random.choice(["all", "all", 2]))
        if "cut" in schedule.bound_reason:
            assert_proven(schedule)
            cuts += 1
    assert cuts > 15


def test_the_cuts_of_the_short_cuts_for_large_networks(monkeypatch):
    monkeypatch.setattr(import_module("wormcast.collectives.poll.flow"), "_FEW", 24)
    graphs = (nx.connected_watts_strogatz_graph(70, 4, 0.1, seed=seed) for seed in range(8))
    schedules = [wc.plan(graph, wc.Poll()) for graph in graphs]
    schedules.append(wc.plan("mesh:16x16", wc.Poll(root="x1y1")))
    cuts = [schedule for schedule in schedules if "cut" in schedule.bound_reason]
    assert len(cuts) > 3
    for schedule in cuts:
        assert_proven(schedule)


def test_a_cut_with_a_gap_proves_nothing():
    schedule = wc.plan(NECK, wc.Poll())
    steps, flits, _, slots = read(schedule.bound_reason)
    for slot in list(slots):
        assert trapped(schedule, steps, slots - Counter([slot])) < flits


def test_a_wide_cut_is_cut_short():
    graph = nx.complete_bipartite_graph(10, 40)
    graph.add_edges_from(("station", hub) for hub in range(10))
    graph.add_edges_from(("station", f"spare{n}") for n in range(9))
    reason = wc.plan(graph, wc.Poll(root="station")).bound_reason
    assert reason.startswith("to end by step 6, 40 responses must cross a cut with room for 30: ")
    assert reason.endswith("7>station in steps 4-6; and 2 more")

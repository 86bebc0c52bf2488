"""Set each paper's claims beside what the RTL measures. It prints the tables in docs/papers.md."""

import wormcast as wc
from wormcast.routing import prove, routing_for


def run(network, collective, algorithm=None):
    result = wc.run(wc.plan(network, collective, algorithm=algorithm))
    assert not result.problems, result.problems
    return result


def polling():
    yield "Network", "Theorem 1", "Optimum", "Tree", "Naive", "Cycles of the optimum"
    for network in ("ring:8", "torus:5x5", "hypercube:5", "star-graph:4", "ccc:4"):
        best = run(network, wc.Poll())
        tree, naive = (wc.plan(network, "poll", algorithm=name).steps for name in ("tree", "naive"))
        yield network, best.facts["theorem1_steps"], best.steps, tree, naive, best.measured_cycles


def multicast():
    yield "Root", "Lemma 5's rounds", "Rounds", "Link stalls", "Lemma 5's cycles", "Cycles"
    for root in ("x0y0", "x0y7", "x4y4"):
        result = run("mesh:8x8", wc.Multicast(root=root, flits=16), "adoc")
        facts, stalls = result.facts, sum(result.link_stalls.values())
        rounds, cycles = facts["lemma5_rounds"], facts["lemma5_cycles"]
        yield root, rounds, result.steps, stalls, cycles, result.measured_cycles


def hypercube_routing():
    yield "Routing", "Failed", "Path from 0 to 7", "VCs", "Free of deadlock"
    for name, failed in (("left-to-right", ""), ("right-to-left", ""), ("right-to-left", "1")):
        network = wc.network("hypercube:3", routing=name, fail_nodes=failed or None)
        routing = routing_for(network)
        path = " ".join(["000", *(f"{link.target:03b}" for link, _ in routing.path(0, 7))])
        yield name, failed or "none", path, routing.vcs, prove(network).deadlock_free


def periodic():
    yield "Protocol on line:8", "Periods", "Measured", "Measured delays", "Peak", "Measured peak"
    for name in ("e1", "l1", "p1"):
        facts = run("line:8", wc.Periodic(), name).facts
        keys = "period", "measured_period", "measured_delay"
        columns = (" ".join(str(row[key]) for row in facts["distances"]) for key in keys)
        yield name, *columns, facts["peak_bandwidth"], facts["measured_peak_bandwidth"]


def data_movement():
    yield "Random access read", "Unit routes", "Cycles", "Cycles of a direct schedule"
    for network in ("mesh:4x4", "hypercube:4", "shuffle-exchange:4"):
        paper, direct = (run(network, wc.Read(), name) for name in ("nassimi-sahni", "direct"))
        yield network, paper.facts["unit_routes"], paper.measured_cycles, direct.measured_cycles


def tables():
    for paper in (polling, multicast, hypercube_routing, periodic, data_movement):
        header, *rows = paper()
        lines = (" | ".join(map(str, row)) for row in (header, ["---"] * len(header), *rows))
        yield "".join(f"| {line} |\n" for line in lines)


if __name__ == "__main__":
    print(*tables(), sep="\n")

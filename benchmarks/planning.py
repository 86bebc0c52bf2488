"""The CPU time to build a network, plan a poll or a multicast on it, and check the schedule.

    python benchmarks/planning.py [PART OF A CASE'S NAME ...]

Each case runs in a new process. The time includes importing Wormcast, but not making a graph.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from random import Random
from time import process_time


def clusters(nx, count, bridges):
    """Random 4-regular graphs in a row, each joined to the next by a few links."""
    size, random = 1000 // count, Random(1)
    graph = nx.disjoint_union_all(nx.random_regular_graph(4, size, seed=i) for i in range(count))
    for a, b in pairwise(range(0, 1000, size)):
        for _ in range(bridges):
            graph.add_edge(a + random.randrange(size), b + random.randrange(size))
    return graph


def dumbbell(nx):
    """Two clusters at the ends of a long ladder."""
    graph = nx.disjoint_union_all(
        [
            nx.random_regular_graph(4, 300, seed=1),
            nx.ladder_graph(200),
            nx.random_regular_graph(4, 300, seed=2),
        ]
    )
    graph.add_edges_from([(1, 300), (2, 500), (499, 700), (699, 701)])
    return graph


#: Graphs of about 1,000 nodes. Each is polled from its first node, and from its busiest.
GRAPHS = {
    "random tree": lambda nx: nx.random_labeled_tree(1000, seed=1),
    "ladder": lambda nx: nx.ladder_graph(500),
    "3-regular": lambda nx: nx.random_regular_graph(3, 1000, seed=1),
    "small world": lambda nx: nx.connected_watts_strogatz_graph(1000, 4, 0.02, seed=1),
    "scale-free": lambda nx: nx.barabasi_albert_graph(1000, 2, seed=1),
    "geometric": lambda nx: nx.random_geometric_graph(1000, 0.05, seed=2),
    "2 clusters": lambda nx: clusters(nx, 2, 2),
    "10 clusters": lambda nx: clusters(nx, 10, 2),
    "dumbbell": dumbbell,
}
#: Network, collective, algorithm, root.
CASES = [
    ("mesh:8x8", "poll", "flow", 27),
    ("mesh:64x64", "poll", "flow", 2080),
    ("mesh:64x64", "poll", "flow", 1),
    ("hypercube:12", "poll", "tree", 0),
    ("hypercube:16", "poll", "flow", 0),
    ("line:1000", "poll", "flow", 0),
    *((name, "poll", "flow", root) for name in GRAPHS for root in (0, "busiest")),
    ("hypercube:16", "multicast", "tree", 0),
    ("mesh:64x64", "multicast", "adoc", 2080),
    ("mesh:64x64", "multicast", "unicast", 2080),
]


def measure(name, collective, algorithm, root):
    spec, station = name, root
    if name in GRAPHS:
        import networkx as nx

        graph = GRAPHS[name](nx)
        largest = graph.subgraph(max(nx.connected_components(graph), key=len))
        spec = nx.convert_node_labels_to_integers(largest)
        station = max(spec, key=spec.degree) if root == "busiest" else root
    began = process_time()
    import wormcast as wc
    from wormcast.collectives import by_name

    schedule = wc.plan(spec, by_name(collective)(root=station), algorithm=algorithm)
    seconds = process_time() - began
    return (
        f"| {name} | {collective} `{algorithm}` | {root} | {schedule.bound_steps} |"
        f" {schedule.steps} | {seconds:.2f} |"
    )


if __name__ == "__main__":
    print("| Network | Algorithm | Root | Bound | Steps | Seconds |\n|---|---|---|---|---|---|")
    for case in CASES:
        if any(part in " ".join(case[:3]) for part in sys.argv[1:] or [""]):
            with ProcessPoolExecutor(1) as pool:
                print(pool.submit(measure, *case).result(), flush=True)

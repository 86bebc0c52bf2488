"""CPU seconds to make a network: large families, and a file of 1,000 routers in each format."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx

#: Run in a new process, so that the time includes the imports.
TIMER = """
import sys, time
start = time.process_time()
import wormcast
wormcast.network(sys.argv[1])
print(f"{time.process_time() - start:.2f}")
"""


def write_files(folder: Path) -> None:
    graph = nx.random_regular_graph(4, 1000, seed=1)
    nx.write_graphml(graph, folder / "net.graphml")
    nx.write_gml(graph, folder / "net.gml")
    terminals = "".join(f"router {node} node {node}\n" for node in graph)
    for kind, (head, link, tail) in {
        "toml": ("links = [\n", "[{}, {}],\n", "]"),
        "dot": ("graph {\n", "{} -- {}\n", "}"),
        "anynet": (terminals, "router {} router {}\n", ""),
        "edges": ("", "{} {}\n", ""),
        "csv": ("source,target\n", "{},{}\n", ""),
    }.items():
        links = "".join(link.format(*edge) for edge in graph.edges)
        (folder / f"net.{kind}").write_text(head + links + tail)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        write_files(Path(folder))
        for spec in ["mesh:8x8", "torus:64x64", "hypercube:16", *sorted(Path(folder).iterdir())]:
            seconds = subprocess.check_output([sys.executable, "-c", TIMER, spec], text=True)
            print(f"{Path(spec).name:14}{seconds.strip()} s")

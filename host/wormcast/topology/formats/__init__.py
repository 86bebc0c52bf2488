"""Networks from files. The extension chooses the reader."""

from pathlib import Path

from wormcast.errors import unknown
from wormcast.topology.formats.anynet import read_anynet
from wormcast.topology.formats.dot import read_dot
from wormcast.topology.formats.edges import read_csv, read_edges
from wormcast.topology.formats.gml import read_gml
from wormcast.topology.formats.graphml import read_graphml
from wormcast.topology.formats.toml import read_toml
from wormcast.topology.network import Network

READERS = {
    ".toml": read_toml,
    ".graphml": read_graphml,
    ".gml": read_gml,
    ".dot": read_dot,
    ".gv": read_dot,
    ".anynet": read_anynet,
    ".edges": read_edges,
    ".edgelist": read_edges,
    ".csv": read_csv,
    ".tsv": read_csv,
}


def read(path: Path) -> Network:
    """The network in a file."""
    if path.suffix.lower() not in READERS:
        raise unknown(f"extension for the network file {path},", path.suffix, READERS)
    return READERS[path.suffix.lower()](path)

"""One kind of tile, lowered: a graph of bytes over a frame of numbered slots."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .graph import Graph

LANES = 32
"""Tiles that share a frame. A slot is one byte of each: an AVX2 register, or two of NEON's."""

ADDRESS_BYTES = 3


class Port(NamedTuple):
    """A port of one bit is a mask. A wider one is bytes, with anything above its top bit."""

    width: int
    signed: bool
    slots: list[int]
    stores: list[int]  # the nodes that bring an output's slots up to date


class Access(NamedTuple):
    """A port of a deep memory. Its slots are an enable, the address, then `size` of data."""

    port: int
    first: int  # the slot of the first byte that it reaches in row 0
    stride: int  # slots a row
    size: int


@dataclass
class Circuit:
    graph: Graph = field(default_factory=Graph)
    slots: int = 0
    init: dict[int, int] = field(default_factory=dict)  # the slots that do not start at 0
    inputs: dict[str, Port] = field(default_factory=dict)
    outputs: dict[str, Port] = field(default_factory=dict)
    edge: list[int] = field(default_factory=list)  # the stores and writes of a clock edge

    def allocate(self, count: int) -> int:
        self.slots += count
        return self.slots - count

    def store(self, slot: int, node: int) -> int:
        return self.graph.add(("store", slot, node))

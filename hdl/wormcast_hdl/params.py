"""The plain, fully resolved record from which the gateware is built.

A router's ports are numbered alike throughout a network: `Config.slots` links first, then
`Config.lanes` lanes for each of its endpoints. An endpoint's lanes are its stream ports, its
traffic source, its join's operands and its sequencer's lanes, in that order.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wormcast_hdl.grid import Grid


@dataclass(frozen=True)
class SequencerSize:
    """The size of each lane of a sequencer."""

    #: The most lanes of any endpoint.
    lanes: int = 1
    words: int = 512
    instructions: int = 512
    #: The most passes through a program.
    repeats: int = 1 << 16
    #: Whether a lane can combine two blocks as it sends.
    combine: bool = True


@dataclass(frozen=True)
class Config:
    """What all tiles of a network share."""

    routers: int
    endpoints: int
    #: The most links into or out of any router, and the most endpoints on any.
    slots: int
    seats: int = 1
    width: int = 32
    #: Flits of buffer for each VC of a one-cycle link.
    depth: int = 2
    longest_link: int = 1
    vcs: int = 1
    #: The routing uses the first VCs. Only labels lead to the others.
    routed_vcs: int = 1
    #: The last VC is reserved for circuits, and goes first.
    circuits: bool = False
    #: Routes by arithmetic. Without it, routes come from tables.
    grid: Grid | None = None
    #: Rows in each label table.
    labels: int = 0
    streams: int = 1
    tid: bool = True
    #: Carry TKEEP, and so many bits of TUSER.
    keep: bool = False
    user: int = 0
    #: Message classes. Each has its own VCs, and stream lane `k` is of class `k % classes`.
    classes: int = 1
    #: So many of the stream lanes, the last ones, are the ends of circuits.
    circuit_lanes: int = 0
    #: Multicast groups, and the most ways in which a group's trees go on from one link.
    groups: int = 0
    variants: int = 1
    #: The last VC of each class is reserved for the groups.
    group_vc: bool = False
    #: Flits of store-and-forward buffer at each stream port into the network.
    packet_buffer: int = 0
    #: Each endpoint's streams have a clock of their own.
    clocks: bool = False
    #: The tables that are constants even if there is a bus: `routes`, `labels`, `groups`.
    fixed: tuple[str, ...] = ("groups",)
    #: A source and a meter at each endpoint; the packets in its table, and the most flits in one.
    traffic: bool = False
    traffic_rows: int = 256
    traffic_flits: int = 64
    sequencer: SequencerSize | None = None
    #: The most streams that a router can combine into one.
    join: int = 0
    #: Count the flits and stalls of each link.
    counters: bool = False
    counter_bits: int = 32
    #: The registers are behind AXI4-Lite, and each endpoint's core starts its own sequencer.
    axi: bool = False
    #: For simulation: mark each sequencer's flits, and show the marks that leave each port.
    trace: bool = False

    @property
    def hosted(self) -> bool:
        """Whether there is a register bus."""
        loads = self.groups > 0 and "groups" not in self.fixed
        return self.traffic or self.counters or self.sequencer is not None or loads

    def loadable(self, table: str) -> bool:
        """Whether a table is RAM that the host loads. If not, it is a constant."""
        return self.hosted and table not in self.fixed

    @property
    def forks(self) -> bool:
        """Whether a flit may want several outputs."""
        return self.groups > 0 or (self.labels > 0 and not self.circuit_lanes)

    @property
    def packet_lanes(self) -> int:
        return self.streams - self.circuit_lanes

    @property
    def class_vcs(self) -> int:
        """The VCs of each class. Those of class 0 come first."""
        return (self.vcs - self.circuits) // self.classes

    def plain_vc(self, vc: int) -> int:
        """The VC of class 0 that matches one of any class. Tables and requests name only those."""
        return vc % self.class_vcs if vc < self.vcs - self.circuits else vc

    @property
    def first_join_lane(self) -> int:
        return self.streams + self.traffic

    @property
    def first_sequencer_lane(self) -> int:
        return self.first_join_lane + self.join

    @property
    def lanes(self) -> int:
        return self.first_sequencer_lane + (self.sequencer.lanes if self.sequencer else 0)

    @property
    def ports(self) -> int:
        return self.slots + self.seats * self.lanes

    def port(self, seat: int, lane: int) -> int:
        """The router's port for one lane of one of its endpoints."""
        return self.slots + seat * self.lanes + lane

    def channel(self, port: int, vc: int = 0) -> int:
        """The bit of a request that stands for a port's VC. A lane has one."""
        return min(port, self.slots) * (self.vcs - 1) + port + vc

    def buffer(self, latency: int) -> int:
        """The flits that a router stores for each VC of an incoming link.

        On one VC, the sender's output register is part of the depth, and a longer link brings its
        own buffers. On more, the router stores a flit for each cycle of a credit's round trip.
        """
        return self.depth - 1 if self.vcs == 1 else self.depth + 2 * (latency - 1)


@dataclass(frozen=True)
class Kind:
    """What sets one tile's circuit apart. Tiles of a kind differ only in constant inputs."""

    #: The latency of the link into each slot, or 0 where there is none.
    inputs: tuple[int, ...]
    #: Whether a link leaves each slot.
    outputs: tuple[bool, ...]
    seats: int
    #: The lanes of each of its sequencers.
    lanes: int = 0
    #: If they are known, the only (port, VC) pairs from which and onto which link a flit turns.
    turns: frozenset[tuple[tuple[int, int], tuple[int, int]]] | None = None

    @property
    def links_out(self) -> list[int]:
        return [slot for slot, there in enumerate(self.outputs) if there]


class Connection(NamedTuple):
    """A link, from one router's output slot to another's input slot."""

    source: int
    source_slot: int
    target: int
    target_slot: int
    latency: int = 1


class Circuit(NamedTuple):
    """A circuit, from a lane of one endpoint to a lane of another."""

    source: int
    source_lane: int
    target: int
    target_lane: int


@dataclass(frozen=True)
class Params:
    """A whole network."""

    config: Config
    kinds: tuple[Kind, ...]
    connections: tuple[Connection, ...]
    #: The router of each endpoint, and its seat there.
    endpoints: tuple[tuple[int, int], ...]
    #: The rows of the tables that are constants, by (router, port).
    routes: Mapping[tuple[int, int], list[int]] = field(default_factory=dict)
    labels: Mapping[tuple[int, int], list[int]] = field(default_factory=dict)
    groups: Mapping[tuple[int, int], list[int]] = field(default_factory=dict)
    #: With fixed groups, each endpoint's `MEMBERSHIP` of each.
    memberships: Mapping[int, list[int]] = field(default_factory=dict)
    circuits: tuple[Circuit, ...] = ()

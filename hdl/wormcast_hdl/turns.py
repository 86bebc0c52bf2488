"""Which inputs of a router can reach which outputs. A turn that cannot occur costs no logic."""

from dataclasses import replace
from typing import NamedTuple

from wormcast_hdl.flit import route_rows
from wormcast_hdl.params import Config, Kind, Params

#: Up to so many routers, it is worth making each a circuit of its own.
_FEW = 32


class Channel(NamedTuple):
    """One VC of a port."""

    port: int
    vc: int = 0


def local_ports(config: Config, kind: Kind) -> list[int]:
    """The ports of a router's lanes."""
    lanes = range(config.first_sequencer_lane + kind.lanes)
    return [config.port(seat, lane) for seat in range(kind.seats) for lane in lanes]


def turns(config: Config, kind: Kind) -> dict[Channel, dict[Channel, int]]:
    """For each input channel, the output channels that it can reach, numbered."""

    def channels(slots: tuple[int, ...]) -> list[Channel]:
        links = [
            Channel(s, vc) for s, there in enumerate(slots) if there for vc in range(config.vcs)
        ]
        return links + [Channel(port) for port in local_ports(config, kind)]

    def occurs(source: Channel, target: Channel) -> bool:
        turn = tuple((port, config.plain_vc(vc)) for port, vc in (source, target))
        known = kind.turns is None or target.port >= config.slots or turn in kind.turns
        return known and _possible(config, source, target)

    outputs = channels(kind.outputs)
    return {
        source: {o: n for n, o in enumerate(o for o in outputs if occurs(source, o))}
        for source in channels(kind.inputs)
    }


def narrowed(params: Params) -> Params:
    """The network with only the turns that its routing tables name, if they alone route it."""
    config = params.config
    if config.grid or config.hosted or config.labels or config.groups or config.routers > _FEW:
        return params
    # A table stands before the port that it routes for.
    ahead = {(c.source, c.source_slot): (c.target, c.target_slot) for c in params.connections}
    rows, links = route_rows(config) // config.routed_vcs, config.channel(config.slots)
    named: list[set[tuple[Channel, Channel]]] = [set() for _ in params.kinds]
    for at, table in params.routes.items():
        router, port = ahead.get(at, at)
        named[router] |= {
            (Channel(port, row // rows), Channel(*divmod(entry - 1, config.vcs)))
            for row, entry in enumerate(table)
            if 1 <= entry <= links
        }
    kinds = (replace(k, turns=frozenset(t)) for k, t in zip(params.kinds, named, strict=True))
    return replace(params, kinds=tuple(kinds))


def _possible(config: Config, source: Channel, target: Channel) -> bool:
    grid, routed = config.grid, config.routed_vcs
    if min(source.port, target.port) >= config.slots:
        return _role(config, source.port) == _role(config, target.port)
    if message_class(config, source) != message_class(config, target):
        return False
    if max(source.port, target.port) >= config.slots:
        return True
    source, target = (Channel(port, config.plain_vc(vc)) for port, vc in (source, target))
    if config.group_vc and config.class_vcs - 1 in (source.vc, target.vc):
        # On their own VC, the groups cross a grid in dimension order, as if it were a mesh.
        mesh = grid and replace(grid, wrap=False, adaptive=False, dateline=False)
        ports = (source.port, 0), (target.port, 0)
        return source.vc == target.vc and (mesh is None or mesh.turns(*ports, 1))
    if grid is None:
        return True
    if config.sequencer or message_class(config, source) is None:
        # A schedule or a circuit may take any turn but back.
        dimension, direction = grid.slots[source.port]
        return grid.slots[target.port] != (dimension, -direction)
    return max(source.vc, target.vc) < routed and grid.turns(source, target, routed)


def message_class(config: Config, channel: Channel) -> int | None:
    """The class of a channel's flits, or `None` for the streams' circuits."""
    if channel.port >= config.slots:
        lane = (channel.port - config.slots) % config.lanes
        if lane >= config.streams:
            return 0
        return lane % config.classes if lane < config.packet_lanes else None
    if channel.vc < config.vcs - config.circuits:
        return channel.vc // config.class_vcs
    return None if config.circuit_lanes else 0


def _role(config: Config, port: int) -> int | None:
    """A lane talks to its twins. Those of circuits all talk to each other, and so do those of
    joins and sequencers."""
    if message_class(config, Channel(port)) is None:
        return None
    return min((port - config.slots) % config.lanes, config.first_join_lane)

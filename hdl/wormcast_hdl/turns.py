"""Which inputs of a router can reach which outputs. A turn that cannot occur costs no logic."""

from typing import NamedTuple

from wormcast_hdl.params import Config, Kind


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

    outputs = channels(kind.outputs)
    return {
        source: {o: n for n, o in enumerate(o for o in outputs if _possible(config, source, o))}
        for source in channels(kind.inputs)
    }


def _possible(config: Config, source: Channel, target: Channel) -> bool:
    grid, routed = config.grid, config.routed_vcs
    if min(source.port, target.port) >= config.slots:
        return _role(config, source.port) == _role(config, target.port)
    if grid is None or max(source.port, target.port) >= config.slots:
        return True
    if config.sequencer:
        # A schedule may take any turn but back.
        dimension, direction = grid.slots[source.port]
        return grid.slots[target.port] != (dimension, -direction)
    return max(source.vc, target.vc) < routed and grid.turns(source, target, routed)


def _role(config: Config, port: int) -> int:
    """A lane talks to its twins. Those of joins and sequencers all talk to each other."""
    return min((port - config.slots) % config.lanes, config.first_join_lane)

"""The hardware for a network with stream ports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from wormcast import limits
from wormcast.errors import InputError
from wormcast.hardware import Hardware, build
from wormcast.routing import routing_for
from wormcast.streams import groups
from wormcast.streams.circuits import place
from wormcast.streams.options import StreamOptions
from wormcast.streams.trees import Trees, require_members, trees_for
from wormcast.topology.network import Link, Network
from wormcast_hdl.codec import Codec
from wormcast_hdl.flit import group_rows, label_layout
from wormcast_hdl.params import Circuit, Params


@dataclass(frozen=True, eq=False)
class StreamHardware(Hardware):
    """Hardware with the `trees` of its groups, if it has any, and each circuit's path."""

    trees: Trees | None = None
    circuits: Mapping[Circuit, Sequence[Link]] = field(default_factory=dict)

    @cached_property
    def params(self) -> Params:
        params = replace(super().params, circuits=tuple(self.circuits), labels=self._labels())
        if not self.trees or self.config.loadable("groups"):
            return params
        given = self, self.trees, self.network.options.groups
        tables = dict(groups.tables(*given))
        return replace(params, groups=tables, memberships=groups.memberships(*given))

    def _labels(self) -> dict[tuple[int, int], list[int]]:
        """The one row of the label table before each link of each circuit, and before its exit."""
        config, codec, tables = self.config, Codec(label_layout(self.config)), {}
        for circuit, links in self.circuits.items():
            (router, seat), (_, last_seat) = self.seats[circuit.source], self.seats[circuit.target]
            hops = [(link.source, self.slots[link[:3]][0]) for link in links]
            wanted = [config.channel(slot, config.vcs - 1) for _, slot in hops]
            wanted.append(config.channel(config.port(last_seat, circuit.target_lane)))
            entry = router, config.port(seat, circuit.source_lane)
            for table, channel in zip([entry, *hops], wanted, strict=True):
                tables[table] = [codec.pack(request=1 << channel)]
        return tables


def stream_hardware(
    network: Network, options: StreamOptions | None = None, *, vcs: int = 1, **features: Any
) -> StreamHardware:
    """The hardware for a network and its groups, once they are proven free of deadlock.

    `vcs` and `features` are those of `build`. Routes are constants unless `fixed` says otherwise.
    """
    options, sequenced = options or StreamOptions(), features.get("sequencer") is not None
    _validate(network, options, sequenced)
    routing = routing_for(network)
    ports = network.options.ports or 1
    ports = max((network.lanes(e, ports) for e in range(len(network.endpoints))), default=1)
    lanes = ports * options.classes
    circuits = place(network, options.circuits, lanes)
    streams = max([lanes, *(1 + max(c.source_lane, c.target_lane) for c in circuits)])

    # A sequencer's circuits are the last of its `vcs`, and stay the last of all.
    reserved = bool(features.pop("circuits", False))
    class_vcs, trees = max(vcs - reserved, routing.vcs), None
    fixed = {"groups", *features.pop("fixed", ("routes",))}
    if count := options.load_groups or len(network.options.groups):
        everyone = [network.live] if options.load_groups else network.options.groups
        # A schedule's labels are not known yet, so the groups keep off the VCs that they may use.
        trees = trees_for(routing, (e for g in everyone for e in g), class_vcs, not sequenced)
        apart = sequenced or trees.hazard is not None
        class_vcs += apart
        variants = 1 + max(trees.variants[1].values())
        features |= {"groups": count, "variants": variants, "group_vc": apart}
    if options.load_groups:
        fixed.remove("groups")
    if circuits:
        fixed.add("labels")
        features["labels"] = 1
    reserved |= bool(circuits)
    plain = build(
        network,
        vcs=limits.within(
            "the VCs of all classes", class_vcs * options.classes + reserved, limits.VCS
        ),
        circuits=reserved,
        streams=streams,
        circuit_lanes=streams - lanes,
        classes=options.classes,
        keep=bool(options.keep),
        user=options.user,
        packet_buffer=options.packet_buffer,
        clocks=bool(options.clocks),
        counters=bool(features.pop("counters", False) or options.counters),
        fixed=tuple(sorted(fixed)),
        **features,
    )
    _require_group_rows(network, group_rows(plain.config), lanes)
    return StreamHardware(network, plain.config, plain.ports, trees, circuits)


def _require_group_rows(network: Network, each: int, lanes: int) -> None:
    rows = each * (len(network.links) + len(network.endpoints) * lanes)
    limits.within("the rows of all group tables", rows, limits.GROUP_ROWS, 0)


def _validate(network: Network, options: StreamOptions, sequenced: bool) -> None:
    limits.within("user", options.user, limits.WIDTH, 0)
    limits.within("classes", options.classes, limits.CLASSES)
    limits.within("load_groups", options.load_groups, limits.GROUPS, 0)
    _require_group_rows(network, options.load_groups or len(network.options.groups), 1)
    if options.packet_buffer:
        limits.within("packet_buffer", options.packet_buffer, limits.FLITS, 2)
    if options.keep and network.options.width % 8:
        raise InputError(f"TKEEP needs whole bytes, and the width is {network.options.width} bits")
    if options.load_groups and network.options.groups:
        raise InputError("groups are either fixed or loaded: leave out --group or --load-groups")
    if options.circuits and sequenced:
        raise InputError("sequencers have the VC of circuits: leave out --circuit or --collectives")
    require_members(network, network.options.groups)

"""The validated description of a piece of hardware, part by part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from wormcast import limits, topology
from wormcast.errors import InputError
from wormcast.options import DECLARED, OF_PARTS, PARTS, CallOptions, flag
from wormcast.routing.groups import require_members
from wormcast.schedule.elements import element_type, per_flit
from wormcast.topology.network import Network
from wormcast.topology.saved import SavedNetwork
from wormcast.topology.sizes import require_buildable
from wormcast.topology.stream_widths import require_convertible
from wormcast.topology.system import PORT_LISTS, AxiSystem, system_of
from wormcast_hdl.params import (
    BusOptions,
    PinOptions,
    ProbeOptions,
    SequencerSize,
    StreamOptions,
    TrafficSize,
)


@dataclass(frozen=True, eq=False)
class Description:
    """All that was chosen. A part that is left out is `None`."""

    #: With the routers' options.
    network: Network
    streams: StreamOptions | None
    sequencer: SequencerSize | None
    traffic: TrafficSize | None
    probes: ProbeOptions
    bus: BusOptions
    pins: PinOptions
    #: Attachments from outside Wormcast, each made by calling it with `plane=`.
    attachments: Sequence[Callable[..., Any]] = ()
    calls: tuple[CallOptions, ...] = ()
    system: AxiSystem | None = None

    @property
    def collectives_apart(self) -> bool:
        """Whether the collectives have a plane to themselves."""
        alone = not (self.streams or self.traffic or self.attachments)
        return bool(
            self.sequencer and (alone or self.sequencer.own_vc) and not self.network.options.vcs
        )

    def saved(self) -> SavedNetwork:
        """What `restored` reads."""
        return SavedNetwork.of(self.whole_network())

    def whole_network(self) -> Network:
        """The network with every option that is not as usual, so that it describes this again."""
        settled: dict[str, Any] = {}
        for name, part in PARTS.items():
            record = getattr(self, name)
            settled |= vars(record) if record else {}
            settled |= {part.switch: record is not None} if part.switch else {}
        # `lanes` would follow `ports` if it were left out.
        unusual = (n for n in sorted(settled) if n == "lanes" or settled[n] != DECLARED[n].default)
        parts = {name: settled[name] for name in unusual}
        if self.calls:
            parts |= {"calls": self.calls, "streams": settled["streams"]}
        if self.system:
            listed = {name: each for name, each in self.network.options.parts if name in PORT_LISTS}
            parts |= listed | {"axi": True, "streams": settled["streams"]}
        return self.network.with_parts(sorted(parts.items()))


def restored(saved: SavedNetwork, **options: Any) -> Description:
    network = saved.restore()
    return describe(network.with_parts(()), **dict(network.options.parts) | options)


def describe(
    network: Any,
    *,
    defaults: Mapping[str, Any] | None = None,
    attachments: Sequence[Callable[..., Any]] = (),
    **options: Any,
) -> Description:
    """Settle every option: as given here, or else as the network has it, or else by `defaults`.

    A part may be given whole, as in `sequencer=SequencerSize(...)`. If its switch is turned off
    here, the options that the network's file has for it are passed over.
    """
    defaults = dict(defaults or {})
    for name, part in PARTS.items():
        if is_dataclass(options.get(name)):
            defaults |= vars(options.pop(name))
            options |= {part.switch: True} if part.switch else {}
    of_parts = {name: options.pop(name) for name in OF_PARTS if name in options}
    network = topology.network(network, **options)
    require_buildable(network)
    asked_for = network.with_options(**of_parts)
    given = dict(asked_for.options.parts)
    usual = network.with_options(**{"lanes": network.options.ports} | defaults)
    chosen = dict(usual.options.parts) | given
    # Calls need an export's cores and logic to make them, or else a board's host.
    calls = chosen.get("calls", ()) if chosen.get("axil") or chosen.get("host_calls") else ()
    # Only an export has managers and subordinates to attach.
    system = system_of(asked_for) if chosen.get("axil") else None
    if (calls or system) and not network.options.groups:
        chosen.setdefault("streams", False)

    if chosen.get("stream_widths"):
        chosen.setdefault("keep", True)

    parts: dict[str, Any] = dict.fromkeys(PARTS)
    for name, (record, title, switch) in PARTS.items():
        own = [each.name for each in fields(record)]
        if not switch or chosen.get(switch, DECLARED[switch].default):
            parts[name] = record(**{each: chosen[each] for each in own if each in chosen})
            continue
        asked = of_parts if of_parts.get(switch) is False else given
        for stray in (each for each in own if asked.get(each) is not None):
            advice = f"add {flag(switch)}"
            if system and stray == "clocks":
                advice = f"write clock = true for each manager or subordinate, or else {advice}"
            raise InputError(f"{stray} is an option of the {title}: {advice}")
    network = asked_for if system else network
    description = Description(
        network, **parts, attachments=tuple(attachments), calls=calls, system=system
    )
    _require_sense(description)
    return description


def _require_sense(description: Description) -> None:
    network, streams = description.network, description.streams
    options = network.options
    if not network.endpoints:
        raise InputError(f"{network.name} has no endpoint, so there is nothing to build")
    limits.within("depth", options.depth or 2, limits.DEPTH, least=2)
    parts = streams, description.sequencer, description.traffic, description.system
    routed = any(parts) or bool(description.attachments)
    if not (routed or description.calls):
        raise InputError("the hardware has no ports, sequencers or sources: nothing could use it")
    if description.probes.counters and not routed:
        raise InputError("counters watch routers, and calls need none: leave out --counters")
    if description.probes.trace and not description.sequencer:
        raise InputError("a trace follows the sequencers' flits: add --collectives")
    for name in description.sequencer.dtypes if description.sequencer else ():
        per_flit(element_type(name), options.width)
    if not streams:
        return
    require_convertible(network.endpoint_names, options.width, streams)
    if streams.keep and options.width % 8:
        raise InputError(f"TKEEP needs whole bytes, and the width is {options.width} bits")
    if streams.load_groups and options.groups:
        raise InputError("groups are either fixed or loaded: leave out --group or --load-groups")
    if streams.circuits and description.sequencer and not description.collectives_apart:
        raise InputError(
            "circuits need labels that collectives on the same plane would overwrite:"
            " leave out --circuit, or else --vcs and --no-own-vc"
        )
    require_members(network, options.groups)

"""What a host writes and reads for the stream ports, over the register bus."""

from collections.abc import Iterable
from typing import NamedTuple

from wormcast.devices.base import Device, Span
from wormcast.errors import InputError
from wormcast.hardware import Hardware
from wormcast.streams import groups
from wormcast.streams.design import StreamHardware
from wormcast.streams.trees import require_members
from wormcast.topology.network import Nodes
from wormcast_hdl.registers import Region


class Stuck(NamedTuple):
    """A `sender` that has stopped inside a packet, or a `receiver` that does not accept."""

    endpoint: int
    lane: int
    sender: bool
    receiver: bool


def group_writes(hardware: Hardware, wanted: Iterable[Nodes]) -> list[tuple[Span, list[int]]]:
    """The writes, in order, that make these the groups. Any further group then names nothing.

    Unicast may go on meanwhile, but none may be offered or under way for a group that changes.
    """
    config, network = hardware.config, hardware.network
    if not (isinstance(hardware, StreamHardware) and hardware.trees and config.loadable("groups")):
        raise InputError("the hardware's groups cannot be loaded: build it with --load-groups")
    members = network.with_options(groups=wanted).options.groups
    if len(members) > config.groups:
        raise InputError(f"the hardware has room for {config.groups} groups, not {len(members)}")
    require_members(network, members)
    tables = groups.tables(hardware, hardware.trees, members)
    writes = [(Span(*at, Region.GROUPS, 0, len(rows)), rows) for at, rows in tables]
    for endpoint, rows in groups.memberships(hardware, hardware.trees, members).items():
        router, seat = hardware.seats[endpoint]
        writes.append((Span(router, config.port(seat, 0), Region.MEMBERS, 0, len(rows)), rows))
    return writes


def port_status(device: Device) -> dict[tuple[int, int], dict[str, int]]:
    """For each (endpoint, lane): `dropped`, `sender`, `receiver`, `overlong` and `interleaved`."""
    hardware = _counting(device)
    spans = {
        (endpoint, lane): Span(router, hardware.config.port(seat, lane), Region.STREAM)
        for endpoint, (router, seat) in enumerate(hardware.seats)
        for lane in range(hardware.config.streams)
    }
    return dict(zip(spans, device.records(list(spans.values())), strict=True))


def stuck_port(device: Device) -> Stuck | None:
    """A port that is stuck now, if any is, from one read."""
    _counting(device)
    (row,) = device.records([Span(0, 0, Region.STUCK)])
    stuck = Stuck(row["endpoint"], row["lane"], bool(row["sender"]), bool(row["receiver"]))
    return stuck if stuck.sender or stuck.receiver else None


def _counting(device: Device) -> Hardware:
    if not (device.hardware.config.counters and device.hardware.config.streams):
        raise InputError("the hardware does not watch its stream ports: build it with --counters")
    return device.hardware

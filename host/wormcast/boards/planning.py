"""Planning for hardware that is already built."""

from collections.abc import Iterator
from typing import Any

from wormcast import topology
from wormcast.collectives.base import Collective
from wormcast.devices.base import Device
from wormcast.errors import InputError
from wormcast.fitting import schedules_for
from wormcast.hardware import Hardware
from wormcast.routing import routing_for
from wormcast.schedule.compiler import compile_schedule
from wormcast.schedule.image import require_fit
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network, Options

_REMEDY = (
    "Lower --flits, or the --steps or --repeats of a loop. Or build again, with more --words,"
    " --instructions, --labels, --join, --repeats or --counter-bits."
)


def schedules(
    device: Device,
    network: Any,
    collective: Collective | str,
    *,
    algorithm: str | None = None,
    effort: int = 1,
    **hardware_options: Any,
) -> Iterator[Schedule]:
    """The schedules that the device has room for, the default first, or just the one named."""

    def fit(schedule: Schedule) -> None:
        require_fit(compile_schedule(schedule, device.routing), device.hardware)

    network = as_built(device.hardware, network, hardware_options)
    return schedules_for("the board", fit, network, collective, algorithm, effort, _REMEDY)


def as_built(hardware: Hardware, network: Any, given: dict[str, Any]) -> Network:
    """The network that was asked for, with the hardware's faults and options, if they agree."""
    built, config, asked = hardware.network, hardware.config, topology.network(network, **given)
    if not asked.same_as(built):
        raise InputError(f"the board carries {built.as_against(asked)}")
    for name in ("width", "depth", "vcs"):
        value, there = getattr(asked.options, name), getattr(config, name)
        if value != there and (given.get(name) is not None or value != getattr(Options, name)):
            raise InputError(f"the board was built with --{name} {there}, not {value}")
    if (routing := asked.options.routing) and not _routes_alike(hardware, asked.options):
        raise InputError(
            f"the board was built with --routing {hardware.routing.name}, not {routing}"
        )
    ports = asked.options.ports
    if any(
        built.lanes(endpoint, ports or 1) > built.lanes(endpoint, hardware.ports)
        for endpoint in built.live
    ):
        raise InputError(f"the board was built with --ports {hardware.ports}, not {ports}")
    ports = ports or (None if hardware.ports == "all" else hardware.ports)
    options = vars(built.options) | {"ports": ports, "groups": None}
    return asked.with_faults(built.failed_nodes, built.failed_links).with_options(**options)


def _routes_alike(hardware: Hardware, asked: Options) -> bool:
    """A routing may have several names, and a table's file several paths."""
    built = hardware.network
    if asked.table or built.options.table:
        return asked.table == built.options.table
    theirs, ours = routing_for(built.with_options(routing=asked.routing)), hardware.routing
    return theirs.grid == ours.grid if ours.grid else theirs.name == ours.name

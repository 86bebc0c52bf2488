"""From a sweep's options to a case for each combination. The options are checked here."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np

from wormcast import limits, topology
from wormcast.devices.base import Device
from wormcast.devices.planning import as_built
from wormcast.errors import InputError
from wormcast.hardware import Hardware, build
from wormcast.options import OF_PARTS
from wormcast.routing import Routing
from wormcast.sweeps.case import Case, whole_batches
from wormcast.sweeps.ideal import limits_of
from wormcast.sweeps.patterns import pattern
from wormcast.sweeps.sources import require_fit
from wormcast.sweeps.traffic import Replay, Synthetic, lengths_of
from wormcast.topology.network import Network

_CYCLES = 10_000
#: By default a run lasts at least so many lone packets' latencies, and so many clumps of flits.
_SPANS = 100


def cases(
    network: Any,
    *,
    depth: Any = None,
    vcs: Any = None,
    planes: Any = None,
    routing: Any = None,
    traffic: Any = "uniform",
    flits: Any = 4,
    burst: Any = 1,
    seed: Any = 0,
    hotspot_share: float = 0.1,
    loads: float | Iterable[float] | None = None,
    cycles: int | None = None,
    warmup: int | None = None,
    links: bool = False,
    device: str | Device = "engine",
    **hardware_options: Any,
) -> list[Case]:
    """See `wormcast.sweep`. Combinations that come to the same thing give one case."""
    hardware = {
        "network": network,
        "depth": depth,
        "vcs": vcs,
        "planes": planes,
        "routing": routing,
    }
    for stray in (name for name in hardware_options if name in OF_PARTS):
        raise InputError(f"a sweep builds only routers and traffic sources: leave out {stray}")
    axes = {name: axis(name, values) for name, values in hardware.items()}
    choices = (
        axis("traffic", traffic),
        [lengths_of(each) for each in axis("flits", flits)],
        [limits.between("burst", each, 1, limits.BURST) for each in axis("burst", burst)],
        [limits.within("seed", each, limits.SEED, least=0) for each in axis("seed", seed)],
    )
    limits.within("the number of curves", prod(map(len, [*axes.values(), *choices])), limits.CURVES)
    given = () if loads is None else tuple({_load(each) for each in axis("loads", loads)})
    name = device if isinstance(device, str) else device.name.partition(":")[0]

    found = {}
    for values in product(*axes.values()):
        options = dict(zip(axes, values, strict=True)) | hardware_options
        net, routes, built = _built(options.pop("network"), options, device, links)
        for spec, lengths, its_burst, its_seed in product(*choices):
            drawn = pattern(net, spec, its_seed, hotspot_share)
            sent = drawn if isinstance(drawn, Replay) else Synthetic(drawn, lengths, its_burst)
            zero_load, ideal = limits_of(net, routes, sent)
            if isinstance(device, Device):
                require_fit(device.hardware, sent)
            settings = built | {"traffic": spec if isinstance(spec, str) else "matrix"}
            hotspot = settings["traffic"].lower().startswith("hotspot")
            settings["hotspot_share"] = float(hotspot_share) if hotspot else None
            if isinstance(sent, Synthetic):
                settings |= {"flits": sent.spelled_lengths, "burst": its_burst, "seed": its_seed}
                settings |= _window(warmup, cycles, max(zero_load, sent.clump))
            elif given or (cycles, warmup) != (None, None):
                raise InputError("a trace has its own load and length: leave out those options")
            else:
                guess = 1.1 * sent.duration * max(1, sent.load / ideal) + 4 * zero_load
                settings |= {"flits": None, "burst": None, "seed": None}
                settings |= _window(0, min(int(guess), limits.SWEEP_CYCLES), zero_load)
            chosen = (sent.load,) if isinstance(sent, Replay) else given
            case = Case(settings | {"device": name}, net, sent, chosen, links, zero_load, ideal)
            found[case.key] = case
    return list(found.values())


def axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, Iterator) or (isinstance(values, np.ndarray) and values.ndim == 1):
        values = list(values)
    if not isinstance(values, list | tuple | range):
        return [values]
    limits.within(f"the number of values for {name}", len(values), limits.CURVES)
    return list(values)


def _load(value: Any) -> float:
    return limits.between("a load, in flits a node a cycle,", value, 0, 1)


def _built(
    spec: Any, options: dict[str, Any], device: str | Device, links: bool
) -> tuple[Network, Routing, dict[str, Any]]:
    """The network, its routing, and the settings that describe them."""
    if isinstance(device, str):
        hardware = build(
            network := topology.network(spec, **options),
            streams=False,
            collectives=False,
            traffic=True,
        )
        routing = hardware.routing
    else:
        hardware, routing = device.hardware, device.routing
        network = as_built(hardware, spec, options)
        if links and not hardware.counters:
            raise InputError("the hardware has no counters on its links: build it with --counters")
    return network, routing, described(network, routing, hardware)


def described(network: Network, routing: Routing, hardware: Hardware) -> dict[str, Any]:
    """The settings that say what was built."""
    channels = network.options.built_as(routing.vcs)
    settings = {"depth": hardware.plane.depth, **channels, "routing": routing.name}
    faults = {key: ", ".join(names) or None for key, names in network.fault_names.items()}
    return {"network": network.name} | faults | settings


def _window(warmup: Any, cycles: Any, span: float) -> dict[str, int]:
    """`span` is the cycles that a packet or a burst takes. Queues need many of those to fill,
    however short the measurement is."""
    enough = min(int(_SPANS * span), limits.SWEEP_CYCLES)
    cycles = max(_CYCLES, enough) if cycles is None else cycles
    cycles = whole_batches(limits.within("cycles", cycles, limits.SWEEP_CYCLES))
    if warmup is None:
        warmup = max(cycles, enough) // 5
    # Nothing can arrive in the first cycle, and the hardware needs one.
    warmup = max(1, limits.within("warmup", warmup, limits.SWEEP_CYCLES, least=0))
    return {"warmup": warmup, "cycles": cycles}

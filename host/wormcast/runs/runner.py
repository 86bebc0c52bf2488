"""Running a schedule on the RTL, and checking every word that comes back."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np

from wormcast import devices, limits, topology
from wormcast.collectives import planner
from wormcast.collectives.base import Collective
from wormcast.devices.base import Device
from wormcast.errors import CheckError, InputError
from wormcast.files import replacing
from wormcast.hardware import Span, image, needs
from wormcast.runs import activity, stall
from wormcast.runs.background import Background
from wormcast.runs.elements import packed
from wormcast.runs.limited import schedules_within
from wormcast.runs.result import Comparison, Result
from wormcast.runs.trace import decode
from wormcast.runs.words import from_words, to_words
from wormcast.schedule.checker import check
from wormcast.schedule.compiler import Compiled, compile_schedule
from wormcast.schedule.dataflow import Words, evaluate, output_rows
from wormcast.schedule.model import Schedule
from wormcast.topology import sizes
from wormcast.topology.network import Network
from wormcast_hdl.bus.registers import Region
from wormcast_sim.garbage import uncollected

#: In lanes of more words than this, it is slow to write each one that is to arrive.
_MANY_WORDS = 256


@uncollected()
def run(
    schedule: Schedule,
    data: Any = None,
    *,
    device: str | Device = "engine",
    vcd: str | Path | None = None,
    trace: bool | Literal["auto"] = False,
    background: float | None = None,
    seed: int = 0,
) -> Result:
    """Run a schedule on `data`, or on random words from `seed`.

    A simulator given by name is built to fit the schedule, and writes its waveform to `vcd`.
    With `trace`, the engine records each flit at each link and lane, as `Result.trace`: with
    `"auto"`, only if the device and the size allow. A run that is off its plan is traced anyway.
    `background` is a load of uniform traffic that shares the network, in flits a node a cycle.
    """
    check(schedule)
    sizes.require_buildable(schedule.network)
    seed = limits.within("seed", seed, limits.SEED, least=0)
    network = schedule.network
    schedule.task.require_room(network)
    if schedule.collective == "workload":
        from wormcast.runs.buffers import Buffers

        buffers = Buffers(schedule, data, seed)
        words, data = buffers.words, buffers.result
    elif packing := schedule.task.packing(network):
        words = packed(data, schedule, packing, seed)
    else:
        words = schedule.task.sample(network, seed) if data is None else to_words(data, schedule)
    trace = _tracing(schedule, device, trace)
    if vcd and (isinstance(device, Device) or devices.is_board(device)):
        raise InputError("a board, or a device that is already open, cannot write a waveform")
    traffic = None if background is None else Background(network, background, seed)
    if isinstance(device, Device) or devices.is_board(device):
        with devices.connect(device) if isinstance(device, str) else nullcontext(device) as built:
            compiled = needs.fit(schedule, built.hardware, built.routing, shared=bool(traffic))
            return execute(built, compiled, words, data, traffic)
    sizes.require_brief(network, max(schedule.steps, schedule.period * (schedule.repeats - 1)))
    compiled = compile_schedule(schedule, shared=bool(traffic))
    result = _simulate(device, compiled, words, data, traffic, vcd=vcd, trace=trace)
    if result.off_plan and not trace and _tracing(schedule, device, "auto"):
        return _simulate(device, compiled, words, data, traffic, vcd=None, trace=True)
    return result


def _tracing(schedule: Schedule, device: str | Device, wanted: bool | Literal["auto"]) -> bool:
    if device != "engine":
        if wanted and wanted != "auto":
            raise InputError("only the device 'engine' can record a trace")
        return False
    if schedule.task.traced or not wanted:
        return schedule.task.traced
    events = activity.events(schedule)
    if wanted != "auto":
        limits.within("the flit events in a trace", events, limits.TRACED_EVENTS, least=0)
    return events <= limits.TRACED_EVENTS


def _simulate(
    device: str,
    compiled: Compiled,
    words: Words,
    data: Any,
    traffic: Background | None,
    *,
    vcd: str | Path | None,
    trace: bool,
) -> Result:
    with ExitStack() as stack:
        scratch = stack.enter_context(replacing(vcd)) if vcd else None
        hardware = needs.hardware_for(compiled, trace=trace, **traffic.features if traffic else {})
        sizes.require_brief(hardware.network, compiled.timing.cycles + image.bus_rows(compiled))
        with devices.simulate(device, hardware, scratch) as simulator:
            try:
                return execute(simulator, compiled, words, data, traffic)
            except CheckError as error:
                # The waveform of a stalled run is the one that is most wanted, so it is kept.
                stalled = error
    raise stalled


def compare(
    network: Any,
    collective: Collective | str,
    data: Any = None,
    *,
    device: str | Device = "engine",
    trace: bool | Literal["auto"] = False,
    effort: int = 1,
    seed: int = 0,
    **hardware_options: Any,
) -> Comparison:
    """`run` each algorithm that applies, the default first: on built hardware, each that fits.

    Given a list of networks, it does so on each in turn.
    """
    if devices.is_board(device):
        with devices.connect(device) as board:
            hardware_options |= {"trace": trace, "effort": effort, "seed": seed}
            return compare(network, collective, data, device=board, **hardware_options)
    networks = network if isinstance(network, list | tuple) else [network]
    if not networks:
        raise InputError("there is no network to compare")
    plans = device.plans if isinstance(device, Device) else _plans
    # Bad input for any network is refused before the first run.
    planned = [plans(each, collective, effort=effort, **hardware_options) for each in networks]
    return Comparison(
        run(schedule, data, device=device, trace=trace, seed=seed) for schedule in chain(*planned)
    )


def _plans(
    network: Any, collective: Collective | str, *, effort: int, **hardware_options: Any
) -> Iterator[Schedule]:
    network = topology.network(network, **hardware_options)
    sizes.require_buildable(network)
    if network.options.parts:
        return schedules_within(network, collective, None, effort)
    return (plan() for plan in planner.algorithms(network, collective, effort=effort).values())


def execute(
    device: Device,
    compiled: Compiled,
    words: Words,
    like: Any = None,
    traffic: Background | None = None,
) -> Result:
    """Load, start, wait and read back. The result's data has the type of `like`.

    Words that are to arrive are first written, which marks them as missing. If the device's RAM is
    still blank, an empty pass marks them all at once.
    """
    hardware, schedule = device.hardware, compiled.schedule
    network, task, config = schedule.network, schedule.task, hardware.config
    needs.require_fit(compiled, hardware)
    device.reset()
    device.load_routes()
    if blank := Region.DATA in device.blank and compiled.words > _MANY_WORDS:
        device.write(image.empty_programs(hardware))
        device.run(100)
    items = evaluate(schedule, words)
    memories = image.memories(compiled, hardware, items, blank=blank)
    device.write(chain(image.programs(compiled, hardware), memories))
    limit = traffic.start(device, compiled) if traffic else 2 * compiled.timing.cycles + 100
    if not device.run(limit):
        if traffic:
            traffic.require_time_left(device, limit)
        raise CheckError(stall.explain(device, compiled, limit))

    clocks = device.records([Span(router, 0, Region.CLOCK) for router in range(config.routers)])
    flits, stalls = device.link_counts(network.links)
    expected = task.reference(network, words)
    if schedule.combined_type:
        # The checker has proven which terms each result has. Their order is the schedule's.
        expected = output_rows(schedule, (items[each.item] for each in schedule.outputs), expected)
    rows = output_rows(schedule, device.read_words(image.outputs(compiled, hardware)), expected)
    return Result(
        schedule,
        device.name,
        predicted_cycles=compiled.timing.cycles,
        measured_cycles=max(clock["finished"] for clock in clocks),
        data=_as_given(schedule, words, rows, like),
        wrong=_first_wrong(network, rows, expected),
        link_flits=flits,
        link_stalls=stalls,
        finished=tuple(clock["finished"] for clock in clocks),
        shared=bool(traffic) and not needs.is_undisturbed(compiled, hardware),
        trace=None if device.sightings is None else decode(device.sightings, compiled, hardware),
    )


def _as_given(schedule: Schedule, words: Words, rows: Mapping[int, Words], like: Any) -> Any:
    """The result in the form of the user's data. A workload's `like` is a function that does it."""
    if callable(like):
        return like(rows)
    result = schedule.task.result(schedule.network, words, rows)
    if packing := schedule.task.packing(schedule.network):
        return packing.unpack(result)
    return result if like is None else from_words(result, like, schedule)


def _first_wrong(
    network: Network, rows: Mapping[int, Words], expected: Mapping[int, Words]
) -> str | None:
    for endpoint, row in rows.items():
        right = expected[endpoint].ravel()
        for word in np.flatnonzero(row != right)[:1]:
            name = network.endpoint_names[endpoint]
            return f"word {word} at node {name} is {int(row[word]):#x}, not {int(right[word]):#x}"
    return None

"""A compiled schedule as the rows that one piece of hardware must be loaded with."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wormcast.devices.base import Span
from wormcast.errors import InputError
from wormcast.hardware import Hardware, build, power_of_two
from wormcast.schedule.compiler import Compiled, Instruction, Program
from wormcast.schedule.dataflow import Words
from wormcast.schedule.labels import Port, Row
from wormcast.schedule.timing import JOIN_LANE
from wormcast_hdl.codec import Codec
from wormcast_hdl.flit import address_of, label_layout
from wormcast_hdl.join import join_layout
from wormcast_hdl.params import SequencerSize
from wormcast_hdl.program import Op, instruction_layout
from wormcast_hdl.registers import Region

Write = tuple[Span, Sequence[int]]


def hardware_for(compiled: Compiled, **features: Any) -> Hardware:
    """The least hardware that runs a schedule, with any further `features` of `Config`."""
    schedule = compiled.schedule
    size = SequencerSize(
        words=power_of_two(compiled.words, 16),
        instructions=power_of_two(compiled.instructions, 16),
        repeats=schedule.repeats,
        combine=compiled.combines,
    )
    labels = compiled.labels.rows and power_of_two(compiled.labels.rows, 16)
    features = {"streams": 0, "counters": True, "circuits": compiled.circuits} | features
    return build(
        schedule.network,
        sequencer=size,
        ports=schedule.ports,
        vcs=compiled.vcs,
        labels=labels,
        join=compiled.join,
        **features,
    )


def require_fit(compiled: Compiled, hardware: Hardware) -> None:
    """Refuse a schedule that needs more than the hardware has, saying how much."""
    config, schedule = hardware.config, compiled.schedule
    size, network, built = config.sequencer, schedule.network, hardware.network
    if size is None:
        raise InputError("the hardware has no sequencers, so it cannot run a schedule")
    if not network.lies_in(built):
        raise InputError(f"the schedule is for {network.name}, but the hardware is {built.name}")
    if network.options.width != config.width:
        raise InputError(
            f"the schedule is for flits of {network.options.width} bits,"
            f" but the hardware's have {config.width}"
        )
    if compiled.combines and not size.combine:
        raise InputError("the schedule combines words, but the hardware's sequencers cannot")
    if compiled.circuits and not config.circuits:
        raise InputError("the schedule uses circuits, but the hardware has no VC for them")
    lanes = max(((lane + 1, e) for e, lane in compiled.programs), default=(0, 0))
    missing = compiled.programs.keys() - set(hardware.lanes())
    sizes = (
        ("ports at a node", lanes[0] if missing else 0, min(size.lanes, lanes[0] - bool(missing))),
        ("words of RAM in a lane", compiled.words, size.words),
        ("instructions in a lane", compiled.instructions, size.instructions),
        ("labels on a link", compiled.labels.rows, config.labels),
        ("inputs of a join in a router", compiled.join, config.join),
        ("VCs", compiled.vcs - compiled.circuits, config.class_vcs - config.group_vc),
        ("passes through a program", schedule.repeats, size.repeats),
        ("cycles on a counter", compiled.timing.cycles, (1 << config.counter_bits) - 1),
    )
    short = [(f"{needed:,} {what}", f"{has:,}") for what, needed, has in sizes if needed > has]
    if short:
        needs, there = (" and ".join(column) for column in zip(*short, strict=True))
        raise InputError(f"the schedule needs {needs}; the hardware has {there}")


def programs(compiled: Compiled, hardware: Hardware) -> Iterator[Write]:
    """The program of every lane, idle ones too, the joins and the label tables."""
    config, flits = hardware.config, compiled.schedule.flits
    codec = Codec(instruction_layout(config))
    addresses = [address_of(config, endpoint) for endpoint in range(config.endpoints)]

    def encode(instruction: Instruction, program: Program) -> int:
        op, delay, length, a, b, wait_a, wait_b, store, route, worm = instruction
        row = codec.pack(op=op.value, delay=delay, more=length - 1, wait_a=wait_a, wait_b=wait_b)
        if op is Op.END:
            expected = sum(flits[item] for item in program.stored)
            return row | codec.pack(expected=expected, again=compiled.schedule.repeats - 1)
        row |= codec.pack(a=a, b=b, store=store, worm=worm)
        if op is Op.WAIT:
            return row
        if isinstance(route, int):
            return row | codec.pack(label=route, labelled=1)
        lane = config.first_sequencer_lane + route[1]
        return row | codec.pack(address=addresses[route[0]], lane=lane)

    for lane in hardware.lanes():
        program = compiled.programs.get(lane)
        rows = [encode(i, program) for i in program.instructions] if program else [Op.END.value]
        yield Span(*hardware.lane(*lane), Region.PROGRAM, 0, len(rows)), rows
    for transfer in compiled.schedule.transfers:
        if transfer.joined:
            op, used = Op[str(transfer.op).upper()].value, (1 << len(transfer.inputs)) - 1
            row = Codec(join_layout(config)).pack(op=op, used=used)
            yield Span(*hardware.lane(transfer.source, JOIN_LANE), Region.JOIN), [row]
    for port, rows in label_rows(compiled.labels.tables, hardware, compiled.circuits):
        yield Span(*port, Region.LABELS, 0, len(rows)), rows


def empty_programs(hardware: Hardware) -> Iterator[Write]:
    """Programs that end at once. Running them only flips each lane's phase."""
    for lane in hardware.lanes():
        yield Span(*hardware.lane(*lane), Region.PROGRAM, 0, 1), [Op.END.value]


def label_rows(
    tables: Mapping[Port, Mapping[int, Row]], hardware: Hardware, circuits: bool = False
) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The rows of the label table at each (router, port). `circuits` take the last VC."""
    config, codec = hardware.config, Codec(label_layout(hardware.config))
    for port, table in tables.items():
        rows = [0] * (max(table) + 1)
        for label, row in table.items():
            hops = [(hop[:3], config.vcs - 1 if circuits else hop[3]) for hop in row.links]
            channels = [config.channel(hardware.slots[link][0], vc) for link, vc in hops]
            channels += [config.channel(hardware.lane(*lane)[1]) for lane in row.lanes]
            rows[label] = codec.pack(request=sum(1 << bit for bit in channels), label=row.label)
        yield hardware.lane(*port) if len(port) == 2 else (port[0], hardware.slots[port][0]), rows


def memories(
    compiled: Compiled, hardware: Hardware, items: Mapping[str, Words], *, blank: bool = False
) -> Iterator[Write]:
    """Each lane's starting data and, unless the RAM is `blank`, zeros where words will arrive."""
    for lane, program in compiled.programs.items():
        # Starting data lies after all that arrives.
        first = min(program.loaded.values(), default=program.words) if blank else 0
        rows = [0] * (program.words - first)
        for item, word in program.loaded.items():
            rows[word - first : word - first + len(items[item])] = items[item].tolist()
        if rows or not blank:
            yield Span(*hardware.lane(*lane), Region.DATA, first, len(rows)), rows


def bus_rows(compiled: Compiled) -> int:
    """The most rows that are loaded into one router, or read from it. Each takes a cycle."""
    schedule, rows = compiled.schedule, Counter[int]()
    routers = schedule.network.endpoints
    for (endpoint, _), program in compiled.programs.items():
        loaded = sum(schedule.flits[item] for item in program.loaded)
        rows[routers[endpoint]] += loaded + len(program.instructions)
    for block in schedule.outputs:
        rows[routers[block.endpoint]] += block.flits
    return max(rows.values(), default=0)


def outputs(compiled: Compiled, hardware: Hardware) -> list[Span]:
    """Where each block of the result is."""
    return [
        Span(*hardware.lane(*lane), Region.DATA, word, block.flits)
        for (lane, word), block in zip(compiled.outputs, compiled.schedule.outputs, strict=True)
    ]

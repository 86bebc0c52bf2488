"""An export's data sheet, in Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from amaranth.lib import data

from wormcast.export.call_datasheet import calls_section
from wormcast.export.header import leaf_fields
from wormcast.export.markdown import plain, table
from wormcast.export.memory_map import map_section
from wormcast.export.port_datasheet import ports_section
from wormcast.hardware import Hardware
from wormcast_hdl.bus.axil import row_shift, words_in
from wormcast_hdl.call.attachment import Calls
from wormcast_hdl.emit.ram import Ram
from wormcast_hdl.latency import EJECT, INJECT
from wormcast_hdl.network.control import (
    CONTROL,
    GROUPING,
    GROUPS,
    MEETING,
    Register,
    cfg_layout,
    key_of,
    register_address,
)
from wormcast_hdl.params import StreamOptions
from wormcast_hdl.sequencer.attachment import Sequencers
from wormcast_hdl.sequencer.core import COMMAND, STATUS, memory_base, memory_layout


def datasheet(hardware: Hardware, name: str, rams: Mapping[Ram, int]) -> str:
    config = hardware.config
    parts = [*_summary(hardware, name)]
    if hardware.axi:
        parts += map_section(hardware, name)
    parts += ports_section(hardware)
    if hardware.streams:
        parts += _latency(hardware, hardware.streams.options)
    if any(each.routed and each is not hardware.axi for each in config.attachments):
        parts += [*_proof(hardware), *_nodes(hardware)]
    if calls := config.find(Calls):
        parts += calls_section(hardware.calls, calls, name)
    if hardware.sequencers:
        parts += _collectives(hardware, hardware.sequencers)
    if config.hosted:
        parts += _registers(hardware, name)
    return "\n\n".join([*parts, *_rams(name, rams)]) + "\n"


def _bits(layout: data.Layout | int) -> str:
    spans = (
        f"`{name}` {f'{lowest + bits - 1}:' * (bits > 1)}{lowest}"
        for name, lowest, bits in leaf_fields(layout)
    )
    return ", ".join(spans) or f"{layout} bits"


def _summary(hardware: Hardware, name: str) -> Iterator[str]:
    network, config, plane = hardware.network, hardware.config, hardware.plane
    yield f"# {plain(name)}"
    facts = {
        "Network": plain(network.name),
        "Nodes, routers, one-way links": (
            f"{config.endpoints}, {config.routers}, {len(network.links)}"
        ),
        "Routing": plain(hardware.routing.title),
        "Bits of data in a beat": plane.width,
        "Planes, each with its own wires on a link": sum(len(each.wires) for each in config.planes),
        "VCs on a plane, and flits of buffer for each": f"{plane.wire_vcs}, {plane.depth}",
        "Message classes": plane.classes,
    }
    of_routers = "Routing", "Planes", "VCs", "Message"
    shown = (row for row in facts.items() if config.planes or not row[0].startswith(of_routers))
    yield table("Property|Value", shown)


def _latency(hardware: Hardware, options: StreamOptions) -> Iterator[str]:
    plane, fixed = hardware.plane, INJECT + EJECT
    yield "## Latency"
    yield (
        f"On an idle network a beat leaves `{fixed} + L` cycles after it enters, where `L` is the"
        " sum of the latencies of the links on its path (`wormcast route` prints the path). The"
        f" slowest link has latency {plane.longest_link}. Each port and link carries a beat a"
        " cycle."
    )
    if plane.longest_period > 1:
        yield (
            f"The exceptions are the narrow links, which take up to {plane.longest_period} cycles"
            " a beat. Beats that are offered faster than that wait, on a circuit too."
        )
    if options.packet_buffer:
        yield f"A packet of up to {options.packet_buffer} beats enters only after its last beat."
    if options.stream_widths:
        yield "A port with a width of its own adds a cycle, and waits for the rest of a wide beat."
    if options.clocks:
        yield "Each clock crossing adds an edge of the clock before it, and two of the one after."
    if plane.groups:
        yield "A packet for a group first waits for the token."
    if hardware.circuits:
        cycles = hardware.network.cycles
        rows = (
            (number, circuit.source, circuit.target, fixed + sum(map(cycles, links)))
            for number, (circuit, links) in enumerate(hardware.circuits.items())
        )
        yield table("Circuit|From|To|Cycles, under any load", rows)


def _proof(hardware: Hardware) -> Iterator[str]:
    network, routing = hardware.network, hardware.routing
    yield "## Deadlock"
    yield (
        "Proven free of deadlock: the channels that can wait for each other form no cycle. The"
        " proof assumes that every receiver accepts in the end, and that every sender finishes the"
        " packet that it has begun. A receiver that waits to send a reply before it accepts breaks"
        " that assumption, unless the reply is in another message class."
    )
    if network.failed_nodes or network.failed_links:
        lost = f"{len(network.failed_nodes)} routers and {len(network.failed_links)} one-way links"
        yield f"It is built without {lost}."
    if pairs := len(routing.unreachable()):
        yield f"{pairs:,} pairs of working nodes have no route: `wormcast check` lists them."


def _nodes(hardware: Hardware) -> Iterator[str]:
    network, config, live = hardware.network, hardware.config, set(hardware.network.live)
    yield "## Destinations"
    rows: list[Sequence[Any]] = [
        (number, f"node {plain(name)}{' (failed)' * (number not in live)}", *seat)
        for number, (name, seat) in enumerate(
            zip(network.endpoint_names, hardware.seats, strict=True)
        )
    ]
    groups = [f"group of {', '.join(map(str, group))}" for group in network.options.groups]
    groups = groups or ["group, loaded at run time"] * hardware.plane.groups
    rows += ((number, group, "", "") for number, group in enumerate(groups, config.endpoints))
    yield table("TDEST|Names|Tile|Seat", rows)
    yield (
        "A node's TDEST is also the `<i>` of its ports. Its tile is the number of its router, and"
        " its seat is its place, from 0, among the nodes of that router. Only registers go by tile"
        " and seat: to send and receive you need neither."
    )


def _collectives(hardware: Hardware, sequencers: Sequencers) -> Iterator[str]:
    size, width = sequencers.size, sequencers.plane.width
    channel = "a VC of their own, which goes first" if size.own_vc else "the streams' channels"
    if hardware.description.collectives_apart:
        channel = "a plane of their own"
    yield "## Collectives"
    facts = {
        "Lanes at a node, at most": size.lanes,
        "Words, and instructions, in a lane": f"{size.words}, {size.instructions}",
        "Labels on a link": size.labels,
        "Passes through a program": size.repeats,
        "Lanes combine words": "yes" if size.combine else "no",
        "Element types that are also combined": ", ".join(size.dtypes) or "none",
        "Streams that a router joins": size.join,
        "Collectives travel on": channel,
    }
    yield table("Size|Value", facts.items())
    yield (
        "Load a schedule through `cfg_axil`. While `done<i>` is high, the node's memory is its"
        " core's: it writes its input, pulses `start<i>`, waits for `done<i>` and reads its result."
        f" The collective begins {MEETING} cycles after the last member's start. `mem<i>` reads"
        f" in one cycle, and its address is {_bits(memory_layout(size))}. `s<i>_axil` does the"
        " same for a processor:"
    )
    memory = f"{memory_base(size, width):#x} + {1 << row_shift(width)} * address"
    rows = [("0, read", "STATUS", _bits(STATUS)), ("0, written", "COMMAND", _bits(COMMAND))]
    rows.append((f"`{memory}`", "memory", _bits(width)))
    yield table("Byte address|Register|Fields", rows)
    yield (
        "A member holds the schedule until it has run it and has read each word of its result."
        " Until then CONTROL is `busy`, and refuses the first write of another schedule."
    )


def _registers(hardware: Hardware, name: str) -> Iterator[str]:
    config = hardware.config
    yield "## Registers"
    yield (
        f"`cfg_axil` is AXI4-Lite, and `{name}.h` has this map for C."
        f" The key is {key_of(hardware.params):#x}, which writes to CONTROL and GROUPING need."
    )
    holds = {
        Register.CONTROL: _bits(CONTROL),
        Register.LOCK: "reading takes it and gives 0, or 1 if it was taken; writing frees it",
        Register.IMAGE: "the number of the schedule that is enabled, or 0",
        Register.GROUPING: _bits(GROUPING),
    }
    own = ((register_address(config, each), each.name, text) for each, text in holds.items())
    yield table("Byte address|Register|Holds", own)
    gates: dict[int, str] = dict.fromkeys(GROUPS, ", while GROUPING is `loading`")
    yield (
        "The address of any other row"
        f" is {_bits(cfg_layout(config))}, with `rows` set. A row of several words is written"
        " lowest first, and takes effect with its last. An access that is not allowed gets SLVERR."
    )
    rows = (
        (
            f"{region.value} {region.name}",
            rows.depth,
            words_in(rows.bits),
            rows.access + gates.get(region, ", while `loading`" * rows.scheduled),
            rows.meaning,
            _bits(rows.layout),
        )
        for region, rows in sorted(config.regions.items())
    )
    yield table("Region|Rows|Words|Access|Meaning|Fields", rows)
    plane = hardware.plane
    yield f"Lane `k` of an endpoint is port `{plane.degree} + {plane.lanes} * seat + k`."
    if sequencers := hardware.sequencers:
        first, lanes = sequencers.lane_port(0, 0), sequencers.plane.lanes
        yield f"Lane `k` of its sequencer is port `{first} + {lanes} * seat + k`."
    yield "The links are these ports:"
    links = (
        (c.source, c.source_port, c.target, c.target_port) for c in hardware.params.connections
    )
    yield table("From tile|Port|To tile|Port", links)


def _rams(name: str, rams: Mapping[Ram, int]) -> Iterator[str]:
    yield "## RAMs"
    if not rams:
        yield "There are none."
        return
    yield (
        "Each has a write port (`wclk`, `wen`, `waddr`, `wdata`) and a read port (`raddr`, `rdata`,"
        " and if it is clocked `rclk` and `ren`). A clocked read holds its word while `ren` is low,"
        " and may give anything for a row that is written at the same time. To replace one, define"
        " the macro `<module>_external` and supply a module of that name."
    )
    rows = (
        (
            f"`{ram.module(name)}`",
            ram.rows,
            ram.bits,
            "clocked" if ram.clocked else "at once",
            count,
        )
        for ram, count in sorted(rams.items())
    )
    yield table("Module|Rows|Bits|Read|Instances", rows)

"""A smoke testbench in plain Verilog."""

from collections import Counter
from collections.abc import Iterator

from wormcast.errors import InputError
from wormcast.export.axi_testbench import axi_exercises, axi_reads
from wormcast.export.call_testbench import exercises, patience
from wormcast.export.exercise import counting
from wormcast.export.instance import instance, top_ports
from wormcast.hardware import Hardware
from wormcast_hdl.adapters.crossing import RESET_CYCLES
from wormcast_hdl.call.attachment import Calls
from wormcast_hdl.network.control import CONTROL, key_of

_BEATS = 3


def testbench(hardware: Hardware, name: str) -> str:
    """Each stream sends a packet, to the next node if it can, and the receivers stall."""
    params, config, plane, streams = (
        hardware.params,
        hardware.config,
        hardware.plane,
        hardware.streams,
    )
    clocks, reset_low = params.own_clocks, hardware.description.pins.reset_low
    drivers, checks, finished = {}, [], []
    for clock in clocks:
        drivers[f"clk{clock}"] = "clk"
    packets = dict(_packets(hardware, streams.packet_lanes if streams else 0))
    owed = Counter(packets.values())
    widths = [plane.width, *dict(streams.options.stream_widths if streams else ()).values()]
    widest = max(widths)
    for top, lane, inward in streams.stream_ports(hardware.seats) if streams else ():
        assert streams
        port, endpoint = top.name, top.endpoint
        # A word tells its receiver and its place in the packet.
        receiver = packets.get((endpoint, lane)) if inward else (endpoint, lane)
        if receiver is None:
            continue
        bits = top.member.signature.members["tdata"].shape
        # A narrow port takes several beats for each of the widest port's.
        parts = max(1, (widest if streams.resizes(lane) else 0) // bits)
        count, beats = f"{port}_beats", _BEATS * parts
        beat = f"{count} % {beats}"
        word, last = f"{receiver[0] * _BEATS} + {beat}", f"{beat} == {beats - 1}"
        if parts > 1:
            word = f"{receiver[0] * _BEATS} + {beat} / {parts} >> {bits} * ({beat} % {parts})"
        checks += counting(port)
        if inward:
            values = {"data": word, "last": last, "dest": receiver[0], "keep": "-1"}
            values["valid"] = f"on && {count} < {beats}"
            drivers |= {f"{port}_t{signal}": str(value) for signal, value in values.items()}
        else:
            drivers[f"{port}_tready"] = "cycle[0]"
            finished.append(f"{count} == {owed[receiver] * beats}")
            checks += [
                f"  word = {word};",
                f"  if ({port}_tdata !== word[{bits - 1}:0] || {port}_tlast !== ({last}))",
                f'    $fatal(1, "FAIL: a wrong beat at {port}");',
            ]
        checks.append("end")
    calls, axi = config.find(Calls), hardware.axi
    others = [*(exercises(calls) if calls else ()), *(axi_exercises(axi) if axi else ())]
    for exercise in others:
        drivers |= exercise.drivers
        checks += exercise.checks
        finished.append(exercise.finished)
    if config.hosted:
        drivers |= {"cfg_axil_arvalid": "on", "cfg_axil_rready": "1"}
        finished.append(f"control >> {CONTROL['key'].offset} === {key_of(params)}")
        checks += [
            "reg [31:0] control;",
            "always @(posedge clk) if (cfg_axil_rvalid) control <= cfg_axil_rdata;",
        ]
    assigned = (
        f"assign {port} = {drivers.get(port, 0)};"
        for port, (direction, _) in top_ports(params).items()
        if direction == "input" and port not in ("clk", "rst")
    )
    # Time enough for one packet after the other, each over the slowest of paths.
    limit = 100 + (len(packets) + 1) * (
        4 * _BEATS * widest // min(widths) + config.routers * plane.longest_link
    )
    limit += patience(calls) if calls else 0
    reads = axi_reads(axi) if axi else 0
    limit += reads * (100 + plane.width + 2 * config.routers * plane.longest_link)
    passed = f"{len(packets)} packets" + f", {len(hardware.calls)} calls" * bool(calls)
    passed += f", {reads} reads" * bool(axi)
    body, arrived = "\n".join([*checks, "", *assigned]), "\n  && ".join(finished)
    return f"""\
// Sends a packet into each stream of {name}, checks what arrives, and prints PASS.
//   iverilog {name}_tb.v {name}.v && vvp a.out
// verilator lint_off WIDTH
module {name}_tb;
reg clk = 0;
always #5 clk = !clk;
integer cycle = 0;
always @(posedge clk) cycle <= cycle + 1;
wire {"rst_n = cycle >=" if reset_low else "rst = cycle <"} {RESET_CYCLES if clocks else 1};
wire on = cycle > {2 * RESET_CYCLES if clocks else 1};
reg [{widest - 1}:0] word;

{instance(params, name, reset_low)}
{body}

wire arrived = {arrived};
always @(posedge clk)
  if (on && arrived) begin
    $display("PASS: {passed}");
    $finish;
  end else if (cycle > {limit}) $fatal(1, "FAIL: not everything arrived");
endmodule
"""


def _packets(hardware: Hardware, lanes: int) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The (endpoint, lane) at each end of each packet."""
    live = list(hardware.network.live)
    for source, target in zip(live, live[1:] + live[:1], strict=True):
        try:
            hardware.routing.path(source, target)
        except InputError:
            target = source
        for lane in range(lanes):
            yield (source, lane), (target, lane)
    for circuit in hardware.circuits:
        yield (circuit.source, circuit.source_lane), (circuit.target, circuit.target_lane)

"""What the smoke testbench does with AXI4: each manager reads a byte from each of its windows."""

from collections.abc import Iterator

from wormcast.export.exercise import Exercise
from wormcast_hdl.adapters.port import PortShape
from wormcast_hdl.axi.attachment import AxiPorts, ManagerPort


def axi_exercises(ports: AxiPorts) -> Iterator[Exercise]:
    for manager in ports.managers:
        yield _manager(f"s{manager.endpoint}_{manager.shape.suffix}", manager)
    for subordinate in ports.subordinates:
        shape, mark = subordinate.shape, _mark(subordinate.endpoint)
        port = f"m{subordinate.endpoint}_{shape.suffix}"
        word = f"{{{shape.width // 8}{{8'd{mark}}}}}"
        if shape.protocol == "wishbone":
            yield Exercise({f"{port}_ack": f"{port}_stb", f"{port}_dat_r": word}, [], "1")
        else:
            yield _subordinate(port, shape, word)


def axi_reads(ports: AxiPorts) -> int:
    return sum(len(manager.addresses.windows) for manager in ports.managers)


def _mark(endpoint: int) -> int:
    """What every byte of a subordinate holds."""
    return (endpoint + 1) % 256


def _manager(port: str, manager: ManagerPort) -> Exercise:
    windows, lanes = manager.addresses.windows[::-1], manager.shape.width // 8
    addresses = ", ".join(f"32'h{window.base:x}" for window in windows)
    marks = ", ".join(f"8'd{_mark(window.endpoint)}" for window in windows)
    asks, address = f"on && {port}_asked < {len(windows)}", f"{port}_addresses >> 32 * {port}_asked"
    if manager.shape.protocol == "wishbone":
        asked = answered = f"{port}_ack || {port}_err"
        data, error = f"{port}_dat_r", f"{port}_err"
        drivers = {"cyc": asks, "stb": asks, "adr": address, "sel": "-1"}
    else:
        asked, answered = f"{port}_arvalid && {port}_arready", f"{port}_rvalid && {port}_rready"
        data, error = f"{port}_rdata", f"{port}_rresp"
        drivers = {"arvalid": asks, "araddr": address, "arburst": "1", "rready": "cycle[0]"}
    checks = f"""\
integer {port}_asked = 0, {port}_read = 0;
wire [{32 * len(windows) - 1}:0] {port}_addresses = {{{addresses}}};
wire [{8 * len(windows) - 1}:0] {port}_marks = {{{marks}}};
wire [7:0] {port}_byte = {data} >> 8 * ({port}_addresses[32 * {port}_read +: 32] % {lanes});
always @(posedge clk) if (on) begin
  if ({asked}) {port}_asked <= {port}_asked + 1;
  if ({answered}) begin
    {port}_read <= {port}_read + 1;
    if ({error} !== 0 || {port}_byte !== {port}_marks[8 * {port}_read +: 8])
      $fatal(1, "FAIL: a wrong read at {port}");
  end
end"""
    named = {f"{port}_{signal}": value for signal, value in drivers.items()}
    return Exercise(named, [checks], f"{port}_read == {len(windows)}")


def _subordinate(port: str, shape: PortShape, word: str) -> Exercise:
    """Answers every read with `word`. It takes bursts, as a converter may have made one."""
    full = shape.protocol == "axi4"
    request = f"{{{port}_arid, {port}_arlen}}" if full and shape.id_bits else f"{port}_arlen"
    checks = f"""\
reg {port}_busy = 0;
reg [{max(1, shape.id_bits) - 1}:0] {port}_id = 0;
reg [7:0] {port}_left = 0;
always @(posedge clk) if (on) begin
  {port}_busy <= {port}_busy ? !({port}_rready && {port}_left == 0) : {port}_arvalid;
  if (!{port}_busy) {{{port}_id, {port}_left}} <= {request if full else 0};
  else if ({port}_rready) {port}_left <= {port}_left - 1;
end"""
    drivers = {
        f"{port}_arready": f"on && !{port}_busy",
        f"{port}_rvalid": f"{port}_busy",
        f"{port}_rid": f"{port}_id",
        f"{port}_rdata": word,
        f"{port}_rlast": f"{port}_left == 0",
    }
    return Exercise(drivers, [checks], f"!{port}_busy")

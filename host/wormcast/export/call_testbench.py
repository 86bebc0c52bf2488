"""What the smoke testbench does with calls."""

from collections.abc import Iterator

from wormcast.calls import formula
from wormcast.export.exercise import Exercise, counting
from wormcast_hdl.call.attachment import CORE_PORT, Calls
from wormcast_hdl.call.commands_port import CALL, CallRegister
from wormcast_hdl.call.plan import CallTree
from wormcast_hdl.call.port import Outcome


def exercises(calls: Calls) -> Iterator[Exercise]:
    """Each core makes every call with a count of 0, and each stream sends blocks of one beat."""
    for node in calls.cores:
        yield _core(calls, node)
    for tree in calls.by_stream:
        for node in tree.members:
            share = tree.patterns[0].share(node)
            if share.blocks_sent:
                yield _sender(f"s{node}_{tree.stream}_axis", share.blocks_sent)
            if share.blocks_received:
                yield _receiver(f"m{node}_{tree.stream}_axis", share.blocks_received)


def patience(calls: Calls) -> int:
    """Cycles enough for one call after the other."""
    return sum(20 + 2 * formula(t, pattern)(1) for t in calls.layout for pattern in t.patterns)


def _core(calls: Calls, node: int) -> Exercise:
    port = CORE_PORT.format(node)
    trees: list[CallTree] = [tree for tree in calls.from_memory if node in tree.members]
    member = sum(1 << pattern.number for tree in trees for pattern in tree.patterns)
    address = f"{calls.base + CallRegister.CALL} + {4 << CALL['call'].offset} * {port}_call"
    going = f"on && {port}_call < {calls.count}"
    drivers = {"awaddr": address, "araddr": address, "wstrb": "15", "bready": "1", "rready": "1"}
    drivers |= {f"{way}valid": f"{going} && {port}_{way}" for way in ("aw", "w", "ar")}
    checks = f"""\
integer {port}_call = 0;
reg {port}_aw = 1, {port}_w = 1, {port}_ar = 0;
wire [{calls.count}:0] {port}_member = {calls.count + 1}'h{member:x};
always @(posedge clk) if (on) begin
  if ({port}_awready) {port}_aw <= 0;
  if ({port}_wready) {port}_w <= 0;
  if ({port}_arready) {port}_ar <= 0;
  if ({port}_bvalid || {port}_rvalid && {port}_rdata[31]) {port}_ar <= 1;
  else if ({port}_rvalid) begin
    if ({port}_rdata !== ({port}_member[{port}_call] ? 0 : {Outcome(Outcome.NOT_MEMBER).value}))
      $fatal(1, "FAIL: a wrong result at {port}");
    {port}_call <= {port}_call + 1;
    {{{port}_aw, {port}_w}} <= 3;
  end
end"""
    named = {f"{port}_{signal}": value for signal, value in drivers.items()}
    return Exercise(named, [checks], f"{port}_call == {calls.count}")


def _sender(port: str, blocks: int) -> Exercise:
    drivers = {f"{port}_tvalid": f"on && {port}_beats < {blocks}", f"{port}_tlast": "1"}
    return Exercise(drivers, [*counting(port), "end"], f"{port}_beats == {blocks}")


def _receiver(port: str, blocks: int) -> Exercise:
    checks = [
        *counting(port),
        f"  if ({port}_tdata !== 0 || {port}_tlast !== 1)",
        f'    $fatal(1, "FAIL: a wrong beat at {port}");',
        "end",
    ]
    return Exercise({f"{port}_tready": "cycle[0]"}, checks, f"{port}_beats == {blocks}")

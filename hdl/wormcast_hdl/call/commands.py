"""A node's caller: a core's commands come in, and the DMA moves the call's data."""

from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from wormcast_hdl.bus.axi import WIDEST, axi_signature
from wormcast_hdl.bus.axil import WORD, axil_signature, words_in
from wormcast_hdl.call.commands_port import (
    CALL,
    COMMAND,
    MOST_CALLS,
    MOST_NODES,
    PENDING,
    REFUSED,
    REGISTER_ADDRESS_BITS,
    STATUS,
    CallRegister,
    CommandPort,
)
from wormcast_hdl.call.dma import Reader, Writer
from wormcast_hdl.call.dma_bursts import Grains
from wormcast_hdl.call.overlap import arrays_signature
from wormcast_hdl.call.port import CallPort, Outcome, Share
from wormcast_hdl.common.pins import any_of, forward

#: The most cycles for which a read of the result waits. It must give up, or a bus that the core
#: shares with the DMA would never be free. A power of two.
PATIENCE = 128


class Caller(wiring.Component):
    """Makes one call at a time on `port`. `shares[call]` is None if this node is no member.

    `start` is offered two cycles after the core's write, and a read that waits is answered two
    cycles after `end`. Only the directions, blocks and element sizes in `shares` are built. An
    `OverlapCheck` must answer `arrays`.
    """

    def __init__(self, width: int, shares: Sequence[Share | None], nodes: int) -> None:
        if width > WIDEST or len(shares) > MOST_CALLS or nodes > MOST_NODES:
            raise ValueError(
                f"calls from memory allow at most {WIDEST} bits in a flit, {MOST_CALLS} calls"
                f" and {MOST_NODES} nodes"
            )
        self._calls = len(shares)
        self._moving = {
            call: share
            for call, share in enumerate(shares)
            if share and (share.blocks_sent or share.blocks_received)
        }
        grain = min((share.element_bytes for share in self._moving.values()), default=1)
        self._grains = Grains(width, grain)
        super().__init__(
            {
                "port": Out(CallPort(width, len(shares), nodes)),
                "axil": In(axil_signature(REGISTER_ADDRESS_BITS)),
                "axi": Out(axi_signature(width)),
                "irq": Out(1),
                "arrays": Out(arrays_signature(self._grains.address_bits, len(shares))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bus = bus = CommandPort()
        wiring.connect(m, wiring.flipped(self.axil), bus.axil)
        port, start = self.port, self.port.start
        # After a call that ends early, the DMA is `draining` until its open reads are over.
        draining, bad_argument = Signal(), Signal()
        busy = start.valid | draining
        outcome, refused, wants_irq = Signal(Outcome), Signal(), Signal()

        address, command = bus.write_address, COMMAND(bus.word[: COMMAND.size])
        chosen = CALL(address[2 : 2 + CALL.size])
        to_call = _in_calls(address) & (chosen.call < self._calls)
        to_status, to_send, to_recv = (
            address == each for each in (CallRegister.STATUS, CallRegister.SEND, CallRegister.RECV)
        )
        # Once a write is refused, no call starts until the core has seen that: a pointer may be
        # missing.
        commands = bus.write & bus.whole & to_status
        accepted = bus.write & bus.whole & ~busy & ~refused
        m.d.comb += bus.known.eq(to_status | to_send | to_recv | to_call)
        m.d.sync += port.cancel.eq(commands & command.cancel)

        result = Mux(refused, REFUSED, outcome)
        collected = self._reads(m, bus, result, busy)
        with m.If(collected):
            m.d.sync += refused.eq(0)
        with m.If(bus.write & ~commands & ~(accepted & bus.known)):
            m.d.sync += refused.eq(1)
        with m.If(commands & command.acknowledge):
            m.d.sync += self.irq.eq(0)
        with m.If(wants_irq & ~busy):
            m.d.sync += [self.irq.eq(1), wants_irq.eq(0)]
        with m.If(~start.valid):
            m.d.sync += [start.p.call.eq(chosen.call), start.p.count.eq(bus.word)]
        with m.If(accepted & to_call):
            m.d.sync += [start.valid.eq(1), wants_irq.eq(chosen.irq)]
        with m.If(port.end):
            own_fault = bad_argument & (port.outcome == Outcome.BUS_ERROR)
            m.d.sync += [
                start.valid.eq(0),
                outcome.eq(Mux(own_fault, Outcome.BAD_ARGUMENT, port.outcome)),
            ]

        if self._moving:
            loads = accepted & to_send, accepted & to_recv
            self._dma(m, bus.word, loads, draining, bad_argument)
        else:
            m.d.comb += port.done.eq(1)
        return m

    def _reads(self, m: Module, bus: CommandPort, result: Value, busy: Value) -> Value:
        """Answer the core's reads. Gives a pulse for each one that takes a result."""
        address, waiting, status = bus.read_address, self.port.waiting, Signal(STATUS)
        waited, words = Signal(range(PATIENCE + 1)), words_in(len(waiting))
        m.d.sync += waited.eq(Mux(bus.reading, waited + 1, 0))
        m.d.comb += [status.result.eq(result), status.busy.eq(busy), status.irq.eq(self.irq)]
        replies = [
            (address == CallRegister.STATUS, status.as_value()),
            (_in_calls(address), Mux(busy, PENDING, result)),
            *(
                (address == CallRegister.WAITING + 4 * word, waiting[word * WORD :][:WORD])
                for word in range(words)
            ),
        ]
        m.d.comb += [
            bus.reply.eq(any_of([Mux(asked, reply, 0) for asked, reply in replies])),
            bus.readable.eq(any_of([asked for asked, _ in replies])),
            bus.answer.eq(~(_in_calls(address) & busy) | waited[-1]),
        ]
        return bus.reading & _in_calls(address) & ~busy

    def _dma(
        self, m: Module, word: Value, loads: Sequence[Value], draining: Value, bad_argument: Value
    ) -> None:
        """Build the halves that the calls need, and run them from the cycle after `start`."""
        port, start, shares = self.port, self.port.start, self._moving.values()
        grains = self._grains
        run, too_long = Signal(), Signal()

        # A block has less than 2 GiB. All members have the same count, so all or none refuse it.
        size = self._of_call(
            lambda s: start.p.count << exact_log2(s.element_bytes // grains.grain_bytes)
        )
        span = Signal(grains.address_bits - 1, reset_less=True)
        overflows = size[len(span) :].any()
        moves = start.p.count.any() & ~overflows
        m.d.sync += [run.eq(start.valid & ~port.end), span.eq(size - 1), too_long.eq(overflows)]

        finished, errors, faults, transfers = [], [], [too_long, self.arrays.overlap], []
        sides: list[tuple[Any, Any, Callable[[Share], int]]] = [
            (Reader, port.send, lambda share: share.blocks_sent),
            (Writer, port.recv, lambda share: share.blocks_received),
        ]
        for (kind, flits, blocks), load in zip(sides, loads, strict=True):
            if not (most := max(map(blocks, shares))):
                continue
            m.submodules[kind.__name__.lower()] = half = kind(grains, most)
            forward(m, half.signature.members["flits"], flits, half.flits)
            for name, member in half.axi.signature.members.items():
                forward(m, member, getattr(self.axi, name), getattr(half.axi, name))
            transfer, misaligned = half.transfer, Signal(name=f"{kind.__name__.lower()}_misaligned")
            low_bits = Signal(range(max(share.element_bytes for share in shares)))
            with m.If(load):
                m.d.sync += low_bits.eq(word)
            mask = self._of_call(lambda s: s.element_bytes - 1)
            m.d.sync += transfer.blocks.eq(Mux(moves, self._of_call(blocks), 0))
            m.d.comb += [
                misaligned.eq((low_bits & mask).any() & transfer.blocks.any()),
                transfer.pointer.eq(word[exact_log2(grains.grain_bytes) :]),
                transfer.load.eq(load),
                transfer.span.eq(span),
                transfer.run.eq(run),
            ]
            if kind is Writer:
                m.d.comb += half.mute.eq(bad_argument)
            else:
                m.d.comb += draining.eq(~half.idle)
            finished.append(transfer.finished & half.idle)
            errors.append(half.error)
            faults.append(misaligned)
            transfers.append(transfer)
        if len(transfers) == 2:
            # The answer comes in time to mute the writer's first beat.
            (send, recv), arrays = transfers, self.arrays
            with m.If(~run):
                m.d.sync += arrays.distance.eq(recv.address - send.address)
            m.d.comb += [
                arrays.valid.eq(run & send.blocks.any() & recv.blocks.any()),
                arrays.call.eq(start.p.call),
                arrays.span.eq(span),
            ]
        m.d.sync += [bad_argument.eq(any_of(faults)), port.done.eq(Cat(finished).all())]
        with m.If(any_of([*errors, *faults])):
            m.d.sync += port.fault.eq(1)
        with m.If(~run | port.end):
            m.d.sync += Cat(port.done, port.fault, bad_argument).eq(0)

    def _of_call(self, value: Callable[[Share], Any]) -> Value:
        """The `value` of the present call's share, or 0 if it moves nothing here."""
        call = self.port.start.p.call
        return any_of([Mux(call == n, value(share), 0) for n, share in self._moving.items()])


def _in_calls(address: Value) -> Value:
    return address[2 + CALL.size :] == CallRegister.CALL >> 2 + CALL.size

"""The rules, each stated once, at ports. `held` is `Bench.assume` for what the surroundings drive,
and `Bench.require` for what the circuit drives."""

from typing import Any, NamedTuple

from amaranth import Cat, Mux, Signal

from formal.prover import at_most_one, implies
from wormcast_hdl.adapters.channels import BusChannel


class Channel(NamedTuple):
    """What happens on a stream, or on one VC of a link."""

    offered: Any
    moves: Any
    last: Any
    #: The sender could offer a flit, and the receiver does all that it can to make room.
    open: Any
    willing: Any


def stream(bench, axis, sender):
    """AXI4-Stream: once TVALID is high, it stays so, with the same payload, until TREADY is."""
    beat = Cat(axis.tvalid, BusChannel(axis, "t").payload)
    sender("axi_holds", implies(bench.past(axis.tvalid & ~axis.tready), beat == bench.past(beat)))
    return Channel(axis.tvalid, axis.tvalid & axis.tready, axis.tlast, 1, axis.tready)


def link(bench, wires, credits, sender, receiver):
    """Rules 3 and 4 of `wormcast_hdl.link.flit`. Gives a channel for each VC."""
    last = wires.flit.last
    if "ready" in wires.signature.members:
        driven, there = Cat(wires.flit, wires.request), wires.request.any()
        sender("link_holds", implies(bench.past(~wires.ready), driven == bench.past(driven)))
        return [Channel(there, there & wires.ready, last, 1, wires.ready)]
    sender("one_vc_at_a_time", at_most_one(wires.valid))
    channels = []
    for valid, credit in zip(wires.valid, wires.credit, strict=True):
        owed = Signal(range(credits + 1))
        bench.m.d.sync += owed.eq(owed + valid - credit)
        sender("credits_not_overrun", implies(valid, owed < credits))
        receiver("credits_not_invented", implies(credit, owed != 0))
        channels.append(Channel(valid, valid, last, owed < credits, credit | (owed == 0)))
    return channels


def packet(bench, moves, last, value):
    """Whether a packet has begun and not ended, and `value` as it was at the packet's head."""
    inside, kept = Signal(), Signal(len(value))
    first = Mux(inside, kept, value)
    with bench.m.If(moves):
        bench.m.d.sync += [inside.eq(~last), kept.eq(Mux(last, 0, first))]
    return inside, first


def queue(bench, enters, given, leaves, got, capacity):
    """What `leaves` is what `enters`: once, in order and unchanged. Gives the flits inside.

    The solver picks any flit as it enters, and that one must leave in its turn.
    """
    level, ahead = Signal(range(capacity + 2)), Signal(range(capacity + 2))
    following, kept = Signal(), Signal(len(given))
    followed = following | (enters & bench.free())
    before, value = Mux(following, ahead, level), Mux(following, kept, given)
    due = followed & leaves & (before == 0)
    stays = followed & ~due
    bench.m.d.sync += [
        level.eq(level + enters - leaves),
        following.eq(stays),
        ahead.eq(Mux(stays, before - leaves, 0)),
        kept.eq(Mux(stays, value, 0)),
    ]
    bench.require("nothing_doubled", implies(leaves, enters | (level != 0)))
    bench.require("nothing_lost", level <= capacity)
    bench.require("in_order", implies(due, got == value))
    return level


def at_most(bench, rule, bound, waiting, counts=1):
    """While `waiting` stays high, `counts` is high in at most `bound` cycles. Gives how many."""
    count = Signal(range(bound + 2))
    bench.m.d.sync += count.eq(Mux(waiting, count + counts, 0))
    bench.require(rule, count <= bound)
    return count

"""The plain records from which the trees of calls are built.

Every flit of a call goes up one tree, to its top, and down another, unless the call `exchanges`. A
member is named by the number of its endpoint.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from wormcast_hdl.call.port import Share

#: A member, or a register with the branches below it. On the way up there are one or two of them.
CallBranch: TypeAlias = "int | tuple[CallBranch, ...]"


class BlockMove(NamedTuple):
    """One block. If it has several senders, theirs are combined."""

    senders: tuple[int, ...]
    receivers: tuple[int, ...]


@dataclass(frozen=True)
class CallPattern:
    """What one call does in one group."""

    #: Among the calls from memory. A call by stream has 0.
    number: int
    moves: tuple[BlockMove, ...]
    element_bytes: int
    #: The element type and the operation, if blocks are combined.
    combines: tuple[str, str] | None = None
    #: Whether every member has a block for every other, so that they pass a `PairExchange`.
    exchanges: bool = False

    def share(self, member: int) -> Share:
        sent = sum(member in move.senders for move in self.moves)
        return Share(self.element_bytes, sent, sum(member in move.receivers for move in self.moves))

    def in_place(self, member: int) -> int:
        """The blocks from a member's `send` to its `recv`, if the call works in place.

        Its block for itself is then where it will be received. What is combined stays in front.
        """
        sent = [move for move in self.moves if member in move.senders]
        received = [move for move in self.moves if member in move.receivers]
        own = [move for move in sent if member in move.receivers]
        return sent.index(own[0]) - received.index(own[0]) if own and not self.combines else 0


@dataclass(frozen=True)
class CallTree:
    """The registers of one group: for all its calls from memory, or for one call by stream."""

    up: CallBranch
    down: CallBranch
    patterns: tuple[CallPattern, ...]
    #: The name of its call, if that is by stream.
    stream: str | None = None
    #: The bits of data in a flit.
    width: int = 32
    #: The cycles of the longest link that the trees follow.
    link_cycles: int = 1
    #: Whether the members of a call by stream have a status, and can cancel.
    controlled: bool = False

    @cached_property
    def senders(self) -> list[int]:
        return sorted({m for each in self.patterns for move in each.moves for m in move.senders})

    @cached_property
    def receivers(self) -> list[int]:
        return sorted({m for each in self.patterns for move in each.moves for m in move.receivers})

    @cached_property
    def members(self) -> list[int]:
        return sorted({*depths(self.up), *depths(self.down)})

    @property
    def checks_lengths(self) -> bool:
        """Whether packets are combined that no meeting has found to be equally long."""
        return bool(self.stream) and any(len(m.senders) > 1 for m in self.patterns[0].moves)

    @cached_property
    def round_trip(self) -> int:
        """The most registers from a member to the top, and back to that member."""
        up, down = depths(self.up), depths(self.down)
        return max(up[member] + down[member] for member in self.members)


def members_of(trees: Iterable[CallTree]) -> list[int]:
    """The endpoints that are in any of the trees."""
    return sorted({member for tree in trees for member in tree.members})


def call_count(trees: Iterable[CallTree]) -> int:
    """How many calls from memory there are."""
    numbers = (each.number for tree in trees if not tree.stream for each in tree.patterns)
    return 1 + max(numbers, default=-1)


def depths(branch: CallBranch, at_junction: int = 0) -> dict[int, int]:
    """The cycles between each member and the top, with so many more where two branches meet."""
    if isinstance(branch, int):
        return {branch: 0}
    own = 1 + at_junction * (len(branch) > 1)
    return {m: own + n for below in branch for m, n in depths(below, at_junction).items()}


def only(branch: CallBranch, members: Collection[int]) -> CallBranch:
    """The part of a tree that leads to some members. It is `()` if there is none."""
    if isinstance(branch, int):
        return branch if branch in members else ()
    return tuple(kept for below in branch if (kept := only(below, members)) != ())


def steps(
    patterns: Iterable[CallPattern], branches: tuple[CallBranch, ...], up: bool
) -> dict[int, list[int]]:
    """For each call, the blocks that pass one register, each as a bit for each branch it takes."""
    bit = {member: 1 << at for at, below in enumerate(branches) for member in depths(below)}

    def mask(move: BlockMove) -> int:
        ends = move.senders if up else move.receivers
        return sum({bit[member] for member in ends if member in bit})

    return {each.number: list(filter(None, map(mask, each.moves))) for each in patterns}

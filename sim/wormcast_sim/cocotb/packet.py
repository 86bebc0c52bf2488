"""What travels on the stream ports, and what can go wrong with it."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Fault(AssertionError):
    """The network broke a promise. The message begins with the kind of fault."""


class Beat(NamedTuple):
    """One transfer: TDATA, TKEEP and TUSER. Without the ports, `keep` is 1 and `user` is 0."""

    data: int
    keep: int = 1
    user: int = 0


@dataclass(eq=False, repr=False)
class Packet:
    """A packet as it was sent or, with a `receiver`, as one node received it."""

    sender: int
    dest: int
    beats: tuple[Beat, ...]
    lane: int = 0
    #: Anything that the test wants back with the packet. It is not sent.
    note: Any = None
    #: The cycle in which the network accepted the first beat.
    entered: int | None = None
    receiver: int | None = None
    #: The cycle in which the receiver accepted the last beat.
    arrived: int | None = None

    @property
    def words(self) -> list[int]:
        return [beat.data for beat in self.beats]

    @property
    def latency(self) -> int:
        """Cycles from the first beat in to the last beat out."""
        if self.entered is None or self.arrived is None:
            raise ValueError(f"{self} is not one that was received")
        return self.arrived - self.entered

    def __repr__(self) -> str:
        lane = f" on lane {self.lane}" * (self.lane > 0)
        return f"<packet from {self.sender} to TDEST {self.dest}{lane}: {spell(self.beats)}>"


def spell(beats: tuple[Beat, ...]) -> str:
    """The first words, for a message."""
    words = " ".join(f"{beat.data:#x}" for beat in beats[:4])
    return words if len(beats) <= 4 else f"{words} ... ({len(beats)} beats)"

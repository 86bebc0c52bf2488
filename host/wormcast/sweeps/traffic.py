"""What the sources send: a steady or bursty flow of packets, or a trace."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wormcast import limits
from wormcast.errors import InputError
from wormcast.routing.wiring import Array

#: As a target: any endpoint that works, the sender included.
ANYWHERE = -1


class FlitRates(NamedTuple):
    """The flits a cycle from each source to each target at a load of 1, in order of source."""

    sources: Array
    targets: Array
    flits: Array

    @classmethod
    def of(cls, sources: Any, targets: Any, weights: Any = 1.0) -> "FlitRates":
        """Weights are scaled, so that the sources send one flit a cycle on average."""
        sources, targets, weights = map(np.ravel, np.broadcast_arrays(sources, targets, weights))
        if not (kept := weights > 0).any():
            raise InputError("the traffic is empty: no working node sends to another")
        pairs, which = np.unique((sources[kept] << 32) + targets[kept] + 1, return_inverse=True)
        flits = np.bincount(which, weights[kept] / weights.max())
        scale = len(np.unique(pairs >> 32)) / flits.sum()
        return cls(pairs >> 32, (pairs & 0xFFFFFFFF) - 1, flits * scale)

    @property
    def senders(self) -> Array:
        return np.unique(self.sources)


@dataclass(frozen=True)
class Synthetic:
    """Packets that are drawn at random, at whatever load is asked for."""

    demand: FlitRates
    #: The flits of each kind of packet, and its share of the packets.
    lengths: tuple[tuple[int, float], ...] = ((4, 1.0),)
    #: The mean number of packets that are created back to back. At 1, each cycle is a coin toss.
    burst: float = 1.0

    @property
    def longest(self) -> int:
        return max(flits for flits, _ in self.lengths)

    @property
    def mean_flits(self) -> float:
        return sum(flits * share for flits, share in self.lengths)

    @property
    def clump(self) -> float:
        """The mean size in flits of the burst, or lone packet, that a flit belongs to."""
        packet = sum(flits**2 * share for flits, share in self.lengths) / self.mean_flits
        return packet + 2 * (self.burst - 1) * self.mean_flits

    @property
    def spelled_lengths(self) -> int | str:
        mix = "+".join(f"{flits}:{share:.3g}" for flits, share in self.lengths)
        return mix if len(self.lengths) > 1 else self.longest

    @property
    def packets(self) -> FlitRates:
        """The demand, weighted by packets and not by flits."""
        return self.demand


@dataclass(frozen=True)
class Replay:
    """The packets of a trace, in order of source and then of cycle. The first is in cycle 0."""

    cycles: Array
    sources: Array
    targets: Array
    flits: Array

    @property
    def demand(self) -> FlitRates:
        return FlitRates.of(self.sources, self.targets, self.flits)

    @property
    def packets(self) -> FlitRates:
        return FlitRates.of(self.sources, self.targets)

    @property
    def longest(self) -> int:
        return int(self.flits.max())

    @property
    def mean_flits(self) -> float:
        return float(self.flits.mean())

    @property
    def duration(self) -> int:
        """The cycles until each packet would have left, had none waited."""
        return int((self.cycles + self.flits).max())

    @property
    def load(self) -> float:
        return float(self.flits.sum() / len(self.demand.senders) / self.duration)


OfferedTraffic = Synthetic | Replay


def lengths_of(flits: Any) -> tuple[tuple[int, float], ...]:
    """From `4`, or from a mix with weights: `{1: 3, 5: 1}`, `"1:3+5:1"`, or `"1+5"`."""
    if isinstance(flits, str):
        try:
            parts = [part.partition(":") for part in flits.split("+")]
            pairs = [(int(length), float(weight or 1)) for length, _, weight in parts]
        except ValueError:
            raise InputError(f"flits must be like 4, 1+5 or 1:0.8+5:0.2, not {flits!r}") from None
    else:
        pairs = list(flits.items()) if isinstance(flits, Mapping) else [(flits, 1)]
    weights = [limits.between("a length's weight", weight, 0, 1e18) for _, weight in pairs]
    if not (total := sum(weights)):
        raise InputError("flits needs a length with a weight above 0")
    return tuple(
        (limits.within("flits", length, limits.FLITS), weight / total)
        for (length, _), weight in zip(pairs, weights, strict=True)
        if weight
    )

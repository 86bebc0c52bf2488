"""From the meters' counts to the figures of one load."""

from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from wormcast.routing.wiring import Array
from wormcast.topology.network import Link
from wormcast_hdl.traffic.meter import least_latency

#: Student's t for 95% on both sides, with the nine degrees of freedom of ten batches.
_T = 2.262
#: The same for the normal distribution.
_Z = 1.96
#: Batches are independent and about normal only if each lasts so many clumps of flits, and has
#: so many on average. See `Synthetic.clump`.
_CLUMPS = 3


@dataclass(frozen=True)
class Point:
    """One load. Loads are in flits a sending node a cycle, and latencies in cycles.

    A latency is `None` if no packet arrived. A `_ci` is half of a 95% confidence interval,
    or `None` if the run cannot give one.
    """

    offered: float
    accepted: float
    accepted_ci: float | None
    latency_mean: float | None
    latency_ci: float | None
    latency_p50: int | None
    latency_p90: int | None
    latency_p99: int | None
    latency_max: int | None
    packets: int
    #: The cycles that the oldest packet in any source's queue had waited, at the end.
    backlog: int
    #: The mean latency is over three times that at zero load, or a source is starved: `backlog` is
    #: over a tenth of the cycles, and over twenty times the latency at zero load.
    saturated: bool
    #: If asked for: each link's `source`, `target`, `parallel`, `flits`, `stalls` and `use`.
    links: list[dict[str, Any]] | None = None


class Counts(NamedTuple):
    """What all meters together saw in one window."""

    #: In each batch: the flits and packets that arrived, and the sum of the latencies.
    flits: Array
    packets: Array
    latency: Array
    #: The longest latency, the cycle of the last arrival, and the longest wait in a source.
    worst: int
    latest: int
    backlog: int
    histogram: Array
    #: The flits and the stalls of each link.
    links: tuple[dict[Link, int], dict[Link, int]]

    def percentile(self, percent: int) -> int | None:
        """The latency that so many packets are within, rounded up to the end of its row."""
        if not (rank := ceil(self.histogram.sum() * percent / 100)):
            return None
        row = int(np.searchsorted(self.histogram.cumsum(), rank))
        return min(least_latency(row + 1) - 1, self.worst)

    def point(
        self, offered: float, senders: int, cycles: int, zero_load: float, clump: float | None
    ) -> Point:
        """A trace has no `clump`: its batches are not alike, so it has no intervals."""
        packets = int(self.packets.sum())
        mean = self.latency.sum() / packets if packets else None
        flits_ci, latency_ci = self._intervals(cycles, clump) if clump else (None, None)
        # A source that is starved delivers too few packets to move the mean.
        starved = self.backlog > max(cycles / 10, 20 * zero_load)
        flits, stalls = self.links
        links = [
            dict(zip(Link._fields[:3], link, strict=False))
            | {"flits": flits[link], "stalls": stalls[link], "use": flits[link] / cycles}
            for link in flits
        ]
        return Point(
            offered,
            self.flits.sum() / (senders * cycles),
            flits_ci and flits_ci / (senders * cycles),
            mean,
            latency_ci and round(latency_ci, 9),
            self.percentile(50),
            self.percentile(90),
            self.percentile(99),
            self.worst if packets else None,
            packets,
            self.backlog,
            starved or (self.backlog > 3 * zero_load if mean is None else mean > 3 * zero_load),
            links or None,
        )

    def _intervals(self, cycles: int, clump: float) -> tuple[float, float | None]:
        """Half of the intervals of the number of flits, and of the mean latency."""
        flits, batches = int(self.flits.sum()), len(self.flits)
        if min(cycles, flits) >= _CLUMPS * clump * batches:
            flits_ci = batches * _interval(self.flits, np.ones(batches))
            return flits_ci, _interval(self.latency, self.packets) if self.packets.any() else None
        # Clumps come nearly as a Poisson process. This is the longer side of the score interval
        # for their count, which is not empty even if none came.
        size = min(clump, cycles)
        return size * (_Z**2 / 2 + _Z * (flits / size + _Z**2 / 4) ** 0.5), None


def _interval(sums: Array, sizes: Array) -> float:
    """Half the interval of `sum(sums) / sum(sizes)`, by the method of batch means.

    A run that misses a rare long wait has both a low mean and a small spread. So the interval is
    widened by the Cornish-Fisher term for the skew of Student's statistic.
    """
    sums, sizes = sums.astype(float), sizes.astype(float)
    errors = (sums - sizes * sums.sum() / sizes.sum()) / sizes.mean()
    spread, root = errors.std(ddof=1), len(errors) ** 0.5
    skew = max(0, (errors**3).mean() / spread**3) if spread else 0
    return float((_T + skew * (2 * _T**2 + 1) / (6 * root)) * spread / root)

"""Safe routes for any network, as short as its VCs allow."""

from collections.abc import Sequence

import numpy as np

from wormcast.routing.exact import one_vc_order
from wormcast.routing.fixed import with_vcs
from wormcast.routing.orders import Orders
from wormcast.routing.sweep import Sweep
from wormcast.routing.tables import TableRouting
from wormcast.routing.tags import destination_tag
from wormcast.routing.wiring import Array, Wiring

#: The destinations on which orders are compared.
_SAMPLE = 48

_ONE_WAY = {
    "impossible": "with these one-way links, no routing on one VC is safe",
    "unknown": "with these one-way links, no safe routing on one VC was found",
}


def layered(wiring: Wiring, name: str, counts: Sequence[int], detours: bool) -> TableRouting:
    """Shortest routes on the first of these VC counts that allows them.

    Failing that, the last count gets the least congested routes found with `detours`. Without
    those, or if one-way links allow none, it gets shortest paths, for the proof to judge.
    """
    orders = Orders(wiring)
    columns = np.flatnonzero(wiring.receivers)
    sample = columns[np.unique(np.arange(_SAMPLE) * len(columns) // _SAMPLE)]
    for vcs in counts:
        usable = []
        for ranks in orders.candidates:
            sweep = Sweep(wiring, vcs, orders.channels(ranks, vcs))
            excess = _excess(sweep, sample)
            if not excess and not any(_excess(sweep, batch) for batch in sweep.batches()):
                return sweep.routing(name)
            if detours and excess < np.inf:
                usable.append(sweep)
    for sweep in sorted(usable, key=lambda sweep: sweep.congestion(sample)):
        if all(_excess(sweep, batch) < np.inf for batch in sweep.batches()):
            return sweep.routing(name)

    routing = with_vcs(wiring, name, destination_tag(wiring), vcs)
    if detours and routing.cycle:
        order = one_vc_order(wiring)
        if not isinstance(order, str):
            return Sweep(wiring, 1, orders.channels((order,), 1)).routing(name)
        routing.advice = f"{_ONE_WAY[order]}: use --vcs 2"
    return routing


def _excess(sweep: Sweep, columns: Array) -> float:
    """The cycles that the routes to some columns spend on detours; infinite if one is missing."""
    wiring = sweep.wiring
    least = wiring.distances[:, columns]
    wanted = np.outer(wiring.senders > 0, wiring.receivers[columns] > 0) & np.isfinite(least)
    return float((sweep.cycles(columns)[wanted] - least[wanted]).sum())

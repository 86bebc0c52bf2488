"""Safe routes for any network, as short as its VCs allow."""

from collections.abc import Iterable

import numpy as np

from wormcast.routing.orders import Orders
from wormcast.routing.sweep import Sweep
from wormcast.routing.tables import TableRouting
from wormcast.routing.wiring import Array, Wiring

#: The destinations on which orders are compared.
_SAMPLE = 48


def layered(wiring: Wiring, name: str, counts: Iterable[int], detours: bool) -> TableRouting | None:
    """Shortest routes on the first of these VC counts that allows them.

    Failing that, the shortest found on the last count if `detours` are allowed, or else `None`.
    It is also `None` if one-way links leave some pair with no route on one VC.
    """
    orders = Orders(wiring)
    columns = len(wiring.home)
    sample = np.unique(np.linspace(0, columns - 1, min(columns, _SAMPLE)).astype(int))
    tried: list[tuple[float, Sweep]] = []
    for vcs in counts:
        tried = []
        for ranks in orders.candidates:
            sweep = Sweep(wiring, vcs, orders.channels(ranks, vcs))
            tried.append((_excess(sweep, sample), sweep))
            if not tried[-1][0] and not any(_excess(sweep, batch) for batch in sweep.batches()):
                return TableRouting(name, sweep.rows, sweep.balanced())
    for _, sweep in sorted(tried, key=lambda entry: entry[0]) if detours else ():
        if all(_excess(sweep, batch) < np.inf for batch in sweep.batches()):
            return TableRouting(name, sweep.rows, sweep.balanced())
    return None


def _excess(sweep: Sweep, columns: Array) -> float:
    """The cycles that the routes to some columns spend on detours; infinite if one is missing."""
    wiring = sweep.wiring
    least = wiring.distances[:, columns]
    pairs = np.outer(wiring.senders, wiring.receivers[columns])
    wanted = (pairs > 0) & np.isfinite(least)
    return float(((sweep.cycles(columns)[wanted] - least[wanted]) * pairs[wanted]).sum())

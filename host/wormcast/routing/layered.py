"""Safe routes for any network, as short as its VCs allow.

All channels are put in one order, and a route may take them only in that order, so no cycle can
form. One pass of Bellman-Ford over the order finds the shortest such routes. Destinations go in
batches, and each takes the least loaded of its equally short routes. Of the orders in `orders`, the
least congested wins. If none works on one VC, `exact` finds one or proves that there is none.

On one VC, a network that is nearly a grid also gets mended dimension order, from `dimensions`. Few
flows merge on such routes, so they carry more, even if their busiest link has more pairs. The model
in `blocking` picks among them.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from wormcast.routing.blocking import accepted, fair
from wormcast.routing.exact import one_vc_order
from wormcast.routing.fixed import with_vcs
from wormcast.routing.orders import Orders
from wormcast.routing.relaxation import Relaxation
from wormcast.routing.tables import TableRouting
from wormcast.routing.tags import destination_tag
from wormcast.routing.wiring import Array, NumberedWiring

#: The destinations on which orders are compared.
_SAMPLE = 48
#: With more links, only the two best orders on two VCs are tried on more.
_MANY_LINKS = 2048
#: Up to this many links times destinations, dimension order is mended from several roots.
_SMALL, _ROOTS = 1 << 16, 4
#: In a mesh with a fault in the middle, the busiest link has about three times the mean load.
_EVEN = 3.2

_ONE_WAY = {
    "impossible": "with these one-way links, no routing on one VC is safe",
    "unknown": "with these one-way links, no safe routing on one VC was found",
}


def layered(
    wiring: NumberedWiring, name: str, counts: Sequence[int], detours: bool
) -> TableRouting:
    """The least congested shortest routes on the first of these VC counts that allows any.

    Failing that, the last count gets the least congested routes found with `detours`. Without
    those, or if one-way links allow none, it gets shortest paths, for the proof to judge.

    On one VC, dimension order mended for a network that is like a grid is a rival to those. A large
    one tries it only if it may have no more VCs, and looks no further if the load is fairly even.
    """
    orders = Orders(wiring)
    small = len(wiring.links) * len(wiring.home) <= _SMALL
    mended: list[TableRouting] = []
    if small and counts[0] == 1:
        mended = list(_mended(orders, name, _ROOTS))
    elif detours and counts[-1] == 1:
        mended = list(islice(_mended(orders, name, 1), 1))
        if mended and (loads := mended[0].loads()).max() <= _EVEN * loads.mean():
            return mended[0]
    sample = wiring.shuffled[wiring.receivers[wiring.shuffled] > 0][:_SAMPLE]
    candidates = orders.candidates
    for vcs in counts:
        relaxations = [Relaxation(wiring, vcs, orders.channels(ranks, vcs)) for ranks in candidates]
        excess = [_excess(relaxation, sample) for relaxation in relaxations]
        # Allow no detour, and then on the last count any, so long as every pair has a route.
        for limit in (1, np.inf) if detours and vcs == counts[-1] else (1,):
            usable = [
                relaxation
                for relaxation, extra in zip(relaxations, excess, strict=True)
                if extra < limit
            ]
            if len(usable) > 1:
                usable.sort(key=lambda relaxation: relaxation.congestion(sample))
            found = [r for r in mended if vcs == 1 and (limit > 1 or r.stretch() == (1, 1))]
            for relaxation in usable:
                if all(_excess(relaxation, batch) < limit for batch in relaxation.batches()):
                    found.append(relaxation.routing(name))
                    break
            if len(found) > 1:
                return max(fair(found), key=accepted) if small else fair(found)[0]
            if found:
                return found[0]
        if vcs > 1 and len(wiring.links) > _MANY_LINKS:
            candidates = [candidates[k] for k in np.argsort(excess, kind="stable")[:2]]

    if detours and vcs > 1:
        return Relaxation(wiring, vcs, orders.channels(orders.in_and_out(), vcs)).routing(name)
    routing = with_vcs(wiring, name, destination_tag(wiring), vcs)
    if detours and routing.cycle:
        order = one_vc_order(wiring)
        if not isinstance(order, str):
            return Relaxation(wiring, 1, orders.channels((order,), 1)).routing(name)
        routing.advice = f"{_ONE_WAY[order]}: use --vcs 2"
    return routing


def _mended(orders: Orders, name: str, roots: int) -> Iterator[TableRouting]:
    """Routings on one VC that keep near dimension order. Parallel links share their load."""
    parallel = any(link.parallel for link in orders.wiring.links)
    for ranks, dimension in orders.near_dimension_order(roots):
        relaxation = Relaxation(orders.wiring, 1, orders.channels((ranks,), 1))
        yield relaxation.routing(name) if parallel else relaxation.by_dimension(name, dimension)


def _excess(relaxation: Relaxation, columns: Array) -> float:
    """The cycles that the routes to some columns spend on detours; infinite if one is missing."""
    wiring = relaxation.wiring
    least = wiring.distances[:, columns]
    wanted = np.outer(wiring.senders > 0, wiring.receivers[columns] > 0) & np.isfinite(least)
    return float((relaxation.cycles(columns)[wanted] - least[wanted]).sum())

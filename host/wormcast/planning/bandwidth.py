"""The fewest cycles for a long message, whatever the algorithm.

The bound allows every flit its own way, forks in the routers, joins, and help from any node.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import ceil
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wormcast.planning.bounds import Bound, Demand, cut_name, cut_round, nearest, strongest
from wormcast.planning.cuts import Cut, Cuts, rate, tightest_partition
from wormcast.planning.floor import overhead
from wormcast.planning.pieces.problem import Problem
from wormcast.topology.graph import LinkKey
from wormcast.topology.names import counted
from wormcast.topology.network import Link, Network
from wormcast_hdl.latency import EJECT, INJECT, join_cycles

#: The maximum flows of one bound look at about so many links.
_FLOW_WORK = 100_000


class CycleBound(NamedTuple):
    """A `Bound` in cycles."""

    cycles: int
    reason: str
    cut: tuple[LinkKey, ...] = ()


def fewest_cycles(problem: Problem) -> CycleBound:
    """The strongest of the bounds that distances, lanes and cuts set."""
    if len(problem.members) == 1:
        return CycleBound(0, "nothing to send")
    steps, reason, cut = strongest(*(_copying if problem.op == "copy" else _combining)(problem))
    return CycleBound(steps and steps + overhead(problem.network), reason, cut)


def split_blocks(problem: Problem) -> Bound:
    """The steps for copying the pieces, however they are cut. Steps ignore narrow links."""
    rows = [
        (piece.source, target, piece.flits, number)
        for number, piece in enumerate(problem.pieces)
        for target in piece.targets
        if target != piece.source
    ]
    columns = np.array(rows, dtype=np.int64).reshape(-1, 4).T
    return Demand(problem.network, *columns, whole=False).bound(problem.ports)


def connectivity(network: Network, routers: Sequence[int]) -> int:
    """The links in the slowest cut that keeps the first router from another; 0 if there is none."""
    first, *others = dict.fromkeys(routers)
    cut = _tightest(Cuts(network), {router: {first: 1} for router in others})
    return len(cut[0].links) if cut else 0


def _copying(problem: Problem) -> Iterator[Bound]:
    """Words that go to one router, or that come from one, queue for a cut round it."""
    yield split_blocks(problem)
    network, routers = problem.network, problem.network.endpoints
    coming: dict[int, Counter[int]] = {routers[member]: Counter() for member in problem.members}
    going: dict[int, Counter[int]] = {router: Counter() for router in coming}
    for piece in problem.pieces:
        assert piece.source is not None
        for router in {routers[target] for target in piece.targets}:
            coming[router][routers[piece.source]] += piece.flits
            if len(piece.targets) == 1:
                going[routers[piece.source]][router] += piece.flits
    yield _queue(network, coming, backwards=False)
    yield _queue(network, going, backwards=True)
    if len(problem.pieces) > 1 and not problem.to_all:
        yield _exchanged(network, coming)


def _combining(problem: Problem) -> Iterator[Bound]:
    network, members, names = problem.network, problem.members, problem.network.endpoint_names
    lanes = {member: network.lanes(member, problem.ports) for member in members}
    farthest = dict(zip(members, problem.farthest[0].tolist(), strict=True))
    # Nothing combines more quickly than a join of two.
    combining = INJECT + EJECT + join_cycles(2)
    stores = (
        (farthest[target] + combining + (piece.flits - 1) // lanes[target], target, piece.flits)
        for piece in problem.pieces
        for target in piece.targets
    )
    steps, last, flits = max(stores, key=itemgetter(0))
    reason = f"node {names[last]} stores {counted(flits, 'flit')} on {counted(lanes[last], 'port')}"
    cut = cut_round(network, last, lanes[last], inward=True)
    yield Bound(steps, f"{reason}, once the farthest member's first flit is there", cut)
    # A word is combined only as it is sent, so even a root sends its own.
    words, slowest = sum(p.flits for p in problem.pieces), min(members, key=lanes.__getitem__)
    reason = f"node {names[slowest]} sends {counted(words, 'flit')}"
    yield Bound(-(-words // lanes[slowest]) - 1, f"{reason} on {counted(lanes[slowest], 'port')}")

    homes = list(dict.fromkeys(network.endpoints[member] for member in members))
    wanted = Counter[int]()
    for piece in problem.pieces:
        wanted[network.endpoints[piece.targets[0]]] += piece.flits
    # Each member's share of a word must get to where that word is wanted.
    yield _queue(network, dict.fromkeys(homes, wanted), backwards=True)
    if problem.to_all:
        yield _queue(network, dict.fromkeys(homes, wanted), backwards=False)
    if len(homes) > 1:
        # For each of k groups to hear from all the others takes 2 (k - 1) one-way calls.
        groups, links = tightest_partition(network, homes)
        crossings = words * (groups - 1) * (1 + problem.to_all)
        reason = f"flits must pass between {groups:,} groups of routers {crossings:,} times,"
        yield _crossing(network, crossings, links, f"{reason} on {_links(network, links)}")


def _tightest(
    cuts: Cuts, words: dict[int, Counter[int]] | dict[int, dict[int, int]]
) -> tuple[Cut, int] | None:
    """The tightest cut for any of the routers that have `words` to wait for, and that router."""
    degree = np.bincount(cuts.head, cuts.rates, len(cuts.network.nodes))
    likely = sorted((router for router in words if words[router]), key=degree.__getitem__)
    best = None
    for router in likely[: max(2, _FLOW_WORK // (1 + len(cuts.head)))]:
        if cut := cuts.tightest(words[router], router, best[0].cycles if best else Fraction()):
            best = cut, router
    return best


def _queue(network: Network, words: dict[int, Counter[int]], *, backwards: bool) -> Bound:
    """The words cross the tightest cut, with the way to it before and the way from it after."""
    if not (found := _tightest(Cuts(network, backwards=backwards), words)):
        return Bound(0, "")
    cut, router = found
    tails, heads = (np.array(ends) for ends in list(zip(*cut.links, strict=True))[:2])
    outer, inner = (heads, tails) if backwards else (tails, heads)
    outside = [other for other in words[router] if not cut.inside[other]]
    alike = [other for other in words if cut.inside[other] and words[other] == words[router]]
    travel = nearest(network, outer, towards=not backwards)[outside].min()
    travel += nearest(network, inner, towards=backwards)[alike].max()
    name = cut_name(network, [link.key for link in cut.links]) + _narrow(network, cut.links)
    reason = f"{counted(cut.words, 'flit')} must cross {name}"
    return _crossing(network, cut.words, cut.links, reason, int(travel))


def _exchanged(network: Network, coming: dict[int, Counter[int]]) -> Bound:
    """If there are narrow links, the words between the sets of routers that the others join."""
    from scipy.sparse.csgraph import connected_components

    best = Bound(0, "")
    if network.periods:
        wide = network.matrix_of(lambda link: int(network.period(link) == 1)) > 0
        count, part = connected_components(wide, directed=False)
        for own in range(count):
            links = [x for x in network.links if part[x.target] == own != part[x.source]]
            into = (coming[router] for router in coming if part[router] == own)
            if words := sum(
                n for each in into for source, n in each.items() if part[source] != own
            ):
                reason = f"{words:,} flits must cross {_links(network, links)}"
                best = strongest(best, _crossing(network, words, links, reason))
    return best


def _crossing(
    network: Network, flits: int, links: list[Link], reason: str, travel: int = 0
) -> Bound:
    """The step in which the last of so many flits can be across some links, plus their `travel`."""
    queue = max(0, ceil((flits - len(links)) / rate(network, links)))
    steps = queue + min(link.latency for link in links) + travel
    return Bound(steps, reason, tuple(link.key for link in links))


def _links(network: Network, links: list[Link]) -> str:
    return counted(len(links), "one-way link") + _narrow(network, links)


def _narrow(network: Network, links: list[Link]) -> str:
    total = rate(network, links)
    return f", at {float(total):.3g} flits a cycle in all" * (total < len(links))

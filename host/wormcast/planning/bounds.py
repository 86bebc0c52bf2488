"""Lower bounds on the steps in which items can be delivered, set by distances, ports and cuts.

Each holds for any schedule that moves whole items, whether or not they wait or fork on the way.
Those of a `Demand` that is not `whole` hold even if the items are split.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wormcast.planning.ways import lengths
from wormcast.schedule.columns import Ints
from wormcast.schedule.model import Ports
from wormcast.topology.graph import LinkKey
from wormcast.topology.names import counted
from wormcast.topology.network import Network

Flags = NDArray[np.bool_]

#: The distance to a router that cannot be reached.
_FAR = 1 << 40
#: The cuts that are tried have this many routers and links between them, at most.
_CUT_WORK = 4_000_000
#: So many of the tightest cuts are worked out in full.
_TIGHTEST = 8
#: Working on a whole matrix with fewer entries than this is quicker than importing SciPy.
_DENSE = 2**18


class Bound(NamedTuple):
    steps: int
    reason: str
    #: The links of the cut that sets it, if one does.
    cut: tuple[LinkKey, ...] = ()


def strongest(*bounds: Bound) -> Bound:
    """The first of the highest bounds."""
    return max(bounds, key=lambda bound: bound.steps)


def receiving(
    network: Network, endpoint: int, items: int, ports: Ports, noun: str = "block"
) -> Bound:
    """The steps in which an endpoint's lanes can take in so many items."""
    lanes, what = network.lanes(endpoint, ports), counted(items, noun)
    reason = _at_port(network, endpoint, "receives", what, lanes)
    return Bound(-(-items // lanes), reason, cut_round(network, endpoint, lanes, inward=True))


def cut_round(network: Network, endpoint: int, lanes: int, *, inward: bool) -> tuple[LinkKey, ...]:
    """The links into an endpoint's router, or out of it, if those limit it as much as its lanes."""
    router = network.endpoints[endpoint]
    links = (network.incoming if inward else network.outgoing)[router]
    limiting = len(links) <= lanes and network.endpoints.count(router) == 1
    return tuple(link.key for link in links) if limiting else ()


def distances(network: Network, routers: Sequence[int] | Ints, towards: bool = False) -> Ints:
    """For each of `routers`, a row of the least latency from it to each router, or `towards` it."""
    if network.named_grid:
        return lengths(network, np.array(routers)[:, None], np.arange(len(network.nodes))[None])
    if len(routers) * len(network.links) < 20_000:
        rows = np.array([network.distances(int(r), towards=towards) for r in routers])
        return np.where(rows < 0, _FAR, rows).reshape(len(routers), len(network.nodes))
    return _dijkstra(network, routers, towards, False)


def nearest(network: Network, routers: Sequence[int] | Ints, towards: bool = False) -> Ints:
    """The least latency from any of `routers` to each router, or `towards` them."""
    if network.named_grid and len(routers) * len(network.nodes) < _DENSE:
        return np.asarray(distances(network, routers).min(axis=0))
    return _dijkstra(network, routers, towards, True)


def _dijkstra(network: Network, routers: Sequence[int] | Ints, towards: bool, least: bool) -> Ints:
    from scipy.sparse.csgraph import dijkstra

    matrix = network.matrix.T if towards else network.matrix
    found = dijkstra(matrix, indices=routers, min_only=least)
    exact: Ints = np.minimum(found, _FAR).astype(np.int64)
    return exact


class Demand:
    """Deliveries from `sources` to `targets`, both endpoints. Those of one item are adjacent."""

    def __init__(
        self,
        network: Network,
        sources: Ints,
        targets: Ints,
        flits: Ints | int = 1,
        items: Ints | None = None,
        *,
        whole: bool = True,
    ) -> None:
        self.whole = whole
        self.network, self.sources, self.targets = network, sources, targets
        self.flits = np.broadcast_to(flits, len(sources))
        #: Each item's first delivery.
        self.first = np.arange(len(sources))
        if items is not None:
            self.first = np.flatnonzero(np.diff(items, prepend=-1))
        place = np.array(network.endpoints)
        self.tails, self.heads = place[sources], place[targets]
        found = lengths(network, self.tails, self.heads)
        self.distance = np.where(found < 0, _FAR, found)
        #: The steps from a flit's leaving to its arriving.
        self.delay = np.maximum(self.distance - 1, 0)
        self._links = network.link_columns

    def bound(self, ports: Ports) -> Bound:
        """The strongest of the bounds."""
        if not len(self.sources):
            return Bound(0, "nothing to send")
        length = self.flits if self.whole else np.ones_like(self.flits)
        far = int((self.delay + length).argmax())
        reason = journey(self.network, self.sources[far], self.targets[far], length[far])
        distance = Bound(int(self.delay[far] + length[far]), reason)
        return strongest(distance, *self._ports(ports), *self._load(), *self._cuts())

    def _ports(self, ports: Ports) -> Iterator[Bound]:
        """An endpoint's items queue for its lanes."""
        network, first = self.network, self.first
        furthest = np.maximum.reduceat(self.delay, first)
        waits = {"receives": 0, "sends": 0}
        for verb, ends, delay, flits in (
            ("receives", self.targets, self.delay, self.flits),
            ("sends", self.sources[first], furthest, self.flits[first]),
        ):
            busy, which = np.unique(ends, return_inverse=True)
            lanes = np.array([network.lanes(end, ports) for end in busy.tolist()])
            queues, rounds = _queues(which, delay, flits, lanes, self.whole)
            waits[verb], worst = int((rounds - 1).sum()), int(queues.argmax())
            steps, own, room = int(queues[worst]), flits[which == worst], int(lanes[worst])
            reason = _at_port(network, int(busy[worst]), verb, _blocks(own), room)
            cut = cut_round(network, int(busy[worst]), room, inward=verb == "receives")
            yield Bound(steps, reason + _travel(steps, own, room), cut)
        if len(first) == len(self.sources) and (self.whole or self.flits.max() == 1):
            # Each item queues to leave, travels, and has others queue behind it to arrive.
            leaving, behind = (waits[v] * int(self.flits.min()) for v in ("sends", "receives"))
            parts = leaving, int((self.delay + self.flits).sum()), behind
            reason = (
                "queues at both ends: the average block waits {:,.1f} steps for its sender's ports"
                " and takes {:,.1f} to arrive, and its receiver then needs {:,.1f} for later blocks"
            ).format(*(part / len(first) for part in parts))
            yield Bound(-(-sum(parts) // len(first)), reason)

    def _load(self) -> Iterator[Bound]:
        """All the links together must carry each item over its distance."""
        if self.network.links:
            furthest = np.maximum.reduceat(self.distance, self.first)
            load = int((furthest * self.flits[self.first]).sum())
            room = int(self._links[3].sum())
            reason = f"the flits must travel for {counted(load, 'step')} in all,"
            reason += f" and the links hold only {room:,} at a time"
            yield Bound(-(-load // room), reason)

    def _cuts(self) -> Iterator[Bound]:
        """The items that must enter a set of routers queue for the links into it."""
        if not self.network.links:
            return
        count = len(self.network.nodes)
        sets = sides(self.network)
        width = entering(self._links, sets).sum(axis=1)
        # An item with many targets is guessed to cross as often as the likeliest of them.
        fanout = np.diff(self.first, append=len(self.sources))
        volume = self.flits / np.repeat(fanout, fanout)
        if fanout.max() > 1:
            sent = np.bincount(self.tails, volume, count)
            crossing = (~sets @ sent) * sets[:, np.unique(self.heads)].any(axis=1)
        else:
            crossing = ((self._matrix(volume) @ sets.T.astype(float)).T * ~sets).sum(axis=1)
        for cut in np.argsort(-crossing / np.maximum(width, 1), kind="stable")[:_TIGHTEST]:
            if crossing[cut]:
                yield self._cut(sets[cut])

    def _matrix(self, volume: Any) -> Any:
        """What each router sends to each."""
        count = len(self.network.nodes)
        if count**2 < _DENSE:
            return np.bincount(self.tails * count + self.heads, volume, count**2).reshape(count, -1)
        from scipy.sparse import csr_array

        return csr_array((volume, (self.tails, self.heads)), shape=(count, count))

    def _cut(self, inside: Flags) -> Bound:
        network = self.network
        links = self._links[:, entering(self._links, inside)]
        tail, head, _, latency = links
        before = nearest(network, np.unique(tail), towards=True)[self.tails]
        after = nearest(network, np.unique(head))[self.heads]
        after = np.maximum.reduceat(np.where(inside[self.heads], after, -1), self.first)
        crosses = (after >= 0) & ~inside[self.tails[self.first]]
        if not crosses.any():
            return Bound(0, "")
        before, after = before[self.first][crosses], after[crosses] + latency.min() - 1
        flits = self.flits[self.first][crosses]
        steps = max(
            _queue(before, flits, len(tail), self.whole) + after.min(),
            _queue(after, flits, len(tail), self.whole) + before.min(),
        )
        cut = tuple(map(tuple, links[:3].T.tolist()))
        reason = f"{_blocks(flits)} must cross {cut_name(network, cut)}"
        return Bound(int(steps), reason + _travel(steps, flits, len(tail)), cut)


def journey(network: Network, source: int, target: int, flits: int) -> str:
    """A bound that one block's way between two endpoints sets, in words."""
    names = network.endpoint_names
    length = f", plus a block's length of {flits:,} flits" * int(flits > 1)
    return f"the distance from node {names[source]} to node {names[target]}{length}"


def cut_name(network: Network, cut: Sequence[LinkKey]) -> str:
    """A cut in words, with the first few of its links."""
    links = [f"{network.nodes[source]}>{network.nodes[target]}" for source, target, _ in cut]
    shown = ", ".join(links if len(links) <= 3 else [*links[:2], "..."])
    return f"the cut of {counted(len(links), 'link')} ({shown})"


def _queue(delay: Ints, flits: Ints, servers: int, whole: bool = True) -> int:
    """The least steps for items that are each delayed, before or after sharing some servers."""
    return int(_queues(np.zeros_like(delay), delay, flits, np.array([servers]), whole)[0][0])


def _queues(queue: Ints, delay: Ints, flits: Ints, servers: Ints, whole: bool) -> tuple[Ints, Ints]:
    """The same for each of several queues, numbered from 0; and the rounds in which items go."""
    order = np.lexsort((-delay, queue))
    queue, delay, flits = queue[order], delay[order], flits[order]
    first, total = np.flatnonzero(np.diff(queue, prepend=-1)), np.cumsum(flits)
    rounds = (np.arange(len(order)) - first[queue]) // servers[queue] + 1
    shortest, before = np.minimum.reduceat(flits, first)[queue], (total - flits)[first][queue]
    busy = np.maximum(rounds * shortest * whole, -((before - total) // servers[queue]))
    return np.maximum.reduceat(delay + busy, first), rounds


def sides(network: Network) -> Flags:
    """Sets of routers that may be hard to enter: single ones, and those nearer one end of a link.

    The second kind has every bridge, and every straight cut of a mesh, torus or hypercube. For
    each set, there is also the set of all other routers.
    """
    count = len(network.nodes)
    most = max(8, _CUT_WORK // (count + len(network.links)))
    pairs = np.unique(np.sort(network.link_columns[:2].T), axis=0)
    if len(pairs) > most:
        pairs = np.random.default_rng(0).permutation(pairs)[:most]
    routers, row = np.unique(pairs, return_inverse=True)
    a, b = distances(network, routers)[row.reshape(-1, 2).T]
    sets = np.concatenate([a < b, b < a, routers[:, None] == np.arange(count)])
    sets = np.array(list({row.tobytes(): row for row in sets}.values()))
    return np.concatenate([sets, ~sets])


def entering(links: Ints, sets: Flags) -> Flags:
    """Which links lead into a set of routers, or into each of several. A link is a column."""
    return ~sets[..., links[0]] & sets[..., links[1]]


def _at_port(network: Network, endpoint: int, verb: str, what: str, lanes: int) -> str:
    name = network.endpoint_names[endpoint]
    return f"node {name} {verb} {what} on {counted(lanes, 'port')}"


def _blocks(flits: Ints) -> str:
    total = int(flits.sum())
    return counted(len(flits), "block") + f" ({total:,} flits)" * (total > len(flits))


def _travel(steps: int, flits: Ints, servers: int) -> str:
    """The steps of a queue's bound that the queue alone does not account for, in words."""
    more = int(steps) - _queue(np.zeros_like(flits), flits, servers)
    return f", plus {counted(more, 'step')} of travel" * (more > 0)

"""The half of the checker that looks at links and lanes, on arrays of every hop at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wormcast.errors import CheckError
from wormcast.schedule.columns import Ints
from wormcast.schedule.model import Schedule


def fault(schedule: Schedule, index: int, problem: str) -> CheckError:
    """The error for a problem with one transfer."""
    transfer = schedule.transfers[index]
    return CheckError(f"transfer {index} (item {transfer.item!r}, step {transfer.step}) {problem}")


class Traffic:
    """A schedule's hops and deliveries. Making one proves that each transfer follows a tree."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.network = schedule, schedule.network
        transfers = schedule.transfers
        self.start = _ints(t.step for t in transfers)
        self.sender = _ints(t.source for t in transfers)
        #: For each hop, and for each delivery to a target, its transfer.
        self.owner = np.repeat(np.arange(len(transfers)), [len(t.hops) for t in transfers])
        self.delivery = np.repeat(np.arange(len(transfers)), [len(t.targets) for t in transfers])
        self.receiver = _ints(chain.from_iterable(t.targets for t in transfers))
        self.step, self.tail, self.head, self.parallel, self.vc = _columns(
            chain.from_iterable(t.hops for t in transfers), 5
        )
        self._check_ends()
        self.link, latency = self._find_links()
        #: The step in which the first flit of each delivery arrives.
        self.arrival = self._follow_trees(latency)

    def check_capacity(self, flits: Sequence[int]) -> None:
        """Prove that no link and no endpoint has too much to do, given each transfer's length."""
        schedule = self.schedule
        length = _ints(flits) if schedule.model == "streaming" else np.ones_like(self.start)
        hops, _ = _overlaps(self.link, self.step, length[self.owner])
        if len(hops):
            hop = hops[np.argmin(self.step[hops])]
            busy = (self.step <= self.step[hop]) & (self.step + length[self.owner] > self.step[hop])
            users = self.owner[busy & (self.link == self.link[hop])]
            other = users[users != self.owner[hop]][0]
            item = schedule.transfers[other].item
            raise self._at_hop(hop, f"which transfer {other} (item {item!r}) is using")
        sent, stored = np.arange(len(length)), np.arange(len(self.delivery))
        if joining := schedule.join_inputs:
            transfers = schedule.transfers
            sent = sent[[not transfer.joined for transfer in transfers]]
            stored = stored[[(e, t.item) not in joining for t in transfers for e in t.targets]]
        for verb, owner, endpoint, step in (
            ("send", sent, self.sender[sent], self.start[sent]),
            ("receive", self.delivery[stored], self.receiver[stored], self.arrival[stored]),
        ):
            uses, load = _overlaps(endpoint, step, length[owner])
            busiest, which = np.unique(endpoint[uses], return_inverse=True)
            lanes = _ints(self.network.lanes(e, schedule.ports) for e in busiest.tolist())[which]
            for at in np.flatnonzero(load > lanes)[:1]:
                use, name = uses[at], self.network.endpoint_names[endpoint[uses[at]]]
                raise fault(
                    schedule,
                    owner[use],
                    f"makes endpoint {name} {verb} {load[at]} items in step {step[use]},"
                    f" with lanes for {lanes[at]}",
                )

    def _check_ends(self) -> None:
        count = len(self.network.endpoints)
        everyone = np.arange(len(self.start))
        switches = self.network.switch_sites if self.schedule.join_inputs else []
        for owner, endpoint in ((everyone, self.sender), (self.delivery, self.receiver)):
            for at in np.flatnonzero(~np.isin(endpoint, [*self.network.live, *switches]))[:1]:
                why = "has failed" if 0 <= endpoint[at] < count else "does not exist"
                raise fault(self.schedule, owner[at], f"names endpoint {endpoint[at]}, which {why}")
        for index in np.flatnonzero(self.start < 1)[:1]:
            raise fault(self.schedule, index, "leaves before step 1")
        for index in np.setdiff1d(everyone, self.delivery)[:1]:
            raise fault(self.schedule, index, "has no target")

    def _find_links(self) -> tuple[Ints, Ints]:
        """Each hop's position in the network's links, and its latency."""
        routers = len(self.network.nodes)
        tail, head, parallel, latency = _columns(self.network.links, 4)
        ways = int(parallel.max(initial=0)) + 1
        known = (
            (np.minimum(np.minimum(self.tail, self.head), self.parallel) >= 0)
            & (np.maximum(self.tail, self.head) < routers)
            & (self.parallel < ways)
        )
        link = _finder((tail * routers + head) * ways + parallel)(
            (self.tail * routers + self.head) * ways + self.parallel
        )
        self._refuse(~known | (link < 0), "which does not exist or has failed")
        vcs = self.network.options.channels or np.inf
        self._refuse((self.vc < 0) | (self.vc >= vcs), "on a VC that it does not have")
        return link, latency[link]

    def _follow_trees(self, latency: Ints) -> Ints:
        routers, place = len(self.network.nodes), _ints(self.network.sites)
        home, order = place[self.sender], np.arange(len(self.step))
        entering = _finder(self.owner * routers + self.head)
        again = entering(self.owner * routers + self.head) != order
        self._refuse(again | (self.head == home[self.owner]), "into a router that it has been in")

        parent = entering(self.owner * routers + self.tail)
        first = self.tail == home[self.owner]
        self._refuse(~first & ((parent < 0) | (parent > order)), "from a router it has not reached")
        rounds = self.schedule.model == "wormhole"
        onward = self.step if rounds else self.step + latency
        due = np.where(first, self.start[self.owner], onward[parent])
        for hop in np.flatnonzero(self.step != due)[:1]:
            raise self._at_hop(hop, f"but is due there in step {due[hop]}, and cannot wait")

        last = entering(self.delivery * routers + place[self.receiver])
        away = place[self.receiver] != home[self.delivery]
        for at in np.flatnonzero(away & (last < 0))[:1]:
            name = self.network.site_names[self.receiver[at]]
            raise fault(self.schedule, self.delivery[at], f"never reaches its target {name}")
        useful = np.zeros(len(order), dtype=bool)
        useful[parent[~first]] = useful[last[away]] = True
        self._refuse(~useful, "which leads to no target")
        arrival: Ints = self.start[self.delivery]
        if not rounds:
            arrival[away] = onward[last[away]] - 1
        return arrival

    def _refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        if wrong.any():
            raise self._at_hop(int(wrong.argmax()), problem)

    def _at_hop(self, hop: int, problem: str) -> CheckError:
        nodes = self.network.nodes
        ends = (self.tail[hop], self.head[hop])
        link = " -> ".join(nodes[end] if 0 <= end < len(nodes) else str(end) for end in ends)
        if self.parallel[hop]:
            link += f" (parallel {self.parallel[hop]})"
        where = f"takes link {link} in step {self.step[hop]}"
        return fault(self.schedule, self.owner[hop], f"{where}, {problem}")


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.int64)


def _columns(rows: Iterable[Iterable[Any]], width: int) -> Ints:
    return _ints(chain.from_iterable(rows)).reshape(-1, width).T.copy()


def _finder(keys: Ints) -> Callable[[Ints], Ints]:
    """A function that gives the first position of each of its arguments in `keys`, or -1."""
    order = np.argsort(keys, kind="stable")
    ordered, positions = np.append(keys[order], np.iinfo(np.int64).max), np.append(order, -1)

    def find(wanted: Ints) -> Ints:
        at = np.searchsorted(ordered, wanted)
        return np.where(ordered[at] == wanted, positions[at], -1)

    return find


def _overlaps(resource: Ints, start: Ints, length: Ints) -> tuple[Ints, Ints]:
    """The uses that begin while their resource is in use, and how many it then has."""
    span = int((start + length).max(initial=0)) + 1
    begin = resource * span + start
    order = np.argsort(begin, kind="stable")
    ended = np.searchsorted(np.sort(begin + length), begin[order], side="right")
    load = np.arange(1, len(order) + 1) - ended
    return order[load > 1], load[load > 1]

"""The half of the checker that looks at links and lanes, on arrays of many hops at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wormcast.errors import CheckError
from wormcast.schedule.columns import Ints, hop_array, slices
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
        self._place = _ints(self.network.sites)
        #: For each delivery to a target: its transfer, and the step of its first flit's arrival.
        self.delivery = np.repeat(np.arange(len(transfers)), [len(t.targets) for t in transfers])
        self.arrival = self.start[self.delivery]
        self.receiver = _ints(chain.from_iterable(t.targets for t in transfers))
        self._check_ends()
        #: The number of each transfer's first hop.
        self.first = np.cumsum([0, *(len(t.hops) for t in transfers)])
        #: For each hop: its transfer, its position in the network's links, and its step.
        self.owner = np.repeat(np.arange(len(transfers), dtype=np.int32), np.diff(self.first))
        self.link, self.step = np.empty_like(self.owner), np.empty(len(self.owner), np.int64)
        for part in slices(self.first):
            self._follow(part)

    def check_capacity(self, flits: Sequence[int]) -> None:
        """Prove that no link and no endpoint has too much to do, given each transfer's length."""
        schedule = self.schedule
        length = _ints(flits) if schedule.model == "streaming" else np.ones_like(self.start)
        self._check_links(length)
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

    def _follow(self, part: slice) -> None:
        """Find the links and the arrivals of some transfers."""
        hops = slice(self.first[part.start], self.first[part.stop])
        step, tail, head, parallel, vc = hop_array(self.schedule.transfers[part]).T.copy()
        owner, routers = self.owner[hops].astype(np.int64), len(self.network.nodes)

        def refuse(wrong: NDArray[np.bool_], problem: str) -> None:
            if wrong.any():
                raise self._at_hop(hops.start + int(wrong.argmax()), problem)

        link = self._find_links(tail, head, parallel)
        refuse(link < 0, "which does not exist or has failed")
        vcs = self.network.options.channels or np.inf
        refuse((vc < 0) | (vc >= vcs), "on a VC that it does not have")
        self.link[hops], self.step[hops] = link, step

        home, order = self._place[self.sender], np.arange(len(step))
        entering = _finder(owner * routers + head)
        again = entering(owner * routers + head) != order
        refuse(again | (head == home[owner]), "into a router that it has been in")
        parent, first = entering(owner * routers + tail), tail == home[owner]
        refuse(~first & ((parent < 0) | (parent > order)), "from a router it has not reached")
        rounds = self.schedule.model == "wormhole"
        onward = step if rounds else step + self.network.link_columns[3, link]
        due = np.where(first, self.start[owner], onward[parent])
        for hop in np.flatnonzero(step != due)[:1]:
            late = f"but is due there in step {due[hop]}, and cannot wait"
            raise self._at_hop(hops.start + hop, late)

        stores = slice(*np.searchsorted(self.delivery, [part.start, part.stop]))
        delivery, receiver = self.delivery[stores], self.receiver[stores]
        last = entering(delivery * routers + self._place[receiver])
        away = self._place[receiver] != home[delivery]
        for at in np.flatnonzero(away & (last < 0))[:1]:
            name = self.network.site_names[receiver[at]]
            raise fault(self.schedule, delivery[at], f"never reaches its target {name}")
        useful = np.zeros(len(order), dtype=bool)
        useful[parent[~first]] = useful[last[away]] = True
        refuse(~useful, "which leads to no target")
        if not rounds:
            self.arrival[stores][away] = onward[last[away]] - 1

    def _find_links(self, tail: Ints, head: Ints, parallel: Ints) -> Ints:
        """Each hop's position in the network's links, or -1."""
        keys, wanted = self.network.link_columns[:3], np.array([tail, head, parallel])
        shape = keys.max(axis=1, initial=0) + 1
        within = ((wanted >= 0) & (wanted < shape[:, None])).all(axis=0)
        find = _finder(np.ravel_multi_index(tuple(keys), shape))
        return np.where(within, find(np.ravel_multi_index(tuple(wanted), shape, "clip")), -1)

    def _check_links(self, length: Ints) -> None:
        """A few links at a time, to save memory."""
        clashes: list[int] = []
        for part in slices(np.concatenate([[0], np.bincount(self.link).cumsum()])):
            hops = np.flatnonzero((self.link >= part.start) & (self.link < part.stop))
            link = self.link[hops].astype(np.int64)
            late = hops[_overlaps(link, self.step[hops], length[self.owner[hops]])[0]]
            clashes += [late[self.step[late].argmin()]] if len(late) else []
        if clashes:
            hop = min(clashes, key=lambda hop: int(self.step[hop]))
            busy = (self.step <= self.step[hop]) & (self.step + length[self.owner] > self.step[hop])
            users = self.owner[busy & (self.link == self.link[hop])]
            other = users[users != self.owner[hop]][0]
            item = self.schedule.transfers[other].item
            raise self._at_hop(hop, f"which transfer {other} (item {item!r}) is using")

    def _at_hop(self, number: int, problem: str) -> CheckError:
        nodes, index = self.network.nodes, self.owner[number]
        hop = self.schedule.transfers[index].hops[number - self.first[index]]
        link = " -> ".join(nodes[end] if 0 <= end < len(nodes) else str(end) for end in hop[1:3])
        if hop.parallel:
            link += f" (parallel {hop.parallel})"
        return fault(self.schedule, index, f"takes link {link} in step {hop.step}, {problem}")


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.int64)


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

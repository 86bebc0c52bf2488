"""The search for a tree on which the responses reach the station soon."""

from collections import Counter, deque
from collections.abc import Iterator
from math import exp
from random import Random

from wormcast.collectives.poll.definition import Definition
from wormcast.collectives.poll.station import Station
from wormcast.topology.network import Link

#: Each router's link towards the station, parents first.
Tree = dict[int, Link]

#: The annealing's temperature, and its price for a hop. A step over the bound costs about 3.
_TEMPERATURE, _HOP = 0.35, 0.25
#: The routers and levels that it may look at for each unit of effort.
_WORK = 100_000


def breadth_first(station: Station) -> Tree:
    """Shortest paths, each through the lowest neighbour that has one."""
    back, outgoing = station.back, station.network.outgoing
    routers = sorted((r for r, far in enumerate(back) if far > 0), key=back.__getitem__)
    return {
        r: next(x for x in outgoing[r] if 0 <= back[x.target] == back[r] - x.latency)
        for r in routers
    }


def grown(station: Station) -> Tree:
    """The subtrees, one for each link into the station, take turns to grow breadth-first."""
    incoming, tree = station.network.incoming, dict[int, Link]()
    part = _quarters(station)

    def grow(turn: int, first: Link) -> Iterator[bool]:
        frontier, own = deque([first]), part[first.source]
        while frontier:
            router = (link := frontier.popleft()).source
            if router not in tree and router != station.router and part[router] == own:
                tree[router] = link
                # Each starts in another direction, so that they do not all want the same routers.
                links = incoming[router]
                frontier += links[turn:] + links[:turn]
                yield True

    growing = [grow(*first) for first in enumerate(incoming[station.router], start=1)]
    while growing:
        growing = [subtree for subtree in growing if next(subtree, False)]
    return tree


def _quarters(station: Station) -> list[int]:
    """Rescigno's four equal meshes round the station of an odd square torus. Else, one part."""
    grid, count = station.network.grid, len(station.network.nodes)
    if not (grid and grid.wrap and grid.sides == (grid.sides[0],) * 2 and count % 2):
        return [0] * count
    side, centre, parts = grid.sides[0], grid.coordinates(station.router), []
    for router in range(count):
        offsets = zip(grid.coordinates(router), centre, strict=True)
        x, y = ((at - middle + side // 2) % side - side // 2 for at, middle in offsets)
        parts.append(0 if x > 0 <= y else 1 if y > 0 >= x else 2 if x < 0 >= y else 3)
    return parts


def best_tree(station: Station, effort: int, definition: Definition | None = None) -> Tree:
    """Anneal, by hanging a branch elsewhere, until the bound and the definition are met."""
    state = _Subtrees(station, grown(station), definition)
    if state.rank()[0]:
        shortest = _Subtrees(station, breadth_first(station), definition)
        state = min(state, shortest, key=_Subtrees.rank)
    best, up = state.rank(), dict(state.up)
    routers, random = sorted(up, key=station.back.__getitem__), Random(0)
    work = effort * min(_WORK, 16 * len(routers) ** 2)
    while best > (0, 0) and state.work < work:
        # The few nearest and farthest routers often decide, so half the moves favour them.
        anywhere, near = random.randrange(len(routers)), int(len(routers) ** random.random()) - 1
        router = routers[random.choice((anywhere, anywhere, near, ~near))]
        link = random.choice(station.network.outgoing[router])
        if state.attempt(link, random) and state.rank() < best:
            best, up = state.rank(), dict(state.up)
    return _parents_first(station.router, up)


def _parents_first(root: int, up: Tree) -> Tree:
    below: dict[int, list[int]] = {}
    for router, link in up.items():
        below.setdefault(link.target, []).append(router)
    order = [root]
    for router in order:
        order += below.get(router, ())
    return {router: up[router] for router in order[1:]}


class _Subtrees:
    """A tree, with the time that each subtree of the station needs. A link names a subtree."""

    def __init__(self, station: Station, tree: Tree, definition: Definition | None) -> None:
        self.station, self.up, self.definition, self.work = station, tree, definition, 0
        self.weight = Counter(station.routers)
        self.two_way = station.out == station.back
        self.below: dict[int, list[int]] = {router: [] for router in (station.router, *tree)}
        self.depth, self.top = {station.router: 0}, dict[int, Link]()
        #: For each subtree, how many responses could first arrive in each step.
        self.ready = {link: Counter[int]() for link in station.network.incoming[station.router]}
        for router, link in tree.items():
            self.below[link.target].append(router)
            self.depth[router] = self.depth[link.target] + link.latency
            self.top[router] = self.top.get(link.target, link)
            self._count([router], self.top[router], 0, 1)
        self.scores = {top: self._score(top) for top in self.ready}

    def rank(self) -> tuple[int, int]:
        """The steps over the bound, and the defects against the definition."""
        scores = self.scores.values()
        return max([0, *(late for late, _ in scores)]), sum(defects for _, defects in scores)

    def attempt(self, link: Link, random: Random) -> bool:
        """Hang the branch of the link's source on that link, if the annealing accepts it."""
        router, parent = link[:2]
        self.work += 1
        if self.up[router] == link or parent not in self.depth:
            return False
        # Small branches are cheap to try, and are the likeliest to help.
        branch, most = [router], 2 / (1 - random.random())
        for member in branch:
            branch += self.below[member]
            self.work += 1
            if member == parent or len(branch) > most:
                return False
        old, new = self.top[router], self.top.get(parent, link)
        deeper = self.depth[parent] + link.latency - self.depth[router]
        self._count(branch, old, 0, -1)
        self._count(branch, new, deeper, 1)
        scores = {top: self._score(top) for top in {old, new}}
        change = _HOP * deeper + sum(
            self._energy(*score) - self._energy(*self.scores[top]) for top, score in scores.items()
        )
        if change > 0 and random.random() > exp(-change / _TEMPERATURE):
            self._count(branch, new, deeper, -1)
            self._count(branch, old, 0, 1)
            return False
        self.scores |= scores
        self.below[self.up[router].target].remove(router)
        self.below[parent].append(router)
        self.up[router] = link
        for member in branch:
            self.depth[member] += deeper
            self.top[member] = new
        return True

    def _count(self, routers: list[int], top: Link, deeper: int, sign: int) -> None:
        ready, out = self.ready[top], self.station.out
        for router in routers:
            if router in self.weight:
                depth = self.depth[router] + deeper
                step = depth + (depth if self.two_way else out[router])
                ready[step] += sign * self.weight[router]
                if not ready[step]:
                    ready.pop(step)

    def _score(self, top: Link) -> tuple[int, int]:
        """A subtree's steps over the bound, and its defects."""
        flits, queue, end = self.station.task.flits, 0, 0
        ready = sorted(self.ready[top].items(), reverse=True)
        self.work += len(ready)
        for step, responses in ready:
            queue += responses * flits
            end = max(end, step + queue - 1)
        levels = [responses for _, responses in reversed(ready)]
        return end - self.station.bound, self.definition.defects(levels) if self.definition else 0

    def _energy(self, late: int, defects: int) -> float:
        return max(0, late / self.station.task.flits + 1) ** 2 + defects

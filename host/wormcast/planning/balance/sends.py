"""From the parts' trees to the sends that carry them out, and the lanes that those take."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from wormcast.planning.balance.growth import Limb, PartTrees
from wormcast.planning.balance.lanes import Holding, PartSend, choose_lanes
from wormcast.planning.balance.rounds import RoundJob
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.schedule.model import Block


class Sends:
    """The sends, each after those that it needs, and the blocks that they begin and end with."""

    def __init__(
        self,
        problem: Problem,
        parts: Sequence[Piece],
        trees: Sequence[PartTrees],
        lanes: Sequence[int] = (),
    ) -> None:
        """`lanes` may give each part one lane, which it then takes at every member."""
        self.problem, self.network = problem, problem.network
        self.sends: list[PartSend] = []
        self.holdings: list[Holding] = []
        self.inputs: list[Block] = []
        self.outputs: list[Block] = []
        for number, (part, (hub, inward, outward)) in enumerate(zip(parts, trees, strict=True)):
            self._lane = lanes[number] if lanes else 0
            self._spread(part, self._gather(part, hub, inward) if inward else None, hub, outward)
        if not lanes:
            choose_lanes(problem, self.sends, self.holdings)

    @cached_property
    def jobs(self) -> list[RoundJob]:
        """What each send takes: its links, a lane's sending side, and lanes' storing sides."""
        first, lanes = len(self.network.links), 1 + max(held.lane for held in self.holdings)

        def side(held: Holding) -> int:
            return first + 2 * (held.member * lanes + held.lane)

        return [
            RoundJob((*links, side(source), *[side(t) + 1 for t in targets]), pace, source.writers)
            for _, _, source, targets, links, pace in self.sends
        ]

    def _hold(self, member: int, *items: str) -> Holding:
        self.holdings.append(Holding(member, list(items), self._lane))
        return self.holdings[-1]

    def _own(self, member: int, part: Piece) -> str:
        self.inputs.append(Block(f"{member}{part.suffix}", member, part.offset, part.flits))
        return self.inputs[-1].item

    def _send(
        self, part: Piece, source: Holding, targets: list[Holding], links: tuple[int, ...] = ()
    ) -> None:
        number = len(self.sends)
        item = source.items[0] if len(source.items) == 1 else f"{self.problem.op}{number}"
        source.readers.append(number)
        for target in targets:
            target.items.append(item)
            target.writers.append(number)
        pace = self.problem.pace(links)
        self.sends.append(PartSend(item, part.flits, source, targets, links, pace))

    def _for_link(self, held: Holding, links: tuple[int, ...]) -> Holding:
        """An arrival that goes on over a narrow link and others is stored in two lanes."""
        if not (held.readers and held.writers):
            return held
        arrival, onward = self.sends[held.writers[0]], self.sends[held.readers[0]]
        if arrival.pace > 1 or onward.pace == self.problem.pace(links) == 1:
            return held
        arrival.targets.append(twin := self._hold(held.member, *held.items))
        twin.writers = held.writers
        return twin

    def _settled(self, part: Piece, held: Holding) -> Holding:
        """A member keeps a combination by sending it to itself."""
        if len(held.items) == 1:
            return held
        self._send(part, held, [kept := self._hold(held.member)])
        return kept

    def _gather(self, part: Piece, hub: int, inward: list[Limb]) -> Holding:
        """From the leaves to the hub. A narrow link comes first, then the shallowest child."""
        limbs: dict[int, list[Limb]] = defaultdict(list)
        for limb in inward:
            limbs[limb.parent].append(limb)
        held: dict[int, Holding] = {}
        height: dict[int, int] = {}
        for member in (*(limb.children[0] for limb in reversed(inward)), hub):
            held[member], height[member] = self._hold(member, self._own(member, part)), 0
            limbs[member].sort(key=lambda b: (-self.problem.pace(b.links), height[b.children[0]]))
            for _, (child,), links in limbs[member]:
                held[member] = self._settled(part, held[member])
                self._send(part, held[child], [held[member]], links)
                height[member] = max(height[member], height[child]) + 1
        return self._settled(part, held[hub]) if hub in part.targets else held[hub]

    def _spread(self, part: Piece, result: Holding | None, hub: int, outward: list[Limb]) -> None:
        """With no `result`, the hub sends its own words, which any lane can be loaded with."""
        item = result.items[0] if result else self._own(hub, part)
        held = {hub: result} if result else {}
        for parent, children, links in outward:
            targets = [self._hold(child) for child in children]
            held[parent] = source = self._for_link(held.get(parent) or self._hold(hub, item), links)
            if not source.writers:
                del held[parent]
            self._send(part, source, list(targets), links)
            held.update(zip(children, targets, strict=True))
            item = self.sends[-1].item
        self.outputs += [Block(item, target, part.place, part.flits) for target in part.targets]

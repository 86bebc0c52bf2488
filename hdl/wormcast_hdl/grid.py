"""Routing on meshes, tori and hypercubes, as arithmetic on coordinates.

`Grid.moves` uses only operators that Amaranth values and NumPy arrays share, so the routers and
the deadlock proof evaluate the very same rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

UP, DOWN, ACROSS = 1, -1, 0


@dataclass(frozen=True)
class Grid:
    """A grid's shape and its routing rule. The first dimension counts fastest."""

    sides: tuple[int, ...]
    wrap: bool = False
    #: Correct the last dimension first.
    descending: bool = False
    #: Offer every minimal move that the negative-first turn model allows. Meshes only.
    adaptive: bool = False

    @cached_property
    def slots(self) -> tuple[tuple[int, int], ...]:
        """(dimension, direction) of each port. Input `s` receives what a neighbour sent on `s`."""
        directions = {1: (), 2: (ACROSS,)}
        return tuple(
            (dimension, direction)
            for dimension, side in enumerate(self.sides)
            for direction in directions.get(side, (UP, DOWN))
        )

    @property
    def dateline(self) -> bool:
        """Whether there are rings, which need two classes of VC."""
        return self.wrap and max(self.sides) > 3

    def coordinates(self, node: Any) -> list[Any]:
        """The coordinates of a node number, or of an array of them."""
        coordinates = []
        for side in self.sides:
            coordinates.append(node % side)
            node = node // side
        return coordinates

    def moves(
        self, here: Sequence[Any], there: Sequence[Any], vcs: int
    ) -> Iterator[tuple[int, int, Any]]:
        """Yield (slot, VC, whether a flit at `here` for `there` may take it)."""
        spread = vcs // 2 if self.dateline else vcs
        wanted = [self._heads(slot, here, there) for slot in self.slots]
        for slot, (dimension, direction) in enumerate(self.slots):
            go = wanted[slot]
            for other in range(len(self.slots)):
                if self._yields(slot, other):
                    go = go & ~wanted[other]
            for vc in range(spread):
                on = go if spread == 1 else go & (sum(there) % spread == vc)
                if self.dateline:
                    late = self._late(self.sides[dimension], direction, here, there, dimension)
                    yield slot, vc, on & ~late
                    yield slot, spread + vc, on & late
                else:
                    yield slot, vc, on

    def turns(self, source: tuple[int, int], target: tuple[int, int], vcs: int) -> bool:
        """Whether `moves` can ever lead from one (slot, VC) to the other."""
        (a, a_vc), (b, b_vc) = source, target
        spread = vcs // 2 if self.dateline else vcs
        if a_vc % spread != b_vc % spread or self._yields(a, b):
            return False
        if self.slots[a][0] == self.slots[b][0]:
            return a == b and self.slots[a][1] != ACROSS and a_vc <= b_vc
        return True

    def _yields(self, slot: int, other: int) -> bool:
        """Whether a flit that needs both slots must take `other` first."""
        (mine, direction), (theirs, their_direction) = self.slots[slot], self.slots[other]
        if mine == theirs:
            return False
        if self.adaptive and ACROSS not in (direction, their_direction):
            return direction == UP and their_direction == DOWN
        if self.adaptive and direction != their_direction:
            return their_direction == ACROSS
        return (theirs > mine) if self.descending else (theirs < mine)

    def _heads(self, slot: tuple[int, int], here: Sequence[Any], there: Sequence[Any]) -> Any:
        """Whether the shortest way starts on `slot`. Half way round, even nodes go up."""
        dimension, direction = slot
        side, a, b = self.sides[dimension], here[dimension], there[dimension]
        if direction == ACROSS:
            return a != b
        if not self.wrap:
            return b > a if direction == UP else b < a
        reach = (side - (a & 1)) // 2
        up = ((b > a) & (b <= a + reach)) | (b + side <= a + reach)
        return up if direction == UP else ~up & (a != b)

    @staticmethod
    def _late(
        side: int, direction: int, here: Sequence[Any], there: Sequence[Any], dimension: int
    ) -> Any:
        """Whether a hop takes the second class of VC.

        A flit keeps to the first class up to and over the link that wraps, and to the second after
        it. A target too far on for any flit to have wrapped picks the class by its parity.
        """
        a, b = here[dimension], there[dimension]
        if direction == DOWN:
            return (b < a) & ((b >= side - side // 2) | (b & 1 == 1))
        return (b > a) & ((b < side // 2) | (b & 1 == 1))

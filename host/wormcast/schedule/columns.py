"""Blocks, transfers and hops that are kept as arrays, and read like tuples made on demand.

A `Hop` takes over 100 bytes. It takes 20 in `PackedHops`, which suit any transfer, and 4 in the
`Unicasts` of a large exchange.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, pairwise, repeat
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wormcast.schedule.transfer import Block, Hop, Transfer
from wormcast.topology.network import Network

Ints = NDArray[np.int64]
_Made = TypeVar("_Made")

#: Arrays with an entry for each hop are worked on in parts of about this many.
_HOPS_AT_ONCE = 1 << 19
#: Fewer hops than this are better kept in a tuple.
WORTH_PACKING = 12


class Lazy(Sequence[_Made]):
    """Stands for the tuple of what `rows` gives."""

    __slots__ = ()

    @abstractmethod
    def rows(self) -> tuple[_Made, ...]: ...

    def __getitem__(self, index: Any) -> Any:
        return self.rows()[index]

    def __iter__(self) -> Iterator[_Made]:
        return iter(self.rows())

    def __reversed__(self) -> Iterator[_Made]:
        return reversed(self.rows())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | Lazy) and self.rows() == tuple(other)

    def __hash__(self) -> int:
        return hash(self.rows())

    def __add__(self, other: Iterable[_Made]) -> tuple[_Made, ...]:
        return *self, *other

    def __radd__(self, other: Iterable[_Made]) -> tuple[_Made, ...]:
        return *other, *self

    def __repr__(self) -> str:
        return repr(self.rows())


class Paths:
    """Paths as positions in `Network.links`, one after another, and how many each has."""

    def __init__(self, links: NDArray[Any], lengths: NDArray[Any]) -> None:
        self.links, self.lengths = links.astype(np.int32, copy=False), lengths
        self.starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)

    @classmethod
    def of(cls, paths: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, paths), np.int64, len(paths))
        return cls(np.fromiter(chain.from_iterable(paths), np.int32, lengths.sum()), lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        # Python's integers are large, so many paths share one for each link.
        links = self.links.max(initial=0) + 1
        shared = np.arange(links).astype(object) if len(self.links) > 4 * links else None
        for _, part in self.parts():
            flat = tuple((part.links if shared is None else shared[part.links]).tolist())
            yield from (flat[start:stop] for start, stop in pairwise(part.starts.tolist()))

    def parts(self) -> Iterator[tuple[slice, "Paths"]]:
        """A few at a time, with their positions."""
        for chosen in slices(self.starts):
            low, high = self.starts[chosen.start], self.starts[chosen.stop]
            yield chosen, Paths(self.links[low:high], self.lengths[chosen])

    def take(self, chosen: Ints) -> "Paths":
        lengths = self.lengths[chosen]
        taken = Paths(np.empty(lengths.sum(), np.int32), lengths)
        for part in slices(taken.starts):
            low, high = taken.starts[part.start], taken.starts[part.stop]
            moved = np.repeat(self.starts[chosen[part]] - taken.starts[part], lengths[part])
            taken.links[low:high] = self.links[moved + np.arange(low, high)]
        return taken

    def sums(self, weights: NDArray[Any]) -> Ints:
        """For each path, the sum of its links' weights."""
        sums = np.zeros(len(self), np.int64)
        for chosen, part in self.parts():
            running = np.concatenate([[0], np.cumsum(weights[part.links])])
            sums[chosen] = np.diff(running[part.starts])
        return sums


def slices(starts: Ints) -> Iterator[slice]:
    """A few transfers at a time, given where the hops of each start, and where the last's end."""
    cuts = np.searchsorted(starts, np.arange(_HOPS_AT_ONCE, starts[-1], _HOPS_AT_ONCE)).tolist()
    return (slice(*ends) for ends in pairwise(sorted({0, *cuts, len(starts) - 1})))


@dataclass(frozen=True, eq=False, repr=False)
class Blocks(Lazy[Block]):
    """A block of so many `flits` for each of the `items`, at a `place` that counts blocks."""

    items: Sequence[str]
    endpoint: Ints
    place: Ints
    flits: int

    def __len__(self) -> int:
        return len(self.items)

    def rows(self) -> tuple[Block, ...]:
        return self._rows

    @cached_property
    def _rows(self) -> tuple[Block, ...]:
        columns = self.endpoint.tolist(), (self.place * self.flits).tolist(), repeat(self.flits)
        return tuple(map(tuple.__new__, repeat(Block), zip(self.items, *columns, strict=False)))


@dataclass(frozen=True, eq=False, repr=False)
class Unicasts(Lazy[Transfer]):
    """Transfers that each take one of the `items` to one target, and wait for nothing."""

    network: Network
    items: Sequence[str]
    #: The length of every item.
    flits: int
    #: For each transfer, the position of its item.
    item: Ints
    step: Ints
    source: Ints
    target: Ints
    paths: Paths
    #: The lanes that send each and that store it, as two rows.
    lanes: Ints | None = None

    def __len__(self) -> int:
        return len(self.item)

    def rows(self) -> tuple[Transfer, ...]:
        return self._rows

    @cached_property
    def latency(self) -> Ints:
        """Of each transfer's path."""
        return self.paths.sums(self.network.link_columns[3])

    def held(self, model: str) -> int:
        """The steps for which each holds a link or a lane."""
        return self.flits if model == "streaming" else 1

    @property
    def arrival(self) -> Ints:
        """The step in which each transfer's first flit arrives."""
        return self.step + np.maximum(self.latency - 1, 0)

    @cached_property
    def _rows(self) -> tuple[Transfer, ...]:
        columns = (
            map(self.items.__getitem__, self.item.tolist()),
            self.step.tolist(),
            self.source.tolist(),
            zip(self.target.tolist()),
            map(_UnicastHops, repeat(self), range(len(self))),
        )
        plain = map(Transfer, *columns)
        if self.lanes is None:
            return tuple(plain)
        lanes = zip(*self.lanes.tolist(), strict=True)
        return tuple(each._replace(lanes=own) for each, own in zip(plain, lanes, strict=True))


class _ArrayHops(Lazy[Hop]):
    __slots__ = ()

    @abstractmethod
    def array(self) -> NDArray[Any]:
        """A row for each hop, and a column for each of its fields."""

    def rows(self) -> tuple[Hop, ...]:
        return tuple(self[:])

    def __getitem__(self, index: Any) -> Any:
        chosen = self.array()[index].tolist()
        if isinstance(index, slice):
            return tuple(map(tuple.__new__, repeat(Hop), chosen))
        return Hop(*chosen)


class PackedHops(_ArrayHops):
    """The hops of one transfer."""

    __slots__ = ("_array",)

    def __init__(self, array: Ints) -> None:
        narrow = array.astype(np.int32)
        self._array = narrow if (narrow == array).all() else array

    def __len__(self) -> int:
        return len(self._array)

    def array(self) -> NDArray[Any]:
        return self._array


class _UnicastHops(_ArrayHops):
    __slots__ = ("_index", "_of")

    def __init__(self, transfers: Unicasts, index: int) -> None:
        self._of, self._index = transfers, index

    def __len__(self) -> int:
        return int(self._of.paths.lengths[self._index])

    def array(self) -> Ints:
        paths, index = self._of.paths, self._index
        links = paths.links[paths.starts[index] : paths.starts[index + 1]]
        return path_array(self._of.network.link_columns[:, links].T, self._of.step[index])

    def rows(self) -> tuple[Hop, ...]:
        # For the few hops of most paths, this is quicker than NumPy.
        paths, links, index = self._of.paths, self._of.network.links, self._index
        step, hops = int(self._of.step[index]), []
        for number in paths.links[paths.starts[index] : paths.starts[index + 1]].tolist():
            source, target, parallel, latency = links[number]
            hops.append(Hop(step, source, target, parallel))
            step += latency
        return tuple(hops)


def as_array(rows: Iterable[Iterable[int]], width: int) -> Ints:
    """Tuples, such as links or hops, as rows. `numpy.array` is much slower at this."""
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width)


def path_array(links: Ints, step: int) -> Ints:
    """The hops of an item that leaves in `step` and never waits, given a row for each link."""
    hops = np.zeros((len(links), len(Hop._fields)), np.int64)
    hops[:, 0], hops[:, 1:4] = step + links[:, 3].cumsum() - links[:, 3], links[:, :3]
    return hops


def hop_array(transfers: Iterable[Transfer]) -> Ints:
    """A row for each hop of some transfers."""
    width, found = len(Hop._fields), list[Ints]()
    every: Iterable[Any] = (transfer.hops for transfer in transfers)
    for in_arrays, run in groupby(every, lambda hops: isinstance(hops, _ArrayHops)):
        if in_arrays:
            found += [hops.array() for hops in run]
        else:
            found.append(as_array(chain.from_iterable(run), width))
    return np.concatenate(found, dtype=np.int64)


def lanes_in_turn(endpoint: Ints, step: Ints, lanes: Ints) -> Ints:
    """A lane for each use of an endpoint, given how many `lanes` each has.

    If all uses are equally long, and no more than the lanes at once, none overlap on a lane.
    """
    order = np.lexsort((step, endpoint))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(endpoint[order], endpoint[order])
    chosen: Ints = rank % lanes[endpoint]
    return chosen


def apart(resource: Ints, start: Ints, length: int) -> bool:
    """Whether no two uses of a resource overlap, if each lasts `length`."""
    keys = resource * (int(start.max(initial=0)) + length) + start
    keys.sort()
    return bool((np.diff(keys) >= length).all())

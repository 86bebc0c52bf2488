"""Where each word of a workload's buffers comes from.

Every word that an endpoint is given, or that a collective leaves there, has a number. Passing the
numbers through a collective's own `result` shows how it arranges them. 0 stands for a zero.

So that long blocks cost no more than short ones, a number stands for a `unit` of words, which
divides every block. A word's address is its number times the unit, plus its place in the unit.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from wormcast.collectives.base import Collective, Words, require_words
from wormcast.collectives.each import by_node
from wormcast.collectives.workload.steps import AnyStep, Compute, Step, is_barrier
from wormcast.errors import InputError
from wormcast.schedule.columns import Ints
from wormcast.topology.network import Network


class Loaded(NamedTuple):
    """A buffer that the host loads, from this number of each row on: an input, or a compute's."""

    start: int
    name: str
    shape: tuple[int, ...]
    maker: Compute | None


class StepGraph:
    """In a `chain`, a result keeps its collective's own shape, and only the last is read back."""

    def __init__(self, network: Network, steps: Sequence[AnyStep], *, chain: bool = False) -> None:
        self.network, self.steps, self.chain = network, steps, chain
        self.moving = [step for step in steps if isinstance(step, Step) and step.reads]
        #: The step that writes each buffer.
        self.writers = {step.writes: step for step in steps if step.writes}
        self.wordwise = all(step.collective.wordwise or is_barrier(step) for step in self.moving)
        self.unit = gcd(*(step.collective.flits for step in self.moving)) or 1
        self.unit = self.unit if self.wordwise else 1
        #: The steps whose blocks are unequal and packed, and so may end inside a flit.
        unequal = (step for step in self.moving if not step.collective.wordwise)
        self.ragged = [step for step in unequal if step.collective.packing(network)]
        self.loaded: list[Loaded] = []
        #: How many numbers each endpoint's data has. Those below `given` are data, or the zero.
        self.row = self._lay_out_data()
        self.given = self.count = 1 + self.row * len(network.endpoints)
        require_words(network, "the buffers", self.given)
        #: The numbers in each buffer that crosses the network, and in each step's data and rows.
        self.buffers = {buffer.name: self._numbers(buffer) for buffer in self.loaded}
        self.data: dict[str, Ints] = {}
        self.rows: dict[str, dict[int, Ints]] = {}
        for step in self.moving:
            self._add(step)
        left = [np.full(row.size, e) for rows in self.rows.values() for e, row in rows.items()]
        #: The endpoint at which the words of each number lie; -1 for the zero.
        self.holders: Ints = np.concatenate([np.arange(-1, self.given - 1) // self.row, *left])
        kept = self.last.ravel() if chain else np.arange(self.count)
        kept = kept[kept >= self.given]
        kept = kept[np.argsort(self.holders[kept], kind="stable")]
        endpoints, starts = np.unique(self.holders[kept], return_index=True)
        #: The numbers that a run reads back from each endpoint.
        self.kept = dict(zip(endpoints.tolist(), np.split(kept, starts[1:]), strict=False))

    @property
    def last(self) -> Ints:
        """The numbers of the last collective's result."""
        return self.buffers[str(self.moving[-1].writes)]

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        """The rows that must be read back, by each collective's own `reference`."""
        words = self._expected(network, data)
        return {endpoint: words[numbers].ravel() for endpoint, numbers in self.kept.items()}

    def require_clean_ends(self, data: Words) -> None:
        """Whole flits travel, so the elements that only share a block's last flit must be zeros."""
        network = self.network
        words = self._expected(network, data) if self.ragged else data
        for step in self.ragged:
            task, read = step.collective, self.picked(words, self.data[step.name])
            sent, meant = (task.reference(network, w) for w in (read, task.given(network, read)))
            if any((sent[endpoint] != meant[endpoint]).any() for endpoint in sent):
                why = "whole flits travel, so it would send elements beyond its counts"
                raise self.misfit(step, f"{why}: round them up to whole flits")

    def _expected(self, network: Network, data: Words) -> Words:
        """The words of each number."""
        words = self.words(data, {})
        for step in self.moving:
            given = self.picked(words, self.data[step.name])
            for endpoint, row in step.collective.reference(network, given).items():
                words[self.rows[step.name][endpoint]] = np.reshape(row, (-1, self.unit))
        return words

    def words(self, data: Words, rows: Mapping[int, Words]) -> Words:
        """The words of each number, as far as the data and the rows that were read back tell."""
        words = np.zeros((self.count, self.unit), data.dtype)
        words[1 : self.given] = data.reshape(-1, self.unit)
        for endpoint, row in rows.items():
            words[self.kept[endpoint]] = np.reshape(row, (-1, self.unit))
        return words

    def picked(self, words: Words, numbers: Ints) -> Words:
        """The array of `words` that an array of numbers stands for."""
        return words[numbers].reshape(self.in_words(numbers.shape))

    def in_words(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return *shape[:-1], shape[-1] * self.unit

    def addresses(self, row: Ints, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The words of a row from `start` to `stop`, as runs of (address, length), 0 for zeros."""
        unit, first = self.unit, start // self.unit
        numbers = row.ravel()[first : -(-stop // unit)]
        breaks = []
        if len(numbers) > 1:
            breaks = (np.flatnonzero(np.diff(numbers) != (numbers[:-1] > 0)) + 1).tolist()
        for a, b in pairwise([0, *breaks, len(numbers)]):
            begin, end = max(start, (first + a) * unit), min(stop, (first + b) * unit)
            yield int(numbers[a] and numbers[a] * unit + begin % unit), end - begin

    def loaded_at(self, offset: int) -> tuple[Loaded, int]:
        """The buffer that holds a word of an endpoint's data, and the word's place in its row."""
        index = bisect_right(self.loaded, offset // self.unit, key=lambda buffer: buffer.start)
        return self.loaded[index - 1], offset - self.loaded[index - 1].start * self.unit

    def misfit(self, step: Step, why: str) -> InputError:
        """The error for a step that cannot take the buffer that it reads."""
        if self.chain:
            before = self.moving[self.moving.index(step) - 1].collective
            return InputError(f"{step.collective.name} cannot follow {before.name}: {why}")
        return InputError(f"step {step.name} cannot read {step.reads}: {why}")

    def _short(self, step: Step) -> Collective:
        """Its collective with a word for each number."""
        task: Collective = step.collective
        return task.with_flits(task.flits // self.unit) if self.unit > 1 else task

    def _lay_out_data(self) -> int:
        """A buffer that no collective writes has the shape that its first reader asks for."""
        known, row = {step.writes for step in self.moving}, 0
        for step in self.moving:
            if (name := str(step.reads)) not in known:
                shape = self._short(step).shape(self.network)
                maker = each if isinstance(each := self.writers.get(name), Compute) else None
                self.loaded.append(Loaded(row, name, shape, maker))
                known.add(name)
                row += prod(shape[1:])
        return max(1, row)

    def _numbers(self, buffer: Loaded) -> Ints:
        """A node that takes no part in a compute step has zeros for its result."""
        start, _, shape, maker = buffer
        numbers = np.zeros((shape[0], prod(shape[1:])), np.int64)
        nodes = np.array(maker.on if maker else range(shape[0]))
        numbers[nodes] = 1 + start + self.row * nodes[:, None] + np.arange(numbers.shape[1])
        return numbers.reshape(shape)

    def _add(self, step: Step) -> None:
        task, network, read = self._short(step), self.network, self.buffers[str(step.reads)]
        shape = task.shape(network)
        data = (
            read
            if read.size == prod(shape) and len(read) == shape[0]
            else task.given(network, read)
        )
        if len(data) != shape[0] or data.size != prod(shape):
            found = "the result before it" if self.chain else "that buffer"
            shapes = f"{self.in_words(shape)}, and {found} has shape {self.in_words(read.shape)}"
            raise self.misfit(step, f"it takes data of shape {shapes}, in flits")
        task.require_room(network)
        self.data[step.name] = data = data.reshape(shape)
        self.rows[step.name] = rows = {}
        for endpoint, row in task.reference(network, task.sample(network)).items():
            rows[endpoint] = np.arange(self.count, self.count + row.size)
            self.count += row.size
        require_words(network, "the buffers", self.count)
        self.buffers[str(step.writes)] = (
            task.result(network, data, rows) if self.chain else by_node(task, network, data, rows)
        )

"""The words that a schedule's items hold, for the checker and for a run."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wormcast.errors import CheckError
from wormcast.schedule.model import OperatorName, Schedule
from wormcast.schedule.operators import OPERATORS
from wormcast_sim.wide import from_bytes

#: Words of the network's width, unsigned: `uint64`, or Python integers past 64 bits.
Words = NDArray[Any]


def random_words(shape: tuple[int, ...], width: int, seed: int = 0) -> Words:
    """Seeded random words of `width` bits."""
    generator = np.random.default_rng(seed)
    if width <= 64:
        return generator.integers(1 << width, size=shape, dtype=np.uint64)
    parts = [generator.integers(1 << 64, size=shape, dtype=np.uint64) for _ in range(0, width, 64)]
    return from_bytes(np.stack(parts[::-1], -1).view(np.uint8), width)


def evaluate(schedule: Schedule, data: Words) -> dict[str, Words]:
    """The words of every item as the hardware computes them, given the user's data."""
    width, element = schedule.network.options.width, schedule.combined_type
    return follow(schedule, data, lambda op, a, b: OPERATORS[op].reference(a, b, width, element))


def follow(
    schedule: Schedule, data: Words, combine: Callable[[OperatorName, Words, Words], Words]
) -> dict[str, Words]:
    """The words of every item, if `combine` gives the result of an op on two of them."""
    own = data.reshape(len(data), data.size // max(1, len(data)))
    items: dict[str, Words] = {}

    def define(item: str, words: Words) -> None:
        known = items.setdefault(item, words)
        if known is not words and not np.array_equal(known, words):
            raise CheckError(f"item {item!r} stands for two different blocks of words")

    for item, endpoint, offset, flits in schedule.inputs:
        if offset is None:
            define(item, np.zeros(flits, dtype=data.dtype))
        else:
            define(item, own[endpoint, offset : offset + flits])
    for transfer in schedule.transfers:
        if transfer.op:
            terms = [items[item] for item in transfer.inputs]
            define(transfer.item, _in_pairs(partial(combine, transfer.op), terms))
        elif transfer.inputs:
            define(transfer.item, items[transfer.inputs[0]])
    return items


def _in_pairs(both: Callable[[Words, Words], Words], terms: list[Words]) -> Words:
    """Combine as a join does: neighbours in pairs, then those in pairs, and so on."""
    while len(terms) > 1:
        odd = terms[len(terms) // 2 * 2 :]
        terms = [*map(both, terms[::2], terms[1::2]), *odd]
    return terms[0]


def output_rows(
    schedule: Schedule, blocks: Iterable[Words], expected: Mapping[int, Words]
) -> dict[int, Words]:
    """Lay the words of each of `schedule.outputs` in flat rows as long as the `expected` ones.

    A word that no block covers is zero.
    """
    rows = {endpoint: np.zeros(row.size, dtype=row.dtype) for endpoint, row in expected.items()}
    for (_, endpoint, offset, flits), words in zip(schedule.outputs, blocks, strict=True):
        if offset is not None:
            rows[endpoint][offset : offset + flits] = words
    return rows

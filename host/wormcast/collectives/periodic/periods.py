"""The user's own period function, as a list in which each period divides the next."""

import warnings
from collections.abc import Callable, Iterable
from itertools import accumulate, islice, pairwise
from typing import Any

import numpy as np

from wormcast.errors import InputError

#: Text such as `1,2,4`, the numbers themselves, or a function of the distance.
Periods = str | Iterable[float] | Callable[[int], float]

#: The bits in a period: as many as E1 needs on the longest line.
_BITS = 1024


def regular_periods(periods: Periods, diameter: int) -> tuple[int, ...]:
    """A period for each distance from 1. A short list's last period serves the rest.

    Each is rounded down to a multiple of the one before it, so that every node on an update's way
    is due that update (the paper's Definition 1), and no node hears less often than was asked.
    """
    asked = [_steps(period) for period in islice(_values(periods, diameter), diameter)]
    if not asked:
        raise InputError("periods needs at least one number, such as 1,2,4")
    asked += asked[-1:] * (diameter - len(asked))
    for distance, (nearer, period) in enumerate(pairwise(asked), 2):
        if period < nearer:
            raise InputError(f"periods cannot fall, but distance {distance} has {period}")
    regular = list(accumulate(asked, lambda nearer, period: period - period % nearer))
    if regular != asked:
        at = next(n for n, period in enumerate(regular) if period != asked[n])
        warnings.warn(
            "each period is rounded down to a multiple of the one before it:"
            f" {asked[at]} to {regular[at]} at distance {at + 1}",
            stacklevel=2,
        )
    return tuple(regular)


def _values(periods: Periods, diameter: int) -> Iterable[Any]:
    if callable(periods):
        return map(periods, range(1, diameter + 1))
    try:
        return (
            [int(cell) for cell in periods.split(",")] if isinstance(periods, str) else [*periods]
        )
    except (TypeError, ValueError):
        raise InputError(f"periods must be a list such as 1,2,4, not {periods!r}") from None


def _steps(period: Any) -> int:
    number = period.item() if isinstance(period, np.generic) else period
    if type(number) not in (int, float):
        raise InputError(f"a period must be a number, not {period!r}")
    if not 1 <= number < 2**_BITS:
        raise InputError(f"a period must be at least 1, and less than 2^{_BITS}")
    return int(number)

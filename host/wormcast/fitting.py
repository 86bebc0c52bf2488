"""Planning for hardware that is already built, which may have no room for the default algorithm."""

import warnings
from collections.abc import Callable, Iterator

from wormcast import planner
from wormcast.collectives.base import Collective
from wormcast.errors import InputError
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network


def schedules_for(
    target: str,
    require_fit: Callable[[Schedule], object],
    network: Network,
    collective: Collective | str,
    algorithm: str | None,
    effort: int,
) -> Iterator[Schedule]:
    """The schedules that `require_fit` accepts, the default first, or just the one named.

    Each that is passed over gives a warning, and it is an error if all are.
    """
    names = [algorithm] if algorithm else planner.algorithms(network, collective, effort=effort)
    refusals: dict[str, InputError] = {}
    fitted = False

    def note() -> None:
        for name, error in refusals.items():
            warnings.warn(f"{name} does not fit {target}: {error}", stacklevel=3)
        refusals.clear()

    for name in names:
        schedule = planner.plan(network, collective, algorithm=name, effort=effort)
        try:
            require_fit(schedule)
        except InputError as error:
            refusals[name] = error
            continue
        note()
        fitted = True
        yield schedule
    if not fitted:
        lines = (f"{name}: {error}" for name, error in refusals.items())
        raise InputError("\n  ".join([f"no schedule fits {target}", *lines]))
    note()

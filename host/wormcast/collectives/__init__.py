"""The collectives, by name. Each is imported only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from wormcast.errors import unknown

if TYPE_CHECKING:
    from wormcast.collectives.base import Collective

#: Each collective's name on the command line, its module in this package, and its class.
COLLECTIVES = {
    "poll": ("poll", "Poll"),
    "multicast": ("multicast", "Multicast"),
    "broadcast": ("broadcast", "Broadcast"),
    "reduce": ("reduction", "Reduce"),
    "allreduce": ("reduction", "AllReduce"),
    "reducescatter": ("reduction", "ReduceScatter"),
    "barrier": ("reduction", "Barrier"),
    "gather": ("exchange.pairs", "Gather"),
    "scatter": ("exchange.pairs", "Scatter"),
    "allgather": ("exchange.allgather", "AllGather"),
    "alltoall": ("exchange.pairs", "AllToAll"),
    "permute": ("exchange.pairs", "Permute"),
    "flows": ("exchange.flows", "Flows"),
    "periodic": ("periodic", "Periodic"),
    "sort": ("movement.ordering", "Sort"),
    "rank": ("movement.ordering", "Rank"),
    "concentrate": ("movement.addressed", "Concentrate"),
    "distribute": ("movement.addressed", "Distribute"),
    "generalize": ("movement.addressed", "Generalize"),
    "read": ("movement.addressed", "Read"),
    "write": ("movement.addressed", "Write"),
    "sequence": ("sequence", "Sequence"),
}


def by_name(name: str) -> type[Collective]:
    """The class of the collective that the command line calls `name`."""
    if name not in COLLECTIVES:
        raise unknown("collective", name, COLLECTIVES)
    module, title = COLLECTIVES[name]
    found: type[Collective] = getattr(import_module(f"{__name__}.{module}"), title)
    return found

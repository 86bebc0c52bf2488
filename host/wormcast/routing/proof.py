"""The deadlock proof: no cycle among the channels that wait for each other (Dally and Seitz)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from wormcast.errors import CheckError
from wormcast.routing.acyclic import find_cycle
from wormcast.routing.choice import routing_for
from wormcast.routing.relation import LinkChannel, Routing, Stretch
from wormcast.topology.names import printable
from wormcast.topology.network import Link, Network

#: A flit holds the first channel while it waits for the second.
Dependency = tuple[LinkChannel, LinkChannel]


@dataclass(frozen=True)
class Proof:
    """What is known of a routing. All but the cycle is worked out when it is asked for."""

    routing: Routing
    #: Channels that can each wait for the next, and the last for the first.
    cycle: list[LinkChannel] | None

    @property
    def deadlock_free(self) -> bool:
        return self.cycle is None

    @cached_property
    def unreachable(self) -> list[tuple[int, int]]:
        """The pairs of working endpoints that have no route."""
        return self.routing.unreachable()

    @cached_property
    def stretch(self) -> Stretch | None:
        return self.routing.stretch()

    @cached_property
    def busiest(self) -> tuple[Link, int] | None:
        """The link that most pairs of endpoints use, and how many."""
        return self.routing.busiest()

    def channels(self) -> list[str]:
        """The cycle's channels, by name."""
        return [
            link_name(self.routing.network, link)
            + f" on VC {vc}" * (vc > 0 or self.routing.vcs > 1)
            for link, vc in self.cycle or ()
        ]

    def hazard(self) -> str:
        """The cycle, in words."""
        routing, channels = self.routing, self.channels()
        cause = f"{routing.name} routing on {routing.vcs} VC{'s' * (routing.vcs > 1)}"
        advice = f"; {routing.advice}" if routing.cycle else ""
        return (
            f"{routing.network.name} can deadlock with {cause}"
            f"{'' if routing.cycle else ' and these labels'}: each of the channels "
            f"{', '.join(channels)} can wait for the next, and the last for the first{advice}"
        )


def link_name(network: Network, link: Link) -> str:
    """Such as `3->4`."""
    name = printable(f"{network.nodes[link.source]}->{network.nodes[link.target]}")
    return f"{name} (link {link.parallel})" if link.parallel else name


def prove(network: Network | Routing, extra: Iterable[Dependency] = ()) -> Proof:
    """Look for a cycle in the routing's dependencies, together with any `extra` ones of labels."""
    routing = network if isinstance(network, Routing) else routing_for(network)
    extra = list(extra)
    if routing.cycle or not extra:
        return Proof(routing, routing.cycle)
    own = [(routing.channel(a), routing.channel(b)) for a, b in routing.dependencies()]
    return Proof(routing, find_cycle(own + extra))


def require_safe(network: Network | Routing, extra: Iterable[Dependency] = ()) -> None:
    """Raise `CheckError`, with the cycle, if the network can deadlock."""
    proof = prove(network, extra)
    if not proof.deadlock_free:
        raise CheckError(proof.hazard())

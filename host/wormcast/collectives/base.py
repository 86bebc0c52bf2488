"""What every collective gives: its meaning, and the algorithms that carry it out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from math import inf, prod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.planning.timetable import ports_of
from wormcast.schedule.dataflow import Words as Words
from wormcast.schedule.dataflow import random_words
from wormcast.schedule.elements import Packing
from wormcast.schedule.model import OperatorName, Schedule
from wormcast.schedule.operators import OPERATORS
from wormcast.schedule.timing import timing
from wormcast.schedule.trace import Observed
from wormcast.topology.names import Node
from wormcast.topology.network import Network, Nodes
from wormcast_hdl.arithmetic.elements import ElementType

#: A schedule is called optimal only within this ratio of the fewest cycles that any can take.
NEAR = 1.1


class Estimate(NamedTuple):
    """What is known of an algorithm before it is planned."""

    #: About the cycles that it will take, or 0 if only a plan can tell.
    cycles: float = 0
    #: About the transfers and hops to be planned, or `None` if they are as many as the others'.
    work: float | None = None
    #: The cycles that it is sure to take.
    least: int = 0


#: For an algorithm that is used only when it is asked for by name.
BY_NAME = Estimate(inf, inf)


@dataclass(frozen=True, kw_only=True)
class Collective(ABC):
    """A collective and its options. The fields are its command-line options and its saved form."""

    #: On the command line and in files. Left out, it is the class's name in lower case.
    name: ClassVar[str]
    #: Whether `measured` needs a trace, so that a run takes one wherever it can.
    traced: ClassVar[bool] = False
    flits: int = field(default=1, metadata={"help": "flits in a block"})
    #: `each.resolve` takes it off, so a collective's own methods never see it set.
    each: Any = field(
        default=None,
        metadata={
            "metavar": "GROUP",
            "help": "run in several groups at once: rows, columns, or repeated with a LIST each",
        },
    )

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def on(self, network: Network) -> Self:
        """Check the options against a network, and give them with endpoints as numbers."""
        return self

    @abstractmethod
    def algorithms(self, network: Network, effort: int) -> dict[str, Callable[[], Schedule]]:
        """The algorithms that apply, by name. Of two that are as fast, the first is preferred."""

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """What is known of the algorithms, so that few need be planned to find the fastest."""
        return {}

    def shape(self, network: Network) -> tuple[int, ...]:
        """The shape of the user's data, endpoints first."""
        return len(network.endpoints), self.flits

    @abstractmethod
    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        """The row of words that each endpoint with a result must hold at the end."""

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        """Arrange the rows that a run read back as the user sees them."""
        result = data.copy()
        for endpoint, row in rows.items():
            result[endpoint] = np.reshape(row, data.shape[1:])
        return result

    def holder(self, network: Network) -> int | None:
        """The endpoint that holds all of the result, if that has no row for each."""
        return None

    def given(self, network: Network, data: Words) -> Words:
        """The user's data in `shape`, if it has another form that this collective accepts."""
        return data

    @property
    def adds(self) -> bool:
        """Whether the result holds sums, so that booleans come back as counts."""
        return getattr(self, "op", None) == "sum"

    @property
    def wordwise(self) -> bool:
        """Whether rows are whole blocks, and word k of a result depends only on words k of blocks.

        The checker then needs only a few words of each, so planning takes no room for data.
        """
        return False

    def require_room(self, network: Network) -> None:
        """Refuse data, or a result, that is more than memory should hold."""
        require_words(network, f"the data of {self.name}", prod(self.shape(network)), self.wordwise)

    def sample(self, network: Network, seed: int = 0) -> Words:
        """Data for the checker, and for a run that is given none."""
        return random_words(self.shape(network), network.options.width, seed)

    def packing(self, network: Network) -> Packing | None:
        """How the user's elements lie in a block, or `None` if the data is whole words."""
        return None

    def combined_type(self, network: Network) -> ElementType | None:
        """The type of the elements that it adds or compares, if a plain ALU cannot."""
        return None

    def with_flits(self, flits: int) -> Self:
        """The same collective with blocks of another length."""
        return replace(self, flits=flits)

    def as_sum(self) -> "tuple[OperatorName, Collective] | None":
        """For a reduction, its op and the same collective as a sum.

        `min` or `or` of random words hides a missing or doubled term, and a sum does not.
        """
        return None

    def leaner(self, algorithm: str) -> Self | None:
        """The same collective, if other options make the algorithm need less hardware."""
        return None

    def verify(self, schedule: Schedule) -> None:  # noqa: B027
        """Raise `CheckError` if a legal schedule breaks a rule that the data cannot show."""

    def bound(self, schedule: Schedule) -> int | None:
        """Prove `bound_steps` again for a schedule from a file, or `None` to take its word."""
        return None

    def cycles(self, schedule: Schedule) -> int:
        """The prediction, for `Schedule.predicted_cycles`."""
        return timing(schedule).cycles

    def least_cycles(self, schedule: Schedule) -> int:
        """Cycles that no schedule on the same hardware can beat, in any model."""
        from wormcast.planning.floor import copying

        return copying(schedule, ports_of(schedule.network))

    def is_near_fastest(self, schedule: Schedule) -> bool:
        """Whether the schedule takes so few cycles that it may be called optimal."""
        return timing(schedule).cycles <= NEAR * self.least_cycles(schedule)

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        """More JSON keys for the reports on a schedule, such as the literature's bounds."""
        return {}

    def measured(self, schedule: Schedule, run: Observed) -> tuple[dict[str, Any], list[str]]:
        """More JSON keys for the reports on a run, and what is amiss with them, in words."""
        return {}, []

    def options(self) -> dict[str, Any]:
        """The saved form: the fields, which must fit JSON."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "each"}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The collective with these fields, as JSON or a command line gives them."""
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                raise unknown(f"option of {cls.name}", name, known)
        return cls(**options)

    def resolved(self, network: Network) -> Self:
        """`on`, with the checks that every collective needs."""
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(option.default, bool) and not isinstance(value, bool):
                raise InputError(f"{option.name} must be true or false, not {value!r}")
        task = replace(self, flits=limits.within("flits", self.flits, limits.FLITS)).on(network)
        if not task.wordwise:
            task.require_room(network)
        return task


def require_class(kind: Any) -> type[Collective]:
    """What a user gave as the class of a collective, if it is one that can be made."""
    if not (isinstance(kind, type) and issubclass(kind, Collective)):
        raise InputError(f"expected a subclass of wormcast.Collective, not {kind!r}")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"the collective {kind.__name__} must define {' and '.join(missing)}")
    return kind


def require_words(network: Network, what: str, words: int, wordwise: bool = False) -> None:
    """Refuse more data than memory should hold. A word counts once for each 64 bits."""
    parts = -(-network.options.width // 64)
    unit = "words" if parts == 1 else "64-bit words"
    most = limits.RUN_WORDS if wordwise else limits.WORDS
    limits.within(f"the {unit} in {what}", words * parts, most, 0)


def stacked(data: Words, rows: Mapping[int, Words], shape: tuple[int, ...]) -> Words:
    """An array of each endpoint's row in `shape`, with zeros for an endpoint that has none."""
    result = np.zeros((len(data), *shape), dtype=data.dtype)
    for endpoint, row in rows.items():
        result[endpoint] = np.reshape(row, shape)
    return result


@dataclass(frozen=True, kw_only=True)
class Comparing(Collective):
    """A collective that may take the min or the max of words."""

    signed: bool = field(default=False, metadata={"help": "min and max read two's complement"})

    def operation(self, name: str) -> OperatorName:
        """An op as the lanes know it."""
        return "s" + name if self.signed and OPERATORS[name].compares else name


@dataclass(frozen=True, kw_only=True)
class Rooted(Collective):
    """A collective between one endpoint and some or all of the others."""

    #: Whether the data goes to the root, and not from it.
    inward: ClassVar[bool] = False
    root: Node = field(default=0, metadata={"help": "the node that starts it"})
    to: Nodes | None = field(
        default=None, metadata={"help": "the other nodes, such as 1,5,9-12 (default: all)"}
    )

    def on(self, network: Network) -> Self:
        to = None if self.to is None else network.endpoint_list(self.to)
        task = replace(self, root=network.endpoint(self.root), to=to)
        root, others = task.members(network)
        ends = [root], [root, *others]
        network.require_reachable(*(ends[::-1] if self.inward else ends))
        return task

    def holder(self, network: Network) -> int | None:
        return network.endpoint(self.root) if self.inward else None

    def members(self, network: Network) -> tuple[int, tuple[int, ...]]:
        """The root, and the others in order."""
        root = network.endpoint(self.root)
        to = network.live if self.to is None else network.endpoint_list(self.to)
        return root, tuple(sorted(set(to) - {root}))


@dataclass(frozen=True, kw_only=True)
class Group(Collective):
    """A collective among equals."""

    to: Nodes | None = field(
        default=None, metadata={"help": "the nodes that take part, such as 1,5,9-12 (default: all)"}
    )

    def on(self, network: Network) -> Self:
        task = replace(self, to=None if self.to is None else network.endpoint_list(self.to))
        if not (members := task.members(network)):
            raise InputError(f"{self.name} needs at least one node")
        network.require_reachable(members, members)
        return task

    def members(self, network: Network) -> tuple[int, ...]:
        """The endpoints that take part, in the order of their blocks."""
        return network.live if self.to is None else tuple(sorted(network.endpoint_list(self.to)))

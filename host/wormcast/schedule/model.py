"""The one schedule type, which every algorithm returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import msgspec

from wormcast import display
from wormcast.files import replacing
from wormcast.schedule.columns import Blocks, Unicasts
from wormcast.schedule.elements import Packing
from wormcast.schedule.trace import Observed
from wormcast.schedule.transfer import Block as Block
from wormcast.schedule.transfer import Hop as Hop
from wormcast.schedule.transfer import OperatorName as OperatorName
from wormcast.schedule.transfer import Transfer as Transfer
from wormcast.topology.graph import LinkKey
from wormcast.topology.names import counted
from wormcast.topology.network import Network
from wormcast.topology.saved import SavedNetwork
from wormcast_hdl.arithmetic.elements import ElementType
from wormcast_sim.garbage import uncollected

#: What a step is.
#:
#: - `all-port`: a link carries one item a step, and a hop takes its link's latency in steps.
#: - `streaming`: the same, but a step is one flit, so an item holds a link for its length.
#: - `wormhole`: a step is a round. A transfer's hops share it, and a link serves one transfer.
#:
#: In each, an endpoint sends, and receives, at most `Network.lanes` items at once.
Model = Literal["all-port", "streaming", "wormhole"]

#: The most lanes at an endpoint, or one for each of its links.
Ports = int | Literal["all"]

#: The attributes that a schedule's file holds, in order, before its transfers.
_SAVED = (
    "format collective options algorithm model ports repeats bound_steps bound_reason bound_cut"
    " steps predicted_cycles network nodes inputs outputs period wraps circuits"
)


class Task(Protocol):
    """What a schedule, its checker and its run ask of a collective. `Collective` explains each."""

    name: ClassVar[str]
    traced: ClassVar[bool]

    @property
    def flits(self) -> int: ...
    @property
    def adds(self) -> bool: ...
    @property
    def wordwise(self) -> bool: ...
    def with_flits(self, flits: int) -> Task: ...
    def require_room(self, network: Network) -> None: ...
    def cycles(self, schedule: Schedule) -> int: ...
    def options(self) -> dict[str, Any]: ...
    def shape(self, network: Network) -> tuple[int, ...]: ...
    def sample(self, network: Network, seed: int = 0) -> Any: ...
    def given(self, network: Network, data: Any) -> Any: ...
    def reference(self, network: Network, data: Any) -> dict[int, Any]: ...
    def result(self, network: Network, data: Any, rows: Mapping[int, Any]) -> Any: ...
    def packing(self, network: Network) -> Packing | None: ...
    def combined_type(self, network: Network) -> ElementType | None: ...
    def as_sum(self) -> tuple[OperatorName, Task] | None: ...
    def leaner(self, algorithm: str) -> Any: ...
    def verify(self, schedule: Schedule) -> None: ...
    def bound(self, schedule: Schedule) -> int | None: ...
    def is_near_fastest(self, schedule: Schedule) -> bool: ...
    def facts(self, schedule: Schedule) -> dict[str, Any]: ...
    def measured(self, schedule: Schedule, run: Observed) -> tuple[dict[str, Any], list[str]]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """Who sends what, when and along which links, to carry out `task` on `network`."""

    format: ClassVar[int] = 1

    network: Network
    task: Task
    algorithm: str
    model: Model
    #: The lanes that it uses at each endpoint.
    ports: Ports
    #: The best proven bound on `steps` in this model, and what sets it, in a few words.
    bound_steps: int
    bound_reason: str
    #: The items that endpoints hold at the start, and those that make up the result.
    inputs: Sequence[Block]
    outputs: Sequence[Block]
    #: In an order in which each follows those that it needs.
    transfers: Sequence[Transfer]
    _: KW_ONLY
    #: The sequencers loop over the transfers this many times.
    repeats: int = 1
    #: The least cycles from the start of one pass to the next. The timing adds what it must.
    period: int = 0
    #: A pass lasts exactly `period`. Transfers that leave later do so during the passes after it,
    #: and those still due when the last pass ends are not sent.
    wraps: bool = False
    #: Every transfer takes a reserved VC that goes first, so no other traffic can delay it.
    circuits: bool = False
    #: The links of the cut that sets `bound_steps`, if one does, as (from, to, parallel).
    bound_cut: tuple[LinkKey, ...] = ()

    save_trace = display.save_trace
    save_report = display.save_report
    _repr_html_ = display.html

    @property
    def collective(self) -> str:
        return self.task.name

    @property
    def options(self) -> dict[str, Any]:
        return self.task.options()

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.network.nodes

    @cached_property
    def derived(self) -> list[Transfer]:
        """The transfers whose item is made of others."""
        plain = isinstance(self.transfers, Unicasts)
        return [] if plain else [t for t in self.transfers if t.inputs or t.op or t.joined]

    @cached_property
    def hop_count(self) -> int:
        if isinstance(self.transfers, Unicasts):
            return len(self.transfers.paths.links)
        return sum(len(transfer.hops) for transfer in self.transfers)

    @cached_property
    def flits(self) -> dict[str, int]:
        """The length of each item."""
        if isinstance(self.inputs, Blocks):
            flits = dict.fromkeys(self.inputs.items, self.inputs.flits)
        else:
            flits = {block.item: block.flits for block in self.inputs}
        for transfer in self.derived:
            if transfer.inputs:
                flits[transfer.item] = flits[transfer.inputs[0]]
        return flits

    @cached_property
    def join_inputs(self) -> dict[tuple[int, str], int]:
        """The place of each (endpoint, item) among the inputs of the join that it goes to."""
        joins = (transfer for transfer in self.derived if transfer.joined)
        return {(t.source, item): place for t in joins for place, item in enumerate(t.inputs)}

    @cached_property
    def combined_type(self) -> ElementType | None:
        """The type of the elements that its ops combine, unless a plain ALU does that."""
        element = self.task.combined_type(self.network)
        return element if element and any(transfer.op for transfer in self.derived) else None

    @cached_property
    def combines_in_lanes(self) -> bool:
        return any(transfer.op and not transfer.joined for transfer in self.derived)

    @cached_property
    def steps(self) -> int:
        """The step in which the last item arrives."""
        if isinstance(sent := self.transfers, Unicasts) and self.model != "wormhole":
            return int(sent.arrival.max()) + sent.held(self.model) - 1
        return max((max(self.arrivals(transfer)) for transfer in self.transfers), default=0)

    @property
    def predicted_cycles(self) -> int:
        """The cycles that it takes on the RTL, if it has the network to itself."""
        return self.task.cycles(self)

    @cached_property
    def standing(self) -> str:
        """How the steps stand to their bound.

        A bound holds within a model, so meeting it is called optimal only if the cycles are also
        near the fewest that the hardware allows.
        """
        ports = "all ports" if self.ports == "all" else counted(self.ports, "port")
        model = f"the {self.model} model on {ports}"
        if above := self.steps - self.bound_steps:
            return f"{counted(above, 'step')} above the bound for {model}"
        if self.task.is_near_fastest(self):
            return "optimal on this hardware"
        return f"meets a bound that holds only for {model}, so other schedules may be faster"

    @property
    def verdict(self) -> str:
        """How the steps stand to their bound, and what sets it."""
        return f"{self.standing}. The bound is set by: {self.bound_reason}"

    def arrivals(self, transfer: Transfer) -> list[int]:
        """The step in which each target receives the end of a transfer."""
        if self.model == "wormhole":
            return [transfer.step] * len(transfer.targets)
        tail = self.flits[transfer.item] - 1 if self.model == "streaming" else 0
        slow, routers = self._latencies, self.network.sites
        hops = transfer.hops[-1:] if len(transfer.targets) == 1 else transfer.hops
        reached = {hop.target: hop.step + slow.get(hop.link_key, 1) - 1 for hop in hops}
        return [reached.get(routers[target], transfer.step) + tail for target in transfer.targets]

    @uncollected()
    def to_json(self) -> str:
        """The text that `save` writes: a key a line, then a transfer a line."""
        keys = {key: getattr(self, key) for key in _SAVED.split()}
        keys |= {"network": SavedNetwork.of(self.network), **self.task.facts(self)}
        keys |= {"inputs": tuple(self.inputs), "outputs": tuple(self.outputs)}
        # Planners may leave NumPy's numbers in a schedule.
        encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode
        lines = b"".join(b"%s: %s,\n" % (encode(key), encode(value)) for key, value in keys.items())
        transfers = b",\n".join(encode(transfer.saved()) for transfer in self.transfers)
        return (b'{\n%s"transfers": [\n%s\n]}\n' % (lines, transfers)).decode()

    def save(self, path: str | Path) -> None:
        """Write a file that `wormcast.load` reads, with all that is needed to run it again."""
        text = self.to_json()
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")

    def __getattr__(self, name: str) -> Any:
        """The collective's `facts`, which are JSON keys too."""
        if not name.startswith("_") and name != "task" and name in self._facts:
            return self._facts[name]
        raise AttributeError(f"a schedule has no attribute {name!r}")

    def __repr__(self) -> str:
        what = f"{self.collective} on {self.network.name} by {self.algorithm}"
        return f"<Schedule of {what}: {self.steps} steps, bound {self.bound_steps}>"

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self.task.facts(self)

    @cached_property
    def _latencies(self) -> dict[tuple[int, ...], int]:
        return {link.key: link.latency for link in self.network.links if link.latency > 1}

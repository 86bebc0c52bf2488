"""One collective in several groups at once.

To the collective, a group is a network with no other endpoints. So any collective can run in
groups, and a node in its options is a place in the group.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np

from wormcast.collectives.base import Collective, Estimate, Group, Rooted, Words
from wormcast.collectives.each.tiling import Tiling, tiling
from wormcast.collectives.ranking import Plans
from wormcast.errors import InputError
from wormcast.planning.assembly import bounded
from wormcast.planning.bounds import Bound, strongest
from wormcast.planning.floor import copied, copying
from wormcast.planning.timetable import ports_of
from wormcast.schedule.elements import Packing
from wormcast.schedule.model import OperatorName, Schedule
from wormcast.topology.calls import GroupList, read_each
from wormcast.topology.groups import groups_of
from wormcast.topology.network import Network
from wormcast_hdl.arithmetic.elements import ElementType


def resolve(task: Collective, network: Network) -> Collective:
    """A collective checked against its network: with `each`, an `InGroups` of it."""
    if isinstance(task, InGroups):
        task = replace(task.original, each=task.each)
    if task.each is None:
        return task.resolved(network)
    if isinstance(task, Group | Rooted) and task.to is not None:
        raise InputError("give to or each, not both")
    each = read_each(task.each, network.endpoint_list)
    groups, task = groups_of(network, each), replace(task, each=None)
    tasks = []
    for own in tiling(network, groups).own:
        places = tuple(map(str, range(len(own.endpoints))))
        try:
            tasks.append(task.resolved(replace(own.network, endpoint_names=places, name="it")))
        except InputError as error:
            raise InputError(f"in {own.network.name}, counting from 0: {error}") from None
    names = (option.name for option in fields(task))
    varying = [n for n in names if any(getattr(t, n) != getattr(tasks[0], n) for t in tasks)]
    original = replace(tasks[0], **{n: getattr(task, n) for n in varying}) if varying else tasks[0]
    return InGroups(
        flits=tasks[0].flits, each=each, groups=groups, tasks=tuple(tasks), original=original
    ).resolved(network)


def by_node(task: Collective, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
    """A collective's result with a row for each endpoint, even if only its root has one."""
    result = task.result(network, data, rows)
    if (holder := task.holder(network)) is None:
        return result
    every = np.zeros((len(data), *result.shape), result.dtype)
    every[holder] = result
    return every


@dataclass(frozen=True, kw_only=True)
class InGroups(Collective):
    """Data and result have a row for each endpoint. Smaller groups use only the start of it."""

    groups: GroupList
    #: The collective in each group, and as it is saved. They differ only if the groups' sizes do.
    tasks: tuple[Collective, ...]
    original: Collective

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.original.name)

    def algorithms(self, network: Network, effort: int) -> Plans:
        plans = self._tiling(network).algorithms(self, self.tasks, effort)
        return {name: partial(self._bounded, plan) for name, plan in plans.items()}

    def by_function(self, network: Network, plan: Callable[[Network, Any], Schedule]) -> Schedule:
        """The schedule if a user's algorithm plans each group."""
        return self._bounded(partial(self._tiling(network).by_function, self, self.tasks, plan))

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """Those for the largest group, with all the links that it may get."""
        largest = self.groups.index(max(self.groups, key=len))
        return self.tasks[largest].estimates(self._tiling(network).widest[largest].network)

    def shape(self, network: Network) -> tuple[int, ...]:
        rows = (task.shape(own)[1:] for task, own, _ in self._each(network))
        return len(network.endpoints), *max(rows, key=prod)

    def given(self, network: Network, data: Words) -> Words:
        if self.packing(network) and data.shape == self.shape(network):
            data = data.copy()
            for task, own, members in self._each(network):
                _put(data, members, task.given(own, _taken(data, members, task.shape(own))))
        return data

    def sample(self, network: Network, seed: int = 0) -> Words:
        data = super().sample(network, seed)
        for n, (task, own, members) in enumerate(self._each(network)):
            _put(data, members, task.sample(own, seed * len(self.groups) + n))
        return data

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        return {
            members[place]: row
            for task, own, members in self._each(network)
            for place, row in task.reference(own, _taken(data, members, task.shape(own))).items()
        }

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        """A node in no group keeps its row, if results lie at all members and have that shape."""
        parts = []
        for task, own, members in self._each(network):
            held = {place: rows[e] for place, e in enumerate(members) if e in rows}
            parts.append(by_node(task, own, _taken(data, members, task.shape(own)), held))
        shape = len(data), *max((part.shape[1:] for part in parts), key=prod)
        keeps = shape == data.shape and task.holder(own) is None
        result = data.copy() if keeps else np.zeros(shape, data.dtype)
        for group, part in zip(self.groups, parts, strict=True):
            result[list(group)] = 0
            _put(result, list(group), part)
        return result

    @property
    def adds(self) -> bool:
        return self.tasks[0].adds

    @property
    def wordwise(self) -> bool:
        return self.tasks[0].wordwise

    def packing(self, network: Network) -> Packing | None:
        return self.tasks[0].packing(network)

    def combined_type(self, network: Network) -> ElementType | None:
        return self.tasks[0].combined_type(network)

    def with_flits(self, flits: int) -> Self:
        return self.changed(lambda task: task.with_flits(flits))

    def changed(self, change: Callable[[Collective], Collective]) -> Self:
        """The same groups, with the collective changed in each."""
        tasks = tuple(map(change, self.tasks))
        return replace(self, flits=tasks[0].flits, tasks=tasks, original=change(self.original))

    def as_sum(self) -> tuple[OperatorName, Collective] | None:
        found = self.tasks[0].as_sum()
        return found and (found[0], self.changed(lambda task: (task.as_sum() or found)[1]))

    def leaner(self, algorithm: str) -> Self | None:
        if self.tasks[0].leaner(algorithm) is None:
            return None
        return self.changed(lambda task: task.leaner(algorithm) or task)

    def verify(self, schedule: Schedule) -> None:
        if type(self.original).verify is not Collective.verify:
            for part in self._tiling(schedule.network).split(schedule, self.tasks):
                part.task.verify(part)

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        """The number of groups, and those of the collective's facts that are the same in all."""
        facts: dict[str, Any] = {"groups": len(self.groups)}
        if type(self.original).facts is Collective.facts:
            return facts
        parts = self._tiling(schedule.network).split(schedule, self.tasks)
        first, *others = (part.task.facts(part) for part in parts)
        facts |= {k: v for k, v in first.items() if all(o.get(k) == v for o in others)}
        if "bound_cycles" in first:
            # A group's own bound leaves out the links and lanes that it could borrow.
            facts["bound_cycles"] = self.least_cycles(schedule)
            facts["bound_cycles_reason"] = "the slowest group alone, or all the groups' blocks"
        return facts

    def bound(self, schedule: Schedule) -> int:
        return self._bound(schedule).steps

    def least_cycles(self, schedule: Schedule) -> int:
        alone = (task.least_cycles(replace(schedule, task=task)) for task in self._alone())
        return max([copying(schedule, ports_of(schedule.network)), *alone])

    def options(self) -> dict[str, Any]:
        return self.original.options() | {"each": self.each}

    def _bound(self, schedule: Schedule) -> Bound:
        """A group may use the links of the others, so its bound is that in the whole network."""
        names, bounds = schedule.network.endpoint_names, [Bound(0, "no bound is known")]
        for task, group in zip(self._alone(), self.groups, strict=False):
            steps = task.bound(_of_group(schedule, task, group)) or 0
            what = f"what any {self.name} needs in the group of node {names[group[0]]}"
            bounds.append(Bound(steps, what))
        in_flits = schedule.model == "streaming" or max(schedule.flits.values(), default=1) == 1
        if in_flits and schedule.model != "wormhole":
            bounds.insert(0, copied(schedule, schedule.ports))
        return strongest(*bounds)

    def _bounded(self, plan: Callable[[], Schedule]) -> Schedule:
        return bounded(schedule := plan(), self._bound(schedule))

    def _alone(self) -> Iterator[Collective]:
        """Each group's collective on the whole network, if it has the option `to` for that."""
        for task, group in zip(self.tasks, self.groups, strict=True):
            if isinstance(task, Rooted):
                yield replace(task, root=group[int(task.root)], to=group)
            elif isinstance(task, Group):
                yield replace(task, to=group)

    def _tiling(self, network: Network) -> Tiling:
        return tiling(network, self.groups)

    def _each(self, network: Network) -> Iterator[tuple[Collective, Network, list[int]]]:
        """Each group's collective, network and members."""
        for task, own in zip(self.tasks, self._tiling(network).own, strict=True):
            yield task, own.network, list(own.endpoints)


def _of_group(schedule: Schedule, task: Collective, group: tuple[int, ...]) -> Schedule:
    """The schedule with only one group's blocks, by which a collective tells if they were cut."""
    inputs, outputs = (
        tuple(block for block in blocks if block.endpoint in group)
        for blocks in (schedule.inputs, schedule.outputs)
    )
    own = replace(schedule, task=task, bound_steps=0, inputs=inputs, outputs=outputs)
    # It keeps all the transfers, and so needs all the lengths.
    vars(own).update(flits=schedule.flits, steps=schedule.steps)
    return own


def _taken(data: Words, members: list[int], shape: tuple[int, ...]) -> Words:
    """A group's data: the first words of its members' rows."""
    return data[members].reshape(len(members), -1)[:, : prod(shape[1:])].reshape(shape)


def _put(whole: Words, members: list[int], part: Words) -> None:
    """Write a group's rows over the first words of its members'."""
    rows = part.reshape(len(members), -1)
    whole.reshape(len(whole), -1)[members, : rows.shape[1]] = rows

"""The proof that a schedule is legal in its model, and gives what its collective asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import get_args
from weakref import WeakSet

import numpy as np

from wormcast.errors import CheckError, InputError
from wormcast.schedule import bulk
from wormcast.schedule.dataflow import Words, follow, output_rows
from wormcast.schedule.joins import check_joins, check_sites
from wormcast.schedule.model import Block, Model, Schedule
from wormcast.schedule.operators import OPERATORS
from wormcast.schedule.shortening import shortened
from wormcast.schedule.traffic import Traffic, fault

#: A schedule cannot change, so one that has passed need not be checked again when it runs.
_PASSED: WeakSet[Schedule] = WeakSet()


def check(schedule: Schedule) -> None:
    """Raise `CheckError`, naming the transfer, link and step, unless the schedule is right.

    - Every transfer follows working links, without waiting, to all its targets and no further.
    - No link and no node has more to do in a step than the model allows.
    - Each source holds what it sends, combines or waits for, in time.
    - No node receives an item that it already holds.
    - A router joins at most once, and nothing else uses the links of that join.
    - `steps` is not below `bound_steps`.
    - Random words, followed through the transfers, give the outputs that the collective asks for.
    """
    if not isinstance(schedule, Schedule):
        raise InputError(f"expected a schedule from wormcast.plan or wormcast.load: {schedule!r}")
    if schedule in _PASSED:
        return
    _check_header(schedule)
    if not bulk.is_right(schedule):
        _check_transfers(schedule)
        _check_result(schedule)
    schedule.task.verify(schedule)
    steps = schedule.steps
    if steps < schedule.bound_steps:
        raise CheckError(f"the bound of {schedule.bound_steps} steps is false: it takes {steps}")
    _PASSED.add(schedule)


def _check_transfers(schedule: Schedule) -> None:
    network = schedule.network
    row = prod(schedule.task.shape(network)[1:])
    _check_blocks(schedule, "input", schedule.inputs, dict.fromkeys(network.live, row))
    traffic = Traffic(schedule)
    check_sites(schedule)
    traffic.check_capacity(_check_holdings(schedule, traffic.arrival.tolist()))
    check_joins(schedule)


def _check_header(schedule: Schedule) -> None:
    if schedule.model not in get_args(Model):
        raise CheckError(f"there is no model {schedule.model!r}")
    if schedule.repeats < 1 or (schedule.ports != "all" and schedule.ports < 1):
        raise CheckError("a schedule's repeats and ports must be at least 1")
    network = schedule.network
    built = network.options.ports
    if isinstance(built, int) and built != schedule.ports:
        for endpoint in network.live:
            if network.lanes(endpoint, schedule.ports) > built:
                raise CheckError(f"the schedule uses {schedule.ports} ports, of {built} built")


def _check_blocks(
    schedule: Schedule, kind: str, blocks: Iterable[Block], rows: Mapping[int, int]
) -> None:
    """Each block lies within its endpoint's row, whose length `rows` gives."""
    live = set(schedule.network.live)
    for item, endpoint, offset, flits in blocks:
        if endpoint not in live:
            problem = "which does not exist or has failed"
        elif flits < 1:
            problem = "and has no flits"
        elif offset is not None and not 0 <= offset <= rows.get(endpoint, 0) - flits:
            problem = f"from word {offset} to {offset + flits}, of {rows.get(endpoint, 0)}"
        else:
            continue
        raise CheckError(f"{kind} {item!r} lies at endpoint {endpoint}, {problem}")


def _check_holdings(schedule: Schedule, arrivals: list[int]) -> list[int]:
    """Each source holds what it needs in time, and each output arrives. Gives the lengths."""
    names, streaming = schedule.network.site_names, schedule.model == "streaming"
    flits = {block.item: block.flits for block in schedule.inputs}
    # For each item, the step in which its first flit reaches each holder. Inputs are whole at 0.
    holders: dict[str, dict[int, int]] = {item: {} for item in flits}
    for block in schedule.inputs:
        holders[block.item][block.endpoint] = 0
    # The same for the inputs of joins, which reach an endpoint's router but not the endpoint.
    joining: dict[str, dict[int, int]] = {item: {} for _, item in schedule.join_inputs}
    arrival, lengths = iter(arrivals), []
    for index, transfer in enumerate(schedule.transfers):
        item, step, source, targets, _, after, inputs, op, joined, lanes, _ = transfer
        if lanes and not _lanes_exist(schedule, (source, *targets), lanes):
            raise fault(schedule, index, "must name a lane that exists at each end, or none")
        pair = len(inputs) >= 2 if joined else len(inputs) == 2
        if (len(inputs) > 1 or op or joined) and not (pair and op in OPERATORS):
            known = ", ".join(OPERATORS)
            raise fault(schedule, index, f"must have two inputs and an op ({known}), or neither")
        for needed in (*(inputs or (item,)), *after):
            held = (joining if joined else holders).get(needed, {}).get(source)
            if held is None:
                raise fault(schedule, index, f"needs {needed!r}, which {names[source]} lacks")
            if streaming and held and needed in after:
                held += flits[needed] - 1
            if held >= step:
                late = f"needs {needed!r}, which reaches {names[source]} in step {held}"
                raise fault(schedule, index, late)
        if inputs:
            length = flits.setdefault(item, flits[inputs[0]])
            if any(flits[other] != length for other in inputs):
                raise fault(schedule, index, "combines items of different lengths")
        lengths.append(flits[item])
        holders.setdefault(item, {})
        for target in targets:
            holding = (joining if (target, item) in schedule.join_inputs else holders)[item]
            if target in holding:
                raise fault(schedule, index, f"goes to {names[target]}, which has it already")
            holding[target] = next(arrival)
    for item, endpoint, _, length in schedule.outputs:
        if endpoint not in holders.get(item, ()):
            raise CheckError(f"output {item!r} never reaches endpoint {endpoint}")
        if length != flits[item]:
            raise CheckError(f"output {item!r} has {length} flits, but the item has {flits[item]}")
    return lengths


def _lanes_exist(schedule: Schedule, ends: tuple[int, ...], lanes: tuple[int, ...]) -> bool:
    network = schedule.network
    there = (network.lanes(e, schedule.ports) if e < len(network.endpoints) else 1 for e in ends)
    return len(lanes) == len(ends) and all(0 <= k < n for k, n in zip(lanes, there, strict=True))


def _check_result(schedule: Schedule) -> None:
    """Follow random 64-bit words through the transfers, and compare with the collective's own."""
    whole, (schedule, real) = schedule, shortened(schedule)
    task = schedule.task
    network = replace(schedule.network, options=replace(schedule.network.options, width=64))
    reduction = task.as_sum()
    if reduction:
        asked, task = reduction
        for index, transfer in enumerate(schedule.transfers):
            if transfer.op not in (None, asked):
                raise fault(schedule, index, f"combines by {transfer.op}, not {asked}")
    task.require_room(network)
    data = task.sample(network)
    expected = task.reference(network, data)
    _check_blocks(whole, "output", whole.outputs, {e: real(r.size) for e, r in expected.items()})
    placed = sorted((e, at, at + n, item) for item, e, at, n in schedule.outputs if at is not None)
    for a, b in pairwise(placed):
        if a[0] == b[0] and a[2] > b[1]:
            raise CheckError(f"outputs {a[3]!r} and {b[3]!r} overlap at endpoint {a[0]}")

    items = follow(
        schedule, data, lambda op, a, b: OPERATORS["sum" if reduction else op].reference(a, b, 64)
    )
    rows = output_rows(schedule, (items[block.item] for block in schedule.outputs), expected)
    for endpoint, row in rows.items():
        wrong = row != np.ravel(expected[endpoint])
        if wrong.any():
            word = int(wrong.argmax())
            held = [repr(item) for e, at, end, item in placed if e == endpoint and at <= word < end]
            raise CheckError(
                f"word {real(word)} at endpoint {network.endpoint_names[endpoint]} is not what"
                f" {task.name} asks for: it comes from {held[0] if held else 'no item'}"
            )
    if (element := schedule.combined_type) and element.is_float and reduction and asked == "sum":
        _check_one_order(schedule, data)


def _check_one_order(schedule: Schedule, data: Words) -> None:
    """A sum of floats depends on its order, so all who get a sum must have it in the same one.

    Exact sums tell which words have the same terms. Sums that are scrambled after each addition
    still commute, as those of floats do, and differ if the terms were grouped in another way.
    """

    def scrambled(op: str, a: Words, b: Words) -> Words:
        mixed: Words = (a + b) * 0x9E37_79B9_7F4A_7C15
        mixed ^= mixed >> 29
        return mixed

    exact, grouped = (follow(schedule, data, f) for f in (lambda _, a, b: a + b, scrambled))
    results = dict.fromkeys(block.item for block in schedule.outputs if block.offset is not None)
    first: dict[int, tuple[int, str]] = {}
    for item in results:
        for terms, order in zip(exact[item].tolist(), grouped[item].tolist(), strict=True):
            known, other = first.setdefault(terms, (order, item))
            if known != order:
                raise CheckError(
                    f"the outputs {other!r} and {item!r} add the same floats in different orders,"
                    " so their bits could differ"
                )

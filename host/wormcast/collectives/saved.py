"""Reading what `Schedule.save` wrote, in format 1. A file is plain data, and is checked."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from wormcast import limits
from wormcast.collectives import UnknownCollective, by_name, using
from wormcast.collectives.base import Collective, require_class
from wormcast.collectives.each import resolve
from wormcast.errors import CheckError, InputError
from wormcast.planning.assembly import bounded
from wormcast.planning.bounds import Bound
from wormcast.schedule.checker import check
from wormcast.schedule.columns import WORTH_PACKING, PackedHops, as_array
from wormcast.schedule.model import Block, Hop, Model, OperatorName, Schedule, Transfer
from wormcast.topology.saved import SavedNetwork
from wormcast_sim.garbage import uncollected

Number = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
#: A step, or a word's place in a row. Products of these must fit NumPy's integers.
Large = Annotated[int, msgspec.Meta(ge=0, lt=2**40)]
Count = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
SavedBlock = tuple[str, Number, Large | None, Annotated[int, msgspec.Meta(ge=1, le=limits.FLITS)]]


class SavedTransfer(msgspec.Struct, gc=False, kw_only=True):
    item: str
    source: Number
    targets: tuple[Number, ...]
    #: Given only when there is no hop to tell it.
    step: Large | None = None
    after: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    op: OperatorName | None = None
    joined: bool = False
    lanes: tuple[Number, ...] = ()
    delay: Number = 0
    hops: list[tuple[Large, Number, Number]]
    #: One for each hop. Left out if all are 0.
    parallel: tuple[Number, ...] = ()
    vcs: tuple[Number, ...] = ()

    def restore(self) -> Transfer:
        zeros = (0,) * len(self.hops)
        parallel, vcs = self.parallel or zeros, self.vcs or zeros
        if not len(parallel) == len(vcs) == len(zeros):
            raise InputError(f"item {self.item!r}: `parallel` and `vcs` need one number a hop")
        hops: Sequence[Hop]
        if len(zeros) < WORTH_PACKING:
            rows = zip(self.hops, parallel, vcs, strict=True)
            hops = tuple([Hop(*hop, link, vc) for hop, link, vc in rows])
        else:
            array = np.zeros((len(zeros), len(Hop._fields)), np.int64)
            array[:, :3] = as_array(self.hops, 3)
            array[:, 3], array[:, 4] = self.parallel or 0, self.vcs or 0
            hops = PackedHops(array)
        step = self.hops[0][0] if self.hops and self.step is None else self.step
        if step is None:
            raise InputError(f"item {self.item!r}: a transfer with no hops needs a `step`")
        inputs, op = self.inputs, self.op
        if op == "or" and len(inputs) == 2 and inputs[0] == inputs[1]:
            # Older files spell a copy as `x or x`.
            inputs, op = inputs[:1], None
        return Transfer(
            self.item,
            step,
            self.source,
            self.targets,
            hops,
            self.after,
            inputs,
            op,
            self.joined,
            self.lanes,
            self.delay,
        )


class Header(msgspec.Struct):
    """What is read first of a schedule's file, so that another format is refused as such."""

    format: int


class SavedSchedule(Header):
    """Keys that are not listed are ignored, so reports can add their own."""

    collective: str
    options: dict[str, Any]
    algorithm: str
    model: Model
    ports: Count | Literal["all"]
    repeats: Count
    bound_steps: Large
    bound_reason: str
    steps: Large
    network: SavedNetwork
    nodes: tuple[str, ...]
    inputs: tuple[SavedBlock, ...]
    outputs: tuple[SavedBlock, ...]
    #: They are read one at a time, as all their hops together would take much memory.
    transfers: list[msgspec.Raw]
    period: Number = 0
    wraps: bool = False
    circuits: bool = False
    bound_cut: tuple[tuple[Number, Number, Number], ...] = ()


def load(path: str | Path, *collectives: type[Collective]) -> Schedule:
    """Read a saved schedule, and check it.

    A file runs no code, so give the classes of any `collectives` of your own that it uses.
    """
    classes = [require_class(kind) for kind in collectives]
    try:
        limits.within("the size in bytes", Path(path).stat().st_size, limits.SCHEDULE_BYTES)
        with using(classes):
            return from_json(Path(path).read_text(encoding="utf-8-sig"))
    except UnknownCollective as error:
        raise InputError(
            f"{path}: {error}\nIf it is your own, name its class: --using module:Class,"
            " or wormcast.load(path, Class)"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None


@uncollected()
def from_json(text: str) -> Schedule:
    """The schedule that a file's text holds, checked."""
    try:
        version = msgspec.json.decode(text, type=Header).format
        if version != Schedule.format:
            raise InputError(f"this release reads schedules in format 1, not {version}")
        saved = msgspec.json.decode(text, type=SavedSchedule)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a saved schedule: {error}") from None
    limits.within("repeats", saved.repeats, limits.REPEATS)
    if saved.repeats > 1 or saved.wraps:
        limits.within("steps", saved.steps, limits.STEPS, 0)
    limits.within("period", saved.period, limits.STEPS, 0)
    network = saved.network.restore()
    if saved.nodes != network.nodes:
        raise InputError(f"`nodes` are not those of {network.name}")
    for link in set(saved.bound_cut).difference(link.key for link in network.links):
        raise InputError(f"`bound_cut` has {list(link)}, which is no link of {network.name}")
    schedule = Schedule(
        network=network,
        task=resolve(by_name(saved.collective).from_options(saved.options), network),
        algorithm=saved.algorithm,
        model=saved.model,
        ports=saved.ports,
        bound_steps=saved.bound_steps,
        bound_reason=saved.bound_reason,
        inputs=tuple(Block(*block) for block in saved.inputs),
        outputs=tuple(Block(*block) for block in saved.outputs),
        transfers=tuple(_transfers(saved)),
        repeats=saved.repeats,
        period=saved.period,
        wraps=saved.wraps,
        circuits=saved.circuits,
        bound_cut=saved.bound_cut,
    )
    check(schedule)
    if saved.steps != schedule.steps:
        raise CheckError(f"`steps` says {saved.steps}, but the transfers take {schedule.steps}")
    proven = schedule.task.bound(schedule)
    if proven is not None and saved.bound_steps > proven:
        raise CheckError(f"`bound_steps` says {saved.bound_steps}, but only {proven} is proven")
    if proven is not None and saved.bound_steps < proven <= saved.steps:
        return bounded(schedule, Bound(proven, "proven on loading"))
    return schedule


def _transfers(saved: SavedSchedule) -> Iterator[Transfer]:
    decode = msgspec.json.Decoder(SavedTransfer).decode
    for index, text in enumerate(saved.transfers):
        try:
            yield decode(text).restore()
        except msgspec.DecodeError as error:
            problem, _, place = str(error).partition(" - at `$")
            raise InputError(
                f"not a saved schedule: {problem} - at `$.transfers[{index}]{place or '`'}"
            ) from None

"""The steps of a workload, as users give them and as they are saved."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from inspect import signature
from numbers import Integral
from typing import Any

from wormcast import limits
from wormcast.collectives import by_name, refuse_foreign
from wormcast.collectives.base import Collective
from wormcast.collectives.each import InGroups, resolve
from wormcast.collectives.planner import Algorithm
from wormcast.collectives.reduction import Barrier
from wormcast.collectives.typed import Typed
from wormcast.errors import InputError, unknown
from wormcast.topology.network import Network, Nodes
from wormcast.usercode import called


@dataclass(frozen=True)
class Step:
    """A collective that takes its data from one buffer, and leaves its result in another."""

    collective: Any
    _: KW_ONLY
    #: Left out, the data is an input of its own, named after the step with `_in`.
    reads: str | None = None
    #: Each of these two is the other's default.
    writes: str | None = None
    name: str = ""
    #: Earlier steps that must have ended at a node before this one starts there.
    after: str | Iterable[str] = ()
    #: Each block is cut into so many pieces, and the collective runs once for each.
    pieces: int = 1
    algorithm: Algorithm | None = None

    def saved(self) -> dict[str, Any]:
        algorithm = called(self.algorithm) if callable(self.algorithm) else self.algorithm
        keys = {"collective": self.collective.name, "options": self.collective.options()}
        return vars(self) | keys | {"algorithm": algorithm}


@dataclass(frozen=True)
class Compute:
    """Each node in `on` is busy for so many `cycles`, once its rows of `reads` are there."""

    #: One number, or one for each node in `on`.
    cycles: Any
    _: KW_ONLY
    reads: str | Iterable[str] = ()
    writes: str | None = None
    name: str = ""
    after: str | Iterable[str] = ()
    #: It takes so many turns. Each needs one piece of every block that it reads, and makes one.
    pieces: int = 1
    on: Any = None
    #: `function(node, *rows)` gives a node's row of `writes`. The host calls it, not the RTL.
    function: Callable[..., Any] | None = None

    def saved(self) -> dict[str, Any]:
        keys = {key: value for key, value in vars(self).items() if key != "function"}
        cycles = keys.pop("cycles")
        return {"compute": cycles if len(set(cycles)) > 1 else cycles[0]} | keys


AnyStep = Step | Compute


def names_in(what: str, given: Any) -> tuple[str, ...]:
    """One name or several, of steps or of buffers."""
    names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(_name(what, name) for name in names)


def _name(what: str, name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]{1,64}", name):
        raise InputError(f"{what} takes a name of up to 64 letters, digits, _ and -, not {name!r}")
    return name


def in_a_group(task: Collective) -> Collective:
    """The collective itself, or what it is in its first group."""
    return task.tasks[0] if isinstance(task, InGroups) else task


def is_barrier(step: AnyStep) -> bool:
    return isinstance(step, Step) and isinstance(in_a_group(step.collective), Barrier)


def fenced(steps: Iterable[AnyStep]) -> list[AnyStep]:
    """The same steps, where a barrier waits for those before it, and those after it for it."""
    found: list[AnyStep] = []
    fence: list[str] = []
    since: list[str] = []
    for step in steps:
        waited = fence + since * is_barrier(step)
        found.append(replace(step, after=tuple(dict.fromkeys([*step.after, *waited]))))
        fence, since = ([step.name], []) if is_barrier(step) else (fence, [*since, step.name])
    return found


def checked_step(entry: Any, place: int, network: Network, defaults: Typed) -> AnyStep:
    """A step with nothing left out. `defaults` has the block of a collective that gives none."""
    step = _as_step(entry, defaults)
    if isinstance(step, Step):
        step = replace(step, collective=_collective(step.collective, network, defaults))
    kind = step.collective.name if isinstance(step, Step) else "compute"
    name = _name("name", step.name or step.writes or f"{kind}{place}")
    step = replace(
        step,
        name=name,
        after=names_in("after", step.after),
        pieces=limits.within("pieces", step.pieces, limits.PIECES),
    )
    if is_barrier(step):
        if step.reads or step.writes or step.pieces > 1:
            raise InputError("a barrier moves no data, so it has no reads, writes or pieces")
        return step
    writes = _name("writes", step.writes or name)
    if isinstance(step, Step):
        return replace(step, reads=_name("reads", step.reads or f"{name}_in"), writes=writes)
    on = _nodes(network, step.on)
    reads, cycles = names_in("reads", step.reads), _cycles(step.cycles, len(on), step.pieces)
    if step.function is not None:
        _require_function(step.function, reads)
    return replace(step, cycles=cycles, reads=reads, writes=writes, on=on)


def _require_function(function: Any, reads: tuple[str, ...]) -> None:
    if not callable(function):
        raise InputError(f"function must be a Python function, not {function!r}")
    try:
        # Some of Python's and NumPy's own functions do not tell their parameters.
        with suppress(ValueError):
            signature(function).bind("node", *reads)
    except TypeError:
        raise InputError(
            "a compute step's function gets the node's number, and then its row of each buffer that"
            f" the step reads: it must take ({', '.join(['node', *reads])}), not"
            f" {signature(function)}"
        ) from None


def _as_step(entry: Any, defaults: Typed) -> AnyStep:
    """A table of a TOML file, or a saved step, has the collective's options among its keys."""
    if isinstance(entry, Step | Compute):
        return entry
    if isinstance(entry, Collective | str):
        return Step(entry)
    if not isinstance(entry, Mapping) or ("compute" in entry) == ("collective" in entry):
        raise InputError(f"a step has either a collective, or compute = CYCLES: {entry!r}")
    keys = dict(entry)
    if "compute" in keys:
        known = ["compute", *(option.name for option in fields(Compute)[1:])]
        for key in keys.keys() - set(known):
            raise unknown("key of a compute step", str(key), known)
        return Compute(keys.pop("compute"), **keys)
    known = [option.name for option in fields(Step)]
    own = {key: keys.pop(key) for key in known if key in keys}
    options = keys.pop("options") if isinstance(keys.get("options"), Mapping) else {}
    kind = by_name(str(own["collective"]))
    known += [option.name for option in fields(kind)]
    for key in keys.keys() - set(known):
        refuse_foreign(key, kind.name, key)
        raise unknown(f"key of a step of {kind.name}", str(key), known)
    own["collective"] = named(kind.name, {**options, **keys}, defaults)
    return Step(**own)


def named(name: str, options: Mapping[str, Any], defaults: Typed) -> Collective:
    """The collective of this name. It has the block of `defaults`, unless its options give one."""
    kind = by_name(name)
    shared = ("flits", "dtype", "count") if issubclass(kind, Typed) else ("flits",)
    sized = {"flits", "count", "counts"} & options.keys()
    return kind.from_options({**{n: getattr(defaults, n) for n in shared if not sized}, **options})


def _collective(task: Any, network: Network, defaults: Typed) -> Collective:
    task = named(task, {}, defaults) if isinstance(task, str) else task
    if not isinstance(task, Collective) or task.name == "workload":
        raise InputError(f"a step takes one collective, such as wormcast.AllReduce(), not {task!r}")
    if isinstance(task, Typed) and task.dtype is None and defaults.dtype is not None:
        task = replace(task, dtype=defaults.dtype)
    return resolve(task, network)


def _nodes(network: Network, on: Nodes | None) -> tuple[int, ...]:
    nodes = network.live if on is None else network.endpoint_list(on)
    if not nodes:
        raise InputError("on needs at least one node")
    network.require_working(nodes, "the step")
    return nodes


def _cycles(given: Any, nodes: int, pieces: int) -> tuple[int, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Integral)
    cycles = list(given) if several else [given] * nodes
    if len(cycles) != nodes:
        raise InputError(f"give one number of cycles, or one for each of the {nodes} nodes")
    what = "the cycles" + f" for {pieces} pieces" * (pieces > 1)
    return tuple(limits.within(what, each, limits.STEPS, pieces) for each in cycles)

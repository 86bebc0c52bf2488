"""The options that describe hardware, found by their one spelling, and their checks.

Those of the routers are declared here, and those of the other parts in `wormcast_hdl.params`.
"""

from dataclasses import Field, dataclass, fields
from typing import Any, Literal, NamedTuple

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast_hdl.arithmetic.elements import ELEMENT_TYPES
from wormcast_hdl.params import (
    BusOptions,
    PinOptions,
    ProbeOptions,
    SequencerSize,
    StreamOptions,
    TrafficSize,
    option,
)


@dataclass(frozen=True)
class Options:
    """The options of a network. `None` stands for a value that is safe for it."""

    width: int = option(32, "data bits in a flit", value="BITS", least=1, most="WIDTH")
    depth: int | None = option(
        None, "buffer of each link and VC (default: 2)", value="FLITS", least=1, most="DEPTH"
    )
    vcs: int | None = option(None, "channels that share each link's wires", least=1, most="VCS")
    planes: int | None = option(
        None, "channels with wires of their own (default: what is safe)", least=1, most="VCS"
    )
    ports: int | Literal["all"] | None = option(
        None, "lanes in and out of a node (default: what the algorithm needs)", value="K|all",
        least=1, most="DEGREE",
    )  # fmt: skip
    routing: str | None = option(
        None, "a name, a table's .csv file, or module:Name (default: a safe one)", value="NAME"
    )
    groups: tuple[tuple[int, ...], ...] = option(
        (), "a multicast group, such as 1,5,9, with the next free TDEST", value="LIST",
        flag="--group",
    )  # fmt: skip
    #: The user's own routing, if it came from a file or a function: see `topology.routes`.
    table: tuple[tuple[str, ...], ...] = option(())
    #: Those options of the `PARTS` that were given, as (name, value) in the order of their names.
    parts: tuple[tuple[str, Any], ...] = option(())

    @property
    def channels(self) -> int | None:
        """The channels that were asked for on each link, as VCs or as planes."""
        return self.vcs or self.planes

    def built_as(self, channels: int) -> dict[str, int]:
        """So many channels on a link, as the `vcs` on each wire and the `planes`."""
        return {"vcs": channels, "planes": 1} if self.vcs else {"vcs": 1, "planes": channels}

    def in_words(self, channels: int) -> str:
        """Such as `1 plane` or `2 planes`; with the option `vcs`, `1 VC` or `2 VCs`."""
        word = "VC" if self.vcs else "plane"
        return f"{channels} {word}{'s' * (channels > 1)}"


@dataclass(frozen=True)
class CallOptions:
    """One entry of `calls`. Nodes are the numbers of endpoints."""

    name: str
    collective: str
    dtype: str | None = None
    op: str | None = None
    #: With `each`, a place in every group.
    root: int | None = None
    to: tuple[int, ...] | None = None
    each: str | tuple[tuple[int, ...], ...] | None = None
    via: str = "memory"
    #: Whether a call by stream has a status, and can be cancelled.
    control: bool | None = None


@dataclass(frozen=True)
class PortOptions:
    """What every memory-mapped port has. `node` is the number of an endpoint."""

    node: int
    #: The node's, unless it has its own.
    name: str | None = None
    protocol: str = "axi4"
    #: `None` stands for what needs no converter.
    width: int | None = None
    id_bits: int | None = None
    #: It runs on its node's own clock.
    clock: bool = False


@dataclass(frozen=True)
class ManagerOptions(PortOptions):
    """One entry of `managers`. It `reaches` subordinates by name or by node, or else all."""

    reaches: tuple[str | int, ...] | None = None


@dataclass(frozen=True)
class SubordinateOptions(PortOptions):
    """One entry of `subordinates`, whose window is `size` bytes from `base`."""

    base: int | None = None
    size: int = 2**24

    @property
    def start(self) -> int:
        """`base`, or else 16 MiB times the node's number."""
        return self.node << 24 if self.base is None else self.base


@dataclass(frozen=True)
class Switches:
    """Which parts there are. Probes and the bus cost nothing until they are used."""

    streams: bool = option(True, "add stream ports to each node (default: unless it has others)")
    axi: bool = option(False, "add ports for an AXI4 manager and a subordinate to each node")
    collectives: bool = option(False, "add a sequencer to each node")
    traffic: bool = option(False, "add a traffic source and a meter to each node, for sweeps")
    #: They are too long for a flag.
    calls: tuple[CallOptions, ...] = option(())
    managers: tuple[ManagerOptions, ...] = option(())
    subordinates: tuple[SubordinateOptions, ...] = option(())


class OptionGroup(NamedTuple):
    """A part of the hardware: the record of its options, and the switch that adds it."""

    record: type[Any]
    title: str
    switch: str = ""


PARTS = {
    "streams": OptionGroup(StreamOptions, "stream ports", "streams"),
    "sequencer": OptionGroup(SequencerSize, "sequencers", "collectives"),
    "traffic": OptionGroup(TrafficSize, "traffic sources", "traffic"),
    "probes": OptionGroup(ProbeOptions, "probes"),
    "pins": OptionGroup(PinOptions, "pins"),
    "bus": OptionGroup(BusOptions, "register bus"),
}
_RECORDS = Options, Switches, *(part.record for part in PARTS.values())
#: Every option, by its name.
DECLARED: dict[str, Field[Any]] = {each.name: each for kind in _RECORDS for each in fields(kind)}
#: Those that a network keeps as its `parts`.
OF_PARTS = tuple(each.name for kind in _RECORDS[1:] for each in fields(kind))
#: Those that are for users: a keyword, a TOML key and a flag. `calls` has only the first two.
PUBLIC = tuple(name for name, each in DECLARED.items() if each.metadata["help"])


def flag(name: str) -> str:
    """An option as the command line spells it."""
    own = DECLARED[name].metadata["flag"] if name in DECLARED else ""
    return own or dashed(name)


def dashed(name: str) -> str:
    """Any keyword as a flag, such as a collective's, which may share a hardware option's name."""
    return "--" + name.replace("_", "-")


def checked(name: str, value: Any) -> Any:
    """The value of an option that is a switch or a number, if it is one that the option takes."""
    default, rules = DECLARED[name].default, DECLARED[name].metadata
    if isinstance(default, bool):
        if isinstance(value, str) or value not in (False, True):
            raise InputError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if isinstance(value, str) and rules["value"].endswith("|all"):
        if value.lower() == "all":
            return "all"
        if not value.isdecimal() or len(value) > 18:
            raise InputError(f"{name} must be a number or 'all', not {value!r}")
        value = int(value)
    if type(value) is type(default) and value == default:
        return value
    most = rules["most"] if isinstance(rules["most"], int) else getattr(limits, rules["most"])
    number = limits.within(name, value, most, rules["least"])
    return power_of_two(number) if rules["rows"] and number else number


def type_names(given: Any) -> tuple[str, ...]:
    """Element types, in a list or between commas, as their names in the table's order."""
    names = set()
    for entry in given if isinstance(given, list | tuple) else [given]:
        names |= set(map(type_name, entry.split(",") if isinstance(entry, str) else [entry]))
    return tuple(name for name in ELEMENT_TYPES if name in names)


def type_name(dtype: Any) -> str:
    """The name of an element type, given in words or as NumPy's type."""
    name = str(getattr(dtype, "__name__", getattr(dtype, "name", dtype))).strip()
    if name not in ELEMENT_TYPES:
        raise unknown("dtype", name, ELEMENT_TYPES)
    return name


def power_of_two(needed: int, least: int = 1) -> int:
    """The size of RAM that holds so many rows."""
    return max(least, 1 << max(needed - 1, 0).bit_length())

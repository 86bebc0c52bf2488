"""The size of an export's sequencers, and the schedules that fit it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from wormcast import limits
from wormcast.errors import InputError
from wormcast.hardware import Hardware, power_of_two
from wormcast.routing import routing_for
from wormcast.schedule.checker import check
from wormcast.schedule.compiler import Compiled, compile_schedule
from wormcast.schedule.image import require_fit
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network
from wormcast_hdl.params import SequencerSize


def _option(usual: Any, text: str, metavar: str | None = None) -> Any:
    return field(default=None, metadata={"usual": usual, "help": text, "metavar": metavar})


@dataclass(frozen=True)
class SequencerOptions:
    """One that is left out is what the given schedules need or, with none, has its usual value."""

    lanes: int | Literal["all"] | None = _option("all", "lanes of each sequencer", "K|all")
    words: int | None = _option(256, "words of data in each lane", "N")
    instructions: int | None = _option(64, "instructions in each lane", "N")
    labels: int | None = _option(32, "rows in each label table", "N")
    passes: int | None = _option(256, "passes of a periodic schedule", "N")
    join: int | None = _option(0, "streams that a router can combine", "N")
    combine: bool | None = _option(True, "lanes can add, compare and mask words")
    own_vc: bool | None = _option(True, "reserve a VC, so that no stream can delay a collective")

    @classmethod
    def take(cls, options: dict[str, Any]) -> "SequencerOptions":
        """Remove its own from a mixture of keyword arguments."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})

    def settled(self, network: Network, schedules: Sequence[Schedule]) -> "SequencerOptions":
        """With nothing left out, checked, and each RAM rounded up to a power of two."""
        usual = {option.name: option.metadata["usual"] for option in fields(self)}
        usual["lanes"] = network.options.ports or usual["lanes"]
        if schedules:
            usual = _needs(network, schedules, self.own_vc)
        sizes = usual | {name: value for name, value in asdict(self).items() if value is not None}
        sizes["lanes"] = network.with_options(ports=sizes["lanes"]).options.ports
        for name, least in (("words", 1), ("instructions", 1), ("labels", 0)):
            rows = limits.within(name, sizes[name], limits.LANE_ROWS, least)
            sizes[name] = rows and power_of_two(rows)
        sizes["passes"] = limits.within("passes", sizes["passes"], limits.REPEATS)
        sizes["join"] = limits.within("join", sizes["join"], limits.DEGREE, 0)
        sizes |= {name: bool(sizes[name]) for name in ("combine", "own_vc")}
        return SequencerOptions(**sizes)

    def features(self) -> dict[str, Any]:
        """Those that are `settled`, as arguments of `stream_hardware`."""
        assert self.words and self.instructions and self.passes
        size = SequencerSize(1, self.words, self.instructions, self.passes, bool(self.combine))
        features = {"ports": self.lanes, "labels": self.labels, "circuits": self.own_vc}
        return features | {"sequencer": size, "join": self.join}


def _needs(network: Network, schedules: Sequence[Schedule], own_vc: bool | None) -> dict[str, Any]:
    """The least that runs them all. They share the streams' VCs if that is safe."""
    for schedule in schedules:
        _check_for(schedule, network)
    routing = routing_for(network)
    compiled = [_compile(schedule, network, bool(own_vc)) for schedule in schedules]
    if own_vc is None:
        own_vc = any(each.circuits or each.vcs > routing.vcs for each in compiled)
        compiled = [_compile(each, network, True) for each in schedules] if own_vc else compiled
    lanes = [schedule.ports for schedule in schedules]
    return {
        "lanes": "all" if "all" in lanes else max(map(int, lanes)),
        "words": max(1, *(each.words for each in compiled)),
        "instructions": max(each.instructions for each in compiled),
        "labels": max(each.labels.rows for each in compiled),
        "passes": max(schedule.repeats for schedule in schedules),
        "join": max(each.join for each in compiled),
        "combine": any(each.combines for each in compiled),
        "own_vc": own_vc,
    }


def fit(schedule: Schedule, hardware: Hardware) -> Compiled:
    """Compile for hardware that also carries streams: on the reserved VC if its labels fit."""
    _check_for(schedule, hardware.network)
    own_vc = hardware.config.circuits
    compiled = _compile(schedule, hardware.network, own_vc)
    if own_vc and compiled.labels.rows > hardware.config.labels:
        shared = _compile(schedule, hardware.network, False)
        compiled = shared if shared.vcs <= hardware.routing.vcs else compiled
    require_fit(compiled, hardware)
    return compiled


def _compile(schedule: Schedule, network: Network, own_vc: bool) -> Compiled:
    # Only the timing keeps one pass of a loop from overwriting the last, so nothing may delay it.
    if own_vc or schedule.repeats > 1:
        schedule = replace(schedule, circuits=True)
    return compile_schedule(schedule, routing_for(network), shared=True)


def _check_for(schedule: Schedule, network: Network) -> None:
    """Before it is compiled for this network's routing."""
    check(schedule)
    if not schedule.network.lies_in(network):
        raise InputError(f"the schedule is for {schedule.network.as_against(network)}")

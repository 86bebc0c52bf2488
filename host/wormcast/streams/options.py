"""The options of the stream ports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from wormcast.topology.names import Node


def _option(default: Any, text: str, metavar: str | None = None) -> Any:
    return field(default=default, metadata={"help": text, "metavar": metavar})


@dataclass(frozen=True)
class StreamOptions:
    """One that is left out costs no logic. Fixed groups are an option of the network."""

    keep: bool = _option(False, "carry TKEEP")
    user: int = _option(0, "carry so many bits of TUSER", "BITS")
    classes: int = _option(1, "message classes that cannot block each other, a lane each", "N")
    circuits: Sequence[str | tuple[Node, Node]] = _option(
        (), "a circuit from A to B, with its own ports and a fixed latency; repeatable", "A:B"
    )
    load_groups: int = _option(0, "room for so many groups that a host loads at run time", "N")
    packet_buffer: int = _option(0, "take a packet of up to so many beats whole, first", "BEATS")
    clocks: bool = _option(False, "give each endpoint a clock of its own")
    counters: bool = _option(False, "count each link's flits and stalls, and watch each port")

    @classmethod
    def take(cls, options: dict[str, Any]) -> "StreamOptions":
        """Remove its own from a mixture of keyword arguments."""
        given = {f.name: options.pop(f.name) for f in fields(cls) if f.name in options}
        return cls(**{k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()})

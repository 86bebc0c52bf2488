"""What Wormcast needs to know of a board, beyond its Amaranth platform."""

from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth import C, Module, Value


@dataclass(frozen=True)
class Sizes:
    """What a build has room for. Words, instructions and repeats are those of each lane."""

    width: int = 32
    words: int = 256
    instructions: int = 256
    repeats: int = 256
    labels: int = 16
    join: int = 0
    counter_bits: int = 24
    combine: bool = True
    traffic: bool = False
    counters: bool = False
    circuits: bool = False


class Board:
    """A platform with a `uart` and a default clock. LEDs and a button are used if it has them."""

    platform: ClassVar[Any]
    #: The clock rates that `clock` can make, the default first. With none, the oscillator's.
    mhz: tuple[float, ...] = ()
    #: The arguments by which openFPGALoader finds it.
    loader: tuple[str, ...] = ()
    #: Overrides for Amaranth's build templates, such as `synth_opts`.
    overrides: ClassVar[dict[str, str]] = {}

    def sizes(self, lanes: int) -> Sizes:
        """The default sizes for a network whose sequencers have so many lanes in all."""
        return Sizes()

    def clock(self, m: Module, oscillator: Value, mhz: float) -> tuple[Value, Value]:
        """The design's clock, and whether it is stable."""
        return oscillator, C(1)

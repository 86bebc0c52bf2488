"""Sipeed's Tang Nano 9K, with a Gowin GW1NR-9."""

from typing import ClassVar

from amaranth_boards.tang_nano_9k import TangNano9kPlatform

from wormcast_boards.board import Board, Sizes


class TangNano9k(Board):
    platform = TangNano9kPlatform
    loader = ("--board", "tangnano9k")
    overrides: ClassVar = {"synth_opts": "-nowidelut"}

    def sizes(self, lanes: int) -> Sizes:
        return Sizes(width=8, words=32, instructions=64, repeats=16, labels=4, counter_bits=16)

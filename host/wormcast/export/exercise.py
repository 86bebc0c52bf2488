"""What the smoke testbench does with one port."""

from typing import NamedTuple


class Exercise(NamedTuple):
    """The value of some inputs, the lines that check the outputs, and when all is over."""

    drivers: dict[str, str]
    checks: list[str]
    finished: str


def counting(port: str) -> list[str]:
    """Lines that count a stream's beats. They open a block for its checks, which `end` closes."""
    return [
        f"integer {port}_beats = 0;",
        f"always @(posedge clk) if (on && {port}_tvalid && {port}_tready) begin",
        f"  {port}_beats <= {port}_beats + 1;",
    ]

"""Circuits that are made, and on purpose never elaborated."""

from typing import Any


def leave_unbuilt(*circuits: Any) -> None:
    """Keep Amaranth from warning that they were never used. It has no public way to say so."""
    for circuit in circuits:
        circuit._MustUse__used = True

"""A value as the text of a table's cell, in the terminal and on a page."""

from typing import Any


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

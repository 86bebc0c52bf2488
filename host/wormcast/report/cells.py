"""A key or a value as the text of a table's cell, in the terminal and on a page."""

import re
from typing import Any

#: The keys that do not read as words.
_TITLES = {
    "bound_cycles": "bound for any algorithm (cycles)",
    "bound_cycles_reason": "what sets that bound",
}


def title(key: str) -> str:
    """A JSON key in words. One such as `theorem1_steps` is a bound from the literature."""
    if bound := re.fullmatch(r"(theorem|lemma)(\d+)_(.+)", key):
        return f"lower bound by {bound[1].title()} {bound[2]} ({bound[3]})"
    return _TITLES.get(key, key.replace("_", " "))


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

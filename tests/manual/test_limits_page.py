"""The manual's table of limits agrees with the code."""

import re
from pathlib import Path

from wormcast import limits


def test_every_limit_is_listed_with_its_value():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)\| ([\d,]+) \| `([A-Z_]+)` \|$", page)
    listed = {name: int(value.replace(",", "")) for value, name in rows}
    defined = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert listed == defined

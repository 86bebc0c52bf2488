"""Edge lists and CSV files: one two-way link a line, with an optional latency."""

import re
import warnings
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from wormcast import limits
from wormcast.errors import InputError
from wormcast.files import rows
from wormcast.files.columns import DESTINATION, SOURCE, Column, TableFormat, square
from wormcast.files.rows import TextRow, at_line, is_number
from wormcast.topology.draft import Draft
from wormcast.topology.network import Network

_LINKS = TableFormat(
    (
        SOURCE._replace(also=f"{SOURCE.also} u"),
        Column("target", f"destination {DESTINATION.also} v"),
        Column("latency", "delay cycles linklatency linkdelay", unit="cycles"),
    ),
    # Anything but a time, a direction, or a number of links or endpoints.
    harmless="(?!.*(latenc|delay|cycle|direct|oneway|twoway)|(lat|dir|count|endpoints)$).*",
)


def read_edges(path: Path) -> Network:
    """A link that is listed from both ends is one link; from the same end twice, two."""
    text, draft = rows.read_text(path, limits.NETWORK_BYTES), Draft(path.name)
    rows.require_few_rows(f"links in {path}", text, limits.FILE_LINKS)
    if listed := path.suffix.lower().startswith(".edge"):
        # NetworkX ends a line with the link's attributes, as a Python dictionary.
        draft.note_misspelt("edge", re.findall(r"['\"](\w+)['\"]:", text), "latency")
        text = re.sub(r"(?<=[ \t])\{(?:.*?['\"]latency['\"]: *([^,}]+))?.*", r"\1", text)
    # In a list, the nodes of a grid may be called `2,3`.
    found = rows.split_rows(path, text, prefer_spaces=listed)
    head = list(islice(found, rows.SAMPLE))
    head += islice(found, max((len(row.cells) for row in head), default=0))
    size, names, links = square(path, head) or (0, (), [])
    if size + bool(names) < 3 or any(source == target for _, (source, target, _) in links):
        size, names = 0, ()
    for name in names or map(str, range(size)):
        draft.router(_name(name))
    listing = links if size else _LINKS.read(path, chain(_headed(path, head), found))
    for line, (source, target, latency) in listing:
        with at_line(path, line):
            draft.link(_name(source), _name(target), latency or 1, two_way=False)
    note_lookalikes(path, draft.routers)
    draft.pair_up()
    return draft.finish()


def _headed(path: Path, head: list[TextRow]) -> list[TextRow]:
    """A first row that joins no other is a header, if it is above numbers or has a third word."""
    if len(head) < 2 or _LINKS.header(head) is not None:
        return head
    (line, first), nodes = head[0], {cell for row in head[1:] for cell in row.cells[:2]}
    if len(first) < 2 or any(map(is_number, first)) or nodes.intersection(first[:2]):
        return head
    if len(first) > 2 or all(map(is_number, nodes)):
        return [TextRow(line, ("source", "target", *first[2:])), *head[1:]]
    if len(head) > 3:
        note = f"read {first[0]} and {first[1]} as nodes; a header says source and target"
        warnings.warn(f"{path.name}: {note}", stacklevel=2)
    return head


def note_lookalikes(path: Path, names: Iterable[str], kind: str = "nodes") -> None:
    """A list declares no nodes, so a name that is typed in another way makes a new one."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            warnings.warn(f"{path.name}: read {first!a} and {name!a} as two {kind}", stacklevel=2)
            return


def _name(cell: str) -> str:
    """Spreadsheets and data frames turn node 3 into 3.0 or 3E+00."""
    if cell.isdecimal():
        return normalize("NFKC", cell)
    if rows.NO_VALUE.fullmatch(cell):
        raise InputError(f"{cell!r} stands for a missing value, not a node")
    return rows.node_in(cell, ())

"""Edge lists and CSV files: one two-way link a line, with an optional latency."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from wormcast.errors import InputError
from wormcast.rows import SOURCE, TARGET, Row, arrange, at_line, is_number, read_rows, read_text
from wormcast.topology.draft import Draft
from wormcast.topology.network import Network

_COLUMNS = {"source": SOURCE, "target": TARGET, "latency": "(link)?(latency|delay|cycles)(cycles)?"}

#: A name in quotation marks, the attributes that NetworkX writes, a comment, or a bare word.
_WORD = re.compile(r'"(?P<quoted>[^"]*)"|(?P<attributes>\{.*\})|#.*|^%.*|(?P<bare>\S+)')


def read_edges(path: Path) -> Network:
    lines = enumerate(read_text(path).split("\n"), 1)
    rows = [Row(number, cells) for number, line in lines if (cells := _words(line))]
    if rows and all(len(row.cells) == 1 or row.cells[0][-1:] in ",;" for row in rows):
        return read_csv(path)
    # A header has been seen only if it was dropped.
    table = arrange(path, rows, _COLUMNS, 2)
    for row in rows if len(table) == len(rows) else ():
        if len(row.cells) > len(_COLUMNS):
            with at_line(path, row.line):
                raise InputError(
                    "expected two nodes and a latency at most; quote names with spaces"
                )
    return _network(path, rows, table)


def read_csv(path: Path) -> Network:
    rows = read_rows(path)
    return _matrix(path, rows) or _network(path, rows, arrange(path, rows, _COLUMNS, 2))


def _words(line: str) -> tuple[str, ...]:
    words = []
    for match in _WORD.finditer(line):
        if match.lastgroup == "attributes":
            words += re.findall(r"['\"]latency['\"]: *([^,}]+)", match[0])
        elif match.lastgroup:
            words.append(match[match.lastgroup])
    return tuple(words)


def _network(path: Path, rows: Sequence[Row], table: Sequence[Row]) -> Network:
    """A link that is listed from both ends is one link; from the same end twice, two."""
    draft = Draft(path.name)
    for line, (source, target, latency) in table:
        with at_line(path, line):
            draft.link(_name(source), _name(target), latency or 1, two_way=False)
    draft.pair_up()
    if len(rows) == len(table) > 3 and _apart(table[0].cells[:2], table[1:]):
        warnings.warn(
            f"{path.name}: read line {table[0].line} as a link; a header says source and target",
            stacklevel=2,
        )
    return draft.finish()


def _apart(names: Sequence[str], rows: Iterable[Row]) -> bool:
    """Whether the names are words that occur in none of the rows."""
    return not any(map(is_number, names)) and all({*names}.isdisjoint(r.cells[:2]) for r in rows)


def _name(cell: str) -> str:
    """Spreadsheets and data frames turn node 3 into 3.0."""
    return re.sub(r"^([0-9]+)\.0$", r"\1", cell)


def _matrix(path: Path, rows: Sequence[Row]) -> Network | None:
    """The network, if the rows are a square matrix of latencies, with or without headings."""
    names = [row.cells[0] for row in rows[1:]]
    if len(rows) < 3:
        return None
    corner, *headings = rows[0].cells
    if not is_number(corner) and headings == names and len(set(names)) == len(names):
        rows = [Row(row.line, row.cells[1:]) for row in rows[1:]]
    elif all(len(row.cells) == len(rows) for row in rows):
        names = [str(number) for number in range(len(rows))]
    else:
        return None
    empty = ("", "0", "0.0", "-")
    for at, row in enumerate(rows):
        if len(row.cells) > len(names) or "".join(row.cells[at : at + 1]) not in empty:
            return None
    draft = Draft(path.name)
    for name in names:
        draft.router(name)
    for source, row in zip(names, rows, strict=True):
        with at_line(path, row.line):
            for target, cell in zip(names, row.cells, strict=False):
                if cell not in empty:
                    draft.link(source, target, cell, two_way=False)
    draft.pair_up()
    return draft.finish()

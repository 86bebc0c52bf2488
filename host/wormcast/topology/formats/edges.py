"""Edge lists and CSV files: one two-way link a line, with an optional latency."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from wormcast import limits
from wormcast.errors import InputError
from wormcast.rows import (
    NO_VALUE,
    SOURCE,
    TARGET,
    Row,
    at_line,
    is_number,
    iter_rows,
    iter_table,
    lines_of,
    read_text,
    require_few_rows,
)
from wormcast.topology.draft import Draft
from wormcast.topology.network import Network

_COLUMNS = {"source": SOURCE, "target": TARGET, "latency": "(link)?(latency|delay|cycles)(cycles)?"}

_MARK = re.compile('["{#%]')
#: A name in quotation marks, the attributes that NetworkX writes, a comment, or a bare word.
_WORD = re.compile(r'"(?P<quoted>[^"]*)"|(?P<attributes>\{.*\})|#.*|^%.*|(?P<bare>\S+)')


def read_edges(path: Path) -> Network:
    text = read_text(path)
    lines = enumerate(lines_of(text), 1)
    rows = (Row(number, cells) for number, line in lines if (cells := _words(line)))
    head = list(islice(rows, 200))
    if all(len(row.cells) == 1 or row.cells[0][-1:] in ",;" for row in head):
        return read_csv(path)
    require_few_rows(f"links in {path}", text, limits.FILE_LINKS)
    first = next(iter_table(path, head, _COLUMNS, 2), None)
    headed = first is None or first.line > head[0].line

    def checked(row: Row) -> Row:
        if len(row.cells) > len(_COLUMNS) and not headed:
            with at_line(path, row.line):
                raise InputError("expected two nodes and a latency; quote names with spaces")
        return row

    return _network(path, map(checked, chain(head, rows)))


def read_csv(path: Path) -> Network:
    rows = iter_rows(path, ("links", limits.FILE_LINKS))
    head = list(islice(rows, 1))
    head += islice(rows, len(head[0].cells) if head else 0)
    return _matrix(path, head) or _network(path, chain(head, rows))


def _words(line: str) -> tuple[str, ...]:
    if not _MARK.search(line):
        return tuple(line.split())
    words = []
    for match in _WORD.finditer(line):
        if match.lastgroup == "attributes":
            words += re.findall(r"['\"]latency['\"]: *([^,}]+)", match[0])
        elif match.lastgroup:
            words.append(match[match.lastgroup])
    return tuple(words)


def _network(path: Path, rows: Iterable[Row]) -> Network:
    """A link that is listed from both ends is one link; from the same end twice, two."""
    draft = Draft(path.name)
    for line, (source, target, latency) in iter_table(path, rows, _COLUMNS, 2):
        with at_line(path, line):
            draft.link(_name(source), _name(target), latency or 1, two_way=False)
    if len(draft.links) > 3:
        first, *others = (link[:2] for link in draft.links)
        if not any(map(is_number, first)) and {*first}.isdisjoint(chain(*others)):
            note = f"read {first[0]} and {first[1]} as nodes; a header says source and target"
            warnings.warn(f"{path.name}: {note}", stacklevel=2)
    _note_lookalikes(path, draft.routers)
    draft.pair_up()
    return draft.finish()


def _note_lookalikes(path: Path, names: Iterable[str]) -> None:
    """A list declares no nodes, so a name that is typed in another way makes a new one."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            warnings.warn(f"{path.name}: read {first!a} and {name!a} as two nodes", stacklevel=2)
            return


def _name(cell: str) -> str:
    """Spreadsheets and data frames turn node 3 into 3.0 or 3E+00."""
    if cell.isdecimal():
        return normalize("NFKC", cell)
    if NO_VALUE.fullmatch(cell):
        raise InputError(f"{cell!r} stands for a missing value, not a node")
    spelled = re.fullmatch(r"[0-9]{1,9}(\.0+|(\.[0-9]+)?[eE]\+0[0-9])", cell)
    return str(int(float(cell))) if spelled and float(cell).is_integer() else cell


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

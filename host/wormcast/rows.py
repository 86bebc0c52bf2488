"""Reading users' text files, and CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice
from operator import itemgetter
from pathlib import Path
from typing import AnyStr, NamedTuple

from wormcast import limits
from wormcast.errors import InputError

#: Patterns for the usual headings of columns.
FLITS = "(flits?|length|len|size)(inflits|flits)?"
SOURCE = "(source|src|from|sender|origin|start)(node|router)?(id|name)?"
TARGET = "(target|destination|dest|dst|to|receiver|end)(node|router)?(id|name)?"
#: What a spreadsheet or a data frame leaves where it has no value.
NO_VALUE = re.compile(r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)|NaN|nan|[Nn]/[Aa]")

#: A column headed `#` and a spreadsheet's error are no comments. `sep=;` is Excel's.
_COMMENT = re.compile(rf"\s*(?!{NO_VALUE.pattern})#[^,;\t]|#$|sep=.$")
#: The rows from which the delimiter, the margin and the header are judged.
_SAMPLE = 200


class Row(NamedTuple):
    """The cells of a row without the spaces around them, and its line in the file."""

    line: int
    cells: tuple[str, ...]


def read_bytes(path: str | Path) -> bytes:
    """The contents of a file that is within the limit."""
    try:
        with Path(path).open("rb") as file:
            if Path(path).stat().st_size <= limits.FILE_BYTES:
                # A pipe has no size, so the limit holds for what is read too.
                data = file.read(limits.FILE_BYTES + 1)
                if len(data) <= limits.FILE_BYTES:
                    return data
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    raise InputError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB")


def read_text(path: str | Path) -> str:
    """The text of a UTF-8 file, without a byte-order mark, and with `\\n` after each line."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save it as UTF-8")
    return text


def lines_of(text: str) -> Iterator[str]:
    """The lines of a text, with their ends, one at a time."""
    return (match[0] for match in re.finditer(".*\n|.+", text))


def captured(pattern: AnyStr, text: AnyStr) -> Iterator[AnyStr]:
    """The pattern's group, wherever it has one. Its other branches pass over comments and such."""
    return filter(None, map(itemgetter(1), re.finditer(pattern, text)))


def require_few_rows(what: str, text: str, most: int) -> None:
    """Refuse before any row is read. Titles, a header and lines with no value do not count."""
    if text.count("\n") >= most:
        filled = (1 for _ in re.finditer(r'\n[ \t,;"]*+[^\n#%]', text))
        limits.total_within(what, filled, most, spare=_SAMPLE)


class at_line:
    """Put the file and the line before the message of an `InputError`.

    Each row enters one, and a class does that in a third of the time of a `contextmanager`.
    """

    def __init__(self, path: str | Path, line: int) -> None:
        self.path, self.line = path, line

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            raise InputError(f"{self.path}, line {self.line}: {error}") from None


def read_rows(path: str | Path) -> list[Row]:
    """All the rows of a CSV file; see `iter_rows`."""
    return list(iter_rows(path))


def iter_rows(path: str | Path, limit: tuple[str, int] | None = None) -> Iterator[Row]:
    """The rows of a file with commas, semicolons or tabs between its cells.

    Blank rows, `#` comments, titles (first rows of one cell that is no number) and empty columns
    at both sides are left out. A header is kept. A `limit` is what a row stands for, and the most.
    """
    text = read_text(path)
    if limit:
        require_few_rows(f"{limit[0]} in {path}", text, limit[1])

    def split_rows(delimiter: str) -> int:
        count = 0
        with suppress(InputError):
            for row in islice(_rows(path, text, delimiter), _SAMPLE):
                count += sum(map(bool, row.cells)) > 1
        return count

    rows = _rows(path, text, max("\t;,", key=split_rows))
    head = list(islice(rows, _SAMPLE))
    head = list(dropwhile(_is_title, head)) or head
    margin = min((next(at for at, cell in enumerate(r.cells) if cell) for r in head), default=0)
    for line, cells in chain(head, rows):
        yield Row(line, cells if any(cells[:margin]) else cells[margin:])


def arrange(
    path: str | Path, rows: Iterable[Row], columns: Mapping[str, str], required: int
) -> list[Row]:
    """The data rows, each with one cell for each of `columns`; see `iter_table`."""
    return list(iter_table(path, rows, columns, required))


def iter_table(
    path: str | Path, rows: Iterable[Row], columns: Mapping[str, str], required: int
) -> Iterator[Row]:
    """Put each row's cells in the order of `columns`, and drop the header and what is above it.

    `columns` maps a name to a pattern for its headings, which are compared in lower case, without
    spaces, punctuation and a unit in brackets. With no header, columns count from the left. The
    first `required` cells must be filled; any other may be "".
    """
    rows = iter(rows)
    head = list(islice(rows, _SAMPLE))
    start, places = _header(head, list(columns.values()), required)
    header = head[start - 1].cells if start else None
    for line, cells in chain(head[start:], rows):
        if cells == header:
            continue
        picked = tuple([cells[at] if 0 <= at < len(cells) else "" for at in places])
        if not all(picked[:required]):
            raise InputError(
                f"{path}, line {line}: the {list(columns)[picked.index('')]} is missing; "
                f"the columns are {', '.join(columns)}"
            )
        yield Row(line, picked)


def is_number(cell: str) -> bool:
    """Whether a cell is a decimal number."""
    return re.fullmatch(r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", cell) is not None


def whole_number(cell: str) -> int | None:
    """The number in a cell of plain digits. Others save 4 as 4.0 or as 4.0e+00."""
    if re.fullmatch(r"[0-9](\.[0-9]+)?[eE]\+[01][0-9]", cell) and float(cell).is_integer():
        cell = f"{float(cell):.0f}"
    whole = re.fullmatch(r"\+?([0-9]{1,18})([.,]0{1,2})?", cell)
    return int(whole[1]) if whole else None


def node_in(cell: str, names: Container[str]) -> str:
    """A cell that names a node, without what NumPy and spreadsheets add to a number: `3.0`."""
    whole = None if cell in names or cell.isdigit() else whole_number(cell)
    return cell if whole is None else str(whole)


def nodes_in(cells: Iterable[str], names: Container[str]) -> list[str]:
    """The same for cells that may be lists: with a comma, `1,0` is one."""
    return [cell if "," in cell else node_in(cell, names) for cell in cells]


def _header(rows: Sequence[Row], patterns: list[str], required: int) -> tuple[int, list[int]]:
    """The first row of data, and the place of each column, or -1."""

    def places(cells: tuple[str, ...]) -> list[int]:
        words = [re.sub(r"\([^(]*\)|\[[^[]*\]|[\W_]", "", cell.lower()) for cell in cells]
        return [
            next((at for at, word in enumerate(words) if re.fullmatch(pattern, word)), -1)
            for pattern in patterns
        ]

    for at, row in enumerate(rows[:20]):
        if min((found := places(row.cells))[:required]) >= 0:
            return at + 1, found
    found = list(range(len(patterns)))
    # Words above nothing but numbers are a header too, whatever they say.
    numeric = [is_number(cell) for row in rows for cell in row.cells[:2]]
    if len(rows) < 2 or any(numeric[:2]) or not all(numeric[2:]):
        return 0, found
    named = places(rows[0].cells)
    return 1, found[:required] + [at if at >= required else -1 for at in named[required:]]


def _rows(path: str | Path, text: str, delimiter: str) -> Iterator[Row]:
    # A line past the end shows a quotation that is still open: it ends up inside the cell.
    lines = chain(("\n" if _COMMENT.match(line) else line for line in lines_of(text)), ["\0"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if raw and "\0" in raw[-1]:
                if raw == ["\0"]:
                    return
                raise csv.Error("a quotation mark is never closed")
            if raw and "#" in raw[-1]:
                raw[-1] = re.split(r"\s#\s", raw[-1])[0]
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("# "):
                yield Row(line, tuple(cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def _is_title(row: Row) -> bool:
    return not any(row.cells[:-1]) and not is_number(row.cells[-1])

"""Reading users' text files, and CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from wormcast import limits
from wormcast.errors import InputError

#: Patterns for the usual headings of two columns.
SOURCE = "(source|src|from|sender|origin|start)(node|router)?(id|name)?"
TARGET = "(target|destination|dest|dst|to|receiver|end)(node|router)?(id|name)?"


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


@contextmanager
def at_line(path: str | Path, line: int) -> Iterator[None]:
    """Put the file and the line before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def read_rows(path: str | Path) -> list[Row]:
    """The rows of a file with commas, semicolons or tabs between its cells.

    Blank rows, `#` comments, titles (first rows of one cell that is no number) and empty columns
    at both sides are left out. A header is kept.
    """
    lines = io.StringIO(read_text(path)).readlines()
    lines = ["\n" if re.match(r"\s*#[^,;\t]|#$|sep=.$", line) else line for line in lines]

    def split_rows(delimiter: str) -> int:
        sample = islice(_rows(path, lines, delimiter, strict=False), 200)
        return sum(sum(map(bool, row.cells)) > 1 for row in sample)

    rows = list(_rows(path, lines, max("\t;,", key=split_rows), strict=True))
    start = next((at for at, row in enumerate(rows) if not _is_title(row.cells)), 0)
    rows = rows[start:]
    margin = min((next(at for at, cell in enumerate(r.cells) if cell) for r in rows), default=0)
    return [Row(row.line, row.cells[margin:]) for row in rows] if margin else rows


def read_table(path: str | Path, columns: Mapping[str, str], required: int) -> list[Row]:
    """The data rows of a file, each with one cell for each of `columns`; see `arrange`."""
    return arrange(path, read_rows(path), columns, required)


def arrange(
    path: str | Path, rows: Sequence[Row], columns: Mapping[str, str], required: int
) -> list[Row]:
    """Put each row's cells in the order of `columns`, and drop the header and what is above it.

    `columns` maps a name to a pattern for its headings, which are compared in lower case, without
    spaces, punctuation and a unit in brackets. With no header, columns count from the left. The
    first `required` cells must be filled; any other may be "".
    """
    start, places = _header(rows, list(columns.values()), required)
    header = rows[start - 1].cells if start else None
    table = []
    for line, cells in rows[start:]:
        if cells == header:
            continue
        picked = tuple(cells[at] if 0 <= at < len(cells) else "" for at in places)
        if not all(picked[:required]):
            raise InputError(
                f"{path}, line {line}: the {list(columns)[picked.index('')]} is missing; "
                f"a row is {','.join(columns)}, with commas, semicolons or tabs"
            )
        table.append(Row(line, picked))
    return table


def is_number(cell: str) -> bool:
    """Whether a cell is a decimal number."""
    return re.fullmatch(r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", cell) is not None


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


def _rows(path: str | Path, lines: list[str], delimiter: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if strict and reader.line_num == len(lines) > line and raw[-1].endswith("\n"):
                raise InputError(f"{path}, line {line}: a quotation mark is never closed")
            if cells:
                cells[-1] = re.split(r"\s#\s", cells[-1])[0].strip()
            while cells and not cells[-1]:
                cells.pop()
            if cells and not re.match(r"#\s", cells[0]):
                yield Row(line, tuple(cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: {error}") from None


def _is_title(cells: tuple[str, ...]) -> bool:
    return not any(cells[:-1]) and not is_number(cells[-1])

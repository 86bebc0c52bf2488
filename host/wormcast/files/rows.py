"""Reading users' files, and splitting them into cells as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from wormcast import limits
from wormcast.errors import InputError
from wormcast.files import note_input

#: What a spreadsheet or a data frame leaves where it has no value.
NO_VALUE = re.compile(r"#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)|NaN|nan|[Nn]/[Aa]")
#: The rows from which the delimiter, the margin and the header are judged.
SAMPLE = 200
_QUOTED = r'"[^"\n]*"'
#: A column headed `#` and a spreadsheet's error are no comments. `sep=;` is Excel's.
_COMMENT = rf'(?m)^[ \t]*(?!{NO_VALUE.pattern})[#%](?![,;\t]).*|^"# .*|^sep=.$|[ \t,;]# .*'


class TextRow(NamedTuple):
    """The cells of a row without the spaces around them, and its line in the file."""

    line: int
    cells: tuple[str, ...]


def read_bytes(path: str | Path, most: int = limits.FILE_BYTES) -> bytes:
    """The contents of a user's file, which has at `most` so many bytes."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(most + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > most:
        raise InputError(f"{path} is larger than the limit of {most >> 20} MiB")
    note_input(path)
    return data


def read_text(path: str | Path, most: int = limits.FILE_BYTES) -> str:
    """The text of a UTF-8 file, without a byte-order mark, and with `\\n` after each line."""
    if (data := read_bytes(path, most)).startswith(b"PK\3\4"):
        raise InputError(f"{path} is a zip file, as an .xlsx workbook is; save a table as CSV")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save it as UTF-8")
    return text


def lines_of(text: str) -> Iterator[str]:
    """The lines of a text, with their ends, one at a time."""
    return (match[0] for match in re.finditer(".*\n|.+", text))


@contextmanager
def at_line(path: str | Path, line: int) -> Iterator[None]:
    """Put the file and the line before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def read_rows(path: str | Path) -> Iterator[TextRow]:
    """The rows of a file; see `split_rows`."""
    return split_rows(path, read_text(path))


def require_few_rows(what: str, text: str, most: int) -> None:
    """Refuse before any row is read. Titles, a header and lines with no value do not count."""
    filled = (1 for _ in re.finditer(r'\n[ \t,;"]*+[^\n#%]', text))
    limits.total_within(what, filled, most, spare=SAMPLE)


def split_rows(path: str | Path, text: str, prefer_spaces: bool = False) -> Iterator[TextRow]:
    """The rows, split at the tab, semicolon or comma that splits most of them, or else at spaces.

    Blank rows, comments, titles and empty columns at both sides are left out. A header is kept.
    """
    text = re.sub(f"{_COMMENT}|({_QUOTED})", r"\1", text)
    lines = islice(filter(str.strip, lines_of(text)), SAMPLE)
    sample = [re.sub(f"{_QUOTED}|(?<=[,;]) +", "x", line) for line in lines]
    splits = {mark: sum(mark in line.strip(f"{mark} \n") for line in sample) for mark in "\t;, "}
    delimiter = max("\t;,", key=splits.__getitem__)
    if not splits[delimiter] or (prefer_spaces and (splits[" "] or splits["\t"])):
        delimiter, text = " ", re.sub(rf"(?<!\S)#.*|({_QUOTED})", r"\1", text).replace("\t", " ")
    rows = _cells(path, text, delimiter)
    head = list(islice(rows, SAMPLE))
    values = {cell for row in head for cell in row.cells[:-1]}

    def is_title(row: TextRow) -> bool:
        """One cell, unless it begins as a row of data does and may lack only its delimiters."""
        word = re.split(r"[\s,;]", row.cells[-1])[0]
        return not any(row.cells[:-1]) and not is_number(word) and word not in values

    head = list(dropwhile(is_title, head)) or head
    margin = min((next(at for at, cell in enumerate(r.cells) if cell) for r in head), default=0)
    for line, cells in chain(head, rows):
        yield TextRow(line, cells if any(cells[:margin]) else cells[margin:])


def is_number(cell: str) -> bool:
    """Whether a cell is a decimal number."""
    return re.fullmatch(r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", cell) is not None


def whole_number(cell: str) -> int | None:
    """The number in a cell of plain digits. Others save 4 as 4.0 or as 4.0e+00."""
    if re.fullmatch(r"[0-9](\.[0-9]+)?[eE]\+[01][0-9]", cell) and float(cell).is_integer():
        cell = f"{float(cell):.0f}"
    whole = re.fullmatch(r"\+?([0-9]{1,18})([.,]0{1,2})?", cell)
    return int(whole[1]) if whole else None


def count_in(what: str, cell: str, most: int, least: int = 1) -> int:
    """The whole number in a cell, which must be from `least` to `most`."""
    whole = whole_number(cell)
    return limits.within(what, cell if whole is None else whole, most, least)


def node_in(cell: str, names: Container[str]) -> str:
    """A cell that names a node, without what NumPy and spreadsheets add to a number: `3.0`."""
    whole = None if cell in names or cell.isdigit() or "," in cell else whole_number(cell)
    return cell if whole is None else str(whole)


def _cells(path: str | Path, text: str, delimiter: str) -> Iterator[TextRow]:
    # A line past the end shows a quotation that is still open: it ends up inside the cell.
    reader = csv.reader(chain(lines_of(text), ["\0"]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            while cells and cells[-1] in ("", "\0"):
                cells.pop()
            if cells and "\0" in cells[-1]:
                raise csv.Error("a quotation mark is never closed")
            if cells:
                yield TextRow(line, tuple(cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}") from None

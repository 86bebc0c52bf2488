"""What commands print: one JSON document, or tables. Progress goes only to a terminal."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from wormcast.report.cells import cell, title


def print_json(document: Any) -> None:
    print(json.dumps(document))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns of text to the left and of numbers to the right. Nothing is cut or wrapped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows, table = list(rows), Table(box=None, pad_edge=False, show_header=any(header))
    for column, name in enumerate(header):
        numbers = all(isinstance(row[column], int | float | None) for row in rows)
        table.add_column(Text(name), justify="right" if numbers else "left")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console(width=10_000, highlight=False)
    with console.capture() as capture:
        console.print(table)
    print(*(line.rstrip() for line in capture.get().splitlines()), sep="\n")


def print_facts(facts: Mapping[str, Any]) -> None:
    """JSON keys as lines, and lists of records as tables."""
    tables = {
        k: v for k, v in facts.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    }
    if lines := [(title(k), cell(v)) for k, v in facts.items() if k not in tables]:
        print_table(["", ""], lines)
    for records in tables.values():
        print()
        header = [title(key) for key in records[0]]
        print_table(header, [list(record.values()) for record in records])


@contextmanager
def working(what: str) -> Iterator[None]:
    """Show that work goes on, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(what)):
        yield

"""What commands print: one JSON document, or tables. Progress goes only to a terminal."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from wormcast.report.cells import cell, title
from wormcast.topology.names import printable


def print_json(document: Any) -> None:
    print(json.dumps(document))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns of text to the left and of numbers to the right. Nothing is cut or wrapped."""
    # rich's own tables take a hundred times as long, and a matrix has millions of cells.
    from rich.cells import cell_len

    rows, columns = list(rows), []
    for place, name in enumerate(header):
        values = [row[place] for row in rows]
        numbers = all(isinstance(value, int | float | None) for value in values)
        texts = [name] * any(header) + [cell(value) for value in values]
        shown = {text: printable(text) for text in set(texts)}
        width = max(map(cell_len, shown.values()), default=0)
        for text, plain in shown.items():
            gap = " " * (width - cell_len(plain))
            shown[text] = gap + plain if numbers else plain + gap
        columns.append(map(shown.__getitem__, texts))
    for number, cells in enumerate(zip(*columns, strict=True)):
        line = "  ".join(cells).rstrip()
        if number == 0 and any(header) and sys.stdout.isatty():
            from rich.console import Console

            Console(soft_wrap=True).out(line, style="bold", highlight=False)
        else:
            print(line)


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

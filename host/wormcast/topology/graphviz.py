"""Graphviz, whose C code reports a fault only by printing it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile


@contextmanager
def messages() -> Iterator[list[str]]:
    """Keep standard error back. When the block ends, the list holds its lines."""
    lines: list[str] = []
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            log.seek(0)
            lines += log.read().splitlines()

"""Counting on a file's text, so that a network that is too large never reaches a parser.

Each count is at most the true one, and stops at the limit.
"""

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

from wormcast import limits

#: Different words that a file may have besides its nodes' names: keywords, latencies and options.
_OTHER_WORDS = 2 * limits.LATENCY


def require_few_routers(path: Path, routers: Iterable[object], others: int = 0) -> None:
    """Of `routers`, so many may be `others`."""
    counts = (1 for _ in routers)
    limits.total_within(f"routers in {path}", counts, limits.NODES, spare=others)


def require_few_names(path: Path, words: Iterable[str]) -> None:
    """`words` hold each node's name, any number of times."""
    require_few_routers(path, _distinct(words), _OTHER_WORDS)


def require_few_links(path: Path, counts: Iterable[int]) -> None:
    """`counts` has the links that each entry lists."""
    limits.total_within(f"links in {path}", counts, limits.FILE_LINKS)


def _distinct(words: Iterable[str]) -> Iterator[str]:
    seen: set[str] = set()
    for word in filterfalse(seen.__contains__, (word.strip("\"'") for word in words)):
        seen.add(word)
        yield word

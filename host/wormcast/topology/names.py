"""How users spell nodes, lists of nodes, and links."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from operator import index
from typing import Any, TypeVar

from wormcast.errors import InputError

T = TypeVar("T")

#: A number (always a position), or a name.
Node = int | str

_NUMBER = re.compile(r"[0-9]{1,18}")
_AXES = "xyzw"


@dataclass
class Names:
    """Finds the position of a router or an endpoint.

    An int is a position. Text is a name, `@3` for position 3, or coordinates such as `x3y3` on a
    grid. Plain digits are a position only where no name is a number, so they never mean two nodes.
    """

    kind: str
    owner: str
    names: Sequence[str]
    sides: Sequence[int] = ()
    aliases: Sequence[str] = ()
    #: For endpoints that are not named as their routers are: the routers, and the one of each.
    routers: "Names | None" = None
    homes: Sequence[int] = ()

    def one(self, node: Any) -> int:
        """The position of one node."""
        if hasattr(node, "__index__") and not isinstance(node, bool):
            if 0 <= node < len(self.names):
                return index(node)
            raise InputError(
                f"{self.owner} has no {self.kind} {node}: they are 0 to {len(self.names) - 1}"
            )
        text = name_of(node)
        position = self._find(text)
        if position is None:
            raise self._missing(text)
        return position

    def many(self, nodes: Node | Iterable[Any]) -> list[int]:
        """The positions of `1,5,9-12`, or of each node of an iterable."""
        if isinstance(nodes, str):
            return [node for span in self._entries(nodes, self._span) for node in span]
        if not isinstance(nodes, Iterable):
            return [self.one(nodes)]
        return [self.one(node) for node in nodes]

    def pairs(self, text: str) -> list[tuple[int, int]]:
        """The positions of the two ends of each of `0:1,4:5`."""
        return list(self._entries(text, self._link))

    def _span(self, text: str) -> range:
        if (position := self._find(text)) is not None:
            return range(position, position + 1)
        if ends := self._ends(text, "-"):
            if ends[0] > ends[1]:
                raise InputError(f"the range {text!r} runs backwards")
            return range(ends[0], ends[1] + 1)
        first, _, last = text.partition("-")
        raise self._missing(last if last and self._find(first) is not None else text)

    def _link(self, text: str) -> tuple[int, int]:
        if ends := self._ends(text, ":"):
            return ends
        first, colon, last = text.partition(":")
        if not colon:
            raise InputError(f"a link is two nodes with a colon, such as 0:1, not {text!r}")
        raise self._missing(first if self._find(first) is None else last)

    def _ends(self, text: str, mark: str) -> tuple[int, int] | None:
        """The nodes on both sides of `mark`, which may also occur in their names."""
        for match in re.finditer(mark, text):
            first, last = self._find(text[: match.start()]), self._find(text[match.end() :])
            if first is not None and last is not None:
                return first, last
        return None

    def _entries(self, text: str, parse: Callable[[str], T]) -> Iterator[T]:
        """Parse a list. Names may hold commas, so the longest entry that parses wins."""
        pieces = text.split(",")
        at = 0
        while at < len(pieces):
            if not pieces[at].strip():
                at += 1
                continue
            for end in range(min(len(pieces), at + 2 * self._commas + 1), at, -1):
                try:
                    yield parse(",".join(pieces[at:end]))
                    break
                except InputError:
                    if end == at + 1:
                        raise
            at = end

    def _find(self, text: str) -> int | None:
        for spelling in (text, text := text.strip()):
            if spelling in self._positions:
                return self._positions[spelling]
        if _NUMBER.fullmatch(digits := text.removeprefix("@")):
            if digits == text and self._numbered:
                return self._positions.get(str(int(digits)))
            return int(digits) if int(digits) < len(self.names) else None
        return self._at_coordinates(text)

    def _at_coordinates(self, text: str) -> int | None:
        pattern = "".join(f"{axis}({_NUMBER.pattern})" for axis in self._axes)
        match = re.fullmatch(pattern, text, re.IGNORECASE) if pattern else None
        if match is None:
            return None
        position = 0
        for side, digits in zip(self.sides[::-1], match.groups()[::-1], strict=True):
            if int(digits) >= side:
                return None
            position = position * side + int(digits)
        return position

    def _missing(self, text: str) -> InputError:
        names = self.names
        spelled_out = not _NUMBER.fullmatch(text.strip().removeprefix("@"))
        if self.routers and spelled_out and (router := self.routers._find(text)) is not None:
            there = [names[at] for at, home in enumerate(self.homes) if home == router]
            hint = f"that is a router, with {counted(len(there), self.kind)}"
            hint += f" ({', '.join(first_few(there))})" * bool(there)
        elif self._numbered and all(name == str(n) for n, name in enumerate(names)):
            hint = f"they are 0 to {len(names) - 1}"
            if self._axes:
                corners = list(zip(self._axes, self.sides, strict=True))
                first = "".join(f"{axis}0" for axis, _ in corners)
                last = "".join(f"{axis}{side - 1}" for axis, side in corners)
                hint += f", or {first} to {last}"
        else:
            hint = (
                f"they are {', '.join(first_few(names))} (or @0 to @{len(names) - 1} by position)"
            )
            if not text.isdecimal() and (near := get_close_matches(text, names[:2000], n=1)):
                hint += f"; did you mean {near[0]!r}?"
        return InputError(f"{self.owner} has no {self.kind} {text.strip()!r}: {hint}")

    @property
    def _axes(self) -> str:
        return _AXES[: len(self.sides)] if len(self.sides) <= len(_AXES) else ""

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for names in (self.aliases, self.names) for at, name in enumerate(names)}

    @cached_property
    def _numbered(self) -> bool:
        return any(map(_NUMBER.fullmatch, self._positions))

    @cached_property
    def _commas(self) -> int:
        return max((name.count(",") for name in self._positions), default=0)


def name_of(node: object) -> str:
    """The name of a graph's node: `(2, 3)` becomes `2,3`."""
    return ",".join(map(name_of, node)) if isinstance(node, tuple) else str(node)


def printable(name: str) -> str:
    """A name without control characters, which XML cannot hold and terminals obey."""
    return "".join(character if character.isprintable() else " " for character in name)


def first_few(words: Sequence[str]) -> Sequence[str]:
    """A list short enough for a message."""
    return words if len(words) <= 8 else [*words[:7], f"{len(words) - 7} more"]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

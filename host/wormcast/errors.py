"""The two ways in which a command ends badly."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be used. The message names the cause. Exit status 2."""


class CheckError(Exception):
    """A check failed: an illegal schedule, a possible deadlock, a stalled run. Exit status 1."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one."""
    known = list(known)
    nearest = get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} {name!r}: {hint}")

"""The collectives, by name. Each is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from wormcast.errors import InputError, unknown
from wormcast.lazy import declared

if TYPE_CHECKING:
    from wormcast.collectives.base import Collective

#: Each collective's name on the command line, its module in this package, and its class.
COLLECTIVES = {
    title.lower(): (module.removeprefix(f"{__name__}."), title)
    for title, module in declared(Path(__file__).with_name("listed.py")).items()
}

_users: ContextVar[tuple[type[Collective], ...]] = ContextVar("users' collectives", default=())


class UnknownCollective(InputError):
    """A name is none of Wormcast's collectives, and none that the user is `using`."""


def by_name(name: str) -> type[Collective]:
    """The class of the collective that the command line and saved files call `name`."""
    users = {kind.name: kind for kind in _users.get()}
    if name in users:
        return users[name]
    if name not in COLLECTIVES:
        raise UnknownCollective(str(unknown("collective", name, [*COLLECTIVES, *users])))
    module, title = COLLECTIVES[name]
    found: type[Collective] = getattr(import_module(f"{__name__}.{module}"), title)
    return found


def refuse_foreign(option: str, collective: str, spelling: str) -> None:
    """An option that only other collectives have is no misspelling of one that this has."""
    having = [name for name in COLLECTIVES if option in (f.name for f in fields(by_name(name)))]
    if having and collective not in having:
        raise InputError(f"{collective} does not take {spelling}: it is for {', '.join(having)}")


@contextmanager
def using(classes: Iterable[type[Collective]]) -> Iterator[None]:
    """Let `by_name` find the user's own collectives for a while, as parts of a sequence too."""
    token = _users.set(tuple(classes))
    try:
        yield
    finally:
        _users.reset(token)

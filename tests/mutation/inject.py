"""Puts a fault into the gateware of this process, for one test. No file changes."""

import importlib
import inspect
from typing import NamedTuple


class Fault(NamedTuple):
    """In the source of `wormcast_hdl.<module>`, the one `old` becomes `new`."""

    module: str
    old: str
    new: str

    @property
    def target(self):
        return importlib.import_module(f"wormcast_hdl.{self.module}")

    def source(self):
        """The module's source, with the fault."""
        sound, file = inspect.getsource(self.target), self.target.__file__
        if (found := sound.count(self.old)) != 1:
            raise LookupError(f"{file} has {found} of {self.old!r}: update this fault")
        return sound.replace(self.old, self.new)

    def inject(self, monkeypatch, tmp_path):
        """Loads the changed source afresh, and gives its code to the functions in use, since other
        modules hold those by name."""
        # The user's cache knows large tiles by the source files, and so must be left out.
        monkeypatch.setenv("WORMCAST_CACHE", str(tmp_path / "cache"))
        module = self.target
        fresh = {"__name__": module.__name__}
        exec(compile(self.source(), module.__file__, "exec"), fresh)
        live = dict(_functions(vars(module), module.__name__))
        for name, function in _functions(fresh, module.__name__):
            monkeypatch.setattr(live[name], "__code__", function.__code__)


def _functions(namespace, module):
    """The plain functions and methods that a module defines."""
    for value in namespace.values():
        if getattr(value, "__module__", None) != module:
            continue
        if inspect.isclass(value):
            yield from _functions(vars(value), module)
        elif inspect.isfunction(value):
            yield value.__qualname__, value

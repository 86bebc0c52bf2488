"""Puts a fault into the gateware of this process, for one test. No file changes."""

import importlib
import inspect
from typing import NamedTuple


class Fault(NamedTuple):
    """In the source of `wormcast_hdl.<module>`, the one `old` becomes `new`."""

    module: str
    old: str
    new: str

    def inject(self, monkeypatch):
        """Loads the changed source afresh, and gives its code to the functions in use, since other
        modules hold those by name. The engine caches machine code by its text, so it follows."""
        module = importlib.import_module(f"wormcast_hdl.{self.module}")
        source = inspect.getsource(module)
        if (found := source.count(self.old)) != 1:
            raise LookupError(f"{module.__file__} has {found} of {self.old!r}: update this fault")
        fresh = {"__name__": module.__name__}
        exec(compile(source.replace(self.old, self.new), module.__file__, "exec"), fresh)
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

"""Circuits of which a network has many equal copies."""

from collections.abc import Hashable
from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, ResetSignal
from amaranth.lib import wiring

from wormcast_hdl.common.pins import joined_ports
from wormcast_hdl.common.unbuilt import leave_unbuilt


class Repeated(Elaboratable):
    """A `component` that is the same circuit as every other of its class with the same `shape`.

    Amaranth works out each instance anew. A platform with `get_repeated` can do so only once.
    """

    def __init__(self, component: wiring.Component, *shape: Hashable) -> None:
        self.component, self.key = component, (type(component), *shape)

    def elaborate(self, platform: Any) -> Any:
        if not hasattr(platform, "get_repeated"):
            return self.component
        leave_unbuilt(self.component)
        return platform.get_repeated(self)

    def instance_of(self, module: str) -> Instance:
        """What stands in its place, once the circuit has been written as a `module`."""
        ports = (
            (flow, port, value) for port, (flow, value) in joined_ports(self.component).items()
        )
        return Instance(module, ("i", "clk", ClockSignal()), ("i", "rst", ResetSignal()), *ports)

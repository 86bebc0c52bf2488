"""All the tiles of one kind: their state, and the code for each phase of their cycle."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from . import program, runtime
from .circuit import LANES, Circuit, Port
from .compiler import Compiled
from .interpreter import Interpreted
from .netlist import EngineError
from .runtime import Call

WORTH_COMPILING = 80_000
"""Frames times cycles that take as long to interpret as a circuit of any size takes to compile."""

Ports = tuple[str, ...]


class Bank:
    """Member `m` is lane `m // groups` of frame `m % groups`.

    So if each tile is wired to the one a fixed number on, each frame reads just one other frame.
    """

    def __init__(self, circuit: Circuit, tiles: NDArray[np.intp]) -> None:
        self.circuit, self.tiles = circuit, tiles
        self.ports = circuit.inputs | circuit.outputs
        self.groups = -(-len(tiles) // LANES)
        self.lane, self.group = np.divmod(np.arange(len(tiles)), self.groups)
        slots = circuit.slots | 1  # an odd stride spreads the frames over the cache's sets
        self.frames = runtime.aligned(self.groups * slots).reshape(self.groups, slots, LANES)
        self.frames[:, list(circuit.init)] = np.array([*circuit.init.values()], np.uint8)[:, None]
        self._base, self._stride = int(self.frames.ctypes.data), slots * LANES
        self.wired_inputs: set[str] = set()
        self.wired_outputs: Ports = ()
        self._interpreted: dict[Ports | None, Interpreted] = {}
        self._compiled: dict[Ports | None, Compiled] = {}
        self._assumed_zero: frozenset[str] | None = None
        self.interpreted_cycles = 0
        self._zero: set[str] = set()

    def address(self, group: int, slot: int = 0) -> int:
        return self._base + group * self._stride + slot * LANES

    def spread(self, data: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From bytes as [..., member, byte] to [..., frame, byte, lane]."""
        *outer, members, size = data.shape
        padded = np.zeros((*outer, LANES * self.groups, size), np.uint8)
        padded[..., :members, :] = data
        return np.moveaxis(padded.reshape(*outer, LANES, self.groups, size), -3, -1)

    def collect(self, slots: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The inverse of `spread`."""
        *outer, _, size, _ = slots.shape
        members = np.moveaxis(slots, -1, -3).reshape(*outer, LANES * self.groups, size)
        return members[..., : len(self.tiles), :]

    def follows_wires(self, names: Iterable[str]) -> list[str]:
        """Those of the ports that change within a cycle when a wired input does."""
        graph = self.circuit.graph
        ports = {name: self.ports[name] for name in names if name in self.ports}
        stores = [store for port in ports.values() for store in port.stores]
        taint = program.reached(graph, stores, self._slots(self.wired_inputs))

        def follows(port: Port) -> bool:
            top = {port.slots[-1]: (1 << (port.width - 1) % 8 + 1) - 1} if port.slots else {}
            return any(taint[s] & top.get(graph.nodes[s][1], 255) for s in port.stores)

        return [n for n, port in ports.items() if n in self.wired_inputs or follows(port)]

    def check(self) -> None:
        """Call once the wires are known."""
        for name in self.circuit.inputs:
            self.note(name)
        for name in self.follows_wires(self.wired_outputs):
            raise EngineError(f"wired output {name} has a combinational path from a wired input")

    def _slots(self, names: Iterable[str]) -> set[int]:
        return {slot for name in names for slot in self.ports[name].slots}

    # A phase is the outputs that it brings up to date, or None for the clock edge.

    def calls(self, phase: Ports | None, compiled: bool) -> list[Call]:
        circuit = self.circuit
        if phase is not None:
            phase = tuple(n for n in phase if n in circuit.outputs and circuit.outputs[n].stores)
            if not phase:
                return []
        if compiled and phase not in self._compiled:
            graph, new = circuit.graph.specialised(frozenset(self._slots(self._assumed_zero or ())))
            roots = program.changing(graph, [new[root] for root in self._roots(phase)])
            self._compiled[phase] = Compiled(graph, roots)
        elif not compiled and phase not in self._interpreted:
            roots = program.changing(circuit.graph, self._roots(phase))
            self._interpreted[phase] = Interpreted(circuit.graph, roots)
        code = self._compiled[phase] if compiled else self._interpreted[phase]
        return [Call(code.function, self._base, code.table, self.groups, self._stride, code)]

    def _roots(self, phase: Ports | None) -> list[int]:
        outputs = self.circuit.outputs
        stores = [store for name in phase or outputs for store in outputs[name].stores]
        if phase:
            return stores
        return program.live(self.circuit.graph, self.circuit.edge, stores, self._slots(outputs))

    def note(self, name: str) -> None:
        """Take note that an input has been written."""
        if name in self.wired_inputs or self.frames[:, self.ports[name].slots].any():
            self._zero.discard(name)
        else:
            self._zero.add(name)

    def prepare(self, expected: int, varying: Iterable[str]) -> frozenset[str] | None:
        """Choose code, with `expected` cycles known to be coming: None to interpret them.

        Code is compiled once interpreting would have cost as much. It assumes that the inputs
        that are 0 on every tile, which are returned, stay so, and is set aside while one is not.
        """
        idle = self._zero - set(varying)
        if self._assumed_zero is not None and self._assumed_zero <= idle:
            return self._assumed_zero
        if (self.interpreted_cycles + expected) * self.groups < WORTH_COMPILING:
            return None
        self._assumed_zero = frozenset(
            idle if self._assumed_zero is None else idle & self._assumed_zero
        )
        self.interpreted_cycles = 0
        self._compiled.clear()
        return self._assumed_zero

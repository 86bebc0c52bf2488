"""All the tiles of one kind: their state, and the code for each phase of their cycle."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from . import program, runtime
from .circuit import ADDRESS_BYTES, FramePort, LoweredTile, MemoryRows
from .compiler import MachineCode
from .interpreter import Interpreted
from .netlist import EngineError
from .runtime import MachineCall

WORTH_COMPILING = 80_000
"""Frames times cycles that take as long to interpret as a circuit of any size takes to compile."""

WORTH_RECOMPILING = 30 * WORTH_COMPILING
"""The same for code that is compiled already, and would only lose some idle logic."""

_MOST_BYTES = 256 << 20
"""The state of one tile."""

PortNames = tuple[str, ...]

Phase = PortNames | None
"""The outputs to bring up to date, or None for the clock edge."""

Variant = frozenset[str] | None
"""The inputs that compiled code takes to be 0, or None for the interpreter."""


class Cohort:
    """Tiles in frames: the `m`th is column `m // frame_count` of frame `m % frame_count`.

    So if each tile is wired to the one a fixed number on, each frame reads just one other frame.
    """

    def __init__(self, circuit: LoweredTile, tiles: NDArray[np.intp], columns: int) -> None:
        self.circuit, self.tiles, self.columns = circuit, tiles, columns
        self.ports = circuit.inputs | circuit.outputs
        self.frame_count = -(-len(tiles) // columns)
        self.column, self.frame = np.divmod(np.arange(len(tiles)), self.frame_count)
        # An odd stride spreads the frames over the cache's sets.
        deep, vectors = circuit.deep, circuit.deep + circuit.vectors | 1
        if vectors >= _MOST_BYTES or circuit.vectors * columns >= 1 << 31:
            most = _MOST_BYTES >> 20
            raise EngineError(f"a tile has {vectors >> 20} MiB of state; the engine takes {most}")
        self._whole = runtime.aligned(self.frame_count * vectors, columns).reshape(
            -1, vectors, columns
        )
        self.frames = self._whole[:, deep:]
        # A masked store takes some 70 ns for as long as nothing has been written to its page.
        self.frames.fill(0)
        started = deep + np.array([*circuit.init], int)
        self._whole[:, started] = np.array([*circuit.init.values()], np.uint8)[:, None]
        self._base, self._stride = int(self.frames.ctypes.data), vectors * columns
        self.wired_inputs: set[str] = set()
        self.wired_outputs: PortNames = ()
        self._code: dict[tuple[Phase, Variant], Interpreted | MachineCode] = {}
        self._variants: list[frozenset[str]] = []
        self._zero: frozenset[str] = frozenset()
        self._cycles: Counter[frozenset[str]] = Counter()

    def address(self, frame: int, vector: int = 0) -> int:
        return self._base + frame * self._stride + vector * self.columns

    def spread(self, data: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From bytes as [..., member, byte] to [..., frame, byte, column]."""
        *outer, members, size = data.shape
        padded = np.zeros((*outer, self.columns * self.frame_count, size), np.uint8)
        padded[..., :members, :] = data
        return np.moveaxis(padded.reshape(*outer, self.columns, self.frame_count, size), -3, -1)

    def collect(self, vectors: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The inverse of `spread`."""
        *outer, _, size, _ = vectors.shape
        members = np.moveaxis(vectors, -1, -3).reshape(
            *outer, self.columns * self.frame_count, size
        )
        return members[..., : len(self.tiles), :]

    def memory(self, frame: int, column: int, rows: MemoryRows) -> NDArray[np.uint8]:
        """One tile's deep memory, as [row, byte]."""
        first = self.circuit.deep + rows.first
        cells = self._whole[frame, first : first + rows.depth * rows.stride, column]
        return cells.reshape(rows.depth, rows.stride)

    def last_writes(self) -> Iterator[tuple[int, NDArray[np.uint8], int]]:
        """The tile, the deep memory and the row of each write at the last clock edge."""
        memories = list(self.circuit.memories.values())
        enabled = np.nonzero(self.frames[:, [rows.port for rows in memories]])
        for frame, number, column in zip(*(axis.tolist() for axis in enabled), strict=True):
            rows, member = memories[number], column * self.frame_count + frame
            if member < len(self.tiles):
                address = self.frames[frame, rows.port + 1 :, column][:ADDRESS_BYTES]
                row = int.from_bytes(address.tobytes(), "little")
                yield int(self.tiles[member]), self.memory(frame, column, rows), row

    def follows_wires(self, names: Iterable[str]) -> list[str]:
        """Those of the ports that change within a cycle when a wired input does."""
        graph = self.circuit.graph
        ports = {name: self.ports[name] for name in names if name in self.ports}
        stores = [store for port in ports.values() for store in port.stores]
        taint = program.reached(graph, stores, self._vectors(self.wired_inputs))

        def follows(port: FramePort) -> bool:
            top = {port.vectors[-1]: (1 << (port.width - 1) % 8 + 1) - 1} if port.vectors else {}
            return any(taint[s] & top.get(graph.nodes[s][1], 255) for s in port.stores)

        return [n for n, port in ports.items() if n in self.wired_inputs or follows(port)]

    def check(self) -> None:
        """Call once the wires are known."""
        for name in self.circuit.inputs:
            self.note(name)
        for name in self.follows_wires(self.wired_outputs):
            raise EngineError(f"wired output {name} has a combinational path from a wired input")

    def _vectors(self, names: Iterable[str]) -> set[int]:
        return {vector for name in names for vector in self.ports[name].vectors}

    def note(self, name: str, varying: bool = False) -> None:
        """Take note that an input has been written, or is about to be in every cycle."""
        if varying or name in self.wired_inputs or self.frames[:, self.ports[name].vectors].any():
            self._zero -= {name}
        else:
            self._zero |= {name}

    def count(self, cycles: int) -> None:
        self._cycles[self._zero] += cycles

    def choose(self, expected: int) -> Variant:
        """The code for the inputs as they are, with `expected` cycles known to be coming.

        New code is made once going without it would have cost as much as making it.
        """
        best = max((each for each in self._variants if each <= self._zero), key=len, default=None)
        price = WORTH_COMPILING if best is None else WORTH_RECOMPILING
        if best != self._zero and (self._cycles[self._zero] + expected) * self.frame_count >= price:
            self._variants.append(best := self._zero)
        return best

    def calls(self, phase: Phase, variant: Variant) -> list[MachineCall]:
        outputs = self.circuit.outputs
        if phase is not None:
            phase = tuple(name for name in phase if name in outputs and outputs[name].stores)
            if not phase:
                return []
        if (phase, variant) not in self._code:
            graph = self.circuit.graph
            roots = [store for name in phase or outputs for store in outputs[name].stores]
            if phase is None and variant is None:
                roots = self.circuit.edge
            elif phase is None:
                roots = program.live(graph, self.circuit.edge, roots, self._vectors(outputs))
            if variant is not None:
                graph, roots = program.specialised(graph, roots, self._vectors(variant))
            make = Interpreted if variant is None else MachineCode
            self._code[phase, variant] = make(graph, program.changing(graph, roots), self.columns)
        code = self._code[phase, variant]
        return [MachineCall(code.function, self._base, code.table, self.frame_count, self._stride)]

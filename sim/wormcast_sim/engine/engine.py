"""The simulator that users of this package drive."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wormcast_sim.garbage import uncollected

from . import llvm, runtime
from .circuit import FramePort, LoweredTile
from .cohort import Cohort, PortNames, Variant
from .elaboration import elaborate
from .lower import lower
from .netlist import RESET, EngineError
from .runtime import Cycle, MachineCall
from .values import Values, as_array, decode, encode
from .waveform import Waveform
from .wires import Wire, connect

_SLICE = 20_000
"""Frames times cycles between returns to Python, where Ctrl-C is seen."""


def lowered(component: Any, *, probes: bool = False, copies: bool = False) -> LoweredTile:
    """A component as the engine runs it. The options are those of `elaborate`."""
    if isinstance(component, LoweredTile):
        return component
    return lower(elaborate(component, probes, copies))


class Engine:
    """Tiles on one clock. Tile `t` is an instance of the component `kinds[kind_of[t]]`.

    A port is a leaf of a signature, named by its path joined with "__". `names` are the tiles'
    scopes in the waveform `vcd`, which has their ports and registers. A kind may be `lowered`
    already. Values are `uint64` arrays, `int64` for a signed port, and Python's integers past 64
    bits. A row past the end of a memory reads as 0.
    """

    def __init__(
        self,
        kinds: Sequence[Any],
        kind_of: Sequence[int],
        wires: Iterable[Wire],
        *,
        names: Sequence[str] | None = None,
        vcd: Path | None = None,
    ) -> None:
        self.tiles = len(kind_of)
        self.cycle = 0
        if not self.tiles or not set(kind_of) <= set(range(len(kinds))):
            raise EngineError(f"kind_of must give one of the {len(kinds)} kinds for each tile")
        if names is not None and len(names) != self.tiles:
            raise EngineError(f"{len(names)} names for {self.tiles} tiles")
        with uncollected():
            used = sorted(set(kind_of))
            circuits = [lowered(kinds[kind], probes=vcd is not None) for kind in used]
            tiles = [np.flatnonzero(np.equal(kind_of, kind)) for kind in used]
            groups = list(zip(circuits, tiles, strict=True))
            _, costliest = max(groups, key=lambda each: len(each[0].graph.nodes) * len(each[1]))
            self._columns = llvm.columns_for(len(costliest))
            self._cohorts = [Cohort(*group, self._columns) for group in groups]
            self._move = connect(self._cohorts, wires)
        self._slice = max(1, _SLICE // sum(cohort.frame_count for cohort in self._cohorts))
        self._cycles: dict[tuple[Any, ...], Cycle] = {}
        self._every_port = tuple({name: 0 for cohort in self._cohorts for name in cohort.ports})
        self._waveform = None
        if vcd is not None:
            names = names or [f"tile{tile}" for tile in range(self.tiles)]
            self._waveform = Waveform(Path(vcd), self._cohorts, names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the waveform."""
        if self._waveform:
            self._sample()
            self._waveform.close()
            self._waveform = None

    def set(self, port: str, values: Any) -> None:
        """Hold an input at one value, or at one for each tile. A wire overrides it."""
        array = as_array(values)
        if array.shape not in ((), (self.tiles,)):
            raise EngineError(f"{port} needs one value or {self.tiles}, not {array.shape}")
        array = np.broadcast_to(array, self.tiles)
        for cohort, found in self._having(port, inputs=True):
            cohort.frames[:, found.vectors] = cohort.spread(encode(array[cohort.tiles], found))
            cohort.note(port)

    def get(self, port: str) -> Values:
        """A port's settled value on each tile; 0 where a tile lacks it."""
        having = self._having(port)
        self._cycle((port,), edge=False)()
        return self._merge(
            [(cohort, found, cohort.frames[:, found.vectors]) for cohort, found in having]
        )

    def step(self, n: int = 1) -> None:
        """Take `n` clock edges."""
        self._advance(n, None)

    def run(self, limit: int, until: str | None = None) -> int:
        """Step until the one-bit output `until` is high on all tiles that have it, but at most
        `limit` times. Returns the number of steps, which is 0 if it is high already."""
        if until is not None and any(found.width != 1 for _, found in self._having(until)):
            raise EngineError(f"{until} is not one bit wide")
        return self._advance(limit, until)

    def reset(self) -> None:
        """One cycle of reset. Memories, read ports and `reset_less` registers are not cleared."""
        self.set(RESET, 1)
        self.step()
        self.set(RESET, 0)

    def play(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] = (), cycles: int | None = None
    ) -> dict[str, Values]:
        """For each cycle: set `inputs`, step, and sample `outputs`. Arrays are [cycle, tile].

        An input may also be [cycle] or [cycle, 1], for all tiles. Inputs keep their last value.
        """
        arrays = {port: as_array(values) for port, values in inputs.items()}
        if cycles is None:
            cycles = max((len(array) for array in arrays.values() if array.ndim), default=0)
        feeds, traces = [], {}
        for port, array in arrays.items():
            if array.shape not in ((cycles,), (cycles, 1), (cycles, self.tiles)):
                raise EngineError(f"{port} needs shape {cycles, self.tiles}, not {array.shape}")
            for cohort, found in self._having(port, inputs=True):
                if array.shape[1:] == (self.tiles,):
                    data = cohort.spread(encode(array[:, cohort.tiles], found))
                else:
                    data = encode(array.reshape(cycles), found)[:, None, :, None]
                cohort.note(port, varying=True)
                first = found.vectors[0] if found.vectors else 0
                feeds.append((cohort.frames[:, first : first + len(found.vectors)], data))
        for port in outputs:
            traces[port] = [
                (
                    cohort,
                    found,
                    np.empty((cycles, *cohort.frames[:, found.vectors].shape), np.uint8),
                )
                for cohort, found in self._having(port)
            ]
        taps = [(b.frames, np.array(p.vectors, int), t) for ts in traces.values() for b, p, t in ts]
        code = self._choose(cycles)
        step, settle = self._cycle((), code), self._cycle(tuple(outputs), code, edge=False)
        try:
            for cycle in range(cycles):
                for vectors, data in feeds:
                    vectors[...] = data[cycle]
                self._sample()
                self._count(step())
                settle()
                for frames, wanted, trace in taps:
                    trace[cycle] = frames[:, wanted]
        finally:
            for port in arrays:
                for cohort, _ in self._having(port):
                    cohort.note(port)
        return {port: self._merge(parts) for port, parts in traces.items()}

    def memory(self, tile: int, path: str) -> NDArray[np.uint8] | None:
        """A view of a tile's memory as [row, byte], unless it is shallow or has several writers."""
        for cohort in self._cohorts:
            member = int(np.searchsorted(cohort.tiles, tile))
            if tile in cohort.tiles[member : member + 1] and path in cohort.circuit.memories:
                column, frame = divmod(member, cohort.frame_count)
                return cohort.memory(frame, column, cohort.circuit.memories[path])
        return None

    def last_writes(self) -> dict[int, list[tuple[NDArray[np.uint8], int]]]:
        """For each tile, those of such memories that the last step wrote, each with the row."""
        found = defaultdict(list)
        for cohort in self._cohorts:
            for tile, memory, row in cohort.last_writes():
                found[tile].append((memory, row))
        return found

    def _having(self, port: str, inputs: bool = False) -> list[tuple[Cohort, FramePort]]:
        found = [
            (cohort, cohort.ports[port])
            for cohort in self._cohorts
            if port in (cohort.circuit.inputs if inputs else cohort.ports)
        ]
        if not found:
            raise EngineError(f"no tile has an {'input' if inputs else 'input or output'} {port}")
        return found

    def _merge(self, parts: list[tuple[Cohort, FramePort, Values]]) -> Values:
        decoded = [decode(cohort.collect(vectors), port) for cohort, port, vectors in parts]
        kind = decoded[0].dtype if len({each.dtype for each in decoded}) == 1 else object
        merged = np.zeros((*decoded[0].shape[:-1], self.tiles), kind)
        for (cohort, _, _), values in zip(parts, decoded, strict=True):
            merged[..., cohort.tiles] = values
        return merged

    def _count(self, cycles: int) -> None:
        self.cycle += cycles
        for cohort in self._cohorts:
            cohort.count(cycles)

    def _sample(self) -> None:
        if self._waveform:
            self._cycle(self._every_port, edge=False)()
            self._waveform.sample()

    def _advance(self, limit: int, until: str | None) -> int:
        start, watched = self.cycle, (until,) if until else ()
        while (left := start + limit - self.cycle) > 0:
            if self._waveform and until and not self._cycle(watched, edge=False, stop=True)():
                break
            self._sample()
            code = self._choose(0 if until else left)
            cycles = 1 if self._waveform else min(left, self._slice)
            self._count(done := self._cycle(watched, code, stop=bool(until))(cycles))
            if done < cycles:
                break
        return self.cycle - start

    def _choose(self, expected: int) -> tuple[Variant, ...]:
        return tuple(cohort.choose(expected) for cohort in self._cohorts)

    def _cycle(
        self,
        watched: PortNames,
        code: tuple[Variant, ...] = (),
        edge: bool = True,
        stop: bool = False,
    ) -> Cycle:
        """Carry the wires, settle `watched`, `stop` if that is high, and take the clock `edge`."""
        key = watched, code, edge, stop
        if key not in self._cycles:
            cohorts = list(zip(self._cohorts, code or [None] * len(self._cohorts), strict=True))
            calls: list[MachineCall] = []
            with uncollected():
                if edge or any(cohort.follows_wires(watched) for cohort in self._cohorts):
                    for cohort, variant in cohorts:
                        calls += cohort.calls(cohort.wired_outputs, variant)
                    calls += self._move
                calls += [
                    call for cohort, variant in cohorts for call in cohort.calls(watched, variant)
                ]
                if stop:
                    calls.append(self._all_high(watched[0]))
                if edge:
                    calls += [
                        call for cohort, variant in cohorts for call in cohort.calls(None, variant)
                    ]
            self._cycles[key] = Cycle(calls, self._columns)
        return self._cycles[key]

    def _all_high(self, port: str) -> MachineCall:
        rows = [
            (
                cohort.address(frame, found.vectors[0]),
                (1 << int(np.count_nonzero(cohort.frame == frame))) - 1,
            )
            for cohort, found in self._having(port)
            for frame in range(cohort.frame_count)
        ]
        function = runtime.address("all_high", self._columns)
        return MachineCall(function, 0, np.array(rows, np.uint64), len(rows))

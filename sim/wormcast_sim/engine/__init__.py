"""The compiled simulator: Amaranth netlists as SIMD code, one tile a lane.

netlist -> lower (words, graph) -> program -> interpreter or compiler -> engine
"""

from .engine import Engine
from .netlist import RESET, EngineError
from .wires import Wire

__all__ = ["RESET", "Engine", "EngineError", "Wire"]

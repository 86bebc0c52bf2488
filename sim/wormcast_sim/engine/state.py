"""Flip-flops, as vectors of the frame."""

from .circuit import LoweredTile
from .words import Word, WordLogic


class State:
    """A word of flip-flops, in pieces that each have a vector."""

    def __init__(self, circuit: LoweredTile, words: WordLogic, width: int, init: int) -> None:
        self._circuit, self._words = circuit, words
        self.vectors: list[int] = []
        self.value: list[int] = []
        for low in range(0, width, 8):
            size, vector = min(8, width - low), circuit.allocate(1)
            if byte := init >> low & (1 << size) - 1:
                circuit.init[vector] = 255 if size == 1 else byte
            self.vectors.append(vector)
            self.value += words.bits(circuit.graph.add(("load", vector), size == 1), range(size))

    def take(self, word: Word) -> None:
        """Become `word` at each clock edge."""
        for vector, node in zip(self.vectors, self._words.vectors(word), strict=True):
            self._circuit.edge.append(self._circuit.store(vector, node))

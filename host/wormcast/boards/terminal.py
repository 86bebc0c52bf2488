"""Serving a simulated board on a pseudo-terminal."""

import os
import tty
from contextlib import suppress
from select import select
from typing import NoReturn, Self

from wormcast.boards.simulated import SimulatedBoard

#: The bytes, and the cycles of a wait, between two looks at the terminal.
_BYTES, _CYCLES = 32, 5_000


class Terminal:
    """A host opens `path` as it would a serial port. Hosts may come and go."""

    def __init__(self) -> None:
        # This end of the terminal stays open, so that it outlives each host.
        self._board, self._host = os.openpty()
        tty.setraw(self._host)
        os.set_blocking(self._board, False)
        self.path = os.ttyname(self._host)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._board)
        os.close(self._host)

    def serve(self, board: SimulatedBoard) -> NoReturn:
        """The board's clock runs while it has work, and otherwise stands still."""
        while True:
            if select([self._board], [], [], 0 if board.busy else None)[0]:
                said = board.exchange(os.read(self._board, _BYTES))
            else:
                board.skip(_CYCLES)
                said = board.listen(8)
            # As on a real line, what nobody reads is lost.
            with suppress(BlockingIOError):
                os.write(self._board, said)

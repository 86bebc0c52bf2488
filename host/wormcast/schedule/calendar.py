"""The cycles for which a link or a lane is booked, as the bits of an integer."""

from collections.abc import Iterable, Sequence


def run_of(length: int, start: int) -> int:
    return (1 << length) - 1 << start


def first_free(busy: int) -> int:
    return (busy ^ busy + 1).bit_length() - 1


def blocked(busy: int, length: int) -> int:
    """The cycles from which a run of `length` meets a busy one."""
    covered = 1
    while busy and covered < length:
        busy |= busy >> min(covered, length - covered)
        covered *= 2
    return busy


def all_blocked(lanes: Iterable[int], start: int, length: int) -> int:
    """The cycles, counted from `start`, from which no lane is free for `length`."""
    everywhere = -1
    for busy in lanes:
        everywhere &= blocked(busy >> start, length)
        if not everywhere:
            break
    return everywhere


def choose(lanes: Sequence[int], window: int, promised: Sequence[int], step: int) -> int:
    """A lane that is free in `window`: if there is one, one that is not promised for `step`."""
    free = [lane for lane, busy in enumerate(lanes) if not busy & window]
    return next((lane for lane in free if not promised[lane] >> step & 1), free[0])


def repeatable(booked: Iterable[int], period: int) -> bool:
    """Whether no booking meets itself when it is repeated every `period` cycles."""
    return not any(b & b >> n for b in booked for n in range(period, b.bit_length(), period))

"""Users' arrays as words of the network's width, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wormcast.errors import InputError
from wormcast.schedule.dataflow import Words
from wormcast.schedule.model import Schedule


def to_words(data: Any, schedule: Schedule) -> Words:
    """Integers go as two's complement, and floats as their bits. Nothing is cut off."""
    task, width = schedule.task, schedule.network.options.width
    array, shape = task.given(schedule.network, _array(data)), task.shape(schedule.network)
    if array.shape != shape and (*array.shape, 1) != shape:
        raise InputError(
            f"the data for this {task.name} must have shape {shape}, not {array.shape}"
        )
    ops = _ops_on_data(schedule)
    if array.dtype.kind == "f":
        if ops:
            raise InputError(
                f"{task.name} computes on integers: scale the {array.dtype} data first"
            )
        if array.itemsize * 8 > min(width, 64):
            raise InputError(f"{array.dtype} does not fit a flit of {width} bits: see --width")
        array = array.view(array.dtype.str.replace("f", "u"))
    if array.dtype.kind not in "iub" and not all(isinstance(x, int) for x in array.flat):
        raise InputError(f"the data must be integers or floats, not {array.dtype}")
    least, most = int(array.min(initial=0)), int(array.max(initial=0))
    signed = least < 0 or bool(ops & {"smin", "smax"} and array.dtype.kind == "i")
    if most >> width - signed or least < -(1 << width - 1):
        worst = most if most >> width - signed else least
        kind = "signed " if signed else ""
        raise InputError(f"{worst} does not fit a {kind}flit of {width} bits: see --width")
    if least < 0 and ops & {"min", "max"}:
        raise InputError(
            "the data has negative numbers, but the comparison is unsigned: use signed"
        )
    mask = (1 << width) - 1
    array = array & mask if array.dtype == object else array
    words: Words = array.astype(np.uint64 if width <= 64 else object) & mask
    return words.reshape(shape)


def _array(data: Any) -> NDArray[Any]:
    """NumPy makes floats of a list of integers that no one of its types holds. This keeps them."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows of the data are not all of one length") from None
    if array.dtype.kind == "f" and isinstance(data, list | tuple):
        exact = np.array(data, dtype=object)
        if all(isinstance(x, int) for x in exact.flat):
            return exact
    return array


def _ops_on_data(schedule: Schedule) -> set[str]:
    """Ops on signals do not count, nor the `or` of an item with itself, which only renames it."""
    signals, ops = {block.item for block in schedule.inputs if block.offset is None}, set[str]()
    for transfer in schedule.transfers:
        if transfer.op and signals.issuperset(transfer.inputs):
            signals.add(transfer.item)
        elif transfer.op and (transfer.op != "or" or len(set(transfer.inputs)) > 1):
            ops.add(transfer.op)
    return ops


def from_words(words: Words, like: Any, width: int) -> NDArray[Any]:
    """Words as the type of the user's data. They are negative only if some of that was."""
    like = _array(like)
    if like.dtype.kind == "f":
        return np.asarray(words.astype(like.dtype.str.replace("f", "u")).view(like.dtype))
    if like.min(initial=0) < 0:
        sign, words = 1 << width - 1, words.astype(object) if like.dtype == object else words
        words = (words ^ sign) - sign
    if words.dtype == object and like.dtype != object:
        words = (words & (1 << 64) - 1).astype(np.uint64)
    return np.array(words.astype(like.dtype))

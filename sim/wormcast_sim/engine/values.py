"""Between a port's values and its bytes, which are the last axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .circuit import Port

Values = NDArray[Any]


def as_array(values: Any) -> Values:
    """Python's integers stay exact, where NumPy would turn a mix of sizes into floats."""
    return values if isinstance(values, np.ndarray) else np.array(values, object)


def encode(values: Values, port: Port) -> NDArray[np.uint8]:
    """Values are cut to the port's width, as in an assignment."""
    size, mask = len(port.slots), (1 << port.width) - 1
    if values.dtype == object or (port.width > 64 and values.dtype.kind == "i"):
        joined = b"".join([(int(value) & mask).to_bytes(size, "little") for value in values.flat])
        data = np.frombuffer(joined, np.uint8).reshape(*values.shape, size).copy()
    else:
        words = values.astype("<u8", order="C") & np.uint64(mask & (1 << 64) - 1)
        data = np.zeros((*values.shape, size), np.uint8)
        data[..., :8] = words[..., None].view(np.uint8)[..., :size]
    if port.width % 8 == 1:
        data[..., -1] *= 255
    return data


def decode(data: NDArray[np.uint8], port: Port) -> Values:
    """uint64, or int64 for a signed port, or Python's integers past 64 bits."""
    *shape, size = data.shape
    padded = np.zeros((*shape, max(8, size + -size % 8)), np.uint8)
    padded[..., :size] = data
    if port.width % 8:
        padded[..., size - 1] &= (1 << port.width % 8) - 1
    words = padded.view("<u8")
    values: Values = words[..., 0]
    if port.width > 64:
        values = sum(words[..., n].astype(object) << 64 * n for n in range(words.shape[-1]))
    if port.signed:
        sign = 1 << port.width - 1
        values = (values ^ sign) - sign
        return values if port.width > 64 else values.view(np.int64)
    return values

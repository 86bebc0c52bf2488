"""Users' traffic matrices and traces, as CSV files."""

import re
import warnings
from functools import cache
from math import isfinite

import numpy as np

from wormcast import limits, rows
from wormcast.errors import InputError
from wormcast.sweeps.traffic import Demand, Replay
from wormcast.topology.network import Network

_PAIRS = {
    "source": rows.SOURCE,
    "destination": rows.TARGET,
    "weight": "weight|rate|load|bandwidth|volume|demand|traffic|value|share|count|flits|packets",
}
_TRACE = {
    "cycle": "cycles?|time|timestamp|tick|clock",
    "source": rows.SOURCE,
    "destination": rows.TARGET,
    "flits": "(flits?|length|len|size)(inflits|flits)?",
}


def matrix(network: Network, path: str) -> Demand:
    """A square of weights, with a row for each source; or rows of source, destination, weight."""
    found, count, endpoint = rows.read_rows(path), len(network.endpoints), cache(network.endpoint)
    entries = []
    if (square := _square(found, count)) is None:
        for line, (source, target, weight) in rows.arrange(path, found, _PAIRS, required=2):
            with rows.at_line(path, line):
                entries.append((endpoint(source), endpoint(target), _weight(weight or "1")))
    else:
        header, body = square
        if count == 3 and not header and all(set(r.cells[:2]) <= set("012") for r in body):
            warnings.warn(
                f"{path} is read as a square; a list of pairs needs a header", stacklevel=2
            )
        with rows.at_line(path, found[0].line):
            targets = [endpoint(name) for name in header] or range(count)
        for place, (line, cells) in enumerate(body):
            with rows.at_line(path, line):
                source, weights = (endpoint(cells[0]), cells[1:]) if header else (place, cells)
                if len(weights) > count or not (header or len(weights) == count):
                    raise InputError(f"it has {len(weights)} weights, not one for each of {count}")
                entries += [
                    (source, t, _weight(w or "0")) for t, w in zip(targets, weights, strict=False)
                ]
    if not entries:
        raise InputError(f"{path} holds no traffic")
    return Demand.of(*zip(*entries, strict=True))


def _square(found: list[rows.Row], count: int) -> tuple[tuple[str, ...], list[rows.Row]] | None:
    """The columns' nodes, if they are named, and the rows; `None` for a list of pairs."""
    for at, (_, cells) in enumerate(found[:20]):
        if any(re.fullmatch(rows.TARGET, re.sub(r"[\W_]", "", c.lower())) for c in cells[1:]):
            return None
        left = len(found) - at
        if (len(cells), left) == (count + 1, count + 1) and not rows.is_number(cells[0]):
            return cells[1:], found[at + 1 :]
        if (len(cells), left) == (count, count) and all(map(rows.is_number, cells)):
            return (), found[at:]
    if found and len(cells := found[0].cells) > 3 and all(map(rows.is_number, cells[1:])):
        raise InputError(
            f"the matrix has {len(found)} rows of {len(cells)} cells, but the network has "
            f"{count} nodes: give {count} by {count}, or rows of source, destination, weight"
        )
    return None


def trace(network: Network, path: str) -> Replay:
    """Rows of cycle, source, destination and flits, in any order."""
    packets, endpoint = [], cache(network.endpoint)
    for line, cells in rows.iter_table(path, rows.iter_rows(path), _TRACE, required=4):
        with rows.at_line(path, line):
            flits = limits.within("flits", _whole("flits", cells[3]), limits.FLITS)
            cycle = _whole("a cycle", cells[0])
            packets.append((cycle, endpoint(cells[1]), endpoint(cells[2]), flits))
    if not packets:
        raise InputError(f"{path} holds no packets")
    table = np.array(packets)
    table[:, 0] -= table[:, 0].min()
    limits.within("the cycles of a trace", int(table[:, 0].max()), limits.SWEEP_CYCLES, least=0)
    return Replay(*table[np.lexsort((table[:, 0], table[:, 1]))].T.copy())


def _whole(what: str, cell: str) -> int:
    if (found := rows.whole_number(cell)) is None:
        raise InputError(f"{what} must be a whole number in plain digits, not {cell!r}")
    return found


def _weight(cell: str) -> float:
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise InputError(f"{cell!r} is ambiguous: write a decimal point, and no separator")
    weight = float(cell.replace(",", ".")) if rows.is_number(cell) else -1
    if weight < 0 or not isfinite(weight):
        raise InputError(f"a weight must be a number, 0 or more, not {cell!r}")
    return weight

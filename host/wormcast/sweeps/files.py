"""Users' traffic matrices and traces, as CSV files."""

import re
import warnings
from collections.abc import Callable, Iterator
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
    "flits": rows.FLITS,
}


def matrix(network: Network, path: str) -> Demand:
    """A square of weights, with a row for each source; or rows of source, destination, weight."""
    found, count, endpoint = rows.read_rows(path), len(network.endpoints), _endpoints(network)
    if square := _square(path, found, count):
        with rows.at_line(path, found[0].line):
            names = [f"@{endpoint(name)}" for name in square[0]]
        cells = list(_cells_of_square(path, names, square[1], count))
    else:
        cells = rows.arrange(path, found, _PAIRS, required=2)
        if not any(row.cells[2] for row in cells):
            cells = [rows.Row(line, (source, target, "1")) for line, (source, target, _) in cells]
    if not cells:
        raise InputError(f"{path} holds no traffic")
    entries, commas = [], any("," in row.cells[2] for row in cells)
    for line, (source, target, weight) in cells:
        with rows.at_line(path, line):
            entries.append((endpoint(source), endpoint(target), _weight(weight, commas)))
    return Demand.of(*zip(*entries, strict=True))


def _cells_of_square(
    path: str, names: list[str], body: list[rows.Row], count: int
) -> Iterator[rows.Row]:
    """Source, destination and weight. With `names` above the columns, rows begin with theirs."""
    targets = names or [f"@{place}" for place in range(count)]
    for place, (line, cells) in enumerate(body):
        source, weights = (cells[0], cells[1:]) if names else (targets[place], cells)
        if len(weights) > count or (len(weights) < count and not names):
            raise InputError(f"{path}, line {line}: it has {len(weights)} weights, not {count}")
        for target, weight in zip(targets, weights, strict=False):
            if weight not in ("", "0"):
                yield rows.Row(line, (source, target, weight))


def _square(
    path: str, found: list[rows.Row], count: int
) -> tuple[tuple[str, ...], list[rows.Row]] | None:
    """The columns' nodes, if they are named, and the rows; `None` for a list of pairs."""
    for at, (_, cells) in enumerate(found[:20]):
        if any(re.fullmatch(rows.TARGET, re.sub(r"[\W_]", "", c.lower())) for c in cells[1:]):
            return None
        left = len(found) - at
        if (len(cells), left) == (count + 1, count + 1) and not rows.is_number(cells[0]):
            return cells[1:], found[at + 1 :]
        if (len(cells), left) == (count, count) and any(map(rows.is_number, cells)):
            if count == 3 and all(set(row.cells[:2]) <= set("012") for row in found[at:]):
                note = f"{path} is read as a square: a list of three pairs needs a header"
                warnings.warn(note, stacklevel=2)
            return (), found[at:]
    if found and len(cells := found[0].cells) > 3 and all(map(rows.is_number, cells[1:])):
        raise InputError(
            f"{path} has {len(found)} rows of {len(cells)} cells, but the network has "
            f"{count} nodes: give {count} by {count}, or rows of source, destination, weight"
        )
    return None


def trace(network: Network, path: str) -> Replay:
    """Rows of cycle, source, destination and flits, in any order."""
    packets, endpoint = [], _endpoints(network)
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


def _endpoints(network: Network) -> Callable[[str], int]:
    names = set(network.endpoint_names)
    return cache(lambda cell: network.endpoint(rows.node_in(cell, names)))


def _whole(what: str, cell: str) -> int:
    if (found := rows.whole_number(cell)) is None:
        raise InputError(f"{what} must be a whole number in plain digits, not {cell!r}")
    return found


def _weight(cell: str, commas: bool) -> float:
    """Where there are `commas`, either mark could also stand between thousands."""
    if commas and re.fullmatch(r"[1-9][0-9]{0,2}[,.][0-9]{3}", cell):
        raise InputError(
            f"{cell!r} is ambiguous: use decimal points, and nothing between thousands"
        )
    weight = float(cell.replace(",", ".")) if rows.is_number(cell) else -1
    if weight < 0 or not isfinite(weight):
        raise InputError(f"a weight must be a number, 0 or more, not {cell!r}")
    return weight

"""Who sends to whom. The permutations are those of Dally and Towles, as BookSim has them."""

from collections.abc import Callable
from math import isqrt
from typing import Any

import numpy as np

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.files import is_path
from wormcast.routing.wiring import Array
from wormcast.sweeps import files
from wormcast.sweeps.traffic import ANYWHERE, FlitRates, Replay
from wormcast.topology.network import Network


def _shifted(network: Network, nodes: Array, by: Callable[[int], int]) -> Array:
    """Each endpoint's target, `by(side)` further in each dimension, at the same seat of its router.

    Any network but a grid with as many endpoints at each router counts as one ring of endpoints.
    """
    whole = network.whole()
    grid, seats = whole.axes, np.bincount(whole.endpoints, minlength=len(whole.nodes))
    if grid is None or seats.min() != seats.max():
        return np.roll(nodes, -by(len(nodes)))
    sides = grid.sides[::-1]
    by_cell = np.argsort(grid.cell(np.array(whole.endpoints)), kind="stable")
    moved = np.roll(by_cell.reshape(*sides, -1), [-by(side) for side in sides], range(len(sides)))
    return moved.ravel()[np.argsort(by_cell)]


def _bits(network: Network, name: str) -> int:
    if (count := len(network.endpoints)).bit_count() != 1:
        raise InputError(f"{name} needs 2, 4, 8, 16, ... nodes, and {network.name} has {count}")
    return count.bit_length() - 1


def _transpose(network: Network, nodes: Array) -> Array:
    if (side := isqrt(len(nodes))) ** 2 != len(nodes):
        raise InputError(
            f"transpose needs 4, 9, 16, 25, ... nodes, and {network.name} has {len(nodes)}"
        )
    return nodes.reshape(side, side).T.ravel()


def _bit_reverse(network: Network, nodes: Array) -> Array:
    return nodes.reshape([2] * _bits(network, "bit-reverse")).T.ravel()


def _shuffle(network: Network, nodes: Array) -> Array:
    return (nodes << 1 | nodes << 1 >> _bits(network, "shuffle")) % len(nodes)


_PERMUTATIONS: dict[str, Callable[[Network, Array], Array]] = {
    "transpose": _transpose,
    "bit-complement": lambda _, nodes: nodes[::-1],
    "bit-reverse": _bit_reverse,
    "shuffle": _shuffle,
    "tornado": lambda network, nodes: _shifted(network, nodes, lambda side: (side - 1) // 2),
    "neighbour": lambda network, nodes: _shifted(network, nodes, lambda _: 1),
}
#: BookSim's spellings.
_ALIASES = {"bitcomp": "bit-complement", "bitrev": "bit-reverse", "neighbor": "neighbour"}
NAMES = ["uniform", *_PERMUTATIONS, "hotspot", "permutation", "matrix:FILE", "trace:FILE"]


def pattern(network: Network, spec: Any, seed: int, hotspot_share: float) -> FlitRates | Replay:
    """The traffic that `spec` names: see docs/sweeps.md. An array is a matrix."""
    live, nodes = np.array(network.live, int), np.arange(len(network.endpoints))
    if isinstance(spec, np.ndarray):
        return _matrix(network, spec)
    if not isinstance(spec, str):
        raise InputError(f"traffic is a name such as 'uniform', or a NumPy matrix, not {spec!r}")
    name, _, argument = spec.partition(":")
    name = _ALIASES.get(name.lower(), name.lower())
    if name in ("matrix", "trace"):
        if not argument:
            raise InputError(f"name the file: {name}:FILE.csv")
        return (files.matrix if name == "matrix" else files.trace)(network, argument)
    if name == "hotspot":
        spots = network.endpoint_list(argument) if argument else network.live[:1]
        network.require_reachable(spots, spots)
        share = limits.between("the hotspots' share", hotspot_share, 0, 1)
        weights = [1 - share] + [share / len(spots) for _ in spots]
        return FlitRates.of(live[:, None], [ANYWHERE, *spots], weights)
    if name == "permutation" and argument:
        targets = np.array(network.endpoint_list(argument, repeats=True), int)
        if len(targets) != len(nodes):
            raise InputError(f"list a target for each of {len(nodes)} nodes, not {len(targets)}")
    elif name == "permutation":
        return FlitRates.of(live, np.random.default_rng(seed).permutation(live))
    elif name not in NAMES and is_path(spec) and not argument:
        raise InputError(f"say what the file holds: matrix:{spec} or trace:{spec}")
    elif name not in NAMES or argument:
        raise unknown("traffic", spec, NAMES)
    elif name == "uniform":
        return FlitRates.of(live, ANYWHERE)
    else:
        targets = _PERMUTATIONS[name](network, nodes)
    return FlitRates.of(live, targets[live], np.isin(targets[live], live) * 1.0)


def _matrix(network: Network, weights: Array) -> FlitRates:
    shape = (len(network.endpoints),) * 2
    if weights.shape != shape:
        raise InputError(f"the matrix for {network.name} has shape {shape}, not {weights.shape}")
    if weights.dtype.kind not in "biuf" or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("a traffic matrix holds finite numbers that are 0 or more")
    sources, targets = np.nonzero(weights)
    return FlitRates.of(sources, targets, np.asarray(weights)[sources, targets].astype(float))

"""The routing that a network's options ask for, or a safe one."""

from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath

import numpy as np

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.files import is_path
from wormcast.routing.direct import by_dimension, minimal
from wormcast.routing.fixed import with_vcs
from wormcast.routing.grids import GridRouting, evenly_spaced
from wormcast.routing.layered import layered
from wormcast.routing.meshes import PlanarRouting, with_all_choices
from wormcast.routing.on_demand import OnDemandRouting
from wormcast.routing.orders import Orders
from wormcast.routing.parker import first_living_bit
from wormcast.routing.relation import Routing
from wormcast.routing.tables import TableRouting
from wormcast.routing.tags import destination_tag
from wormcast.routing.user import from_table
from wormcast.routing.valiant import ValiantRouting
from wormcast.routing.wiring import NumberedWiring, columns, table_limit
from wormcast.topology.network import Network
from wormcast.usercode import names_code
from wormcast_hdl.grid import Grid
from wormcast_hdl.planar import AnyShortest, O1Turn, OddEven, WestFirst

#: The routings that correct one dimension at a time, and whether each starts with the last.
_DIMENSION_ORDERS = {
    "dimension-order": False,
    "dateline": False,
    "xy": False,
    "yx": True,
    "right-to-left": False,
    "left-to-right": True,
}
_PLANAR = {"west-first": WestFirst, "odd-even": OddEven, "o1turn": O1Turn}
_ON_MESHES = ("adaptive", "negative-first", *_PLANAR)
NAMES = (
    *_DIMENSION_ORDERS,
    *_ON_MESHES,
    *("balanced", "shortest", "updown", "destination-tag", "minimal", "valiant"),
)
#: The default of each family that is no grid and has a routing of its own.
_USUAL = {
    **dict.fromkeys(("omega", "butterfly", "baseline", "benes", "clos"), "destination-tag"),
    "fat-tree": "destination-tag",
    "flattened-butterfly": "dimension-order",
    "dragonfly": "minimal",
}

#: The most VCs that `balanced` takes unasked. Beyond them, detours cost less than buffers.
MOST_VCS = 4


@lru_cache(maxsize=8)
def routing_for(network: Network) -> Routing:
    """The routing for `network.options`. One that the user forces may be unsafe: see `prove`."""
    name, vcs = network.options.routing or _default(network), network.options.channels
    if network.options.table:
        return from_table(_wiring(network), name, vcs)
    if name.lower() not in NAMES:
        raise _unknown(name)
    name = name.lower()

    if name in _ON_MESHES:
        return _with_choices(network, name, vcs)
    if name == "valiant":
        return _valiant(network, vcs)
    if name in ("left-to-right", "right-to-left"):
        if not _is_hypercube(network.whole()):
            raise InputError(f"{name} routing is for hypercubes, and {network.name} is not one")
        if not network.lattice:
            wiring = _wiring(network)
            return with_vcs(wiring, name, first_living_bit(wiring, _DIMENSION_ORDERS[name]), vcs)
    if name in _DIMENSION_ORDERS and network.regular and network.family == "flattened-butterfly":
        return by_dimension(_wiring(network), name, vcs, _DIMENSION_ORDERS[name])
    if name == "minimal":
        if not network.regular or network.family != "dragonfly":
            raise InputError(
                f"minimal routing is for dragonflies with no fault, and {network.name} is not one;"
                " shortest is for any network"
            )
        return minimal(_wiring(network), name, vcs)
    straight = name == "shortest" and network.lattice and evenly_spaced(network, network.lattice)
    if name in _DIMENSION_ORDERS or straight:
        return _by_arithmetic(network, name, vcs)
    if name == "updown" and _too_large(network):
        return _on_demand(network, name, vcs)
    wiring = _wiring(network)
    if name != "destination-tag":
        return _by_order(wiring, name, vcs)
    if _USUAL.get(network.family) != name:
        raise InputError(
            f"{name} routing is for multistage networks and fat trees; {network.name} is not one"
        )
    return with_vcs(wiring, name, destination_tag(wiring), vcs)


def may_overtake(network: Network) -> bool:
    """Whether its routing is `adaptive`. A name tells that without the routes being made."""
    if network.options.table:
        return routing_for(network).adaptive
    return (network.options.routing or "").lower() in (*_ON_MESHES, "valiant")


def reroute(built: Network, faulty: Network) -> Routing:
    """Tables for hardware that was built as `built`, once it has the further faults of `faulty`.

    They use its VCs and its port numbers. Raises `InputError` if no safe tables are found.
    """
    old = routing_for(built)
    if old.adaptive:
        raise InputError(
            f"{old.name} routing has no way round faults; build with --routing balanced"
        )
    if old.grid:
        raise InputError(f"{old.name} routing has no tables to load; build with --routing balanced")
    if faulty.nodes != built.nodes or not set(faulty.links) <= set(built.links):
        raise InputError(f"{faulty.name} is not {built.name} with more faults")
    new = _by_order(_wiring(faulty), "balanced", old.vcs)
    if new.cycle:
        raise InputError(f"found no safe way round these faults on the one VC of {built.name}")
    wiring = NumberedWiring(replace(built, failed_nodes=faulty.failed_nodes))
    numbers = np.array([wiring.number[link.key] for link in new.wiring.links], int)
    return new.rewired(wiring, numbers)


def _unknown(name: str) -> InputError:
    if names_code(PurePath(name).name):
        return InputError(
            f"the routing {name} is code, which only --routing on the command line imports:"
            " a file never does, and in Python give the function itself"
        )
    if is_path(name):
        return InputError(f"the name of a routing table must end in .csv, and {name} does not")
    return unknown("routing", name, [*NAMES, "FILE.csv"])


def _default(network: Network) -> str:
    if (grid := network.lattice) and not (network.options.channels == 1 and _has_rings(grid)):
        # A square from a file is more likely meant as a mesh.
        cube = _is_hypercube(network) and (network.family or len(grid.sides) > 2)
        return "right-to-left" if cube else "dimension-order"
    short_of_vcs = network.family == "dragonfly" and network.options.channels == 1
    if network.regular and network.family in _USUAL and not short_of_vcs:
        return _USUAL[network.family]
    return "updown" if _too_large(network) else "balanced"


def _is_hypercube(network: Network) -> bool:
    if network.family:
        return network.family == "hypercube"
    return network.lattice is not None and set(network.lattice.sides) == {2}


def _has_rings(grid: Grid) -> bool:
    """A ring of four needs no dateline: even and odd nodes go half way round opposite ways."""
    return grid.wrap and max(grid.sides) > 4


def _by_arithmetic(network: Network, name: str, vcs: int | None) -> Routing:
    grid = network.lattice
    if grid is None:
        raise InputError(
            f"{name} routing is for lines, rings, meshes, tori and hypercubes with no fault, "
            f"and {network.name} is not one; leave --routing out"
        )
    dateline = _has_rings(grid) and vcs != 1
    descending = _DIMENSION_ORDERS.get(name, False)
    grid = replace(grid, descending=descending, dateline=dateline)
    routing = GridRouting(network, name, vcs or 1 + dateline, grid)
    return routing if network.addressed else routing.as_tables(_wiring(network))


def _with_choices(network: Network, name: str, vcs: int | None) -> Routing:
    """`adaptive` is the rule that allows most, for the mesh's dimensions and its VCs."""
    grid, rule = network.lattice, _PLANAR.get(name)
    if grid is None or grid.wrap or (rule and len(grid.sides) != 2):
        raise InputError(
            f"{name} routing is for meshes {'of two dimensions ' * bool(rule)}with no fault, and"
            f" {network.name} is not one; leave --routing out"
        )
    if name == "adaptive" and len(grid.sides) == 2:
        rule = AnyShortest if vcs and vcs > 1 else OddEven
    routing: GridRouting
    if rule:
        routing = PlanarRouting(
            network, name, vcs or rule.classes, rule(grid.sides, cells=grid.cells)
        )
    else:
        routing = GridRouting(network, name, vcs or 1, replace(grid, adaptive=True))
    return routing if network.addressed else with_all_choices(routing)


def _valiant(network: Network, vcs: int | None) -> Routing:
    """Each leg has the network's default routing for half of the VCs, by tables."""
    half = replace(network.options, routing=None, vcs=vcs and max(1, vcs // 2), planes=None)
    wiring, leg = _wiring(network), routing_for(replace(network, options=half))
    if isinstance(leg, GridRouting):
        leg = leg.as_tables(wiring)
    assert isinstance(leg, TableRouting)
    for source, target in leg.unreachable()[:1]:
        names = network.endpoint_names
        raise InputError(
            f"valiant routing needs a route between every two nodes, and {network.name} has none"
            f" from {names[source]} to {names[target]}; leave --routing out"
        )
    return ValiantRouting(network, leg, vcs or 2 * leg.vcs)


def _by_order(wiring: NumberedWiring, name: str, vcs: int | None) -> TableRouting:
    most = {"balanced": MOST_VCS, "shortest": limits.VCS, "updown": 1}[name]
    routing = layered(wiring, name, [vcs] if vcs else range(1, most + 1), name != "shortest")
    # One-way links may leave up*/down* no safe routes on one VC.
    return _by_order(wiring, name, 2) if name == "updown" and not vcs and routing.cycle else routing


def _on_demand(network: Network, name: str, vcs: int | None) -> Routing:
    """Only where one order is sure to join every pair."""
    if len(network.parts) == 1:
        orders = Orders(_any_wiring(network))
        needed = 1 if orders.two_way else 2
        if (vcs or needed) >= needed:
            return OnDemandRouting(orders, name, vcs or needed)
    raise table_limit(network, len(columns(network)[0]))


def _too_large(network: Network) -> bool:
    """Whether a whole table is beyond the limit."""
    return len(network.nodes) * len(columns(network)[0]) > limits.TABLE_ENTRIES


def _wiring(network: Network) -> NumberedWiring:
    """The arrays for a routing by whole tables, if those are within the limits."""
    if _too_large(network):
        raise table_limit(network, len(columns(network)[0]))
    return _any_wiring(network)


def _any_wiring(network: Network) -> NumberedWiring:
    what = f"{network.name} routes by tables, so its degree times VCs"
    channels = max(map(len, network.outgoing)) * (network.options.channels or 1)
    limits.within(what, channels, limits.ROUTER_CHANNELS, 0)
    return NumberedWiring(network)

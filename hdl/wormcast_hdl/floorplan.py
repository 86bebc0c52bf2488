"""A network as a plain list of parts, wires and constants.

The Amaranth component, the Verilog and the engine are all made from it. A port is named by its
path in a signature, joined with `__`.
"""

from collections import defaultdict
from dataclasses import dataclass

from amaranth.lib import wiring

from wormcast_hdl.flit import address_of, link_signature
from wormcast_hdl.lookahead import table_sizes
from wormcast_hdl.params import Config, Kind, Params
from wormcast_hdl.ports import trees
from wormcast_hdl.stage import Stage, stage_signature
from wormcast_hdl.table import contents
from wormcast_hdl.tile import Tile, tile_signature
from wormcast_hdl.token import MEMBERSHIP
from wormcast_hdl.tree import tree_wires
from wormcast_hdl.turns import local_ports


@dataclass(frozen=True)
class Floorplan:
    #: Each router's kind of tile, and then `None` for each stage of a long link.
    parts: list[Kind | None]
    #: (part, output, part, input)
    wires: list[tuple[int, str, int, str]]
    #: For each constant input, its value at each part that has it.
    constants: dict[str, dict[int, int]]


def part(config: Config, kind: Kind | None) -> wiring.Component:
    """A new circuit for a part."""
    return Tile(config, kind) if kind else Stage(config)


def part_signature(config: Config, kind: Kind | None) -> wiring.Signature:
    return tile_signature(config, kind) if kind else stage_signature(config)


def floorplan(params: Params) -> Floorplan:
    config = params.config
    plan = Floorplan(list(params.kinds), [], defaultdict(dict))
    signals = link_signature(config, config.vcs).members
    forward = {name: member.flow == wiring.Out for name, member in signals.items()}

    def join(source: int, output: int, target: int, slot: int) -> None:
        for name in signals:
            ends = (source, f"out{output}__{name}"), (target, f"in{slot}__{name}")
            driver, driven = ends if forward[name] else ends[::-1]
            plan.wires.append((*driver, *driven))

    def feeds(router: int, port: int, ahead: int) -> None:
        if config.grid:
            plan.constants[f"address{port}"][router] = address_of(config, ahead)
        for name, (rows, bits) in table_sizes(config).items():
            if not config.loadable(name):
                table = getattr(params, name).get((router, port), [])
                plan.constants[f"{name}{port}"][router] = contents(table, rows, bits)

    for link in params.connections:
        source, slot = link.source, link.source_slot
        feeds(source, slot, link.target)
        if config.vcs > 1:
            plan.constants[f"credits{slot}"][source] = config.buffer(link.latency)
        for _ in range(link.latency - 1):
            join(source, slot, len(plan.parts), 0)
            source, slot = len(plan.parts), 0
            plan.parts.append(None)
        join(source, slot, link.target, link.target_slot)
    for router, kind in enumerate(params.kinds):
        for port in local_ports(config, kind):
            feeds(router, port, router)
        if config.hosted:
            plan.constants["position"][router] = router
        if config.groups:
            plan.constants["root"][router] = int(router == 0)
    for name in trees(config):
        plan.wires.extend(tree_wires(name, config.routers))
    for number, (router, seat) in enumerate(params.endpoints):
        plan.constants[f"number{seat}"][router] = number
        if rows := params.memberships.get(number):
            packed = sum(row << group * MEMBERSHIP.size for group, row in enumerate(rows))
            plan.constants[f"memberships{seat}"][router] = packed
    return plan

"""Multicast by one packet that forks in the routers."""

from wormcast.collectives.base import Rooted
from wormcast.collectives.spanning import shortest_tree
from wormcast.schedule.hops import along
from wormcast.schedule.model import Block, Schedule, Transfer
from wormcast.topology.network import Network


def tree(network: Network, task: Rooted) -> Schedule:
    """One transfer on a tree of shortest paths: the farthest distance, plus the flits, less one.

    No schedule for one port is faster, since the farthest target takes in one flit a step.
    """
    root, targets = task.members(network)
    routers, item = network.endpoints, str(root)
    distance = network.distances(routers[root])
    links = shortest_tree(network, routers[root], [routers[t] for t in targets], distance)
    ports = network.options.ports or 1
    bound = max(
        (
            max(1, distance[routers[t]]) + (task.flits - 1) // network.lanes(t, ports)
            for t in targets
        ),
        default=0,
    )
    return Schedule(
        network=network,
        task=task,
        algorithm="tree",
        model="all-port" if task.flits == 1 else "streaming",
        ports=1,
        bound_steps=bound,
        bound_reason="the farthest target",
        inputs=(Block(item, root, 0, task.flits),),
        outputs=tuple(Block(item, target, 0, task.flits) for target in targets),
        transfers=(Transfer(item, 1, root, targets, along(links, 1)),) if targets else (),
    )

"""The data from which the page's script draws a network and the flits in it."""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from wormcast.collectives.long import Divisible
from wormcast.report.layout import RADIUS, layout
from wormcast.report.messages import item_names
from wormcast.report.runs import Run
from wormcast.runs.activity import COMPUTE, Activity, Spans, place_name, planned_flits
from wormcast.schedule.model import Schedule
from wormcast.schedule.timing import timing
from wormcast.sweeps.figures import Point
from wormcast.topology.names import counted
from wormcast.topology.network import Network


def geometry(network: Network) -> dict[str, Any]:
    """`nodes` are what is drawn; `homes` has the position among them of each of its `sites`."""
    places = layout(network)
    served, failed = set(network.endpoints), set(network.failed_nodes)
    nodes: list[dict[str, Any]] = []
    homes = {}
    for router, point in [*enumerate(places.routers), *places.exits.items()]:
        kind = "failed" if router in failed else "node" if router in served else "switch"
        homes[router] = len(nodes)
        nodes.append({"at": _rounded(point), "name": network.nodes[router], "kind": kind})
    beside = {}
    for endpoint, point in places.endpoints.items():
        beside[endpoint], name = len(nodes), network.endpoint_names[endpoint]
        router = network.endpoints[endpoint]
        nodes.append({"at": _rounded(point), "name": name, "kind": "endpoint", "router": router})
    return {
        "bounds": places.bounds,
        "radius": RADIUS,
        "nodes": nodes,
        "homes": [beside.get(e, homes[router]) for e, router in enumerate(network.sites)],
        "links": [
            {
                "curve": _rounded(places.curves[link]),
                "latency": network.cycles(link),
                "period": network.period(link),
                "name": place_name(network, -1, 0, index),
            }
            for index, link in enumerate(network.links)
        ],
        "failed": [
            {
                "curve": _rounded(places.curves[link]),
                "name": f"link {network.nodes[link.source]} -> {network.nodes[link.target]}",
            }
            for link in network.failed_links
        ],
    }


def _heat(flits: Sequence[int], stalls: Sequence[int], cycles: int | None) -> dict[str, Any]:
    """The use of each link over so many cycles, if they are known."""
    return {"flits": list(flits), "stalls": list(stalls), "cycles": cycles}


def run_scene(run: Run, place: int, most: int, *, compared: bool) -> dict[str, Any]:
    """The plan and the measurement of one run, on the network at that `place` in the page.

    Each has at most so many spans. The page may have `compared` it with other runs.
    """
    schedule, result = run
    network, activity = schedule.network, Activity.of(schedule, run.trace, most)
    places, tracks = activity.tracks()
    numbers = {item: number for number, item in enumerate(schedule.flits)}
    # Transfer -1 is a flit that no sequencer sent.
    item = np.array([*(numbers[transfer.item] for transfer in schedule.transfers), len(numbers)])
    spans = {
        kind: _packed(getattr(activity, kind), track, len(places), item)
        for kind, track in tracks.items()
    }
    if spans.get("measured") == spans["planned"]:
        spans["planned"] = "measured"
    names = item_names(schedule)
    items = [(item, names[item], flits) for item, flits in schedule.flits.items()]
    cycles = max(timing(schedule).cycles, result.measured_cycles if result else 0)
    use = None
    if not result:
        use = _heat(planned_flits(schedule).tolist(), [], cycles)
    elif result.link_flits:
        counts = result.link_flits, result.link_stalls
        flits, stalls = ([count[link] for link in network.links] for count in counts)
        # Other traffic is counted too, from before the start.
        alone = sum(flits) <= planned_flits(schedule).sum()
        use = _heat(flits, stalls, result.measured_cycles if alone else None)
    return {
        "network": place,
        "last": cycles if activity.cut is None else max(0, activity.cut - 1),
        "cut": activity.cut,
        "items": _deflated(json.dumps([*items, ("", "other traffic", 0)]).encode()),
        "bottleneck": _bottleneck(schedule, compared),
        "tracks": [
            {"link": link}
            if link >= 0
            else {
                "computes" if lane == COMPUTE else "endpoint": endpoint,
                "name": place_name(network, endpoint, lane, link),
            }
            for endpoint, lane, link in places
        ],
        "heat": use,
        **spans,
    }


def _bottleneck(schedule: Schedule, compared: bool) -> dict[str, Any] | None:
    """The cut that sets a schedule's bound, if one does.

    Long blocks have a bound in cycles too. A comparison states that one, and it alone allows for
    narrow links.
    """
    network, task, cut = schedule.network, schedule.task, set(schedule.bound_cut)
    bound, reason = counted(schedule.bound_steps, "step"), schedule.bound_reason
    if isinstance(task, Divisible) and task.flits > 1 and (compared or network.periods or not cut):
        least = task.cycle_bound(network)
        bound, reason, cut = counted(least.cycles, "cycle"), least.reason, set(least.cut)
    links = [number for number, link in enumerate(network.links) if link.key in cut]
    return {"links": links, "bound": bound, "reason": reason} if links else None


def load_scene(point: Point, network: int) -> dict[str, Any]:
    """The links' counters at one load of a sweep, on the network at that position in the page."""
    links = point.links or []
    flits, stalls = ([link[key] for link in links] for key in ("flits", "stalls"))
    cycles = next((round(link["flits"] / link["use"]) for link in links if link["flits"]), 0)
    return {"network": network, "heat": _heat(flits, stalls, cycles)}


def _packed(spans: Spans, track: Any, tracks: int, item: Any) -> str:
    """Little-endian 32-bit numbers, deflated, in Base64: where each track's spans begin, and then
    for all spans the step from the cycle of the one before, the flits, the item and the first flit.
    """
    columns = (
        np.searchsorted(track, np.arange(tracks + 1)),
        np.diff(spans["cycle"], prepend=0),
        spans["flits"],
        item[spans["transfer"]],
        spans["flit"],
    )
    return _deflated(np.concatenate(columns).astype("<i4").tobytes())


def _deflated(data: bytes) -> str:
    return b64encode(zlib.compress(data, 3)).decode()


def _rounded(points: Any) -> Any:
    return np.round(np.ravel(points), 3).tolist()

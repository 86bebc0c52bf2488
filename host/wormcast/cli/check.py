"""`wormcast check`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from math import isfinite
from typing import Any

from wormcast.cli import options, output_file
from wormcast.cli.hardware import add_option
from wormcast.cli.output import print_facts, print_json, print_table, working
from wormcast.errors import CheckError
from wormcast.routing import Proof, dependencies, parker, protect, prove
from wormcast.routing.proof import link_name
from wormcast.routing.protocol import APART, require_carried
from wormcast.topology.names import counted, first_few, printable
from wormcast.topology.network import Network
from wormcast.topology.reach import describe_parts
from wormcast.topology.system import system_of


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    add_option(parser, "groups")
    add_option(parser, "axi")
    options.add_using(parser)
    parser.add_argument(
        "--matrices", action="store_true", help="add the path lengths and the transitive closure"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=output_file,
        metavar="FILE",
        help="draw the cycle, or the busiest link",
    )
    parser.set_defaults(collective=None, collective_options=[])


def main(arguments: Namespace) -> int:
    saved = arguments.network.lower().endswith(".json")
    with working("proving"):
        if saved:
            proof, facts = _schedule(arguments)
        else:
            proof = prove(options.network_from(arguments).with_options(axi=arguments.axi))
            facts = {}
        network = proof.routing.network
        matrices = _matrices(network) if arguments.matrices else {}
        document, parts = _document(proof), _groups(proof)
        parts |= {} if saved else _axi(proof) | _calls(network)
    if arguments.output:
        from wormcast.report.drawing import draw

        marked = proof.cycle or ([proof.busiest] if proof.busiest else [])
        draw(network, arguments.output, links=[link for link, _ in marked])
    if arguments.json:
        print_json(facts | document | parts | matrices)
    else:
        print_facts(facts | _summary(proof, document) | parts)
        for title, matrix in matrices.items():
            names = list(map(printable, network.nodes))
            print(f"\n{title.replace('_', ' ')}:")
            print_table(["", *names], [[n, *row] for n, row in zip(names, matrix, strict=True)])

    if not proof.deadlock_free:
        raise CheckError(proof.hazard())
    # A schedule needs only its own paths, which the checker has seen to.
    if proof.unreachable and not saved:
        raise CheckError(_missing(proof))
    return 0


def _schedule(arguments: Namespace) -> tuple[Proof, dict[str, Any]]:
    """Load a saved schedule, which checks it, and prove its labels together with the routing."""
    try:
        schedule = options.schedule_from(arguments)
    except CheckError as error:
        if arguments.json:
            print_json({"legal": False, "problem": str(error)})
        raise
    network, proof = schedule.network, prove(schedule.network)
    keys = ("collective", "algorithm", "bound_steps", "steps")
    found = {key: getattr(schedule, key) for key in keys} | {"legal": True}
    if proof.deadlock_free:
        vcs, trees = protect(
            network, ([hop.link_key for hop in t.hops] for t in schedule.transfers)
        )
        proof, found["vcs_with_labels"] = prove(network, dependencies(network, trees)), vcs
    return proof, found


def _groups(proof: Proof) -> dict[str, Any]:
    """Prove the multicast groups together with the routing, and say on which VCs."""
    routing, network = proof.routing, proof.routing.network
    if not (groups := network.options.groups) or not proof.deadlock_free:
        return {}
    from wormcast.routing.groups import require_members, trees_for

    require_members(network, groups)
    hazard = trees_for(routing, (e for group in groups for e in group), routing.vcs, True).hazard
    facts = {"groups": len(groups), "vcs_with_groups": routing.vcs + bool(hazard)}
    return facts | ({"hazard_on_routed_vcs": hazard.words(network)} if hazard else {})


def _axi(proof: Proof) -> dict[str, Any]:
    """Prove the planes of AXI4 together with all that its ports may wait for."""
    routing = proof.routing
    if not (system := system_of(routing.network)) or not proof.deadlock_free:
        return {}
    require_carried(routing, system)
    return {
        "managers": len(system.managers),
        "subordinates": len(system.subordinates),
        "axi_planes": len(APART) * routing.network.options.built_as(routing.vcs)["planes"],
        "axi_deadlock_free": True,
    }


def _calls(network: Network) -> dict[str, Any]:
    """Refuse the calls that an export would refuse."""
    if not (listed := dict(network.options.parts).get("calls")):
        return {}
    from wormcast.calls import settled, trees_of
    from wormcast.export.call_header import require_free_names

    calls = settled(network, listed)
    trees_of(network, calls)
    require_free_names("wormcast_noc", [call for call in calls if not call.by_stream])
    return {"calls": len(calls)}


def _document(proof: Proof) -> dict[str, Any]:
    routing, network = proof.routing, proof.routing.network
    link, pairs = proof.busiest or (None, 0)
    cycle = [[k.source, k.target, vc, k.parallel] for k, vc in proof.cycle or ()]
    document = {
        "network": network.name,
        "routing": routing.name,
        "in_order": not routing.adaptive,
        "vcs": routing.vcs,
        "planes": network.options.built_as(routing.vcs)["planes"],
        "deadlock_free": proof.deadlock_free,
        "cycle": cycle or None,
        "unreachable": proof.unreachable,
        "stretch_mean": proof.stretch and proof.stretch.mean,
        "stretch_worst": proof.stretch and proof.stretch.worst,
        "busiest_link": link and link[:2],
        "busiest_link_pairs": pairs,
    }
    if network.family == "hypercube":
        document["efficient"] = network.regular or parker.efficient(network)
    return document


def _summary(proof: Proof, document: dict[str, Any]) -> dict[str, Any]:
    network = proof.routing.network
    facts = {
        "network": printable(network.name),
        **network.faults,
        "routing": printable(proof.routing.title),
        "channels": network.options.in_words(proof.routing.vcs),
        "deadlock_free": proof.deadlock_free,
        "unreachable_pairs": len(proof.unreachable),
    }
    if proof.stretch:
        facts["stretch"] = f"{proof.stretch.mean:.3f} in all, {proof.stretch.worst:.3g} at worst"
    if proof.busiest:
        link, pairs = proof.busiest
        facts["busiest_link"] = f"{link_name(network, link)}, {counted(pairs, 'pair')}"
    return facts | {key: document[key] for key in document.keys() & {"efficient"}}


def _matrices(network: Network) -> dict[str, list[list[int | None]]]:
    lengths = parker.path_lengths(network).tolist()
    return {
        "path_lengths": [
            [int(hops) if isfinite(hops) else None for hops in row] for row in lengths
        ],
        "closure": parker.closure(network).astype(int).tolist(),
    }


def _missing(proof: Proof) -> str:
    network, names = proof.routing.network, proof.routing.network.endpoint_names
    pairs = ", ".join(first_few([f"{names[a]} to {names[b]}" for a, b in proof.unreachable]))
    parts = f"; {network.name} has {describe_parts(network)}" if len(network.parts) > 1 else ""
    return printable(f"{proof.routing.name} routing has no route from {pairs}") + parts

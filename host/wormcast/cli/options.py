"""The arguments that several commands share."""

from __future__ import annotations

import re
import warnings
from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wormcast
from wormcast.cli.hardware import add_option
from wormcast.collectives import COLLECTIVES, by_name, refuse_foreign
from wormcast.errors import InputError
from wormcast.files import note_input
from wormcast.options import PUBLIC, dashed, flag
from wormcast.topology.sizes import require_buildable
from wormcast.usercode import imported, names_code

if TYPE_CHECKING:
    from wormcast.collectives.base import Collective
    from wormcast.schedule.model import Schedule
    from wormcast.topology.network import Network


#: The options that every command takes with a network.
ROUTER_OPTIONS = ("width", "depth", "vcs", "planes", "ports", "routing")
_FAULTS = {
    "fail_nodes": "nodes that do not work, such as 1,5,9-12",
    "fail_links": "links that do not work, such as 0:1,4:5",
}
HARDWARE = (*ROUTER_OPTIONS, "endpoints", *_FAULTS)


#: The options of networks and of collectives whose text is a list.
_LISTS = ("fail_nodes", "fail_links", "to", "selected", "periods", "collectives", "counts")


class _Joined(Action):
    """`--to 1 --to 5` is `--to 1,5`."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        before = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, ",".join(filter(None, (before, text))))


class _Each(Action):
    """`--each rows`, or `--each 0-3 --each 4-7`."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        before, word = getattr(namespace, self.dest, []), text in ("rows", "columns")
        if isinstance(before, str) or (word and before):
            raise InputError("--each is rows, or columns, or else repeated with lists of nodes")
        setattr(namespace, self.dest, text if word else [*before, text])


def action_for(name: str) -> Any:
    return _Each if name == "each" else _Joined if name in _LISTS else None


def add_network(parser: ArgumentParser, *, several: bool = False) -> None:
    """NETWORK, and the hardware options."""
    text = "a family such as mesh:8x8, or a file"
    parser.add_argument("network", metavar="NETWORK", nargs="+" if several else None, help=text)
    group = parser.add_argument_group("hardware")
    for name in ROUTER_OPTIONS:
        add_option(group, name)
    add_changes(group)


def add_changes(group: Any) -> None:
    """The options that change the network itself: more endpoints, and faults."""
    text = "endpoints on each router of a family that has one"
    group.add_argument("--endpoints", type=int, metavar="K", help=text)
    for name, text in _FAULTS.items():
        group.add_argument(flag(name), action=_Joined, metavar="LIST", help=text)


def hardware_from(arguments: Namespace) -> dict[str, Any]:
    """The hardware options that were given."""
    given = {name: value for name in HARDWARE if (value := getattr(arguments, name)) is not None}
    if "routing" in given:
        given["routing"] = code_or_name("routing", given["routing"])
    return given


def code_or_name(kind: str, text: str | None) -> Any:
    """The user's function, if the text is `module:Name`. Any other text is left as it is."""
    if text is None or not names_code(text):
        return text
    if not callable(found := imported(kind, text)):
        raise InputError(f"the {kind} {text} is neither a function nor a class")
    return found


def network_from(arguments: Namespace, spec: Network | None = None) -> Network:
    """The network that the arguments name, or `spec`. Their faults and groups add to its own."""
    network = wormcast.network(spec or arguments.network, **hardware_from(arguments))
    note_routing_table(network)
    groups = getattr(arguments, "groups", None)
    return network.with_options(groups=groups and [*network.options.groups, *groups])


def note_routing_table(network: Network) -> None:
    """It is part of the user's network, even for a command that does not come to read it."""
    if (routing := network.options.routing) and routing.lower().endswith(".csv"):
        note_input(routing)


def add_using(parser: ArgumentParser) -> None:
    text = "a collective of your own that a saved schedule uses; repeatable"
    parser.add_argument("--using", action="append", default=[], metavar="MODULE:CLASS", help=text)


def class_of(name: str) -> type[Collective]:
    """The collective with this name, or the user's `module:Class`."""
    from wormcast.collectives.base import require_class

    if _is_toml(name):
        return by_name("workload")
    if names_code(name):
        return require_class(imported("collective", name))
    if ":" in name or Path(name).suffix:
        raise InputError(
            f"{name} is not a collective: name the network first, and then a collective or a"
            " workload's .toml file"
        )
    return by_name(name)


def _is_toml(word: str) -> bool:
    return word.lower().endswith(".toml")


def saved_schedule(path: str | Path, arguments: Namespace) -> Schedule:
    note_input(path)
    schedule = wormcast.load(path, *map(class_of, arguments.using))
    note_routing_table(schedule.network)
    return schedule


def add_collective(parser: ArgumentParser, argv: Sequence[str], *, optional: bool = False) -> None:
    """COLLECTIVE, and the options of the one that `argv` names: the fields of its class."""
    # After an option, or as the network, a word such as `a:b` is no class and is not imported.
    named = [word for word in argv if word in COLLECTIVES] or [
        word
        for before, word in pairwise(argv)
        if names_code(word) and (before in ("--json", "--") or not re.fullmatch("-[^=]*", before))
    ][-1:]
    named = named or ["workload"] * any(map(_is_toml, argv[1:]))
    # argparse takes an optional positional for absent as soon as an option follows the network.
    parser.add_argument(
        "collective",
        metavar="COLLECTIVE",
        nargs="?" if optional and not named else None,
        help=f"{', '.join(COLLECTIVES)}, module:Class, or a workload's FILE.toml;"
        " name one with --help to see its options",
    )
    named = named or ["poll"]
    options = {option.name: option for name in named for option in fields(class_of(name))}
    parser.set_defaults(collective_options=list(options))
    group = parser.add_argument_group(named[0])
    for name, option in options.items():
        kind = option.metadata.get("type", int if option.type in (int, "int") else str)
        how: dict[str, Any] = {"type": kind, "metavar": option.metadata.get("metavar")}
        how["action"] = action_for(name)
        if isinstance(option.default, bool):
            how = {"action": BooleanOptionalAction}
        group.add_argument(dashed(name), default=SUPPRESS, help=option.metadata.get("help"), **how)
    if "root" not in options:
        parser.add_argument("--root", dest="needless_root", help=SUPPRESS)
    group.add_argument("--effort", type=int, default=1, help="let planners search N times longer")
    if optional:
        add_using(parser)


def collective_from(arguments: Namespace) -> Collective:
    given = {k: v for k, v in vars(arguments).items() if k in arguments.collective_options}
    kind = class_of(arguments.collective)
    if _is_toml(arguments.collective):
        given["steps"] = arguments.collective
    if given.get("to") == "":
        raise InputError("--to is empty: list some nodes, or leave it out")
    if getattr(arguments, "needless_root", None) is not None:
        warnings.warn(f"{kind.name} has no root, so --root changes nothing", stacklevel=1)
    return kind.from_options(given)


def refuse_elsewhere(given: str, command: str, arguments: Namespace) -> None:
    """An option of another collective or command is no misspelling of one that this has."""
    plain = given.replace("--no-", "--", 1)
    if getattr(arguments, "collective", None) in COLLECTIVES:
        refuse_foreign(plain.removeprefix("--").replace("-", "_"), arguments.collective, given)
    for name in PUBLIC:
        if plain == flag(name):
            raise InputError(
                f"`{command}` does not take {given}: it is a flag of `verilog`, and the key"
                f" `{name}` of a network's TOML file"
            )


def add_algorithm(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--algorithm",
        metavar="NAME",
        help="a name, or module:function (default: the one that takes the fewest cycles)",
    )


def planning_from(arguments: Namespace) -> dict[str, Any]:
    """The keywords that say how to plan."""
    return {"algorithm": code_or_name("algorithm", arguments.algorithm), "effort": arguments.effort}


def schedule_from(arguments: Namespace, *, to_run: bool = False) -> Schedule:
    """The schedule that the arguments ask for, or the saved one that they name."""
    if arguments.collective:
        task, network = collective_from(arguments), network_from(arguments)
        if to_run:
            from wormcast.collectives.each import resolve

            require_buildable(network)
            resolve(task, network).require_room(network)
            if network.options.parts:
                from wormcast.runs.limited import schedules_within

                return next(schedules_within(network, task, **planning_from(arguments)))
        return wormcast.plan(network, task, **planning_from(arguments))
    if not arguments.network.lower().endswith(".json"):
        raise InputError(
            "name a network and then a collective or a workload's file, or else give a saved"
            " schedule's .json"
        )
    for name in (*HARDWARE, *arguments.collective_options, "algorithm"):
        if getattr(arguments, name, None) is not None:
            raise InputError(f"a saved schedule has its own {dashed(name)}: plan it again instead")
    return saved_schedule(arguments.network, arguments)


def add_device(parser: ArgumentParser) -> None:
    """Where to run, and on what data."""
    group = parser.add_argument_group("running")
    group.add_argument("--device", default="engine", help="engine, icarus, verilator, serial:PORT")
    text = "or for a workload FILE.npz (default: random words)"
    group.add_argument("--data", type=Path, metavar="FILE.npy", help=text)
    if "seed" not in parser.get_default("collective_options"):
        group.add_argument("--seed", type=int, help="of the random words")
    parser.set_defaults(seed=0)


def data_from(arguments: Namespace) -> Any:
    if arguments.data is None:
        return None
    from zipfile import BadZipFile

    from numpy.lib.format import open_memmap
    from numpy.lib.npyio import NpzFile

    note_input(arguments.data)
    kind = ".npz" if arguments.data.suffix.lower() == ".npz" else ".npy"
    try:
        if kind == ".npz":
            with NpzFile(arguments.data) as arrays:
                return dict(arrays)
        return open_memmap(arguments.data, mode="r")
    except (ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{arguments.data} is not a {kind} file of numbers: {error}") from None

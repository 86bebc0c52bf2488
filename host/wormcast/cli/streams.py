"""The arguments for the stream ports."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from wormcast.cli.options import flag
from wormcast.streams import StreamOptions


def add_groups(parser: Any) -> None:
    parser.add_argument(
        "--group",
        action="append",
        dest="groups",
        metavar="LIST",
        help="a multicast group, such as 1,5,9, with the next free TDEST; repeatable",
    )


def add_streams(parser: ArgumentParser) -> None:
    """`--group`, which is for the network, and the fields of `StreamOptions`."""
    group = parser.add_argument_group("stream ports")
    add_groups(group)
    for option in fields(StreamOptions):
        name, how = option.name, dict(option.metadata)
        if isinstance(option.default, bool):
            how = {"action": "store_true", "help": how["help"]}
        elif isinstance(option.default, int):
            how["type"] = int
        else:
            name, how["action"] = name.removesuffix("s"), "append"
        group.add_argument(flag(name), dest=option.name, default=SUPPRESS, **how)


def streams_from(arguments: Namespace) -> dict[str, Any]:
    """The fields of `StreamOptions` that were given."""
    names = {option.name for option in fields(StreamOptions)}
    return {name: value for name, value in vars(arguments).items() if name in names}

"""`wormcast verilog`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import wormcast
from wormcast.cli import options
from wormcast.cli.output import print_json, working
from wormcast.cli.streams import add_streams, streams_from


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    options.add_network(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", required=True)
    parser.add_argument("--name", default="wormcast_noc", help="of the file and its top module")
    parser.add_argument("--no-tid", action="store_true", help="do not carry the sender's number")
    parser.add_argument("--router", metavar="NODE", help="only this router, with links as ports")
    add_streams(parser)


def main(arguments: Namespace) -> int:
    network = options.network_from(arguments, groups=arguments.groups)
    with working("writing Verilog"):
        path = wormcast.verilog(
            network,
            arguments.output,
            name=arguments.name,
            tid=not arguments.no_tid,
            router=arguments.router,
            **streams_from(arguments),
        )
    if arguments.json:
        print_json({"verilog": str(path), "top": arguments.name})
    else:
        print(path)
    return 0

"""The `wormcast` command. Each subcommand is a module, imported only when it is called.

A module has `add_arguments(parser, argv)`, and `main(arguments)`, which gives the exit status.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from wormcast.errors import CheckError, InputError, unknown

COMMANDS = {
    "run": "plan a collective, run it on the RTL, check its data and compare the cycles",
    "plan": "make a collective's schedule, and build no hardware",
    "compare": "run every algorithm that applies, on one network or several, side by side",
    "show": "describe or draw a network",
    "route": "print the path that the hardware takes",
    "check": "prove a network free of deadlock, or a saved schedule legal",
    "sweep": "measure latency against load, on the RTL",
    "verilog": "write a network as Verilog",
    "build": "make a bitstream for an FPGA board",
    "board": "serve a build, simulated, on a pseudo-terminal",
}


class _Single(argparse.Action):
    """An option with one value. The last counts, but not silently."""

    given = None

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if flag and self.given not in (None, value):
            warnings.warn(f"{flag} takes one value: {value} replaces {self.given}", stacklevel=1)
        self.given = value
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 0; 1 when a check fails; 2 for bad input."""
    warnings.formatwarning = lambda message, *_, **__: f"wormcast: note: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
    except InputError as error:
        return _fail(error, 2)
    except CheckError as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return status


def _fail(message: object, status: int) -> int:
    print(f"wormcast: {message}", file=sys.stderr)
    return status


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] in ("-h", "--help"):
        print("usage: wormcast COMMAND ... (wormcast COMMAND --help says more)\n")
        print(*(f"  {name:9}{purpose}" for name, purpose in COMMANDS.items()), sep="\n")
        return 0 if argv else 2
    if argv[0] == "--version":
        print("wormcast", import_module("importlib.metadata").version("wormcast"))
        return 0
    name, *rest = argv
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = import_module(f"{__name__}.{name}")
    parser = Parser(f"wormcast {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.register("action", None, _Single)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    command.add_arguments(parser, rest)
    # Options may stand between several networks, but argparse's way of allowing that drops a `--`.
    parse = parser.parse_known_args if "--" in rest else parser.parse_known_intermixed_args
    arguments, extra = parse(rest)
    for word in extra:
        if word.startswith("-"):
            raise unknown("option", word.partition("=")[0], parser._option_string_actions)
    if extra:
        parser.error(f"unexpected argument {extra[0]!r}")
    status: int = command.main(arguments)
    return status

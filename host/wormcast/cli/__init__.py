"""The `wormcast` command. Each subcommand is a module, imported only when it is called.

A module has `add_arguments(parser, argv)`, and `main(arguments)`, which gives the exit status.
"""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from wormcast.errors import CheckError, InputError, unknown

if TYPE_CHECKING:
    from pathlib import Path

COMMANDS = {
    "run": "plan a collective, run it on the RTL, check its data and compare the cycles",
    "plan": "make a collective's schedule, and build no hardware",
    "compare": "run every algorithm that applies, on one network or several, side by side",
    "show": "describe or draw a network",
    "route": "print the path that the hardware takes",
    "check": "prove a network free of deadlock, or a saved schedule legal",
    "sweep": "measure latency against load, on the RTL",
    "loop": "measure round trips and completion time of requests, or of a trace, on the RTL",
    "place": "put an application's tasks on nodes, and rank networks for it",
    "verilog": "write a network as Verilog",
    "size": "tell the LUTs, flip-flops and RAM of that Verilog, and its clock rate",
    "build": "make a bitstream for an FPGA board",
    "board": "serve a build, simulated, on a pseudo-terminal",
    "example": "copy one of the manual's examples into the current folder",
}


def output_file(text: str) -> "Path":
    """The type of an option that names a file to write. It is checked before the command runs."""
    from pathlib import Path

    return Path(text)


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
    # On its way out, Python would otherwise search the whole circuit for garbage.
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"wormcast: note: {message}\n"
    # Amaranth would name each part of the hardware that an interrupted command leaves unbuilt.
    warnings.filterwarnings("ignore", ".* created but never used")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None and sys.argv[1:2] in (["plan"], ["run"]):
        # These make millions of objects that are needed to the end, so collecting only takes time.
        gc.disable()
    try:
        with _unwinding_on_signals():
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


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP end a command as Ctrl-C does, so that its scratch files go."""

    def end(number: int, _: object) -> NoReturn:
        # A second signal must not break into the clean-up.
        signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + number)

    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            # Only the main thread may set a handler, and `nohup` has made its own choice.
            fatal = signal.getsignal(number) == signal.SIG_DFL
            if fatal and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, number, signal.signal(number, end))
        yield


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
    from wormcast.files import one_command

    with one_command():
        return _command(name, rest)


def _parser(name: str, rest: list[str]) -> Parser:
    parser = Parser(f"wormcast {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.register("action", None, _Single)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    import_module(f"{__name__}.{name}").add_arguments(parser, rest)
    return parser


def _command(name: str, rest: list[str]) -> int:
    from wormcast.files import note_output

    parser = _parser(name, rest)
    _require_commas(parser, rest)
    # Options may stand between several networks, but argparse's way of allowing that drops a `--`.
    parse = parser.parse_known_args if "--" in rest else parser.parse_known_intermixed_args
    arguments, extra = parse(rest)
    for word in extra:
        if word.startswith("-"):
            from wormcast.cli.options import refuse_elsewhere

            refuse_elsewhere(given := word.partition("=")[0], name, arguments)
            _refuse_other_commands(given, name)
            raise unknown("option", given, parser._option_string_actions)
    if extra:
        parser.error(f"unexpected argument {extra[0]!r}")
    for action in parser._actions:
        if action.type is output_file and (path := getattr(arguments, action.dest, None)):
            note_output(path, action.option_strings[0])
    status: int = import_module(f"{__name__}.{name}").main(arguments)
    return status


def _require_commas(parser: Parser, words: list[str]) -> None:
    """In `--loads 0.1 0.2`, the second value would be taken for a network."""
    from wormcast.files import is_path

    for flag, first, second in zip(words, words[1:], words[2:], strict=False):
        action = parser._option_string_actions.get(flag)
        takes_list = action and str(action.metavar).endswith(",...")
        if takes_list and not (second.startswith("-") or ":" in second or is_path(second)):
            raise InputError(
                f"{second!r} is not a network: separate an option's values with commas, as in"
                f" {flag} {first},{second}"
            )


def _refuse_other_commands(flag: str, name: str) -> None:
    """An option of another command is no misspelling of one that this has."""
    if owners := [each for each in COMMANDS if flag in _parser(each, [])._option_string_actions]:
        raise InputError(f"`{name}` does not take {flag}: it is for {', '.join(owners)}")

"""`wormcast example`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from shutil import copy, copytree

from wormcast.cli.output import print_json
from wormcast.errors import InputError, unknown


def add_arguments(parser: ArgumentParser, argv: Sequence[str]) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="left out, all are listed")


def main(arguments: Namespace) -> int:
    examples = {path.stem: path for path in sorted(_folder().glob("[a-z]*"))}
    if arguments.name is None:
        names = list(examples)
    elif source := examples.get(arguments.name.removesuffix(".py")):
        if Path(source.name).exists():
            raise InputError(f"{source.name} is here already: remove it, or use another folder")
        (copytree if source.is_dir() else copy)(source, source.name)
        names = [source.name]
    else:
        raise unknown("example", arguments.name, examples)
    if arguments.json:
        print_json({"examples": names})
    else:
        print(*names, sep="\n")
    return 0


def _folder() -> Path:
    """A wheel has the examples inside the package, and a checkout has them at its top."""
    package = Path(__file__).parents[1]
    installed = package / "examples"
    return installed if installed.is_dir() else package.parents[1] / "examples"

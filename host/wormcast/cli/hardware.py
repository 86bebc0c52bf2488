"""The flags of the hardware's options, which follow from their declarations."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from typing import Any

from wormcast.options import DECLARED, OF_PARTS, PARTS, PUBLIC, flag


def how_to_parse(name: str) -> dict[str, Any]:
    """The arguments of `add_argument` for an option. One that is not given is `None`."""
    default, rules = DECLARED[name].default, DECLARED[name].metadata
    how = {"dest": name, "help": rules["help"]}
    if isinstance(default, bool):
        return how | {"action": BooleanOptionalAction}
    how["metavar"] = rules["value"]
    if rules["flag"]:
        return how | {"action": "append", "help": f"{rules['help']}; repeatable"}
    if default:
        how["help"] += f" (usually {default})"
    return how | {"type": int if rules["most"] and "|" not in rules["value"] else str}


def add_option(group: Any, name: str) -> None:
    group.add_argument(flag(name), **how_to_parse(name))


def add_parts(parser: ArgumentParser, *parts: str, always: str = "") -> None:
    """The flags of some parts of the hardware, and their switches, but for the one `always` on."""
    for record, title, switch in map(PARTS.__getitem__, parts):
        group = parser.add_argument_group(title)
        for name in (switch, *(each.name for each in fields(record))):
            if name in PUBLIC and name != always:
                add_option(group, name)


def parts_from(arguments: Namespace) -> dict[str, Any]:
    """The parts' options that were given."""
    given = {name: getattr(arguments, name, None) for name in OF_PARTS}
    return {name: value for name, value in given.items() if value is not None}

"""What an export's Verilog says of itself: its version, its options and the user's names."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from textwrap import wrap
from typing import Any

from wormcast.hardware import Hardware
from wormcast.options import DECLARED
from wormcast_hdl.emit.identifiers import quoted
from wormcast_hdl.emit.outer import Presentation


def presentation(hardware: Hardware, name: str) -> Presentation:
    network = hardware.network
    names = [[router] for router in network.nodes]
    for endpoint, (router, _) in zip(network.endpoint_names, hardware.seats, strict=True):
        names[router] += [endpoint] * (endpoint != names[router][0])
    given = [[each for each in own if not each.isdecimal()] for own in names]
    header = [
        f"{name}: a network-on-chip, written by Wormcast {version('wormcast')}.",
        "To change it, export it again.",
        "",
        f"network = {quoted(network.title)}",
        *(
            line
            for option in _options(hardware)
            for line in wrap(option, 96, subsequent_indent="  ")
        ),
        "All other options have their defaults.",
    ]
    shown = given if hardware.config.planes else []
    return Presentation(header, shown, hardware.description.pins.reset_low)


def _options(hardware: Hardware) -> Iterator[str]:
    """The routers' options as they were settled, and any other option that was given."""
    options, routed = hardware.description.whole_network().options, hardware.config.planes
    chosen: dict[str, Any] = {"width": options.width}
    if routed:
        chosen |= {"routing": hardware.routing.name, "depth": hardware.plane.depth}
    for name in ("vcs", "planes", "ports", "groups"):
        chosen |= {name: value} if (value := getattr(options, name)) else {}
    for name, value in options.parts:
        listed = isinstance(value, tuple) and value and is_dataclass(value[0])
        if listed:
            chosen |= {f"{name}[{number}]": each for number, each in enumerate(value)}
        elif DECLARED[name].metadata["help"]:
            chosen[name] = value
    return (f"{name} = {_spelled(value)}" for name, value in chosen.items())


def _spelled(value: Any) -> str:
    """Much as in a TOML file, but nodes go by their numbers."""
    if is_dataclass(value):
        own = ((f.name, getattr(value, f.name), f.default) for f in fields(value))
        return f"{{ {', '.join(f'{k} = {_spelled(v)}' for k, v, usual in own if v != usual)} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, str):
        return quoted(value)
    return f"{value:#x}" if isinstance(value, int) and value >= 1 << 16 else str(value).lower()

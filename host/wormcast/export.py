"""Writing a network's Verilog."""

import re
from pathlib import Path
from typing import Any

from wormcast import topology
from wormcast.errors import InputError
from wormcast.files import replacing
from wormcast.streams import StreamOptions
from wormcast.streams.design import stream_hardware
from wormcast_hdl.crossing import constraints, sdc_constraints
from wormcast_hdl.verilog import network_verilog, router_verilog


def verilog(
    network: Any,
    folder: str | Path,
    *,
    name: str = "wormcast_noc",
    tid: bool = True,
    router: int | str | None = None,
    **options: Any,
) -> Path:
    """Write `folder/name.v`, whose top module is `name`: the network, or only one `router`.

    `options` are those of `network`, and the fields of `StreamOptions`.
    """
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name a Verilog module: use letters, digits and _")
    streams = StreamOptions.take(options)
    hardware = stream_hardware(topology.network(network, **options), streams, tid=tid)
    if router is None:
        text = network_verilog(hardware.params, name)
    elif hardware.config.clocks:
        raise InputError("clock crossings are not part of a router: leave out --clocks or --router")
    else:
        text = router_verilog(hardware.params, hardware.network.router(router), name)
    path = Path(folder) / f"{name}.v"
    with replacing(path) as scratch:
        scratch.write_text(text, newline="\n")
    if hardware.config.clocks:
        for suffix, write in ((".xdc", constraints), (".sdc", sdc_constraints)):
            with replacing(path.with_suffix(suffix)) as scratch:
                scratch.write_text(write(hardware.params, name), newline="\n")
    return path

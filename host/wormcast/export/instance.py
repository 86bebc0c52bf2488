"""What puts an export into a user's design: an instance to copy, and a FuseSoC core file."""

from collections.abc import Collection

from wormcast_hdl.noc import flat_ports, noc_signature
from wormcast_hdl.params import Params


def top_ports(params: Params) -> dict[str, tuple[str, int]]:
    """The direction and the width of each port of the top module."""
    ports = {"clk": ("i", 1), "rst": ("i", 1)} | flat_ports(noc_signature(params))
    return {
        path.replace("__", "_"): ("input" if flow == "i" else "output", width)
        for path, (flow, width) in ports.items()
    }


def instance(params: Params, name: str) -> str:
    """A wire for each port but the clock and the reset, and the instance."""
    ports = top_ports(params)
    wires = (
        f"wire {f'[{width - 1}:0] ' * (width > 1)}{port};  // {direction}\n"
        for port, (direction, width) in ports.items()
        if port not in ("clk", "rst")
    )
    joined = ",\n".join(f"  .{port}({port})" for port in ports)
    return f"{''.join(wires)}\n{name} {name}_i (\n{joined}\n);\n"


def template(params: Params, name: str) -> str:
    return (
        f"// An instance of {name}, to copy or to include in a module that has clk and rst.\n"
        "// Drive each input, with 0 if you do not use it.\n" + instance(params, name)
    )


def core_file(name: str, files: Collection[str]) -> str:
    """In FuseSoC's CAPI2 format. Constraints are only copied, as they must be given a scope."""
    copied = [file for file in files if file.endswith((".xdc", ".sdc"))]
    constraints = "".join(
        f"      - {file}: {{file_type: user, copyto: {file}}}\n" for file in copied
    )
    return f"""\
CAPI=2:
name: "::{name}:0"
description: A network-on-chip made by Wormcast
filesets:
  rtl:
    file_type: verilogSource-2005
    files:
      - {name}.v
{constraints}\
  tb:
    file_type: verilogSource-2005
    files:
      - {name}_tb.v
targets:
  default:
    filesets: [rtl]
    toplevel: "{name}"
  lint:
    filesets: [rtl]
    toplevel: "{name}"
    flow: lint
    flow_options: {{tool: verilator}}
  sim:
    filesets: [rtl, tb]
    toplevel: {name}_tb
    flow: sim
    flow_options: {{tool: icarus}}
"""

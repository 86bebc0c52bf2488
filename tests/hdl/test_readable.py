# amaranth: UnusedElaboratable=no
"""The Verilog writer: that it is right, and that a reviewer and Vivado can read what it writes."""

import random
import re
from importlib.metadata import version

import networkx as nx
import pytest
from amaranth import Fragment

import wormcast as wc
from engine.circuits import Random, leaves, reference, word
from tools import icarus, slow
from wormcast_hdl.emit.verilog import component_verilog

CYCLES = 24


def simulated(folder, seed, damage=str):
    """A random circuit's outputs in each cycle: by Icarus, and by Amaranth's own simulator."""
    rng, circuit = random.Random(seed), Random(seed, plain=True)
    ports = {name.replace("__", "_"): len(value) for name, value in leaves(circuit).items()}
    inputs = {n: [[word(rng, ports[n])] for _ in range(CYCLES)] for n in circuit.ins}
    inputs["reset"] = [int(cycle == 11) for cycle in range(CYCLES)]
    outputs = {name: name.replace("__", "_") for name in (*circuit.outs, "link_out__0__flit")}
    trace = reference([circuit], [], inputs, outputs, CYCLES)
    expected = [
        [trace[n][cycle][0] % (1 << ports[port]) for n, port in outputs.items()]
        for cycle in range(CYCLES)
    ]
    text = damage(component_verilog(Random(seed, plain=True), "dut"))
    # An export has no initial values, so give the registers those of the simulation.
    lines = [f"dut.{name} = {init};" for name, init in initial_values(seed, text)]
    for cycle in range(CYCLES):
        lines += [f"{n} = {ports[n]}'d{inputs[n][cycle][0]};" for n in circuit.ins]
        lines.append(f"rst = {inputs['reset'][cycle]}; #1 clk = 1; #1 clk = 0;")
        lines.append(f'$display("{" %0d" * len(outputs)}", {", ".join(outputs.values())});')
    declared = (
        f"{'reg' if n in circuit.ins else 'wire'} [{bits - 1}:0] {n}{' = 0' * ('link_in' in n)};"
        for n, bits in ports.items()
    )
    joined = ", ".join(f".{name}({name})" for name in ("clk", "rst", *ports))
    (folder / "all.v").write_text(
        f"{text} module tb; reg clk = 0, rst; {' '.join(declared)} dut dut({joined});"
        f" initial begin {' '.join(lines)} end endmodule"
    )
    return [line.split() for line in icarus(folder, "all.v").splitlines()], [
        list(map(str, row)) for row in expected
    ]


def initial_values(seed, text):
    for statement in Fragment.get(Random(seed, plain=True), None).statements["sync"]:
        for signal in statement._lhs_signals():
            name = signal.name.replace("__", "_")
            if re.search(rf"\breg (\S+ )?{name};", text):
                yield name, f"{len(signal)}'d{signal.init}"


@pytest.mark.parametrize("seed", [*range(10, 20), *map(slow, range(20, 150))])
def test_random_circuits_do_what_amaranths_simulator_does(tmp_path, seed):
    seen, expected = simulated(tmp_path, seed)
    assert seen == expected


def test_the_comparison_sees_a_wrong_operator(tmp_path):
    seen, expected = simulated(tmp_path, 0, lambda text: text.replace(" ^ ", " | "))
    assert len(seen) == CYCLES and seen != expected


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    options = {"collectives": True, "clocks": True, "counters": True, "groups": ["0,1"]}
    return wc.verilog("ring:3", tmp_path_factory.mktemp("rich"), reset_low=True, **options)


def test_every_register_and_port_has_a_name_and_most_wires(rich):
    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", rich.read_text())
    assert "\\" not in text and not re.search(r"\$(?!signed)", text)
    declared = re.findall(r"(?m)^ *(input |output )?(wire|reg) (?:\[\d+:0\] )?(\w+)", text)
    nameless = r"(?:\w+_tmp\d+|net|signal|like)(?:_v\d+)?"
    anonymous = [(port, kind) for port, kind, name in declared if re.fullmatch(nameless, name)]
    assert set(anonymous) == {("", "wire")} and len(anonymous) < 0.05 * len(declared)


def test_the_header_says_what_made_it(rich):
    header = rich.read_text().partition("\n\n")[0]
    assert f"Wormcast {version('wormcast')}" in header
    for line in ('network = "ring:3"', "width = 32", "collectives = true", "groups = [[0, 1]]"):
        assert f"// {line}\n" in header


def test_vivado_is_told_each_buss_clock_and_the_polarity_of_its_reset(rich):
    top = rich.read_text().partition("endmodule")[0]
    found = re.findall(r"((?:  \(\* .* \*\)\n)*)  (?:input|output) (?:\S+ )?(\w+);", top)
    of = {port: re.findall(r'X_INTERFACE_\w+ = "(.*)"', lines) for lines, port in found}
    assert of["clk"] == [
        "xilinx.com:signal:clock:1.0 clk CLK",
        "ASSOCIATED_BUSIF s0_axil:s1_axil:s2_axil:cfg_axil, ASSOCIATED_RESET rst_n",
    ]
    assert of["clk1"][1] == "ASSOCIATED_BUSIF s1_axis:m1_axis, ASSOCIATED_RESET rst1_n"
    assert of["rst_n"] == ["xilinx.com:signal:reset:1.0 rst_n RST", "POLARITY ACTIVE_LOW"]
    assert of["m2_axis_tid"] == ["xilinx.com:interface:axis:1.0 m2_axis TID"]
    assert of["cfg_axil_awaddr"] == [
        "xilinx.com:interface:aximm:1.0 cfg_axil AWADDR",
        "PROTOCOL AXI4LITE",
    ]
    assert all(of[port] for port in of if "_axi" in port) and not of["start0"]


def test_an_active_low_reset_reaches_every_file(rich):
    assert icarus(rich.parent, "wormcast_noc_tb.v", rich.name).startswith("PASS")
    assert ".rst_n(rst_n)" in rich.with_name("wormcast_noc_instance.vh").read_text()
    sheet = rich.with_suffix(".md").read_text()
    assert "active low" in sheet and "| `rst<i>_n` | output | 1 |" in sheet


def test_nodes_keep_their_users_names_as_text(tmp_path):
    names = ["cpu", "DDR 0", "*/ synthesis translate_off `x\\", "été", "cpu!"]
    path = wc.verilog(nx.path_graph(names), tmp_path, width=8)
    text, sheet = path.read_text(), path.with_suffix(".md").read_text()
    assert re.search(r'// Node "DDR 0"\n  wormcast_noc_tile\d node1__DDR_0 \(', text)
    assert "| DDR 0 | 1 | `node1__DDR_0` | `s1_axis`, `m1_axis` |" in sheet
    assert text.isascii() and not re.search(r"//.*(translate_off|\*/|`x)", text)
    assert icarus(tmp_path, "wormcast_noc_tb.v", path.name).startswith("PASS")

"""Routers that are exported one by one, and wired up as their headers say."""

import re
from pathlib import Path

import pytest

import wormcast as wc
from tools import lint
from wormcast.cli import main
from wormcast_sim.cocotb import run_tests

BENCH = Path(__file__).with_name("streams_bench.py")


def ports_of(text, module):
    """{name: (direction, range)}"""
    top = re.search(rf"(?ms)^module {module}\(.*?^endmodule", text)[0]
    found = re.findall(r"(?m)^ *(input|output) (\[\d+:0\] )?(\w+);", top)
    return {name: (direction, bits) for direction, bits, name in found}


def statements(text, tile):
    """The lines of a tile's module. Those within it are numbered anew in each file, so their
    lines stand in place of their names."""
    modules = "".join(re.findall(rf"(?ms)^module .?{tile}\b.*?^endmodule", text))
    lines = modules.replace(tile, "")
    shared = r"\bwormcast_noc_[a-z_]+\d+\b"
    inner = [line for name in re.findall(shared, lines) for line in statements(text, name)]
    return sorted(re.sub(shared, "", lines).splitlines() + inner)


def assemble(spec, folder, **options):
    """The files of a network that is made of single routers."""
    routers = range(len(wc.network(spec).nodes))
    files = [wc.verilog(spec, folder, name=f"r{r}", router=r, **options) for r in routers]
    outer, wires, instances = {}, {}, []
    for router, file in enumerate(files):
        text, joints = file.read_text(), []
        notes = re.findall(r"// router (\d+) (\w+) -> router (\d+) (\w+)", text)
        sources = {port: f"r{r}_{out}" for r, out, to, port in notes if int(to) == router}
        for name, (direction, bits) in ports_of(text, f"r{router}").items():
            link, _, signal = name.partition("_")
            if "axis" in name or name in ("clk", "rst"):
                outer[net := name] = f"{direction} {bits}{name}"
            else:
                net = f"{sources[link]}_{signal}" if link in sources else f"r{router}_{name}"
                net = sources.get(name, net)
                wires[net] = f"wire {bits}{net};"
            joints.append(f".{name}({net})")
        instances.append(f"r{router} router{router}({', '.join(joints)});")
    top = folder / "assembled.v"
    header = f"module assembled({', '.join(outer.values())});"
    top.write_text("\n".join([header, *wires.values(), *instances, "endmodule\n"]))
    return [top, *files]


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("mesh:4x3", {"tid": False}),
        ("ring:5", {}),
        ("omega:4", {}),
        ("mesh:2x2", {"groups": [[1, 2], [0, 2, 3]]}),
    ],
)
def test_they_carry_traffic(spec, options, tmp_path):
    files = assemble(spec, tmp_path, **options)
    settings = {"packets": 30, "groups": options.get("groups", [])}
    assert len(run_tests(files, BENCH, only="random_packets", settings=settings)) == 2


def test_the_ports_and_the_circuit_are_those_of_the_network(tmp_path):
    assert main(["verilog", "mesh:3x3", "--router", "x1y1", "--no-tid", "-o", str(tmp_path)]) == 0
    text = (tmp_path / "wormcast_noc.v").read_text()
    links = {
        f"{e}{k}_{s}" for e in ("in", "out") for k in "0123" for s in ("flit", "request", "ready")
    }
    streams = {f"{e}4_axis_t{s}" for e in "sm" for s in ("data", "valid", "ready", "last")}
    assert set(ports_of(text, "wormcast_noc")) == {"clk", "rst", "s4_axis_tdest"} | links | streams

    whole = wc.verilog("mesh:3x3", tmp_path / "whole", tid=False).read_text()
    tile = statements(text, "wormcast_noc_tile")
    assert len(tile) > 500 and tile == statements(whole, "wormcast_noc_tile4")


@pytest.mark.verilator
@pytest.mark.parametrize("options", ["", "--group 0,2 --counters --circuit 0:2"])
def test_it_passes_verilators_lint(options, tmp_path):
    assert (
        main(["verilog", "mesh:3x3", "--router", "4", "-o", str(tmp_path), *options.split()]) == 0
    )
    assert not lint(tmp_path / "wormcast_noc.v")


@pytest.mark.parametrize("options", [{"router": 4}, {"router": 0, "clocks": True}])
def test_what_is_not_a_router_is_refused(options, tmp_path):
    with pytest.raises(wc.InputError):
        wc.verilog("mesh:2x2", tmp_path, **options)
    assert not list(tmp_path.iterdir())

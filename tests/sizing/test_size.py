"""`wormcast size`, against Yosys' own count of the whole export. No LUT count is written here."""

import json
import re
from collections import Counter

import pytest

import wormcast as wc
from tools import slow
from wormcast.boards import build, room
from wormcast.cli import main
from wormcast.sizing import families, pieces, placing, sampling, synthesis, tools
from wormcast.sizing.families import Area
from wormcast_hdl.network.pruning import pruned

#: The cells that are flip-flops and plain LUTs, from each vendor's library.
CELLS = {
    "ecp5": ("TRELLIS_FF", "LUT4"),
    "ice40": ("SB_DFF", "SB_LUT4"),
    "gowin": ("DFF", "LUT"),
    "xilinx": ("FD", "LUT"),
}


def whole(folder, network, fpga="ecp5", **options):
    """The cells of the export by type, when it is synthesised at once."""
    path = wc.verilog(network, folder, **options)
    script = f"read_verilog {path.name}; "
    if fpga == "xilinx":
        script += "setattr -mod -unset keep_hierarchy; "
    script += f"{families.FAMILIES[fpga].synthesis} -top {path.stem}"
    script += "; setattr -mod -unset keep_hierarchy; flatten; tee -o cells.json stat -json"
    tools.fastest("yosys").run(["-q", "-p", script], folder)
    modules = json.loads((folder / "cells.json").read_text())["modules"]
    return Counter(modules[f"\\{path.stem}"]["num_cells_by_type"])


def printed(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("network", "fpga", "options"),
    [
        ("line:3", "ecp5", {}),
        *(slow("mesh:3x3", fpga, {}) for fpga in CELLS),
        slow("mesh:3x3", "ecp5", {"routing": "updown"}),
        slow("torus:4x4", "ecp5", {}),
        slow("omega:8", "ecp5", {}),
    ],
)
def test_it_comes_within_a_tenth_of_the_whole(network, fpga, options, tmp_path):
    cells, found = whole(tmp_path, network, fpga, **options), wc.size(network, fpga=fpga, **options)
    counts = [sum(n for cell, n in cells.items() if cell.startswith(each)) for each in CELLS[fpga]]
    assert (found.flip_flops, found.luts) == pytest.approx(counts, rel=0.1)
    assert found.block_rams == 0 and found.mhz is None


@pytest.mark.slow
def test_so_does_a_network_with_sequencers(tmp_path):
    options = {"collectives": True, "lanes": 1}
    cells, found = whole(tmp_path, "mesh:2x2", **options), wc.size("mesh:2x2", **options)
    luts = cells["LUT4"] + 2 * cells["CCU2C"] + 6 * cells["TRELLIS_DPR16X4"]
    assert (found.luts, found.flip_flops) == pytest.approx((luts, cells["TRELLIS_FF"]), rel=0.1)
    assert found.block_rams == cells["DP16KD"] > 0


def test_each_part_has_its_own_registers_and_rams(capsys):
    options = "--width 8 --collectives --lanes 1 --words 2048 --counters --counter-bits 20"
    found = printed(capsys, f"size line:2 {options}")
    parts = found["parts"]
    expected = ["routers, plane 0", "routers, plane 1", "stream ports", "sequencers", "counters"]
    assert list(parts) == [*expected, "register bus", "rest"]
    for figure in Area._fields:
        assert sum(part[figure] for part in parts.values()) == found[figure]
    assert parts["sequencers"]["block_rams"] == found["block_rams"] >= 2
    # Two links on two planes, each with a count of flits and one of stalls.
    assert parts["counters"]["flip_flops"] >= 2 * 2 * 20 and found["mhz"] is None


def test_a_long_link_has_a_stage_for_each_further_cycle(tmp_path):
    def stages(latency):
        link = f"{{ from = 0, to = 1, latency = {latency} }}"
        (path := tmp_path / "long.toml").write_text(f"links = [{link}]")
        return wc.size(path, width=8).parts["link stages"]

    assert stages(2).flip_flops > 2 * 8 and list(stages(4)) == [3 * n for n in stages(2)]


def test_a_second_call_runs_no_tool(monkeypatch):
    first = wc.size("line:3")
    monkeypatch.setattr(tools.Tool, "attempt", lambda *_: "it was run")
    assert wc.size("line:3") == first
    with pytest.raises(wc.InputError, match="yosys failed:\nit was run"):
        wc.size("line:2", width=499)


def test_it_works_with_pips_yosys_alone(monkeypatch):
    usual = wc.size("line:3", router=1)
    monkeypatch.setattr(tools.shutil, "which", lambda _: None)
    assert wc.size("line:3", router=1).luts == pytest.approx(usual.luts, rel=0.1)


@pytest.mark.parametrize("network", ["mesh:5x4", "torus:8x8", "shuffle-exchange:5", "tree:2x3"])
@pytest.mark.parametrize("most", [1, 6])
def test_a_few_samples_stand_for_every_tile_once(network, most):
    params = pruned(wc.Design.of(network).hardware.params)
    chosen = sampling.samples(params, most)
    assert len({sample.router for sample in chosen}) == len(chosen) <= most
    assert sum(sum(sample.stands_for.values()) for sample in chosen) == len(params.kinds)
    assert all(sample.bulk in sample.stands_for for sample in chosen)


def test_a_sample_is_scaled_to_tiles_unlike_it():
    params = wc.Design.of("mesh:4x4").hardware.params
    (sample,) = sampling.samples(params, 1)
    ports = sum(params.kinds[sample.router].outputs) + 1
    areas = {"routers, plane 0": Area(flip_flops=ports), "stream ports": Area(luts=1)}
    # A register for each port: the mesh has 48 links and 16 nodes.
    expected = {"routers, plane 0": Area(flip_flops=48 + 16), "stream ports": Area(luts=16)}
    assert sample.scaled(params.config, areas) == expected


def test_logic_goes_with_the_register_that_it_feeds():
    def cell(kind, read, driven, source=""):
        ports = {"port_directions": {"I": "input", "O": "output"}, "attributes": {"src": source}}
        return ports | {"type": kind, "connections": {"I": [read], "O": [driven]}}

    cells = {
        "first": cell("FDRE", 1, 2, "part_a|map.v:1"),
        "between": cell("LUT6", 2, 3),
        "second": cell("FDRE", 3, 4, "map.v:1|part_b"),
        "to a port": cell("LUT2", 4, 5),
        "node.a.ram.0": cell("RAMB36E1", 4, 6),
        "alone": cell("LUT1", 7, 8),
    }
    found = synthesis.count(cells, families.XILINX, pieces.DesignPiece({}, {"a": "A", "b": "B"}))
    assert found == {"A": Area(0, 1, 2), "B": Area(2, 1, 0), "rest": Area(1)}


def test_a_wire_with_no_twin_stays_on_the_harness():
    ports = {"clk": "input", "in0_flit": "input [7:0]", "out0_flit": "output [7:0]"}
    ports |= {"out0_plane1_flit": "output [7:0]", "in1_plane1_flit": "input [3:0]"}
    lines = "".join(f"  {kind} {port};\n" for port, kind in ports.items())
    verilog = f"module {placing.TOP}({', '.join(ports)});\n{lines}endmodule\n"
    text, *bits = placing.harness(verilog, looped=True)
    assert bits == [4, 8] and re.findall(r"\.(\w+)\(link", text) == ["in0_flit", "out0_flit"]
    assert placing.harness(verilog, looped=False)[1:] == (12, 16)


def test_a_sweep_gives_nanoseconds_at_the_clock_of_a_placed_tile(capsys):
    alone = printed(capsys, "size line:2 --width 8 --place")
    assert 20 < alone["mhz"] < 1000 and alone["placed"] == "0"
    command = "sweep line:2 --width 8 --loads 0.1 --cycles 200 --place"
    curve = printed(capsys, command)
    (point,), period = curve["points"], 1000 / alone["mhz"]
    assert (curve["luts"], curve["mhz"]) == (alone["luts"], alone["mhz"])
    assert curve["zero_load_ns"] == pytest.approx(curve["zero_load_latency"] * period, abs=0.06)
    assert point["latency_mean_ns"] == pytest.approx(point["latency_mean"] * period, abs=0.06)
    assert main(command.split()) == 0 and "zero-load latency (ns)" in capsys.readouterr().out


def test_a_comparison_gives_the_size_of_each_schedules_export(capsys, tmp_path):
    what = "line:2 multicast --width 8"
    run = printed(capsys, f"compare {what} --size")["runs"][0]
    printed(capsys, f"plan {what} --algorithm {run['algorithm']} -o {tmp_path / 'it.json'}")
    alone = printed(capsys, f"size line:2 --width 8 --schedule {tmp_path / 'it.json'}")
    assert run["luts"] == alone["luts"] and run["measured_ns"] is None
    assert "sequencers" in alone["parts"]
    assert "luts" not in printed(capsys, f"compare {what}")["runs"][0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("size line:2 --fpga ecp6", "did you mean 'ecp5'"),
        ("size line:2 --fpga xilinx --place", "give --fpga ecp5 or ice40"),
        ("sweep line:2 --fpga gowin --place", "nothing is placed for Gowin"),
        ("size line:2 --router 9", "9"),
        ("size line:2 --words 8", "add --collectives"),
    ],
)
def test_bad_options_are_refused(command, message, capsys):
    assert main(command.split()) == 2 and message in capsys.readouterr().err


def test_a_build_far_too_large_is_refused_before_it_is_elaborated(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "_plan", None)
    design = build.design(wc.network("ring:16"), "icebreaker", ports=1)
    build.build(design, tmp_path, dry=True)
    with pytest.raises(wc.InputError, match=r"needs about [\d,]+ LUTs \(the FPGA has 5,280\)"):
        build.build(design, tmp_path)
    assert not (tmp_path / "build.json").exists()


@pytest.mark.parametrize("board", ["icebreaker", slow("tangnano9k")])
def test_the_estimate_leaves_room_for_a_design_that_nearly_fills_its_board(board):
    design = build.design(wc.network("mesh:2x2"), board)
    chip = room.chip_of(design.board)
    found = room.estimated(design.board, chip, design.description, design.divisor)
    assert chip.room.luts / 2 < found.luts < chip.room.luts
    room.require_likely_room(chip, found)

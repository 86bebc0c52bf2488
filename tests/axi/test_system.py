"""A system's file, its refusals, its proof, and what its export holds."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wormcast as wc
from tools import icarus
from wormcast.cli import main
from wormcast.routing import routing_for
from wormcast.routing.protocol import APART, require_carried
from wormcast.topology.system import system_of
from wormcast_hdl.axi.windows import AddressWindow
from wormcast_hdl.network.noc import noc_signature
from wormcast_hdl.router.turns import turns

SOC = """\
nodes = ["cpu", "dma", "ram", "io"]
links = [["cpu", "ram"], ["dma", "ram"], ["cpu", "io"]]
managers = ["cpu", { node = "dma", id_bits = 2, reaches = ["ram"] }]

[[subordinates]]
node = "ram"
base = 0x8000_0000
size = "48 KiB"

[[subordinates]]
node = "io"
name = "uart */ | 0"
base = 0x1001
size = 77
"""


def saved(folder, text=SOC):
    (file := folder / "soc.toml").write_text(text)
    return file


def ports_of(network, **options):
    return noc_signature(wc.Design.of(network, **options).hardware.params).members


def test_each_node_has_both_ports_and_no_streams():
    ports = ports_of("mesh:3x2", axi=True, width=64)
    assert set(ports) == {f"{side}{node}_axi" for side in "sm" for node in range(6)}
    widths = [
        [ports[port].signature.members[name].shape for name in ("arid", "araddr", "rdata")]
        for port in ("s5_axi", "m5_axi")
    ]
    assert widths == [[4, 32, 64], [7, 32, 64]]
    assert "s0_axis" in ports_of("line:2", axi=True, streams=True)


def test_a_file_says_who_stands_where(tmp_path):
    file = saved(tmp_path)
    assert set(ports_of(file)) == {"s0_axi", "s1_axi", "m2_axi", "m3_axi"}
    assert "s0_axis" in ports_of(file, axi=False)
    assert wc.run(wc.plan(wc.network(file), wc.Poll())).data_ok


def test_a_path_that_nobody_may_take_is_not_built():
    def crosspoints(managers):
        hardware = wc.Design.of("crossbar:4", managers=managers).hardware
        tables = (turns(plane, hardware.kinds[0]) for plane in hardware.config.planes)
        return [sum(map(len, table.values())) for table in tables]

    assert crosspoints([0, 1, 2, 3]) == [16] * 4
    assert crosspoints([{"node": 0, "reaches": "1-3"}, {"node": 1, "reaches": 0}]) == [4] * 4


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "0x1001",
            "0x8000_bfff",
            r"line 5 and line 10: the windows of 'ram' \(0x80000000 to 0x8000bfff",
        ),
        ("0x1001", "0xffff_ffff", "line 10: .* does not fit in 32 address bits"),
        ("0x1001", "0x1_0000_0000", "line 10: base must be from 0 to 0xffff_ffff, not 0x1_0000_0"),
        ("size = 77", "size = 0", "line 10: size must be from 1"),
        ("48 KiB", "0.3 KiB", "line 5: size must be a whole number of bytes"),
        ("nodes =", "clocks = true\nnodes =", "clock = true for each manager or subordinate"),
        ("48 KiB", "lots", "line 5: size must be bytes"),
        ('node = "io"', 'node = "ram"', "line 5 and line 10: node 'ram' has two subordinates"),
        ("uart */ | 0", "ram", "two subordinates are named 'ram'"),
        ('["ram"] }', '["rma"] }', "line 3: .*did you mean 'ram'"),
        ('["ram"] }', '["cpu"] }', "line 3: .*subordinate 'cpu'"),
        ('["ram"] }', "[] }", "at least one"),
        ('node = "io"', 'node = "oi"', "line 10: .*'oi'"),
        ('node = "io"', "", "needs a node"),
        ("size = 77", "sise = 77", "did you mean 'size'"),
        ("size = 77", "depth = 4", "above the first"),
        ("size = 77", "width = 24", "power of two"),
        ("size = 77", 'protocol = "apb"', "protocol 'apb'"),
        ("id_bits = 2", 'id_bits = 2, protocol = "wishbone"', "has no IDs"),
        ("nodes =", 'fail_nodes = ["io"]\nnodes =', "line 11: node 'io' has failed"),
        (', ["cpu", "io"]]', "]", "not connected"),
        ("nodes =", "width = 48\nnodes =", "power of two"),
    ],
)
def test_a_mistake_is_refused(old, new, complaint, tmp_path):
    assert SOC.count(old) == 1
    with pytest.raises(wc.InputError, match=complaint):
        wc.verilog(saved(tmp_path, SOC.replace(old, new)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_size_may_have_a_fraction_of_its_unit():
    design = wc.Design.of("line:2", subordinates=[{"node": 0, "size": "1.5 GiB"}])
    assert design.description.system.subordinates[0].size == 3 << 29


@pytest.mark.parametrize("protocol", ["wishbone", "axi4-lite"])
def test_a_window_may_not_begin_inside_a_word_that_a_manager_addresses_whole(protocol):
    """Its first bytes would go to the window before it."""
    windows = [{"node": 0, "base": 0, "size": 4}, {"node": 1, "name": "timer", "base": 4}]
    manager = {"node": 0, "protocol": protocol}
    system = {"network": "crossbar:2", "subordinates": windows}
    with pytest.raises(wc.InputError, match=r"'timer' must begin at a multiple of 8, not .*04:"):
        ports_of(**system, width=128, managers=[manager])
    assert ports_of(**system, width=128, managers=[manager | {"width": 32}])
    assert ports_of(**system, width=128, managers=[manager | {"reaches": 0}, 1])


def test_windows_may_touch(tmp_path):
    assert ports_of(saved(tmp_path, SOC.replace("0x1001", "0x8000_c000")))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [("mesh:3x3 --routing adaptive", "in order"), ("mesh:17x16", "limit of 256")],
)
@pytest.mark.parametrize("command", ["check", "size"])
def test_a_network_that_cannot_carry_it(command, arguments, complaint, capsys):
    assert main([command, *arguments.split(), "--axi"]) == 2
    assert complaint in capsys.readouterr().err


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.integers(0, 2**32), min_size=2, max_size=2, unique=True))
def test_a_windows_patterns_tile_it(ends):
    base, end = sorted(ends)
    window, reached = AddressWindow(0, base, end - base), base
    for pattern in window.patterns():
        assert len(pattern) == 32 and int(pattern.replace("-", "0"), 2) == reached
        reached += 1 << pattern.count("-")
    assert reached == end and base >> window.offset_bits == (end - 1) >> window.offset_bits


def test_check_proves_it(capsys):
    assert main(["check", "torus:5x5", "--axi", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["axi_deadlock_free"], found["axi_planes"], found["managers"]) == (True, 8, 25)
    assert main(["check", "ring:8", "--axi", "--routing", "shortest", "--vcs", "1"]) == 1


@pytest.mark.parametrize("spec", ["crossbar:2", "mesh:3x3"])
@pytest.mark.parametrize("shared", [{"R": "AR"}, {"B": "W"}, {"W": "AR"}])
def test_the_proof_fails_if_channels_share_a_plane(spec, shared):
    network = wc.network(spec, axi=True)
    with pytest.raises(wc.CheckError, match=r"the way out at node \d, on the plane of"):
        require_carried(routing_for(network), system_of(network), APART | shared)


def test_streams_calls_and_axi_in_one_export(tmp_path):
    calls = [{"name": "sync", "collective": "barrier"}]
    out = tmp_path / "out"
    wc.verilog(saved(tmp_path), out, name="noc", streams=True, calls=calls)
    assert "PASS: 4 packets, 1 calls, 3 reads" in icarus(out, "noc_tb.v", "noc.v")

    (out / "use.c").write_text(
        '#include "noc.h"\n'
        '_Static_assert(NOC_MAP_RAM_BASE == 0x80000000 && NOC_MAP_RAM_SIZE == 49152, "");\n'
        '_Static_assert(NOC_MAP_UART_0_BASE + NOC_MAP_UART_0_SIZE == 0x104e, "");\n'
        "int f(void) { return noc_sync(0); }\n"
    )
    subprocess.run(["cc", "-Wall", "-Werror", "-c", "use.c"], cwd=out, check=True)
    sheet = (out / "noc.md").read_text()
    assert r"| `0x00001001` | `0x0000104d` | 77 B | uart \*/ \| 0 | `m3_axi`" in sheet
    again = wc.Design.load(out / "noc.json").hardware.params
    assert again == wc.Design.of(saved(tmp_path), streams=True, calls=calls).hardware.params


def test_names_that_c_would_not_tell_apart(tmp_path):
    ports = [{"node": 0, "name": "a-b"}, {"node": 1, "name": "A b"}]
    wc.verilog("crossbar:2", tmp_path, name="noc", width=8, managers=[0], subordinates=ports)
    header = (tmp_path / "noc.h").read_text()
    assert "NOC_MAP_A_B_at0_BASE 0x00000000u" in header
    assert "NOC_MAP_A_B_at1_BASE 0x01000000u" in header


def test_an_export_of_the_first_release_has_no_axi(tmp_path):
    """Its option `axi` meant that the registers are behind AXI4-Lite."""
    text = wc.Design.of("line:2", counters=True).to_json()
    (file := tmp_path / "noc.json").write_text(text.replace('"axil"', '"axi"'))
    assert set(ports_of(file)) == set(ports_of("line:2", counters=True))

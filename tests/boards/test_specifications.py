"""Builds against what the boards, their USB chips and the tools require."""

import re

import pytest
import serial

import wormcast as wc
from wormcast.boards import build, tools
from wormcast.boards.terminal import Terminal
from wormcast.devices.serial_port import SerialPort
from wormcast_boards.usb import FT231X, FT2232H

SMALL = {"width": 8, "traffic": False, "counters": False, "join": 0}


@pytest.mark.parametrize("board", ["ulx3s", "amaranth_boards.ulx3s:ULX3S_45F_Platform"])
def test_the_ulx3s_holds_the_esp32s_gpio0_high(board):
    """The schematic has `wifi_gpio0` on ball L2."""
    files = build._plan(build.design(wc.network("line:2"), board, **SMALL)).files
    assert 'LOCATE COMP "esp32_0__gpio0__io" SITE "L2";' in files["wormcast.lpf"]
    pad = re.search(r"(?s)module \\wormcast\.esp32_gpio0\n.*?\nend\n", files["wormcast.il"])[0]
    assert re.search(r"connect \\o\S* 1'1", pad), pad


@pytest.mark.parametrize("mhz", [25, 50, 60, 70, 75, 80])
def test_the_ulx3s_pll_makes_the_clock_within_its_range(mhz):
    """The ECP5's data sheet gives the VCO 400 to 800 MHz, and each divider up to 128."""
    design = build.design(wc.network("line:2"), "ulx3s", mhz=mhz, **SMALL)
    netlist = build._plan(design).files["wormcast.il"]
    divisor = {name: int(n) for name, n in re.findall(r"parameter \S*?CLK(\w+)_DIV (\d+)", netlist)}
    vco = 25 / divisor["I"] * divisor["FB"] * divisor["OP"]
    assert 400 <= vco <= 800 and max(divisor.values()) <= 128
    assert vco / divisor["OS"] == mhz


@pytest.mark.parametrize(
    ("chip", "baud", "rate"),
    [
        # The special divisors, the gaps between them, and AN232B-05's example.
        (FT231X, 3_000_000, 3_000_000),
        (FT231X, 2_000_000, 2_000_000),
        (FT231X, 1_500_000, 1_500_000),
        (FT231X, 2_400_000, None),
        (FT231X, 1_714_286, None),
        (FT231X, 3_125_000, None),
        (FT231X, 50_000_000, None),
        (FT231X, 490_000, pytest.approx(489_795.9, abs=0.1)),
        (FT2232H, 12_000_000, 12_000_000),
        (FT2232H, 2_400_000, 2_400_000),
        (FT2232H, 9_600_000, None),
    ],
)
def test_the_rates_of_the_usb_chips(chip, baud, rate):
    assert chip.rate(baud) == rate


@pytest.mark.parametrize(
    ("board", "divisor"), [("ulx3s", 27), ("icebreaker", 4), ("tangnano9k", 9), ("arty-a7", 17)]
)
def test_every_board_takes_the_manuals_baud_rate(board, divisor):
    assert build.design(wc.network("line:2"), board, baud=3_000_000).divisor == divisor


@pytest.mark.parametrize("baud", [2_500_000, 5_000_000, 12_500_000])
def test_a_rate_that_only_the_fpga_makes_is_refused_with_some_that_work(baud):
    network = wc.network("line:2")
    with pytest.raises(wc.InputError, match=f"FT231X, cannot make {baud:,} baud") as refused:
        build.design(network, "ulx3s", baud=baud)
    for rate in str(refused.value).partition("--baud ")[2].split(", "):
        assert build.design(network, "ulx3s", baud=int(rate)).baud == int(rate)


def test_an_open_port_is_never_configured_again(monkeypatch):
    with Terminal() as terminal:
        port = SerialPort(terminal.path)
        monkeypatch.setattr(serial.Serial, "_reconfigure_port", lambda *_: pytest.fail("again"))
        for seconds in (0.02, 0.05):
            port.send(b"request")
            began = port.now()
            assert port.receive(seconds) == b"" and port.now() - began >= seconds
        port.close()


MET = "Info: Max frequency for clock 'clk': 61.50 MHz (PASS at 50.00 MHz)\n"


def holds(count, *paths):
    """In the form of nextpnr's `timing_log.cc`. A path is its slack and its last pin."""
    return f"Info: {count} Hold/min time violations (showing 10 worst paths):\n" + "".join(
        "\nWarning: Hold/min time violation for clock 'posedge clk':\n"
        f"Info:       hold -0.12 {slack:5.2f} Source ram.0.0.{pin}\n"
        for slack, pin in paths
    )


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (MET.replace("61.50", "49.99"), "reaches 49.99 MHz, not 50"),
        (
            MET
            + "Warning: Max frequency for  posedge a -> posedge b: 40.00 MHz (FAIL at 50.00 MHz)",
            "reaches 40 MHz, not 50",
        ),
        (holds(1, (-0.02, "DI3")) + MET, "hold time on 1 of"),
        (holds(2, (0.25, "ADB8"), (-0.001, "ADB7")) + MET, "hold time on 1 of"),
        (holds(12, *[(0.25, "ADB8")] * 10) + MET, "hold time on 2 of"),
    ],
)
def test_each_kind_of_violation_fails_the_build(log, message):
    with pytest.raises(wc.InputError, match=message):
        tools.require_timing(log, 50)


def test_an_estimate_before_routing_and_a_false_hold_violation_do_not():
    estimate = "Info: Max frequency for clock 'clk': 45.00 MHz (FAIL at 50.00 MHz)\n"
    assert tools.require_timing(estimate + holds(1, (0.25, "ADB8")) + MET, 50) == 61.5

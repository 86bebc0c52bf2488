"""A build replaces or removes only what an earlier build wrote."""

from zipfile import ZipFile

import pytest

import wormcast as wc
from wormcast.boards import build, room, tools
from wormcast.boards.description import BoardDescription


def make(folder, board="icebreaker", **options):
    design = build.design(wc.network("line:2"), board, width=8, traffic=False, counters=False)
    return build.build(design, folder, **options)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("board", "name", "dry"),
    [
        ("icebreaker", "build.json", True),
        ("icebreaker", "wormcast.json", False),
        ("arty-a7", "wormcast.xdc", False),
    ],
)
def test_a_users_file_is_not_replaced(board, name, dry, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(wc.InputError, match=f"choose another name or folder, or remove {name}$"):
        make(tmp_path, board, dry=dry)
    assert contents(tmp_path) == {name: b"mine"}


def test_an_earlier_build_goes_but_for_what_was_edited(tmp_path):
    make(tmp_path, "arty-a7")
    (tmp_path / "wormcast.xdc").write_text("edited")
    (tmp_path / "wormcast.bit").write_text("from Vivado")
    make(tmp_path, dry=True)
    left = {".wormcast", "build.json", "description.bin", "wormcast.xdc", "wormcast.bit"}
    assert contents(tmp_path).keys() == left


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "build.json").symlink_to("elsewhere.json")
    for _ in range(2):
        make(tmp_path, dry=True)
    assert (tmp_path / "build.json").is_symlink() and (tmp_path / "elsewhere.json").is_file()


def test_a_failed_or_damaged_build_is_built_again(tmp_path, monkeypatch):
    seen, out = [], tmp_path / "out"

    def implement(steps, scratch, *_):
        seen.append(scratch)
        (scratch / "wormcast.tim").write_text("log")
        if len(seen) == 1:
            raise wc.InputError("misses timing")
        (scratch / "wormcast.bin").write_text("bits")
        return {}

    monkeypatch.setenv("WORMCAST_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(room, "chip_of", lambda _: None)
    monkeypatch.setattr(tools, "synthesise", lambda *_: None)
    monkeypatch.setattr(tools, "implement", implement)
    with pytest.raises(wc.InputError, match="misses timing"):
        make(out)
    assert contents(out).keys() == {".wormcast", "wormcast.tim"}
    assert [make(out)["cached"] for _ in range(2)] == [False, True]
    (kept,) = tmp_path.glob("cache/builds/*.build")
    with ZipFile(kept, "w") as damaged:
        damaged.writestr("wormcast.bin", "other bits")
    assert not make(out)["cached"] and (out / "wormcast.bin").read_text() == "bits"


def test_only_a_default_clock_that_is_missed_gives_way_to_a_lower(tmp_path, monkeypatch):
    tried, out = [], tmp_path / "out"

    def implement(steps, scratch, mhz, _):
        tried.append(mhz)
        (scratch / "wormcast.bit").write_text("bits")
        return {"fmax_mhz": tools.require_timing("Max frequency for clock 'clk': 72.5 MHz", mhz)}

    monkeypatch.setenv("WORMCAST_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(room, "chip_of", lambda _: None)
    monkeypatch.setattr(build.pinning, "pin", lambda *_: None)
    monkeypatch.setattr(tools, "synthesise", lambda *_: None)
    monkeypatch.setattr(tools, "implement", implement)
    report = make(out, "ulx3s")
    assert tried == [80, 60] and (report["missed_mhz"], report["clock_mhz"]) == (80, 60)
    assert BoardDescription.load(out).mhz == 60

    small = {"width": 8, "traffic": False, "counters": False}
    assert build.build(build.design(wc.network("line:2"), "ulx3s", mhz=60, **small), out)["cached"]
    with pytest.raises(wc.InputError, match=r"it reaches 72\.5 MHz, not 80"):
        build.build(build.design(wc.network("line:2"), "ulx3s", mhz=80, **small), out)

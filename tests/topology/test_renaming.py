"""The key `names` of a TOML file, and the slip of writing `nodes` for it."""

from pathlib import Path

import pytest

import wormcast as wc

NAMES = ["cpu", "a", "b", "c", "d", "ram"]
FILE = f'network = "torus:3x2"\nnames = {NAMES}\n'


def test_names_change_no_link_and_no_route(wormcast):
    Path("soc.toml").write_text(FILE)
    named, plain = wc.network("soc.toml"), wc.network("torus:3x2")
    assert list(named.nodes) == list(named.endpoint_names) == NAMES and named.same_as(plain)
    assert named.endpoint_list("ram,1") == (5, 1)
    route = wormcast("route soc.toml cpu ram --json")
    assert route == wormcast("route torus:3x2 0 5 --json")


def test_the_files_other_keys_and_its_saved_schedules_use_the_names(wormcast):
    Path("soc.toml").write_text(FILE + 'nodes = ["io"]\nlinks = [["io", "ram"], ["io", "x0y0"]]')
    assert "cpu -> io" in wormcast("route soc.toml cpu io")
    wormcast("plan soc.toml poll --root ram -o poll.json")
    assert list(wc.load("poll.json").network.nodes) == [*NAMES, "io"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3x2", "3x3", "line 2: torus:3x3 needs 9 names, not 6"),
        ("'a'", "'b'", "two nodes are named 'b'"),
        ("'a'", "4", "4 would be taken for a position"),
        ("'a'", "true", "a name or a number"),
        ("'a'", "' '", "cannot be the name"),
        ('network = "torus:3x2"', "", "list your own as `nodes`"),
    ],
)
def test_wrong_names_are_refused(wormcast, old, new, message):
    Path("soc.toml").write_text(FILE.replace(old, new))
    assert message in wormcast("show soc.toml", 2)


def test_nodes_without_links_are_named_and_lead_to_names(wormcast):
    Path("soc.toml").write_text(FILE.replace("names", "nodes") + "axi = true")
    with pytest.warns(UserWarning, match="adds cpu, a, b, c, d, ram to torus:3x2, .* `names`"):
        complaint = wormcast("verilog soc.toml -o out", 2)
    assert "there is no link at cpu, a, b, c, d, ram" in complaint

import json

from wormcast.cli import main


def test_json(capsys):
    assert main(["show", "line:3", "--fail-links", "1:2", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown["nodes"] == ["0", "1", "2"]
    assert shown["links"] == [[0, 1], [1, 0]]
    assert (shown["endpoints"], shown["diameter"], shown["parts"]) == (
        [0, 1, 2],
        None,
        [[0, 1], [2]],
    )


def test_text_and_picture(capsys, tmp_path):
    picture = tmp_path / "net.svg"
    assert main(["show", "mesh:3x3", "--fail-nodes", "x1y1", "-o", str(picture)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "links 8 two-way degree 2 diameter 4 hops failed nodes 4 nodes: 0 to 8" in text
    assert "failed-links" in picture.read_text()


def test_names_and_parts_of_a_file(capsys, tmp_path):
    (tmp_path / "net.csv").write_text('"a,b",[red]c d\ne,\x1bf\n')
    assert main(["show", str(tmp_path / "net.csv")]) == 0
    text = capsys.readouterr().out
    assert 'nodes: "a,b", [red]c d, e,  f' in text
    assert "2 parts" in text


def test_bad_input(capsys):
    assert main(["show", "mesh:3x3", "--fail-nodes", "15"]) == 2
    assert "0 to 8" in capsys.readouterr().err

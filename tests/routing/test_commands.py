import json

import pytest

import wormcast as wc
from wormcast.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main(line.split()) == status
        out, error = capsys.readouterr()
        return (json.loads(out) if out and "--json" in line else out), error

    return command


def test_route(command):
    assert command("route mesh:3x3 0 x2y1 --json")[0]["path"] == [0, 1, 2, 5]
    assert command("route crossbar:4 1 3 --json")[0]["path"] == [0]
    assert "7 -> 0 -> 1" in command("route ring:8 7 1")[0]
    assert "0 to 8" in command("route mesh:3x3 0 15", status=2)[1]
    assert "2 parts" in command("route line:5 0 4 --fail-nodes 2", status=2)[1]


def test_route_lists_every_shortest_path(command):
    facts, _ = command("route hypercube:3 0 7 --routing left-to-right --all --json")
    assert facts["path"] == [0, 4, 6, 7] and facts["path_count"] == len(facts["paths"]) == 6
    assert "(000 010 110 111)" in command("route hypercube:3 0 7 --all")[0]


def test_route_counts_more_paths_than_it_lists(command):
    facts, _ = command("route mesh:30x30 0 899 --all --json")
    assert facts["path_count"] == 30_067_266_499_541_040 and len(facts["paths"]) < 10_000


def test_check_accepts_the_defaults(command):
    facts, _ = command("check mesh:4x4 --fail-links 5:6 --json")
    assert (facts["deadlock_free"], facts["cycle"], facts["unreachable"]) == (True, None, [])
    assert "busiest link" in command("check ring:8 --vcs 1")[0]


def test_check_gives_the_cycle(command, tmp_path):
    facts, error = command("check ring:8 --routing shortest --vcs 1 --json -o ring.svg", status=1)
    assert not facts["deadlock_free"] and "0->1, 1->2" in error
    assert [channel[:2] for channel in facts["cycle"]] == [[n, (n + 1) % 8] for n in range(8)]
    assert (tmp_path / "ring.svg").exists()


def test_check_reports_what_parkers_rule_misses(command):
    line = "check hypercube:3 --routing right-to-left --fail-nodes 1,2 --matrices"
    facts, error = command(f"{line} --json", status=1)
    assert [0, 3] in facts["unreachable"] and not facts["efficient"] and "0 to 3" in error
    assert facts["path_lengths"][0][:4] == [0, None, None, 4]
    assert facts["closure"][0][:4] == [1, 0, 0, 1]
    assert "closure:" in command(line, status=1)[0]


def test_check_a_saved_schedule(command, tmp_path):
    path = tmp_path / "poll.json"
    wc.plan("mesh:3x3", wc.Poll()).save(path)
    facts, _ = command("check poll.json --json")
    assert facts["legal"] and facts["deadlock_free"]
    saved = json.loads(path.read_text())
    del saved["transfers"][-1]
    path.write_text(json.dumps(saved))
    assert not command("check poll.json --json", status=1)[0]["legal"]

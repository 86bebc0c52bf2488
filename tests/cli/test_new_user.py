"""The command line as it is documented, with a checker that shares no code with Wormcast's."""

from collections import Counter

import pytest

from wormcast.cli import main


@pytest.fixture
def ask(wormcast):
    return lambda line: wormcast(f"{line} --json")


def check_by_the_book(plan, show, root, members):
    """A link carries one item a step, an item leaves only where it is, and all arrive."""
    assert (plan["model"], plan["nodes"]) == ("all-port", show["nodes"])
    links, used, arrived = Counter(map(tuple, show["links"])), Counter(), {}
    hops = sorted((*hop, t["item"]) for t in plan["transfers"] for hop in t["hops"])
    for step, a, b, item in hops:
        used[step, a, b] += 1
        assert step >= 1
        assert used[step, a, b] <= links[a, b]
        if a != (root if item == "query" else int(item.partition(">")[0])):
            assert arrived.get((item, a), step) < step
        elif plan["collective"] == "poll" and item != "query":
            assert arrived.get(("query", a), step) < step
        arrived.setdefault((item, b), step)
    pairs = [(a, b) for a in members for b in members if a != b]
    inward, outward = ([pair for pair in pairs if pair[end] == root] for end in (1, 0))
    name, wanted = {
        "poll": ("{0}", inward),
        "gather": ("{0}", inward),
        "multicast": ("{0}", outward),
        "broadcast": ("{0}", outward),
        "scatter": ("{0}>{1}", outward),
        "allgather": ("{0}", pairs),
        "alltoall": ("{0}>{1}", pairs),
    }[plan["collective"]]
    assert {(name.format(a, b), b) for a, b in wanted} <= arrived.keys()
    assert plan["steps"] == max((hop[0] for hop in hops), default=0) >= plan["bound_steps"]


@pytest.mark.parametrize(
    ("network", "root", "members"),
    [
        ("line:1", 0, [0]),
        ("line:2", 1, [0, 1]),
        ("mesh:3x5", 7, range(15)),
        ("ring:7", 2, [2, 4, 5]),
        ("tree:3x2", 5, range(13)),
        ("hypercube:3 --fail-nodes 3", 0, [0, 1, 2, 4, 5, 6, 7]),
        ("mesh:4x4 --fail-links 5:6 --ports all", 5, [0, 3, 5, 10, 15]),
    ],
)
def test_one_flit_plans_are_legal_by_the_book(ask, network, root, members):
    show, to = ask(f"show {network}"), ",".join(map(str, members))
    for name in ("poll", "multicast", "broadcast", "gather", "scatter", "allgather", "alltoall"):
        rooted = "" if name.startswith("all") else f"--root {root}"
        check_by_the_book(ask(f"plan {network} {name} {rooted} --to {to}"), show, root, members)


@pytest.mark.parametrize("hops", [[[1, 1, 0]], [[4, 1, 0]], [[2, 1, 2]], []])
def test_the_book_refuses_a_broken_plan(ask, hops):
    plan = ask("plan line:3 poll --algorithm tree")
    plan["transfers"][1]["hops"] = hops
    with pytest.raises(AssertionError):
        check_by_the_book(plan, ask("show line:3"), 0, range(3))


def test_options_may_stand_anywhere(ask):
    lines = "mesh:2x2 poll --flits 2", "mesh:2x2 --flits 2 poll", "--flits 2 mesh:2x2 poll"
    first, *others = (ask(f"plan {line}") for line in lines)
    assert others == [first, first]


def test_a_root_where_there_is_none_gets_a_note(ask):
    with pytest.warns(UserWarning, match="allgather has no root"):
        assert ask("plan line:3 allgather --root 1") == ask("plan line:3 allgather")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--algorithm", "tre"], "did you mean 'tree'"),
        (["--to", ""], "--to is empty"),
        (["--root", "15"], "0 to 8"),
    ],
)
def test_slips_are_named(options, message, capsys):
    assert main(["plan", "mesh:3x3", "poll", *options]) == 2
    assert message in capsys.readouterr().err


def test_cycles_differ_between_networks_as_the_bounds_do(ask):
    ring, complete = (ask(f"run {network} poll") for network in ("ring:8", "complete:8"))
    assert (ring["bound_steps"], complete["bound_steps"]) == (8, 2)
    assert ring["measured_cycles"] - complete["measured_cycles"] == 8 - 2


@pytest.mark.parametrize("nodes", [5, 7])
def test_allreduce_of_fewer_flits_than_nodes(ask, nodes):
    run = ask(f"run ring:{nodes} allreduce --flits 3 --algorithm ring")
    assert run["data_ok"]
    assert run["measured_cycles"] == run["predicted_cycles"]


def test_a_crossbar_of_32_simulates(ask):
    run = ask("run crossbar:32 multicast --to 31")
    assert (run["data_ok"], run["measured_cycles"]) == (True, 2)


def test_nodes_that_are_silent_for_long_are_no_deadlock(ask, tmp_path):
    (tmp_path / "rare.csv").write_text("0,1\n")
    run = ask(f"run line:3 flows --flows {tmp_path / 'rare.csv'} --repeats 2 --period 20000")
    assert run["measured_cycles"] == run["predicted_cycles"] > 20_000

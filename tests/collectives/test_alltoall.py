import pytest

import wormcast as wc

SIDES = range(3, 11)
#: The steps for each side, and their bounds.
STEPS = {
    ("torus", "all"): ([3, 8, 15, 27, 42, 64, 91, 128], [3, 8, 15, 27, 42, 64, 90, 125]),
    ("mesh", "all"): ([6, 16, 30, 55, 85, 129, 183, 252], [6, 16, 30, 54, 84, 128, 180, 250]),
    ("torus", 1): ([9, 17, 26, 38, 51, 68, 94, 131], [9, 17, 26, 38, 51, 67, 90, 125]),
    ("mesh", 1): ([9, 17, 33, 55, 88, 130, 186, 254], [9, 17, 30, 54, 84, 128, 180, 250]),
}
#: The shortest published one-port schedules, in slots: a slot more than our steps, for ejection.
PUBLISHED = {
    "torus": [10, 19, 27, 42, 58, 85, 113, 151],
    "mesh": [10, 18, 34, 61, 94, 138, 195, 267],
}


def cases(ports):
    """Those that stop short of the bound use all of their effort, which takes seconds."""
    for family in PUBLISHED:
        for side, steps, bound in zip(SIDES, *STEPS[family, ports], strict=True):
            quick = steps == bound or (family, side) == ("torus", 8)
            yield pytest.param(family, side, steps, bound, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(("family", "side", "steps", "bound"), list(cases("all")))
def test_all_ports_come_within_a_tenth_of_the_bound(family, side, steps, bound):
    schedule = wc.plan(f"{family}:{side}x{side}", wc.AllToAll())
    assert (schedule.steps, schedule.bound_steps) == (steps, bound)
    assert schedule.steps <= max(1.1 * bound, bound + 2)


@pytest.mark.parametrize(("family", "side", "steps", "bound"), list(cases(1)))
def test_one_port_is_no_longer_than_the_published_schedules(family, side, steps, bound):
    schedule = wc.plan(f"{family}:{side}x{side}", wc.AllToAll(), ports=1)
    assert (schedule.steps, schedule.bound_steps) == (steps, bound)
    share = 0.9 if family == "torus" and side >= 8 else 1
    assert schedule.steps + 1 <= share * PUBLISHED[family][side - 3]


@pytest.mark.slow
def test_256_nodes():
    schedule = wc.plan("torus:16x16", wc.AllToAll())
    assert schedule.bound_steps == 512
    assert schedule.steps <= 1.1 * 512


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("mesh:4x4", "64 blocks must cross the cut of 4 links (2>1, 6>5, ...)"),
        (
            "torus:5x5",
            "the flits must travel for 1,500 steps in all, and the links hold only 100 at a time",
        ),
        ("crossbar:4", "node 0 receives 3 blocks on 1 port"),
    ],
)
def test_the_bound_says_what_sets_it(spec, reason):
    assert wc.plan(spec, wc.AllToAll()).bound_reason == reason


def test_the_figures_in_a_reason_add_up_to_the_bound():
    one_port = wc.plan("mesh:4x4", wc.AllToAll(), algorithm="pairwise")
    assert one_port.bound_steps == 17
    assert one_port.bound_reason == (
        "queues at both ends: the average block waits 7.0 steps for its sender's ports and"
        " takes 2.7 to arrive, and its receiver then needs 7.0 for later blocks"
    )
    long = wc.plan("line:4", wc.AllToAll(flits=3))
    assert long.bound_steps == 12
    assert long.bound_reason == "4 blocks (12 flits) must cross the cut of 1 link (2>1)"
    far = wc.plan("line:6", wc.Gather(to="3-5"))
    assert far.bound_steps == 5
    assert far.bound_reason == "the distance from node 5 to node 0"
    far = wc.plan("line:6", wc.Gather(to="3-5", flits=2))
    assert far.bound_steps == 8
    assert (
        far.bound_reason == "node 0 receives 3 blocks (6 flits) on 1 port, plus 2 steps of travel"
    )


def test_pairwise_exchange_takes_a_step_a_block_on_a_crossbar():
    assert wc.plan("crossbar:6", wc.AllToAll(), algorithm="pairwise").steps == 5


def test_an_omega_network_is_kept_full():
    schedule = wc.plan("omega:32", wc.AllToAll())
    assert (schedule.steps, schedule.bound_steps) == (36, 36)


def test_planning_is_repeatable():
    first, second = (wc.plan("mesh:3x4", wc.AllToAll()) for _ in range(2))
    assert first.transfers == second.transfers

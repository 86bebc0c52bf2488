"""Unbounded proofs of the gateware. Each also reaches its covers, so none is vacuous."""

import pytest

from formal import memory_mapped, parts, sequencer, whole
from tools import slow
from wormcast_hdl.sequencer.program import Op

pytestmark = pytest.mark.formal


@pytest.mark.parametrize(
    ("size", "forks"), [(1, True), (2, False), (2, True), (3, True), (4, False), slow(7, True)]
)
def test_a_buffer(size, forks, tmp_path):
    parts.buffer(size, forks).prove(tmp_path)


@pytest.mark.parametrize(
    ("rivals", "priority"),
    [
        ([range(2)], False),
        ([range(4)], False),
        ([range(5)], False),
        ([range(2), range(4)], False),
        ([range(2), range(1, 3), range(2, 4)], True),
        slow([range(9)], False),
        slow([range(12)], False),
        slow([range(2)] * 4, False),
    ],
)
def test_a_switch(rivals, priority, tmp_path):
    parts.switch(rivals, priority).prove(tmp_path)


def test_a_stage(tmp_path):
    parts.stage().prove(tmp_path)


@pytest.mark.parametrize(
    ("spec", "router", "options"),
    [
        ("line:4", 1, {"bound": 7}),
        ("line:4", 1, {"bound": 10, "forks": True}),
        ("line:3", 0, {"vcs": 2}),
        ("line:3", 1, {"vcs": 2}),
        ("line:4", 1, {"planes": 2, "bound": 12}),
        ("ring:6", 0, {}),
    ],
    ids=str,
)
def test_a_whole_router(spec, router, options, tmp_path):
    whole.tile(spec, router, **options).prove(tmp_path)


@pytest.mark.parametrize("width", [1, 8, 32])
def test_an_alu(width, tmp_path):
    sequencer.alu(width).prove(tmp_path)


@pytest.mark.parametrize(("operands", "used"), [(2, 2), (5, 2), (5, 3), slow(5, 5)])
def test_a_join(operands, used, tmp_path):
    sequencer.join(operands, used).prove(tmp_path)


@pytest.mark.parametrize(
    ("dtype", "op"),
    [("int8", Op.MAX), ("bfloat16", Op.XOR), slow("int8", Op.SUM), slow("uint8", Op.MIN)],
)
def test_the_typed_stages(dtype, op, tmp_path):
    sequencer.typed_join(dtype, op).prove(tmp_path)


@pytest.mark.parametrize("pipelined", [True, False])
@pytest.mark.parametrize("program", ["trigger", "operands", slow("stream")])
def test_a_lane(program, pipelined, tmp_path):
    sequencer.lane(sequencer.PROGRAMS[program], pipelined).prove(tmp_path)


@pytest.mark.parametrize("bench", [sequencer.stage, sequencer.router])
def test_a_plane_whose_cargo_trails(bench, tmp_path):
    bench().prove(tmp_path)


@pytest.mark.parametrize("channel", ["ar", "aw"])
def test_a_managers_interface(channel, tmp_path):
    memory_mapped.manager(channel).prove(tmp_path)


@pytest.mark.parametrize("longest", [4, slow(256)])
def test_a_subordinates_reads(longest, tmp_path):
    memory_mapped.subordinate_reads(longest).prove(tmp_path)


def test_a_subordinates_writes(tmp_path):
    memory_mapped.subordinate_writes().prove(tmp_path)


def test_an_arbiter_of_rounds(tmp_path):
    memory_mapped.rounds().prove(tmp_path)

"""Any input gives a network or an InputError."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wormcast as wc
from wormcast.errors import InputError
from wormcast.topology.families import FAMILIES
from wormcast.topology.saved import SavedNetwork

pytestmark = pytest.mark.filterwarnings("ignore")
quick = settings(max_examples=70, deadline=None, derandomize=True, database=None)

SAMPLES = {
    "toml": 'network = "ring:4"\nwidth = 8\nports = "all"\nrouting = "xy"\nendpoints = 1\n'
    'groups = [[0, 1], "1-2"]\nfail_nodes = [3]\nfail_links = [[0, 1], "1:2"]\nlatency = 2\n'
    'nodes = ["a", {name = "b", endpoints = 2}]\n'
    'links = [["a", 0, 2], {from = "a", to = "b", one_way = true, count = 2}]\n',
    "edges": "# note\n0 1 2\n\"a b\" 1 {'latency': 3}\n1 0\n",
    "csv": 'Title\nsource,target,latency\n0,1,2\n"a,b",1,\n',
    "tsv": "\ta\tb\tc\na\t0\t1\t0\nb\t1\t0\t2\nc\t0\t2\t0\n",
    "anynet": "router 0 node 0 node 1 router 1 5\nnode 2 router 1\n",
    "dot": 'digraph g { charset="utf-8"; a [endpoints=2, label="x"]; a:p -> {b c} [latency=2] }',
    "gml": 'graph [ directed 1 node [ id 0 label "a" endpoints 2 ] node [ id 1 ]\n'
    "edge [ source 0 target 1 latency 2 ] ]",
    "graphml": '<graphml><key id="k" for="edge" attr.name="latency" attr.type="int"><default>1'
    '</default></key><graph edgedefault="undirected"><node id="a"/><node id="b"/>'
    '<edge source="a" target="b"><data key="k">2</data></edge></graph></graphml>',
}
ODD = [
    *"[]{}\"',;#=\n\\",
    "",
    "-1",
    "0",
    "1.5",
    "1e999",
    "nan",
    "true",
    "[]",
    "{}",
    '""',
    "9" * 5000,
]


def sound(net):
    assert len(set(net.nodes)) == len(net.nodes)
    assert all(link.source != link.target and link.latency >= 1 for link in net.links)
    assert [net.router(name) for name in net.nodes] == list(range(len(net.nodes)))
    assert SavedNetwork.of(net).restore().links == net.links
    assert (net.diameter is None) == (len(net.parts) != 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_samples_load(folder, kind):
    (path := folder / f"net.{kind}").write_text(SAMPLES[kind])
    sound(wc.network(path))


@pytest.mark.parametrize("kind", SAMPLES)
@quick
@given(data=st.data())
def test_edited_files(folder, kind, data):
    tokens = re.findall(r'(?s)"[^"]*"|\w+|.', SAMPLES[kind])
    words = st.sampled_from(tokens + ODD) | st.text(max_size=3)
    edits = st.lists(st.tuples(st.integers(0, len(tokens) - 1), words), min_size=1, max_size=3)
    for at, word in data.draw(edits):
        tokens = [*tokens[:at], word, *tokens[at + 1 :]]
    (path := folder / f"net.{kind}").write_bytes("".join(tokens).encode())
    try:
        net = wc.network(path)
    except InputError:
        return
    sound(net)


@quick
@given(st.sampled_from(list(SAMPLES)), st.binary(max_size=40))
def test_any_bytes(folder, kind, data):
    (path := folder / f"net.{kind}").write_bytes(data)
    with suppress(InputError):
        assert wc.network(path).nodes


@quick
@given(
    st.sampled_from(list(FAMILIES)),
    st.lists(st.integers(0, 4), min_size=1, max_size=3),
    st.none() | st.text("0123,-:xy@ ²", max_size=6),
    st.none() | st.text("0123,-:xy@ ²", max_size=6),
)
def test_any_family_with_any_faults(name, sizes, nodes, links):
    try:
        net = wc.network(f"{name}:{'x'.join(map(str, sizes))}", fail_nodes=nodes, fail_links=links)
    except InputError:
        return
    sound(net)

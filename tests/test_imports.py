"""No module takes part in an import circle, and every name that the manual shows can be found.

import-linter holds the layers. It compares only siblings, so it does not see a circle between a
package's `__init__` and a module inside it.
"""

import re
from pathlib import Path
from pkgutil import resolve_name

import grimp
import networkx as nx

DOCS = Path(__file__).parents[1] / "docs"


def circles(*packages):
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = nx.DiGraph({m: graph.find_modules_directly_imported_by(m) for m in graph.modules})
    return [part for part in nx.strongly_connected_components(imports) if len(part) > 1]


def test_there_is_no_circle():
    assert circles("wormcast", "wormcast_sim", "wormcast_boards", "wormcast_hdl") == []


def test_a_hidden_circle_is_found(tmp_path, monkeypatch):
    (package := tmp_path / "knot").mkdir()
    (package / "__init__.py").write_text("def late():\n    import knot.inner\n")
    (package / "inner.py").write_text(
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from knot import late\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert circles("knot") == [{"knot", "knot.inner"}]


def test_the_manuals_dotted_names_exist():
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    names = set(re.findall(r"`(wormcast(?:_hdl|_sim|_boards)?(?:\.\w+)+)[`(]", text))
    # A build's files are named `wormcast.bit` and so on.
    names = {name for name in names if not re.search(r"\.(bin|bit|fs|json|rpt|sh|tim)$", name)}
    assert "wormcast.limits" in names
    for name in names:
        resolve_name(name)

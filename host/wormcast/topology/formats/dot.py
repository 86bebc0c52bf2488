"""DOT, read by Graphviz."""

import os
import re
import warnings
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from wormcast.errors import InputError
from wormcast.rows import read_text
from wormcast.topology.draft import Draft
from wormcast.topology.network import Network


def read_dot(path: Path) -> Network:
    """An arrow is a one-way link, unless it has `dir=both` or `dir=none`."""
    graph = _parse(path)
    draft = Draft(path.name)
    for node in graph.nodes_iter():
        draft.router(str(node), node.attr.get("endpoints") or None)
        if (label := node.attr.get("label")) and "\\" not in label:
            draft.aliases[str(node)] = label
    for edge in graph.edges_iter():
        direction = edge.attr.get("dir") or ("forward" if graph.directed else "none")
        source, target = map(str, edge[::-1] if direction == "back" else edge)
        two_way = direction in ("both", "none")
        draft.link(source, target, edge.attr.get("latency") or 1, two_way=two_way)
    return draft.finish()


def _parse(path: Path) -> Any:
    """Graphviz reports a fault only by printing it, so its standard error is collected."""
    from pygraphviz import AGraph

    text, graph, reason = read_text(path), None, "it has no graph"
    with TemporaryFile("w+", errors="replace") as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            graph = AGraph(string=text)
        except (UnicodeError, LookupError) as error:
            reason = str(error)
        except ValueError:
            pass
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        printed = log.read()
    errors = re.findall("^Error: (.*)", printed, re.MULTILINE)
    if errors or graph is None:
        raise InputError(f"{path} is not valid DOT: {errors[0] if errors else reason}")
    for note in re.findall("^Warning: (.*)", printed, re.MULTILINE)[:1]:
        warnings.warn(f"{path.name}: {note}", stacklevel=2)
    return graph

"""The HTML page of a schedule, of results or of a sweep. It holds its own script and style."""

from base64 import b64encode
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wormcast import limits
from wormcast.collectives.each import InGroups
from wormcast.collectives.exchange.flows import Flows
from wormcast.collectives.exchange.unequal import Unequal
from wormcast.collectives.reduction import Barrier
from wormcast.collectives.workload.composite import Composite
from wormcast.errors import InputError
from wormcast.files import replacing
from wormcast.report import curves, scene
from wormcast.report.cells import cell, title
from wormcast.report.drawing import COLOURS
from wormcast.report.runs import (
    Run,
    bounds,
    by_network,
    fastest,
    heading,
    labels,
    runs_of,
    table,
    winners,
)
from wormcast.routing.choice import may_overtake, routing_for
from wormcast.schedule.model import Task
from wormcast.sweeps.results import Sweep
from wormcast.topology.names import counted, first_few
from wormcast.topology.network import Network

_SCRIPTS = ("spans.js", "canvas.js", "drawing.js", "flits.js", "heat.js", "chart.js", "page.js")
#: A notebook keeps its outputs, so it gets pictures of smaller networks, and fewer spans.
_NOTEBOOK_LINKS, _NOTEBOOK_SPANS = 8_192, 100_000


class _Networks(list[Network]):
    """Those that a page draws, each once."""

    def place(self, network: Network) -> int:
        for place, each in enumerate(self):
            if (each.name, each.nodes, each.links) == (network.name, network.nodes, network.links):
                return place
        self.append(network)
        return len(self) - 1


def save(subject: Any, path: str | Path) -> None:
    text = _page(_content(subject, limits.DRAWN_LINKS, limits.SHOWN_SPANS), framed=False)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def for_notebook(subject: Any) -> str:
    """The tables as plain HTML, which any viewer shows, and the pictures in a sandboxed frame."""
    content = _content(subject, _NOTEBOOK_LINKS, _NOTEBOOK_SPANS)
    frame = _page(content, framed=True) if content["kind"] == "runs" and content["data"] else None
    return _templates().get_template("notebook.html").render(content, frame=frame)


def _content(subject: Any, most_links: int, most_spans: int) -> dict[str, Any]:
    if isinstance(subject, Sweep):
        return _sweep_content(subject, most_links)
    runs = runs_of(subject)
    result, networks = runs[0].result, _Networks()
    data: dict[str, Any] | None = None
    places = [networks.place(run.schedule.network) for run in runs]
    if max(map(_links, networks)) <= most_links:
        pairs = zip(runs, places, strict=True)
        scenes = [scene.run_scene(*pair, most_spans, compared=len(runs) > 1) for pair in pairs]
        data = {"networks": list(map(scene.geometry, networks)), "scenes": scenes}
        data |= {"first": min(winners(runs), default=0), "colours": COLOURS}
    return {
        "kind": "runs",
        "title": heading(runs),
        "payload": _payload(runs[0].schedule.task),
        "networks": {name: _described(run) for name, run in by_network(runs).items()},
        "device": result and result.device,
        "table": table(runs),
        "runs": runs,
        "labels": labels(runs),
        "bounds": bounds(runs),
        "fastest": fastest(runs),
        "winners": winners(runs),
        "data": data,
        "most_links": most_links,
        "most_spans": most_spans,
        "most_events": limits.TRACED_EVENTS,
    }


def _payload(task: Task) -> str:
    """What a collective moves, in words. Not all have blocks of one length."""
    match task:
        case InGroups():
            return _payload(task.tasks[0])
        case Composite():
            return f"A {task.name} of {counted(len(task.graph.steps), 'step')}"
        case Flows():
            return counted(len(task.options()["flows"]), "flow")
        case Barrier():
            return "Signals of 1 flit"
    return f"Blocks of {'up to ' * isinstance(task, Unequal)}{counted(task.flits, 'flit')}"


def _described(run: Run) -> str:
    """A run's network, in words. A plan has no hardware, and so no VCs."""
    network = run.schedule.network
    parts = [counted(len(network.nodes), "router"), counted(len(network.links), "one-way link")]
    parts.append(f"{network.options.width}-bit flits")
    # A board may run round faults for which a new network would have no such routing.
    with suppress(InputError):
        if run.result and (routing := routing_for(network)):
            parts.append(f"{routing.name} routing on {network.options.in_words(routing.vcs)}")
    return ", ".join(parts)


def _sweep_content(sweep: Sweep, most_links: int) -> dict[str, Any]:
    networks, scenes, details = _Networks(), [], []
    apart = 2 < len(sweep.curves) <= curves.MOST_PLOTTED
    for label, curve in zip(curves.labels(sweep.curves), sweep.curves, strict=True):
        network, point = curve.network, curves.mapped(curve)
        if point.links and _links(network) <= most_links:
            scenes.append(scene.load_scene(point, networks.place(network)))
        else:
            scenes.append({"heat": None})
        order = "packets may overtake" if may_overtake(network) else None
        details.append(
            {
                "label": label,
                "plot": curves.plot(sweep.curves, curve) if apart else None,
                "settings": curve.settings | {"order": order},
                "table": curves.point_table(curve),
                "load": point.offered,
                "counted": bool(point.links),
            }
        )
    names = first_few(list(dict.fromkeys(curve.network.name for curve in sweep.curves)))
    return {
        "kind": "sweep",
        "title": f"sweep of {', '.join(names)}",
        "device": sweep.curves[0].settings["device"],
        "table": curves.table(sweep.curves),
        "plot": curves.plot(sweep.curves),
        "most_plotted": curves.MOST_PLOTTED,
        "curves": details,
        "data": {"networks": list(map(scene.geometry, networks)), "scenes": scenes},
    }


def _links(network: Network) -> int:
    return len(network.links) + len(network.failed_links)


def _page(content: dict[str, Any], *, framed: bool) -> str:
    assets = files(__package__) / "assets"
    script = "\n".join((assets / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return (
        _templates()
        .get_template("page.html")
        .render(
            content,
            framed=framed,
            style=(assets / "page.css").read_text(encoding="utf-8"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"cell": cell, "in_words": title}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates

"""Pictures of networks, with faults, a route, a tree or a deadlock cycle marked."""

import io
import warnings
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import dist
from pathlib import Path
from typing import IO, Any

from wormcast.errors import InputError
from wormcast.files import replacing
from wormcast.report.layout import RADIUS, Bezier, Spot, along, layout
from wormcast.topology.names import Node, printable
from wormcast.topology.network import Link, Network

_INK, _LINK, _FAULT, _MARK = "#1c2733", "#93a1b0", "#c62f2f", "#0b6bcb"
#: The fill and the outline of each kind of router.
_STYLES = {
    "node": ("#e8f0f8", "#51667c"),
    "switch": ("#eeeeea", "#7d7d76"),
    "marked": ("#bfe0ff", _MARK),
    "failed": ("#fbdcdc", _FAULT),
}
#: Inches to a unit of the layout, until the picture would be larger than `_LARGEST` inches.
_SCALE, _LARGEST = 0.7, 22
#: The colours that tell apart a page's messages, and a sweep's curves.
COLOURS = ("#0b6bcb", "#e0701a", "#1a9560", "#b03f9e", "#d13b4a", "#0e98ab", "#6d55d1", "#a08400")
#: For Matplotlib: an SVG keeps its text as text and is always the same, and a `$` is no formula.
SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wormcast",
    "text.parse_math": False,
    "text.usetex": False,
    "agg.path.chunksize": 10_000,
}


def draw(
    network: Network,
    path: str | Path,
    *,
    route: Sequence[Node] = (),
    links: Iterable[Sequence[Any]] = (),
    nodes: Iterable[Node] = (),
    title: str | None = None,
) -> None:
    """Write a picture to an `.svg`, `.png` or `.pdf` file.

    `route` is a path of routers. `links` are `Link`s or (source, target) pairs, such as those of a
    tree or a deadlock cycle. Both get arrows. `nodes` are further routers to mark.
    """
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("svg", "png", "pdf"):
        raise InputError(f"cannot draw to {path}: end the name in .svg, .png or .pdf")
    marked = [_link(network, ends) for ends in [*pairwise(route), *links]]
    routers = {network.router(node) for node in [*route, *nodes]}
    picture = _Picture(network, marked, routers, title)
    with replacing(path) as scratch, scratch.open("wb") as file:
        picture.save(file, kind)


def svg(network: Network) -> str:
    """The picture of a network as SVG text."""
    _Picture(network, [], set(), None).save(file := io.BytesIO(), "svg")
    return file.getvalue().decode()


def _link(network: Network, ends: Sequence[Any]) -> Link:
    source, target = network.router(ends[0]), network.router(ends[1])
    for link in network.outgoing[source]:
        if link.target == target and (len(ends) < 3 or link.parallel == ends[2]):
            return link
    names = network.nodes
    raise InputError(f"{network.name} has no working link from {names[source]} to {names[target]}")


class _Picture:
    """One network on matplotlib axes whose units are those of its layout."""

    def __init__(
        self, network: Network, marked: list[Link], routers: set[int], title: str | None
    ) -> None:
        self.network, self.marked, self.routers = network, marked, routers
        self.title = network.name if title is None else title
        self.places = layout(network)

    def save(self, file: IO[bytes], kind: str) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        left, top, right, bottom = self.places.bounds
        width, height = right - left + 1, bottom - top + 1
        scale = min(_SCALE, _LARGEST / max(width, height))
        #: Typographic points to a unit.
        self.unit = 72 * scale
        with rc_context(SETTINGS), warnings.catch_warnings():
            if kind == "svg":
                # The viewer's fonts draw the text.
                warnings.filterwarnings("ignore", "Glyph")
            figure = Figure(figsize=(width * scale, height * scale))
            self.axes = figure.add_axes((0, 0, 1, 1))
            self.axes.set(xlim=(left - 0.5, right + 0.5), ylim=(bottom + 0.5, top - 0.5))
            self.axes.set_axis_off()
            self.axes.set_title(printable(self.title), loc="left", color=_INK, size=11)
            self.draw_links()
            self.draw_routers()
            dated: dict[str, Any] = {"metadata": {"Date": None}} if kind == "svg" else {}
            figure.savefig(file, format=kind, dpi=120, bbox_inches="tight", **dated)

    def draw_links(self) -> None:
        network, curves = self.network, self.places.curves
        working = {link.key: _link_label(network, link) for link in network.links}
        plain, narrow, one_way = (list[Bezier]() for _ in range(3))
        for link in network.links:
            back = working.get((link.target, link.source, link.parallel))
            if back is None:
                one_way.append(curves[link])
            if back is None or link.source < link.target:
                (narrow if network.period(link) > 1 else plain).append(curves[link])
            if (label := working[link.key]) and (back != label or link.source < link.target):
                place = along(curves[link], 0.5 if back in (None, label) else 0.33)
                self.label(place, label, 0.14, backed=True)
        crowded = len(plain) > 3 * len(network.nodes)
        self.strokes(plain, "links", _LINK, 0.014 if crowded else 0.026)
        self.strokes(narrow, "narrow-links", _LINK, 0.01)
        self.arrows(one_way, _LINK, 0.13)
        failed = {(*sorted(link[:2]), link.parallel): curves[link] for link in network.failed_links}
        self.strokes(list(failed.values()), "failed-links", _FAULT, 0.026, linestyle=(0, (2, 2)))
        self.strokes([curves[link] for link in self.marked], "marked-links", _MARK, 0.06)
        self.arrows([curves[link] for link in self.marked], _MARK, 0.22)

    def draw_routers(self) -> None:
        network, places = self.network, self.places
        served, failed = set(network.endpoints), set(network.failed_nodes)
        groups: dict[tuple[str, str], list[Spot]] = {}
        for router, point in [*enumerate(places.routers), *places.exits.items()]:
            style = "node" if router in served else "switch"
            style = "failed" if router in failed else "marked" if router in self.routers else style
            groups.setdefault((style, "o" if router in served else "s"), []).append(point)
            self.name(point, network.nodes[router], 1)
        for (style, shape), points in groups.items():
            self.dots(points, style, shape, RADIUS)
        stubs = [(places.routers[network.endpoints[e]], p) for e, p in places.endpoints.items()]
        self.strokes([(a, a, b, b) for a, b in stubs], "endpoint-links", _LINK, 0.012)
        if places.endpoints:
            self.dots(list(places.endpoints.values()), "node", "o", 0.75 * RADIUS)
        for endpoint, point in places.endpoints.items():
            self.name(point, network.endpoint_names[endpoint], 0.75)

    def name(self, point: Spot, name: str, scale: float) -> None:
        """A short name goes inside its node, and a long one below."""
        if len(name) <= 4:
            self.label(point, name, scale * (0.19 if len(name) < 4 else 0.15))
        else:
            self.label((point[0], point[1] + scale * RADIUS + 0.13), name, 0.17, backed=True)

    def label(self, point: Spot, text: str, size: float, backed: bool = False) -> None:
        """Text too small to read is left out."""
        if size * self.unit >= 4:
            box = {"color": "white", "alpha": 0.75, "pad": 0.5, "linewidth": 0} if backed else None
            self.axes.text(
                *point,
                printable(text),
                size=size * self.unit,
                color=_INK,
                ha="center",
                va="center_baseline",
                bbox=box,
                zorder=4,
                in_layout=backed,
            )

    def dots(self, points: list[Spot], style: str, shape: Any, radius: float) -> None:
        fill, outline = _STYLES[style]
        xs, ys = zip(*points, strict=True)
        size, line = 2 * radius * self.unit, 0.024 * self.unit
        looks: dict[str, Any] = {"mfc": fill, "mec": outline, "mew": line, "ms": size}
        self.axes.plot(xs, ys, shape, zorder=3, gid=f"{style}-{shape}-{radius:.2f}", **looks)

    def strokes(
        self, curves: list[Bezier], name: str, colour: str, width: float, **more: Any
    ) -> None:
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path as Outline

        if curves:
            codes = [Outline.MOVETO, *[Outline.CURVE4] * 3] * len(curves)
            outline = Outline([point for curve in curves for point in curve], codes)
            line = max(0.3, width * self.unit)
            patch = PathPatch(outline, fill=False, color=colour, lw=line, gid=name, **more)
            self.axes.add_artist(patch)

    def arrows(self, curves: list[Bezier], colour: str, size: float) -> None:
        """An arrowhead where each curve meets its target."""
        from matplotlib.collections import PolyCollection

        heads = []
        for curve in curves:
            tip = complex(*_before_end(curve, 1.1 * RADIUS))
            back = complex(*_before_end(curve, 1.1 * RADIUS + size)) - tip
            corners = tip, tip + back * (1 + 0.45j), tip + back * (1 - 0.45j)
            heads.append([(corner.real, corner.imag) for corner in corners])
        self.axes.add_collection(PolyCollection(heads, color=colour, lw=0, zorder=2))


def _before_end(curve: Bezier, distance: float) -> Spot:
    """The point of a curve at a given distance from its end."""
    far, near = 0.0, 1.0
    for _ in range(12):
        middle = (far + near) / 2
        far, near = (
            (middle, near) if dist(along(curve, middle), curve[3]) > distance else (far, middle)
        )
    return along(curve, far)


def _link_label(network: Network, link: Link) -> str:
    """Its latency unless that is 1, and its rate if it is narrow: `3`, `1/4` or `3, 1/4`."""
    period = network.period(link)
    return ", ".join([str(link.latency)] * (link.latency > 1) + [f"1/{period}"] * (period > 1))

"""A sweep's curves, as a table and as a plot."""

from __future__ import annotations

import io
import warnings
from base64 import b64encode
from collections.abc import Sequence
from math import nan
from typing import TYPE_CHECKING, Any

from wormcast.report.drawing import COLOURS, SETTINGS
from wormcast.topology.names import first_few, printable

if TYPE_CHECKING:
    from wormcast.sweeps.figures import Point
    from wormcast.sweeps.results import Curve

_MARKERS = "os^vD<p>"
_LINES = ("-", "-.", ":")
#: The curves that a plot can tell apart.
MOST_PLOTTED = len(COLOURS) * len(_LINES)
_FAULTS = ("failed_nodes", "failed_links")
_NOT_COMPARED = ("warmup", "cycles", *_FAULTS)
_POINT_COLUMNS = {
    "offered": "offered (flits/node/cycle)",
    "accepted": "accepted (flits/node/cycle)",
    "latency_mean": "mean latency (cycles)",
    "latency_ci": "± (95%)",
    "latency_p99": "p99 (cycles)",
    "packets": "packets",
    "saturated": "saturated",
}


def _varied(curves: Sequence[Curve]) -> list[str]:
    """The settings that tell the curves apart, and the faults even if all have the same."""
    values = {key: {curve.settings[key] for curve in curves} for key in curves[0].settings}
    keys = [key for key in values if len(values[key] - {None}) > 1 and key not in _NOT_COMPARED]
    return (keys or ["network"]) + [key for key in _FAULTS if any(values[key])]


def labels(curves: Sequence[Curve]) -> list[str]:
    keys = _varied(curves)

    def phrase(key: str, value: Any) -> str:
        if key in _FAULTS:
            value = ", ".join(first_few(value.split(", ")))
        named = key in ("network", "traffic", "routing")
        return str(value) if named else f"{key.replace('_', ' ')} {value}"

    return [
        ", ".join(phrase(key, value) for key in keys if (value := curve.settings[key]) is not None)
        for curve in curves
    ]


def table(curves: Sequence[Curve]) -> tuple[list[str], list[list[Any]]]:
    """A row for each curve."""
    keys = _varied(curves)
    loads = [f"{what} (flits/node/cycle)" for what in ("saturation", "ideal bound")]
    rows = [
        [*(c.settings[key] for key in keys), c.zero_load_latency, c.saturation, c.ideal]
        for c in curves
    ]
    return [*(key.replace("_", " ") for key in keys), "zero-load latency (cycles)", *loads], rows


def point_table(curve: Curve) -> tuple[list[str], list[list[Any]]]:
    rows = [[getattr(point, key) for key in _POINT_COLUMNS] for point in curve.points]
    return list(_POINT_COLUMNS.values()), rows


def mapped(curve: Curve) -> Point:
    """The point for a heat map: the highest load that is not saturated, or else the lowest."""
    return next((p for p in reversed(curve.points) if not p.saturated), curve.points[0])


def plot(curves: Sequence[Curve], chosen: Curve | None = None) -> str:
    """Latency and accepted load against offered load, as the `data:` address of an SVG image.

    If one curve is `chosen`, the others are grey. More than two are drawn without details.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    shown = list(zip(labels(curves), curves, strict=True))[:MOST_PLOTTED]
    plain: Any = {"axes.spines.top": False, "axes.spines.right": False, "axes.grid": True}
    with rc_context(SETTINGS | plain | {"grid.color": "#edf0f4"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(
            figsize=(11, 3.4 if chosen else 4.2 + 0.08 * len(shown)), layout="constrained"
        )
        latency, accepted = figure.subplots(1, 2, width_ratios=[3, 2], sharex=True)
        lines = {}
        for index, (label, curve) in enumerate(shown):
            if chosen is None or curve is chosen:
                detailed = chosen is not None or len(shown) <= 2
                lines[label] = _draw(latency, accepted, curve, index, detailed)
            else:
                for axes, key in ((latency, "latency_mean"), (accepted, "accepted")):
                    axes.plot(_column(curve, "offered"), _column(curve, key), "#d3d9e0", zorder=1)
        # Beyond saturation, latency grows with the length of the run, and would flatten the rest.
        highest = [max(4 * c.zero_load_latency, c.points[0].latency_mean or 0) for _, c in shown]
        latency.set(ylabel="mean latency (cycles)", xlim=(0, None), ylim=(0, 1.05 * max(highest)))
        accepted.set(ylabel="accepted load (flits/node/cycle)", ylim=(0, None))
        for axes in (latency, accepted):
            axes.set_xlabel("offered load (flits/node/cycle)")
        names = [printable(label) for label in lines]
        figure.legend([*lines.values()], names, loc="outside upper left", ncols=3, frameon=False)
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()


def _column(curve: Curve, key: str) -> list[float]:
    return [nan if (value := getattr(point, key)) is None else value for point in curve.points]


def _draw(latency: Any, accepted: Any, curve: Curve, index: int, detailed: bool) -> Any:
    """One curve with its saturation and, if `detailed`, its confidence intervals and bounds.

    Markers are open and differ in shape, so a curve shows even where another lies on it.
    """
    line, colour = divmod(index, len(COLOURS))
    paint = {"color": COLOURS[colour], "markerfacecolor": "none"}
    looks = paint | {"marker": _MARKERS[colour], "linestyle": _LINES[line], "ms": 6, "capsize": 2}
    offered, ideal, least = _column(curve, "offered"), curve.ideal, curve.zero_load_latency
    if detailed:
        dashes = {"color": COLOURS[colour], "linestyle": "--", "linewidth": 1}
        latency.plot([0, ideal, ideal], [least, least, 1000 * least], **dashes)
        accepted.plot([0, ideal, ideal], [0, ideal, 0], **dashes)
    carried = [p for p in curve.points if not p.saturated]
    if carried and (last := carried[-1]) is not curve.points[-1]:
        latency.plot(last.offered, last.latency_mean, "o", ms=15, **paint)
        accepted.plot(last.offered, last.accepted, "o", ms=15, **paint)
    bars = {
        key: _column(curve, f"{key}_ci") if detailed else None for key in ("accepted", "latency")
    }
    accepted.errorbar(offered, _column(curve, "accepted"), bars["accepted"], **looks)
    return latency.errorbar(offered, _column(curve, "latency_mean"), bars["latency"], **looks)

"""A sweep's file: a row for each point, as CSV or JSON, from which it resumes."""

import csv
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec

from wormcast import rows
from wormcast.errors import InputError
from wormcast.files import replacing
from wormcast.sweeps.case import Case
from wormcast.sweeps.figures import Point
from wormcast.sweeps.workers import Known

FORMAT = 1

Row = dict[str, Any]


class _Document(msgspec.Struct):
    format: int
    points: list[Row]


class Store:
    """The rows of other sweeps in the same file stay as they are."""

    def __init__(self, path: str | Path, links: bool) -> None:
        self._path = Path(path)
        self._csv = self._path.suffix.lower() == ".csv"
        if not self._csv and self._path.suffix.lower() != ".json":
            raise InputError(f"a sweep is saved as .csv or .json, not as {path}")
        if self._csv and links:
            raise InputError("a CSV file has no place for the links' counts: save as .json")
        self._rows: dict[tuple[str, float], Row] = {}
        self.known: Known = {}
        if self._path.exists() and self._path.stat().st_size:
            try:
                for row in self._read():
                    figures = {f.name: row.get(f.name) for f in fields(Point)}
                    point = msgspec.convert(figures, Point, strict=False)
                    self.known.setdefault(row["key"], {})[point.offered] = point
                    self._rows[row["key"], point.offered] = row
            except (msgspec.DecodeError, KeyError, TypeError, csv.Error) as error:
                raise InputError(
                    f"{path} is not a saved sweep, so it is left alone: {error}"
                ) from None

    def _read(self) -> list[Row]:
        if self._csv:
            reader = csv.DictReader(rows.lines_of(rows.read_text(self._path)))
            if "format" not in (reader.fieldnames or ()):
                raise csv.Error("it has no column `format`")
            found = [{name: cell or None for name, cell in row.items()} for row in reader]
            versions = [row["format"] for row in found]
        else:
            document = msgspec.json.decode(self._path.read_bytes(), type=_Document)
            found, versions = document.points, [document.format]
        for version in set(map(str, versions)) - {str(FORMAT)}:
            raise InputError(f"{self._path} has format {version}, and this version reads {FORMAT}")
        return found

    def save(self, cases: Sequence[Case]) -> None:
        for case in cases:
            points = self.known[case.key]
            curve = {"zero_load_latency": case.zero_load, "ideal": case.ideal}
            for load, point in points.items():
                old = self._rows.get((case.key, load), {}).get("saturation")
                row = case.settings | vars(point) | curve
                row |= {"saturation": old if case.loads else case.saturation(points)}
                self._rows[case.key, load] = row | {"key": case.key}
        order = {key: place for place, key in enumerate(self.known)}
        table = [self._rows[at] for at in sorted(self._rows, key=lambda at: (order[at[0]], at[1]))]
        with replacing(self._path) as scratch:
            if not self._csv:
                scratch.write_bytes(msgspec.json.encode(_Document(FORMAT, table)) + b"\n")
                return
            table = [{k: _inert(v) for k, v in row.items() if k != "links"} for row in table]
            table = [row | {"format": FORMAT} for row in table]
            with scratch.open("w", encoding="utf-8", newline="") as file:
                header = dict.fromkeys([*(name for row in table for name in row), "key", "format"])
                writer = csv.DictWriter(file, header)
                writer.writeheader()
                writer.writerows(table)


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets a quote in front."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value

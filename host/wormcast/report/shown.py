"""The methods by which schedules, results and sweeps show themselves."""

from pathlib import Path


class Shown:
    """Something that has a page, and displays itself in a notebook."""

    def save_report(self, path: str | Path) -> None:
        """Write one HTML page that needs no other file and no network."""
        from wormcast.report import page

        page.save(self, path)

    def _repr_html_(self) -> str:
        from wormcast.report import page

        return page.for_notebook(self)


class Timed(Shown):
    """Something whose flits have cycles."""

    def save_trace(self, path: str | Path) -> None:
        """Write the use of links and lanes as Chrome trace events, which Perfetto opens."""
        from wormcast.report import perfetto

        perfetto.save(self, path)

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_shows_what_the_command_measures():
    page = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")
    tables = list(runpy.run_path(str(ROOT / "examples" / "papers.py"))["tables"]())
    assert len(tables) == 5
    assert [table for table in tables if table not in page] == []

"""The manual builds as a site, and its generated parts are up to date."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = runpy.run_path(str(ROOT / "scripts" / "manual.py"))


def build(folder, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_site_builds_with_no_warning_and_can_be_searched(tmp_path):
    built = build(ROOT, tmp_path)
    assert built.returncode == 0, built.stderr
    index = json.loads((tmp_path / "search" / "search_index.json").read_text(encoding="utf-8"))
    assert any(
        "flit" in entry["text"] for entry in index["docs"] if "glossary" in entry["location"]
    )


def test_a_link_to_a_missing_heading_fails_the_build(tmp_path):
    for name in ("docs", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    (tmp_path / "docs" / "index.md").write_text("# Start\n\n[gone](glossary.md#gone)\n")
    built = build(tmp_path, tmp_path / "site")
    assert built.returncode and "#gone" in built.stderr


def test_the_references_are_those_of_the_code():
    stale = [p.name for p, text in MANUAL["references"]().items() if p.read_text("utf-8") != text]
    assert stale == [], "run `make manual`"


def test_every_diagram_has_a_source_that_draws_and_a_page_that_shows_it():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/**/*.md"))
    sources = sorted((ROOT / "docs" / "images" / "sources").iterdir())
    assert {s.stem for s in sources} == {p.stem for p in ROOT.glob("docs/images/*.svg")}
    for source in sources:
        assert "<svg" in MANUAL["diagram"](source) and f"images/{source.stem}.svg" in pages


def test_the_python_reference_has_what_users_need_of_a_network_and_no_more():
    page = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert "| `outgoing` |" in page and "| `save_report(path)` |" in page
    assert "as_against" not in page and "join_inputs" not in page

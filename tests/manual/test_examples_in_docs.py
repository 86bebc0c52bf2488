"""Every `sh` and `python` block of the manual runs: page by page, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_blocks(text):
    names = {"__name__": "manual"}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        if language == "python":
            exec(code, names)
        else:
            subprocess.run(["sh", "-ec", code], check=True, timeout=600)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    run_blocks(page.read_text(encoding="utf-8"))


def test_a_broken_example_fails():
    with pytest.raises(subprocess.CalledProcessError):
        run_blocks("```sh\nfalse\ntrue\n```")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [name for name in map(name_of, PAGES[1:]) if f"({name})" not in readme] == []

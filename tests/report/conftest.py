from contextlib import ExitStack

import pytest

import browsers
import wormcast as wc
from report.pages import scene_of
from wormcast.runs import runner


@pytest.fixture(scope="session")
def polls():
    return wc.compare("mesh:3x3", wc.Poll(root=4, flits=2), trace=True)


@pytest.fixture
def tamper(monkeypatch):
    """Make the first instruction of a lane late, in every program that is run."""

    def delay(lane, cycles):
        compile_schedule = runner.compile_schedule

        def late(*arguments, **options):
            compiled = compile_schedule(*arguments, **options)
            program = compiled.programs[lane].instructions
            program[0] = program[0]._replace(delay=program[0].delay + cycles)
            return compiled

        monkeypatch.setattr(runner, "compile_schedule", late)

    return delay


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def view(browser, tmp_path):
    """Open a page. It must ask for nothing else, and give no error or warning."""
    amiss, path = [], tmp_path / "report.html"
    with ExitStack() as stack:
        page = stack.enter_context(browser.new_context(offline=True)).new_page()
        own = (path.as_uri(), "data:")
        page.on("request", lambda request: request.url.startswith(own) or amiss.append(request.url))
        page.on("console", lambda m: "willReadFrequently" in m.text or amiss.append(m.text))
        page.on("pageerror", amiss.append)

        def view(subject, notebook=False):
            if notebook:
                path.write_text('<meta charset="utf-8">' + subject._repr_html_(), encoding="utf-8")
            else:
                subject.save_report(path)
            page.goto(path.as_uri())
            return page, scene_of(page.frame_locator("iframe") if notebook else page)

        yield view
    assert amiss == []
